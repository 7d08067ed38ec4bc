//! Output that appears whole or not at all.

use std::fs;
use std::io::{self, IoSlice, Write};
use std::path::Path;

use atomic_write_file::AtomicWriteFile;

/// A file that takes the place of its path only on [`commit`](Self::commit).
///
/// Until then whatever is at the path stays as it is, and can still be read. On Linux the new file
/// has no name before the commit, so not even a kill leaves it behind.
///
/// ```
/// use std::io::Write;
///
/// # let folder = tempfile::tempdir()?;
/// let path = folder.path().join("totals.csv");
/// let mut file = vortex_file::AtomicFile::create(&path)?;
/// writeln!(file, "total\n12.50")?;
/// assert!(!path.exists());
/// file.commit()?;
/// assert!(path.exists());
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct AtomicFile(AtomicWriteFile);

impl AtomicFile {
    /// Starts a file. If it replaces one, it keeps that file's permissions, and any symbolic link
    /// to it.
    ///
    /// # Errors
    ///
    /// If the directory cannot be written, or something other than a regular file is at the path.
    pub fn create(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = path.as_ref();
        let target = match fs::metadata(path) {
            Ok(old) if old.is_file() => fs::canonicalize(path)?,
            Ok(_) => return Err(io::Error::new(io::ErrorKind::InvalidInput, "not a regular file")),
            Err(_) => path.to_owned(),
        };
        AtomicWriteFile::open(target).map(Self)
    }

    /// Makes the bytes durable, and then moves them to the path in one step.
    ///
    /// # Errors
    ///
    /// If syncing or renaming fails.
    pub fn commit(self) -> io::Result<()> {
        self.0.commit()
    }
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn write_vectored(&mut self, pieces: &[IoSlice<'_>]) -> io::Result<usize> {
        self.0.write_vectored(pieces)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
