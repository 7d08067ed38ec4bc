//! A path or a URL.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::hash::{Hash, Hasher};
use std::io::{self, Read};
use std::iter::successors;
use std::path::{Component, Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;

use bytes::Bytes;
use itertools::Itertools;
use vortex_array_core::{Error, Result, ensure};
use vortex_file::{ReadOptions, Source, VortexFile};

use crate::backend::{Backend, Kind, Listed, Stat};
use crate::local::Local;
use crate::redact::scheme_of;
use crate::{Entry, Output, StoreOptions};

/// A file or a folder, on disk or in an object store. It need not exist. A relative path starts
/// from the working directory at the time that the location is made.
///
/// `Display` and `Debug` show no credential. Errors do not repeat the location, so callers put it
/// in front. Methods that touch a store block until it answers.
#[derive(Clone)]
pub struct Location {
    pub(crate) backend: Arc<dyn Backend>,
    interceptor: Option<Arc<Interceptor>>,
}

type Interceptor =
    dyn Fn(Call, &Location, &mut dyn FnMut() -> io::Result<()>) -> io::Result<()> + Send + Sync;

/// What is at a [`Location`].
#[derive(Clone, Debug)]
pub enum Found {
    /// A regular file, or an object.
    File(Entry),
    /// A folder, or a prefix of at least one object.
    Folder,
    /// Neither.
    Nothing,
}

/// A call to a disk or a store, as [`Location::with_interceptor`] sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Call {
    /// [`Location::find`].
    Find,
    /// Any listing.
    List,
    /// [`Location::read`].
    Read,
    /// Opening a file for reading.
    Open,
    /// Starting an [`Output`].
    Create,
    /// [`Output::commit`].
    Commit,
    /// [`Location::create_new`].
    CreateNew,
    /// [`Location::update`].
    Update,
    /// [`Location::remove`].
    Remove,
}

/// Names. None of these asks a store.
impl Location {
    /// Reads a URL if the text starts with `scheme://`, and else a local path.
    ///
    /// # Errors
    ///
    /// If a URL is malformed, or its scheme is not supported.
    pub fn parse(text: impl AsRef<OsStr>) -> Result<Self> {
        let text = text.as_ref();
        match text.to_str().and_then(|text| Some((scheme_of(text)?, text))) {
            #[cfg(feature = "object-store")]
            Some((scheme, url)) => crate::remote::parse(scheme, url).map(Self::new),
            #[cfg(not(feature = "object-store"))]
            Some((scheme, _)) => Err(Error::unsupported(format_args!(
                "{scheme}:// URLs need a build with the cargo feature `object-store`"
            ))),
            None => Ok(Path::new(text).into()),
        }
    }

    fn new(backend: Arc<dyn Backend>) -> Self {
        Self { backend, interceptor: None }
    }

    fn derived(&self, backend: Arc<dyn Backend>) -> Self {
        Self { backend, interceptor: self.interceptor.clone() }
    }

    /// Reaches the store with these settings, as do the locations that derive from this one.
    /// A local path ignores them.
    #[must_use]
    pub fn with_options(self, options: StoreOptions) -> Self {
        self.derived(self.backend.with_options(options))
    }

    /// Passes each call of this location, and of those that derive from it, through a function,
    /// which makes the call by invoking its last argument. It can so count calls, or fail one
    /// before or after it takes effect.
    ///
    /// ```
    /// use vortex_store::{Call, Location};
    ///
    /// # let folder = tempfile::tempdir()?;
    /// let lake = Location::parse(folder.path())?.with_interceptor(|call, _, proceed| match call {
    ///     Call::Remove => Err(std::io::ErrorKind::PermissionDenied.into()),
    ///     _ => proceed(),
    /// });
    /// lake.join("a")?.create_new(b"kept")?;
    /// assert!(lake.join("a")?.remove().is_err());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[must_use]
    pub fn with_interceptor(
        self,
        interceptor: impl Fn(Call, &Self, &mut dyn FnMut() -> io::Result<()>) -> io::Result<()>
        + Send
        + Sync
        + 'static,
    ) -> Self {
        Self { interceptor: Some(Arc::new(interceptor)), ..self }
    }

    /// The text that [`parse`](Self::parse) reads back, for another process. Unlike `Display`, it
    /// includes the password and the signature of a URL.
    pub fn to_unredacted(&self) -> OsString {
        self.backend.to_unredacted()
    }

    /// The path as it was given, unless this is a URL.
    pub fn as_path(&self) -> Option<&Path> {
        self.backend.as_path()
    }

