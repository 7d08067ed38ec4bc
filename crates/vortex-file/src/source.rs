//! Where the bytes of a file come from.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use positioned_io::ReadAt;
use vortex_array_core::{Buffer, Result, ensure};

/// Anything that serves ranges of a file's bytes, such as an object store. It is called from
/// several threads at once.
pub trait Source: Send + Sync + 'static {
    /// The size of the file in bytes.
    ///
    /// # Errors
    ///
    /// If the source fails.
    fn size(&self) -> io::Result<u64>;

    /// All the bytes of a range, which lies within the size.
    ///
    /// # Errors
    ///
    /// If the source fails.
    fn read_range(&self, range: Range<u64>) -> io::Result<Bytes>;

    /// Whether bytes cost little to read again, as those of a local file do. A file's first scan,
    /// which is often its only one, then spends no memory on the cache.
    fn is_local(&self) -> bool {
        false
    }
}

impl Source for Bytes {
    fn size(&self) -> io::Result<u64> {
        Ok(self.len() as u64)
    }

    fn read_range(&self, range: Range<u64>) -> io::Result<Bytes> {
        let bytes = self.get(range.start as usize..range.end as usize);
        Ok(self.slice_ref(bytes.ok_or(io::ErrorKind::UnexpectedEof)?))
    }
}

impl Source for File {
    fn size(&self) -> io::Result<u64> {
        Ok(self.metadata()?.len())
    }

    fn read_range(&self, range: Range<u64>) -> io::Result<Bytes> {
        let len = range.end.saturating_sub(range.start) as usize;
        // Memory that is aligned for the widest value lets arrays use their buffers in place.
        Ok(Buffer::filled(len, |bytes| self.read_exact_at(range.start, bytes))?.bytes().clone())
    }

    fn is_local(&self) -> bool {
        true
    }
}

impl<S: Source + ?Sized> Source for Arc<S> {
    fn size(&self) -> io::Result<u64> {
        S::size(self)
    }

    fn read_range(&self, range: Range<u64>) -> io::Result<Bytes> {
        S::read_range(self, range)
    }

    fn is_local(&self) -> bool {
        S::is_local(self)
    }
}

/// Reads a range, and holds the source to its length.
pub(crate) fn read_exactly(source: &dyn Source, range: Range<u64>) -> Result<Bytes> {
    let bytes = source.read_range(range.clone())?;
    let len = bytes.len() as u64;
    ensure!(len == range.end - range.start, "the source gave {len} bytes for bytes {range:?}");
    Ok(bytes)
}
