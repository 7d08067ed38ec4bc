//! Output that appears whole or not at all.

use std::fmt;
use std::io::{self, IoSlice, Write};

use vortex_array_core::Result;

use crate::backend::Sink;
use crate::{Call, Location};

/// A file that appears at its [`Location`] only on [`commit`](Self::commit). Dropping it discards
/// what was written, and leaves whatever was there before.
pub struct Output {
    location: Location,
    sink: Box<dyn Sink>,
    size: u64,
    tail: Vec<u8>,
    tail_bytes: usize,
}

impl Output {
    pub(crate) fn new(location: Location, sink: Box<dyn Sink>) -> Self {
        Self { location, sink, size: 0, tail: Vec::new(), tail_bytes: 0 }
    }

    /// Keeps this many of the last bytes for [`tail`](Self::tail), from now on.
    #[must_use]
    pub fn with_tail(self, tail_bytes: usize) -> Self {
        Self { tail_bytes, ..self }
    }

    /// The number of bytes that were written.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// The last of them, which tell a footer before the file appears.
    pub fn tail(&self) -> &[u8] {
        &self.tail[self.tail.len().saturating_sub(self.tail_bytes)..]
    }

    fn note(&mut self, written: &[u8]) {
        self.size += written.len() as u64;
        if self.tail.len() > 2 * self.tail_bytes {
            self.tail.drain(..self.tail.len() - self.tail_bytes);
        }
        self.tail.extend_from_slice(&written[written.len().saturating_sub(self.tail_bytes)..]);
    }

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
        self.sink.write(bytes).inspect(|&written| self.note(&bytes[..written]))
    }

    fn write_vectored(&mut self, pieces: &[IoSlice<'_>]) -> io::Result<usize> {
        let written = self.sink.write_vectored(pieces)?;
        let mut left = written;
        for piece in pieces {
            let piece = &piece[..piece.len().min(left)];
            self.note(piece);
            left -= piece.len();
        }
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.sink.flush()
    }
}

impl fmt::Debug for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Output").field(&self.location).finish()
    }
}