    /// The last name, without the query of a URL. A root has none.
    pub fn file_name(&self) -> Option<Cow<'_, str>> {
        self.backend.file_name()
    }

    /// Whether it was written with a final `/`, which marks a folder that may not exist yet.
    pub fn ends_with_slash(&self) -> bool {
        self.backend.ends_with_slash()
    }

    /// The folder that holds it, which for a bare name is `.`. A root has none.
    pub fn parent(&self) -> Option<Self> {
        self.backend.parent().map(|parent| self.derived(parent))
    }

    /// This location, its [`parent`](Self::parent), and so on.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> + use<> {
        successors(Some(self.clone()), Self::parent)
    }

    /// A location inside this folder. The names are separated by `/`, and are taken literally.
    ///
    /// # Errors
    ///
    /// If a name is empty, `.` or `..`, or could lead outside the folder in another way.
    pub fn join(&self, relative_path: &str) -> Result<Self> {
        let is_plain =
            |name| Path::new(name).components().eq([Component::Normal(OsStr::new(name))]);
        ensure!(
            relative_path.split('/').all(is_plain),
            "{relative_path:?} is not a path inside a folder"
        );
        self.backend.join(relative_path).map(|child| self.derived(child))
    }

    /// The same location, written so that it does not depend on the working directory.
    ///
    /// # Errors
    ///
    /// If the path is empty, or there is no working directory.
    pub fn absolute(&self) -> Result<Self> {
        self.backend.absolute().map(|absolute| self.derived(absolute))
    }

    /// The one spelling of this location: absolute, with no final `/`, and with symbolic links
    /// resolved as far as it exists.
    ///
    /// # Errors
    ///
    /// As [`absolute`](Self::absolute).
    pub fn canonical(&self) -> Result<Self> {
        self.backend.canonical().map(|canonical| self.derived(canonical))
    }

    /// Whether this is `folder` or lies within it, however the two are spelled.
    pub fn is_within(&self, folder: &Self) -> bool {
        let text = |location: &Self| location.canonical().map(|it| PathBuf::from(it.to_string()));
        matches!((text(self), text(folder)), (Ok(inner), Ok(outer)) if inner.starts_with(&outer))
    }

    fn key(&self) -> (Option<&Path>, Option<OsString>) {
        (self.as_path(), self.as_path().is_none().then(|| self.to_unredacted()))
    }
}

/// Reading.
impl Location {
    /// Looks at what is there.
    ///
    /// # Errors
    ///
    /// If the disk or the store fails, or it is something else, such as a pipe.
    pub fn find(&self) -> Result<Found> {
        Ok(match self.call(Call::Find, || self.backend.find())? {
            Kind::File(stat) => Found::File(self.entry(stat)),
            Kind::Folder => Found::Folder,
            Kind::Nothing => Found::Nothing,
        })
    }

    /// The files in this folder at any depth, sorted by their relative paths. A file or a folder
    /// is left out unless `keep` accepts its name. Symbolic links are followed.
    ///
    /// # Errors
    ///
    /// If any part of the folder cannot be listed.
    pub fn list(&self, keep: impl Fn(&str) -> bool) -> Result<Vec<Entry>> {
        self.list_paths(|path| keep(path.rsplit('/').next().unwrap_or(path)))
    }

    /// [`list`](Self::list), where `keep` is given the relative path of each file and folder.
    ///
    /// # Errors
    ///
    /// As [`list`](Self::list).
    pub fn list_paths(&self, keep: impl Fn(&str) -> bool) -> Result<Vec<Entry>> {
        self.entries(self.call(Call::List, || self.backend.list(&keep))?)
    }

    /// The files directly in this folder whose names sort after `name`, in order. A store skips
    /// the others by itself. A missing folder has none.
    ///
    /// # Errors
    ///
    /// If the folder cannot be listed.
    pub fn list_after(&self, name: &str) -> Result<Vec<Entry>> {
        self.entries(self.call(Call::List, || self.backend.list_after(name))?)
    }

    /// The names of the files and the folders directly in this folder. A missing folder has none.
    ///
    /// # Errors
    ///
    /// If the folder cannot be listed.
    pub fn names(&self) -> Result<Vec<String>> {
        self.call(Call::List, || self.backend.names())
    }

    /// The whole file, in one request.
    ///
    /// # Errors
    ///
    /// Of the I/O kind `NotFound` if there is no such file.
    pub fn read(&self) -> Result<Bytes> {
        self.call(Call::Read, || self.backend.read())
    }

