//! What a disk and an object store both provide.

use std::any::Any;
use std::borrow::Cow;
use std::ffi::OsString;
use std::fmt::{Debug, Display};
use std::io::{Read, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use bytes::Bytes;
use vortex_array_core::Result;
use vortex_file::{ReadOptions, Source, VortexFile};

use crate::StoreOptions;

/// One path or URL. [`Location`](crate::Location) documents the methods of the same names.
pub(crate) trait Backend: Display + Send + Sync {
    fn to_unredacted(&self) -> OsString;
    fn as_path(&self) -> Option<&Path>;
    fn file_name(&self) -> Option<Cow<'_, str>>;
    fn ends_with_slash(&self) -> bool;
    fn parent(&self) -> Option<Arc<dyn Backend>>;
    fn join(&self, relative_path: &str) -> Result<Arc<dyn Backend>>;
    fn with_options(&self, options: StoreOptions) -> Arc<dyn Backend>;
    fn absolute(&self) -> Result<Arc<dyn Backend>>;
    fn canonical(&self) -> Result<Arc<dyn Backend>>;

    fn find(&self) -> Result<Kind>;
    /// The file here, or an error of the kind `NotFound`.
    fn file(&self) -> Result<Stat>;
    /// The file here, as someone has seen it already. It does no I/O.
    fn known_file(&self, size: u64, version: Option<&str>) -> Arc<dyn FileVersion>;
    /// `keep` is given relative paths.
    fn list(&self, keep: &dyn Fn(&str) -> bool) -> Result<Vec<Listed>>;
    fn list_after(&self, name: &str) -> Result<Vec<Listed>>;
    fn names(&self) -> Result<Vec<String>>;
    fn read(&self) -> Result<Bytes>;
    fn reader(&self) -> Result<Box<dyn Read + Send>>;

    fn create(&self, with_folders: bool) -> Result<Box<dyn Sink>>;
    fn create_new(&self, bytes: &[u8]) -> Result<()>;
    fn update(&self, change: &mut Change<'_>) -> Result<()>;
    fn remove(&self) -> Result<()>;
}

/// Gives the new bytes of a file from its old ones, if it has any.
pub(crate) type Change<'a> = dyn FnMut(Option<&[u8]>) -> Result<Vec<u8>> + 'a;

/// A file, with its path below the folder that was listed.
pub(crate) type Listed = (String, Stat);

pub(crate) enum Kind {
    File(Stat),
    Folder,
    Nothing,
}

#[derive(Clone, Debug)]
pub(crate) struct Stat {
    pub(crate) size: u64,
    pub(crate) modified: SystemTime,
    pub(crate) file: Arc<dyn FileVersion>,
}

/// One version of a file. Reading fails once another has taken its place.
pub(crate) trait FileVersion: Any + Debug + Send + Sync {
    fn version(&self) -> Option<&str>;
    fn source(&self) -> Result<Arc<dyn Source>>;
    fn reader(&self) -> Result<Box<dyn Read + Send>>;
    fn open(&self, options: &ReadOptions) -> Result<VortexFile>;
}

/// A file being written. [`Output`](crate::Output) documents the methods.
pub(crate) trait Sink: Write + Send + Sync {
    fn needs_cleanup(&self) -> bool;
    fn sync(&self) -> Result<()>;
    fn commit(self: Box<Self>) -> Result<()>;
}

/// The version of a file that has no ETag.
pub(crate) fn time_as_version(modified: SystemTime) -> String {
    let since = modified.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_else(|it| it.duration());
    format!("{}.{:09}", since.as_secs(), since.subsec_nanos())
}
