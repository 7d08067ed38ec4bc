//! Says where an error happened, and takes in those of other libraries.

use std::error::Error as StdError;
use std::fmt::Display;
use std::{io, iter};

use vortex_array_core::{Error, ErrorKind};
pub(crate) use vortex_array_core::{Result, bail, ensure};

/// An error of Arrow, Parquet or JSON as ours. One that I/O caused keeps that kind.
pub(crate) fn foreign(error: impl StdError + Send + Sync + 'static) -> Error {
    let mut causes = iter::successors(Some(&error as &dyn StdError), |&cause| cause.source());
    let kind = causes.find_map(|cause| Some(cause.downcast_ref::<io::Error>()?.kind()));
    Error::new(kind.map_or(ErrorKind::Invalid, ErrorKind::Io), &error).with_source(error)
}

/// Puts a text in front of an error, or makes it the error of a missing value.
pub(crate) trait Context<T>: Sized {
    fn with_context<D: Display>(self, text: impl FnOnce() -> D) -> Result<T>;

    fn context(self, text: impl Display) -> Result<T> {
        self.with_context(|| text)
    }
}

impl<T, E: Into<Error>> Context<T> for Result<T, E> {
    fn with_context<D: Display>(self, text: impl FnOnce() -> D) -> Result<T> {
        self.map_err(|error| error.into().context(text()))
    }
}

impl<T> Context<T> for Option<T> {
    fn with_context<D: Display>(self, text: impl FnOnce() -> D) -> Result<T> {
        self.ok_or_else(|| Error::invalid(text()))
    }
}
