//! The one error type of the workspace.

use std::error::Error as StdError;
use std::fmt::{self, Display};
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What a caller can do about an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An argument, or the bytes being read, break a rule.
    Invalid,
    /// The input is well formed, but needs an encoding or a type that is not available.
    Unsupported,
    /// The writer's edition does not permit what the data needs.
    NotPermitted,
    /// The input is larger than a [`Limits`](crate::Limits) value allows.
    Limit,
    /// Stored bytes do not match their checksum.
    Damaged,
    /// Another writer has changed what this one depends on. Nothing was changed.
    Conflict,
    /// Reading or writing failed.
    Io(std::io::ErrorKind),
}

/// A message that names the cause, and an [`ErrorKind`]. Where another error was the cause, as that
/// of a failed read, it is the [`source`](StdError::source).
#[derive(Clone, Debug, thiserror::Error)]
#[error(transparent)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    message: String,
    /// It is only ever read, so it need not cost the error its unwind safety.
    source: Option<Arc<AssertUnwindSafe<Box<dyn StdError + Send + Sync>>>>,
}

impl Display for Details {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl StdError for Details {
    fn source(&self) -> Option<&(dyn StdError + 'static)> {
        Some(&*self.source.as_ref()?.0)
    }
}

impl Error {
    /// Creates an error of any kind.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self(Box::new(Details { kind, message: message.to_string(), source: None }))
    }

    /// Creates an error of kind [`ErrorKind::Invalid`].
    pub fn invalid(message: impl Display) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    /// Creates an error of kind [`ErrorKind::Unsupported`].
    pub fn unsupported(message: impl Display) -> Self {
        Self::new(ErrorKind::Unsupported, message)
    }

    /// The kind of failure.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Says where the error happened, in front of the message.
    #[must_use]
    pub fn context(mut self, place: impl Display) -> Self {
        self.0.message = format!("{place}: {self}");
        self
    }

    /// Keeps the error that caused this one, as its [`source`](StdError::source).
    #[must_use]
    pub fn with_source(mut self, source: impl Into<Box<dyn StdError + Send + Sync>>) -> Self {
        self.0.source = Some(AssertUnwindSafe(source.into()).into());
        self
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::new(ErrorKind::Io(error.kind()), &error).with_source(error)
    }
}

/// Returns an error of kind [`ErrorKind::Invalid`] with a formatted message.
#[macro_export]
macro_rules! bail {
    ($($message:tt)+) => {
        return Err($crate::Error::invalid(format_args!($($message)+)))
    };
}

/// Calls [`bail!`] unless a condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            $crate::bail!($($message)+);
        }
    };
}
