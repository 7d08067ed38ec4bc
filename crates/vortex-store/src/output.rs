//! Output that appears whole or not at all.

use std::io::{self, IoSlice, Write};

use vortex_array_core::Result;
use vortex_file::AtomicFile;

#[cfg(feature = "object-store")]
use super::remote::Upload;

/// A file that appears at its [`Location`](crate::Location) only on [`commit`](Self::commit).
/// Dropping it discards what was written, and leaves whatever was there before.
#[derive(Debug)]
pub struct Output(pub(super) Target);

#[derive(Debug)]
pub(super) enum Target {
    Local(AtomicFile),
    #[cfg(feature = "object-store")]
    Remote(Upload),
}

impl Output {
    /// Whether a process that ends without dropping this leaves something behind.
    pub fn needs_cleanup(&self) -> bool {
        match &self.0 {
            Target::Local(file) => file.needs_cleanup(),
            #[cfg(feature = "object-store")]
            Target::Remote(_) => true,
        }
    }

    /// Does the slow part of a commit in advance, while the output can still be discarded.
    ///
    /// # Errors
    ///
    /// If the disk fails.
    pub fn sync(&self) -> Result<()> {
        match &self.0 {
            Target::Local(file) => Ok(file.sync()?),
            #[cfg(feature = "object-store")]
            Target::Remote(_) => Ok(()),
        }
    }

    /// Makes the bytes durable, and then visible in one step.
    ///
    /// # Errors
    ///
    /// If the disk or the store fails.
    pub fn commit(self) -> Result<()> {
        match self.0 {
            Target::Local(file) => Ok(file.commit()?),
            #[cfg(feature = "object-store")]
            Target::Remote(upload) => Ok(upload.commit()?),
        }
    }

    fn writer(&mut self) -> &mut dyn Write {
        match &mut self.0 {
            Target::Local(file) => file,
            #[cfg(feature = "object-store")]
            Target::Remote(upload) => upload,
        }
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer().write(bytes)
    }

    fn write_vectored(&mut self, pieces: &[IoSlice<'_>]) -> io::Result<usize> {
        self.writer().write_vectored(pieces)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer().flush()
    }
}
