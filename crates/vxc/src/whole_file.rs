//! An output that a failure or Ctrl-C leaves as it was.

use std::io::{self, IoSlice, Write};

use anyhow::Result;
use vortex_dataset::{Location, Output};

use crate::interrupt::{self, Deferral};

/// A file that appears on [`commit`](Self::commit), unless a signal came first.
pub(crate) struct WholeFile {
    output: Output,
    /// Declared last, so that it outlasts the cleanup of `output`.
    _deferral: Option<Deferral>,
}

impl WholeFile {
    /// Starts the file with [`Location::create`] or [`Location::create_with_folders`].
    pub(crate) fn start(
        location: &Location,
        create: fn(&Location) -> vortex_array_core::Result<Output>,
    ) -> Result<Self> {
        let deferral = interrupt::defer()?;
        let output = create(location)?;
        Ok(Self { _deferral: output.needs_cleanup().then_some(deferral), output })
    }

    pub(crate) fn commit(self) -> Result<()> {
        self.output.sync()?;
        let _deferral = interrupt::defer()?;
        interrupt::check()?;
        Ok(self.output.commit()?)
    }
}

impl Write for WholeFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        interrupt::check().and_then(|()| self.output.write(bytes))
    }

    fn write_vectored(&mut self, pieces: &[IoSlice<'_>]) -> io::Result<usize> {
        interrupt::check().and_then(|()| self.output.write_vectored(pieces))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}
