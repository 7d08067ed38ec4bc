//! A caller's way to end long work.

use std::sync::Arc;
use std::{fmt, io};

use vortex_array_core::{Error, ErrorKind, Result};

#[derive(Clone, Default)]
pub(crate) struct Stop(Option<Arc<dyn Fn() -> bool + Send + Sync>>);

impl Stop {
    pub(crate) fn new(stop: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(stop)))
    }

    pub(crate) fn is_requested(&self) -> bool {
        self.0.as_ref().is_some_and(|stop| stop())
    }

    pub(crate) fn check(&self) -> Result<()> {
        match self.is_requested() {
            true => Err(Error::new(ErrorKind::Io(io::ErrorKind::Interrupted), "interrupted")),
            false => Ok(()),
        }
    }
}

impl fmt::Debug for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Stop").field(&self.0.is_some()).finish()
    }
}
