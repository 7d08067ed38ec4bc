//! Output that appears whole or not at all.

use std::io::{self, IoSlice, Write};

use vortex_array_core::Result;

use crate::backend::Sink;
use crate::{Call, Location};

/// A file that appears at its [`Location`] only on [`commit`](Self::commit). Dropping it discards
/// what was written, and leaves whatever was there before.
#[derive(Debug)]
pub struct Output {
    pub(crate) location: Location,
    pub(crate) sink: Box<dyn Sink>,
}

impl Output {
    /// Whether a process that ends without dropping this leaves something behind.
    pub fn needs_cleanup(&self) -> bool {
        self.sink.needs_cleanup()
    }

    /// Does the slow part of a commit in advance, while the output can still be discarded.
    ///
    /// # Errors
    ///
    /// If the disk fails.
    pub fn sync(&self) -> Result<()> {
        self.sink.sync()
    }

    /// Makes the bytes durable, and then visible in one step.
    ///
    /// # Errors
    ///
    /// If the disk or the store fails.
    pub fn commit(self) -> Result<()> {
        self.location.call(Call::Commit, || self.sink.commit())
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.sink.write(bytes)
    }

    fn write_vectored(&mut self, pieces: &[IoSlice<'_>]) -> io::Result<usize> {
        self.sink.write_vectored(pieces)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.sink.flush()
    }
}
