//! Reading one version of a file on disk.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use bytes::Bytes;
use vortex_array_core::{Result, ensure};
use vortex_file::{ReadOptions, Source, VortexFile};

use crate::backend::{FileVersion, Stat, time_as_version};

/// What changes when a file is written to, or another takes its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Stamp {
    size: u64,
    modified: Option<SystemTime>,
    inode: u64,
}

impl Stamp {
    pub(super) fn of(metadata: &Metadata) -> Self {
        #[cfg(unix)]
        let inode = std::os::unix::fs::MetadataExt::ino(metadata);
        #[cfg(not(unix))]
        let inode = 0;
        Self { size: metadata.len(), modified: metadata.modified().ok(), inode }
    }
}

#[derive(Debug)]
pub(super) struct LocalFile {
    path: PathBuf,
    size: u64,
    version: Option<String>,
    /// No part of the version, since another machine may number the same file otherwise.
    inode: Option<u64>,
}

impl LocalFile {
    pub(super) fn known(path: PathBuf, size: u64, version: Option<&str>) -> Self {
        Self { path, size, version: version.map(str::to_owned), inode: None }
    }

    pub(super) fn stat(path: PathBuf, metadata: &Metadata) -> Result<Stat> {
        check_regular(metadata)?;
        let (Stamp { size, inode, .. }, modified) = (Stamp::of(metadata), metadata.modified()?);
        let file =
            Self { path, size, version: Some(time_as_version(modified)), inode: Some(inode) };
        Ok(Stat { size, modified, file: Arc::new(file) })
    }

    fn open_version(&self) -> Result<OpenFile> {
        // Opening anything else, such as a pipe, could wait for ever.
        check_regular(&self.path.metadata()?)?;
        let file = File::open(&self.path)?;
        let stamp = Stamp::of(&file.metadata()?);
        let is_same = stamp.size == self.size
            && self.inode.is_none_or(|inode| inode == stamp.inode)
            && (self.version.is_none() || self.version == stamp.modified.map(time_as_version));
        if is_same { Ok(OpenFile { file, stamp }) } else { Err(changed().into()) }
    }
}

impl FileVersion for LocalFile {
    fn version(&self) -> Option<&str> {
        self.version.as_deref()
    }

    fn source(&self) -> Result<Arc<dyn Source>> {
        Ok(Arc::new(self.open_version()?))
    }

    fn reader(&self) -> Result<Box<dyn Read + Send>> {
        Ok(Box::new(self.open_version()?))
    }

    fn open(&self, options: &ReadOptions) -> Result<VortexFile> {
        options.clone().open_source(self.open_version()?)
    }
}

/// It outlasts a replacement of the file, but fails once the file is written to in place.
struct OpenFile {
    file: File,
    stamp: Stamp,
}

impl OpenFile {
    fn if_unchanged<T>(&self, read: io::Result<T>) -> io::Result<T> {
        if Stamp::of(&self.file.metadata()?) == self.stamp { read } else { Err(changed()) }
    }
}

impl Source for OpenFile {
    fn size(&self) -> io::Result<u64> {
        Ok(self.stamp.size)
    }

    fn read_range(&self, range: Range<u64>) -> io::Result<Bytes> {
        self.if_unchanged(self.file.read_range(range))
    }

    fn is_local(&self) -> bool {
        true
    }
}

impl Read for OpenFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.if_unchanged((&self.file).read(buffer))
    }
}

pub(super) fn check_regular(metadata: &Metadata) -> Result<()> {
    ensure!(metadata.is_file(), "it is not a regular file");
    Ok(())
}

fn changed() -> io::Error {
    io::Error::other("the file has changed since it was listed")
}