    /// Opens a Vortex file. In a store, its scans make a request for each segment unless they are
    /// given to [`Entry::run`].
    ///
    /// # Errors
    ///
    /// As [`ReadOptions::open`].
    pub fn open(&self, options: &ReadOptions) -> Result<VortexFile> {
        self.call(Call::Open, || self.backend.file()?.file.open(options))
    }

    /// Opens a file of any format for reading by ranges.
    ///
    /// # Errors
    ///
    /// If there is no such file, or it cannot be read.
    pub fn source(&self) -> Result<Arc<dyn Source>> {
        self.call(Call::Open, || self.backend.file()?.file.source())
    }

    /// Opens a file of any format, or a pipe, for reading from start to end.
    ///
    /// # Errors
    ///
    /// If there is no such file, or it cannot be read.
    pub fn reader(&self) -> Result<Box<dyn Read + Send>> {
        self.call(Call::Open, || self.backend.reader())
    }

    fn entry(&self, stat: Stat) -> Entry {
        let relative_path = self.file_name().unwrap_or_default().into();
        Entry { location: self.clone(), relative_path, stat }
    }

    fn entries(&self, mut listed: Vec<Listed>) -> Result<Vec<Entry>> {
        listed.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        let entry = |(relative_path, stat): Listed| {
            Ok(Entry { location: self.join(&relative_path)?, relative_path, stat })
        };
        listed.into_iter().map(entry).try_collect()
    }
}

/// Writing.
impl Location {
    /// Starts a file that replaces whatever is there when it is committed.
    ///
    /// # Errors
    ///
    /// If the folder is missing or cannot be written.
    pub fn create(&self) -> Result<Output> {
        self.start(false)
    }

    /// [`create`](Self::create), after making any missing folders above the file.
    ///
    /// # Errors
    ///
    /// If a folder cannot be made or written.
    pub fn create_with_folders(&self) -> Result<Output> {
        self.start(true)
    }

    fn start(&self, with_folders: bool) -> Result<Output> {
        let sink = self.call(Call::Create, || self.backend.create(with_folders))?;
        Ok(Output::new(self.clone(), sink))
    }

    /// Writes a file whole and durably, with any missing folders, unless there is one. Of several
    /// callers at once, exactly one succeeds.
    ///
    /// # Errors
    ///
    /// Of the I/O kind `AlreadyExists` if there is such a file, and `Unsupported` if the store has
    /// no conditional writes. After any other error the file may have been written.
    pub fn create_new(&self, bytes: &[u8]) -> Result<()> {
        self.call(Call::CreateNew, || self.backend.create_new(bytes))
    }

    /// Replaces a small file by what `change` makes of its bytes, or creates it with any missing
    /// folders. `change` is called again if another caller came first, so that no update is lost,
    /// but for a store without conditional writes. It may be given its own result.
    ///
    /// # Errors
    ///
    /// If `change`, the disk or the store fails.
    pub fn update(&self, mut change: impl FnMut(Option<&[u8]>) -> Result<Vec<u8>>) -> Result<()> {
        self.call(Call::Update, || self.backend.update(&mut change))
    }

    /// Removes the file, if there is one.
    ///
    /// # Errors
    ///
    /// If the disk or the store refuses.
    pub fn remove(&self) -> Result<()> {
        self.call(Call::Remove, || self.backend.remove())
    }

    pub(crate) fn call<T>(&self, call: Call, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let Some(interceptor) = &self.interceptor else { return work() };
        let (mut work, mut result) = (Some(work), None);
        interceptor(call, self, &mut || {
            result = result.take().or_else(|| work.take().map(|work| work()));
            Ok(())
        })?;
        result.unwrap_or_else(|| Err(Error::invalid("the interceptor made no call")))
    }
}

impl From<PathBuf> for Location {
    fn from(path: PathBuf) -> Self {
        Self::new(Arc::new(Local::new(path)))
    }
}

impl From<&Path> for Location {
    fn from(path: &Path) -> Self {
        path.to_owned().into()
    }
}

impl FromStr for Location {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text)
    }
}

impl PartialEq for Location {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for Location {}

impl PartialOrd for Location {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Location {
    fn cmp(&self, other: &Self) -> Ordering {
        self.key().cmp(&other.key())
    }
}

impl Hash for Location {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.backend.fmt(f)
    }
}

impl fmt::Debug for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Location({:?})", self.to_string())
    }
}
