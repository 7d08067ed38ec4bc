//! One version of a file.

use std::io::Read;
use std::sync::Arc;
use std::time::SystemTime;

use vortex_array_core::Result;
use vortex_file::{ReadOptions, Source, Splits, VortexFile};

use crate::backend::Stat;
use crate::{Call, Location};

/// A file that was found or listed. It stands for one version of the file: reading gives that
/// version's bytes, or fails.
#[derive(Clone, Debug)]
pub struct Entry {
    pub(crate) location: Location,
    pub(crate) relative_path: String,
    pub(crate) stat: Stat,
}

impl Entry {
    /// An entry that another process has listed, or that a log names. Without a
    /// [`version`](Self::version), any file of that size will do. Its time of writing is the Unix
    /// epoch.
    pub fn new(
        location: Location,
        relative_path: String,
        size: u64,
        version: Option<&str>,
    ) -> Self {
        let file = location.backend.known_file(size, version);
        Self {
            location,
            relative_path,
            stat: Stat { size, modified: SystemTime::UNIX_EPOCH, file },
        }
    }

    /// Where it is.
    pub fn location(&self) -> &Location {
        &self.location
    }

    /// Its names below the listed folder, separated by `/`. From [`Location::find`], its name.
    pub fn relative_path(&self) -> &str {
        &self.relative_path
    }

    /// Its size in bytes.
    pub fn size(&self) -> u64 {
        self.stat.size
    }

    /// When it was last written.
    pub fn modified(&self) -> SystemTime {
        self.stat.modified
    }

    /// What tells this version from others of the same size: an ETag, or else the time of writing.
    pub fn version(&self) -> Option<&str> {
        self.stat.file.version()
    }

    /// [`Location::open`] for this version, without asking a store again for what it has told.
    ///
    /// # Errors
    ///
    /// As [`ReadOptions::open`], or if the file has been replaced since.
    pub fn open(&self, options: &ReadOptions) -> Result<VortexFile> {
        self.location.call(Call::Open, || self.stat.file.open(options))
    }

    /// [`Location::source`] for this version.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, or has been replaced since.
    pub fn source(&self) -> Result<Arc<dyn Source>> {
        self.location.call(Call::Open, || self.stat.file.source())
    }

    /// [`Location::reader`] for this version.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, or has been replaced since.
    pub fn reader(&self) -> Result<Box<dyn Read + Send>> {
        self.location.call(Call::Open, || self.stat.file.reader())
    }

    /// Runs the splits of a scan of the file that [`open`](Self::open) gave, and yields their
    /// results in order. In a store, nearby ranges are joined and many requests are under way at
    /// once, for about 64 MiB of the file.
    pub fn run<T: Send + 'static>(
        &self,
        splits: Splits<T>,
    ) -> Box<dyn Iterator<Item = Result<T>> + Send> {
        #[cfg(feature = "object-store")]
        if let Some(remote) = self.remote() {
            return Box::new(remote.run(splits));
        }
        Box::new(splits.run())
    }
}
