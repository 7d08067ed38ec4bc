#![doc = include_str!("../README.md")]

mod local;
mod options;
mod output;
#[cfg(feature = "object-store")]
mod remote;

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::io::Read;
use std::path::{self, Component, Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;
use std::time::SystemTime;
use std::{fmt, fs};

#[cfg(feature = "object-store")]
use futures::stream::BoxStream;
use vortex_array_core::{Error, Result, ensure};
use vortex_file::{AtomicFile, ReadOptions, Source, Splits, VortexFile};

pub use self::options::StoreOptions;
pub use self::output::Output;
use self::output::Target;
#[cfg(feature = "object-store")]
use self::remote::{Remote, RemoteFile};

/// A file or a folder, on disk or in an object store. It need not exist.
///
/// `Display` and `Debug` show no credential. Errors do not repeat the location, so callers put it
/// in front. Methods that touch a store block until it answers.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location(Place);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Place {
    Local(PathBuf),
    #[cfg(feature = "object-store")]
    Remote(Remote),
}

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
            Some((scheme, url)) if scheme.eq_ignore_ascii_case("file") => {
                let path = url::Url::parse(url).ok().and_then(|url| url.to_file_path().ok());
                path.map(Self::from)
                    .ok_or_else(|| Error::invalid("the file:// URL names no local path"))
            }
            #[cfg(feature = "object-store")]
            Some((scheme, url)) => Remote::parse(scheme, url).map(Self::from),
            #[cfg(not(feature = "object-store"))]
            Some((scheme, _)) => Err(Error::unsupported(format_args!(
                "{scheme}:// URLs need a build with the cargo feature `object-store`"
            ))),
            None => Ok(Path::new(text).into()),
        }
    }

    /// Reaches the store with these settings, as do the locations that derive from this one.
    /// A local path ignores them.
    #[must_use]
    #[cfg_attr(not(feature = "object-store"), expect(unused_variables))]
    pub fn with_options(self, options: StoreOptions) -> Self {
        match self.0 {
            Place::Local(_) => self,
            #[cfg(feature = "object-store")]
            Place::Remote(remote) => remote.with_options(options).into(),
        }
    }

    /// The text that [`parse`](Self::parse) reads back, for another process. Unlike `Display`, it
    /// includes the password and the signature of a URL.
    pub fn to_unredacted(&self) -> OsString {
        match &self.0 {
            Place::Local(path) => path.into(),
            #[cfg(feature = "object-store")]
            Place::Remote(remote) => remote.to_unredacted().into(),
        }
    }

    /// The path, unless this is a URL.
    pub fn as_path(&self) -> Option<&Path> {
        match &self.0 {
            Place::Local(path) => Some(path),
            #[cfg(feature = "object-store")]
            Place::Remote(_) => None,
        }
    }

    /// The last name, without the query of a URL. A root has none.
    pub fn file_name(&self) -> Option<Cow<'_, str>> {
        match &self.0 {
            Place::Local(path) => path.file_name().map(OsStr::to_string_lossy),
            #[cfg(feature = "object-store")]
            Place::Remote(remote) => remote.file_name(),
        }
    }

    /// Whether it was written with a final `/`, which marks a folder that may not exist yet.
    pub fn ends_with_slash(&self) -> bool {
        match &self.0 {
            Place::Local(path) => path.to_string_lossy().ends_with(path::is_separator),
            #[cfg(feature = "object-store")]
            Place::Remote(remote) => remote.ends_with_slash(),
        }
    }

    /// The folder that holds it, which for a bare name is `.`. A root has none.
    pub fn parent(&self) -> Option<Self> {
        match &self.0 {
            Place::Local(path) => {
                let parent = path.file_name().and(path.parent())?;
                Some(if parent == "" { Path::new(".") } else { parent }.into())
            }
            #[cfg(feature = "object-store")]
            Place::Remote(remote) => remote.parent().map(Self::from),
        }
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
        match &self.0 {
            Place::Local(path) => Ok(path.join(relative_path).into()),
            #[cfg(feature = "object-store")]
            Place::Remote(remote) => remote.join(relative_path).map(Self::from),
        }
    }

    /// Looks at what is there.
    ///
    /// # Errors
    ///
    /// If the disk or the store fails, or it is something else, such as a pipe.
    pub fn find(&self) -> Result<Found> {
        match &self.0 {
            Place::Local(path) => local::find(path),
            #[cfg(feature = "object-store")]
            Place::Remote(remote) => self.find_remote(remote),
        }
    }

    #[cfg(feature = "object-store")]
    fn find_remote(&self, remote: &Remote) -> Result<Found> {
        use std::io::ErrorKind::{NotFound, PermissionDenied};

        match remote.find_file() {
            Ok((file, modified)) => Ok(Found::File(Entry {
                location: self.clone(),
                relative_path: self.file_name().unwrap_or_default().into(),
                size: file.size(),
                modified,
                remote: Some(file),
            })),
            Err(error) if error.kind() == NotFound => {
                Ok(if remote.is_folder()? { Found::Folder } else { Found::Nothing })
            }
            // A grant on `lake/*` does not cover `lake`.
            Err(error)
                if error.kind() == PermissionDenied && remote.is_folder().unwrap_or(false) =>
            {
                Ok(Found::Folder)
            }
            Err(error) => Err(error.into()),
        }
    }

    /// The files in this folder at any depth, sorted by their relative paths. A file or a folder
    /// is left out unless `keep` accepts its name. Symbolic links are followed.
    ///
    /// # Errors
    ///
    /// If any part of the folder cannot be listed.
    pub fn list(&self, keep: impl Fn(&str) -> bool) -> Result<Vec<Entry>> {
        let mut entries = match &self.0 {
            Place::Local(path) => local::list(path, &keep)?,
            #[cfg(feature = "object-store")]
            Place::Remote(remote) => remote.list(&keep)?.into_iter().map(Entry::from).collect(),
        };
        entries.sort_unstable_by(|a, b| a.relative_path.cmp(&b.relative_path));
        Ok(entries)
    }

    /// Opens a Vortex file. In a store, its scans make a request for each segment unless they are
    /// given to [`Entry::run`].
    ///
    /// # Errors
    ///
    /// As [`ReadOptions::open`].
    pub fn open(&self, options: &ReadOptions) -> Result<VortexFile> {
        match &self.0 {
            Place::Local(path) => options.clone().open_source(local::open(path)?),
            #[cfg(feature = "object-store")]
            Place::Remote(remote) => remote.find_file()?.0.open(options),
        }
    }

    /// Opens a file of any format for reading by ranges.
    ///
    /// # Errors
    ///
    /// If there is no such file, or it cannot be read.
    pub fn source(&self) -> Result<Arc<dyn Source>> {
        match &self.0 {
            Place::Local(path) => Ok(Arc::new(local::open(path)?)),
            #[cfg(feature = "object-store")]
            Place::Remote(remote) => Ok(remote.find_file()?.0.source()),
        }
    }

    /// Opens a file of any format, or a pipe, for reading from start to end.
    ///
    /// # Errors
    ///
    /// If there is no such file, or it cannot be read.
    pub fn reader(&self) -> Result<Box<dyn Read + Send>> {
        match &self.0 {
            Place::Local(path) => Ok(Box::new(fs::File::open(path)?)),
            #[cfg(feature = "object-store")]
            Place::Remote(remote) => Ok(remote.find_file()?.0.reader()),
        }
    }

    /// Starts a file that replaces whatever is there when it is committed.
    ///
    /// # Errors
    ///
    /// If the folder is missing or cannot be written.
    pub fn create(&self) -> Result<Output> {
        match &self.0 {
            Place::Local(path) => Ok(Output(Target::Local(AtomicFile::create(path)?))),
            #[cfg(feature = "object-store")]
            Place::Remote(remote) => Ok(Output(Target::Remote(remote.create()?))),
        }
    }

    /// [`create`](Self::create), after making any missing folders above the file.
    ///
    /// # Errors
    ///
    /// If a folder cannot be made or written.
    pub fn create_with_folders(&self) -> Result<Output> {
        if let Some(folder) = self.as_path().and_then(Path::parent) {
            fs::create_dir_all(folder)?;
        }
        self.create()
    }

    /// Removes the file, if there is one.
    ///
    /// # Errors
    ///
    /// If the disk or the store refuses.
    pub fn remove(&self) -> Result<()> {
        match &self.0 {
            Place::Local(path) => local::remove(path),
            #[cfg(feature = "object-store")]
            Place::Remote(remote) => remote.remove(),
        }
    }
}

/// The scheme of a URL. One letter is a drive of Windows.
fn scheme_of(text: &str) -> Option<&str> {
    let (scheme, _) = text.split_once("://")?;
    (scheme.len() > 1 && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric())).then_some(scheme)
}

impl From<PathBuf> for Location {
    fn from(path: PathBuf) -> Self {
        Self(Place::Local(path))
    }
}

#[cfg(feature = "object-store")]
impl From<Remote> for Location {
    fn from(remote: Remote) -> Self {
        Self(Place::Remote(remote))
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

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Place::Local(path) => path.display().fmt(f),
            #[cfg(feature = "object-store")]
            Place::Remote(remote) => remote.fmt(f),
        }
    }
}

impl fmt::Debug for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Location({:?})", self.to_string())
    }
}

/// A file that was found or listed. In a store it stands for one version of the object: reading
/// fails if that has been replaced.
#[derive(Clone, Debug)]
pub struct Entry {
    location: Location,
    relative_path: String,
    size: u64,
    modified: SystemTime,
    #[cfg(feature = "object-store")]
    remote: Option<RemoteFile>,
}

impl Entry {
    /// An entry that another process has listed. Its time of writing is the Unix epoch.
    #[cfg_attr(not(feature = "object-store"), expect(unused_variables))]
    pub fn new(location: Location, relative_path: String, size: u64, e_tag: Option<&str>) -> Self {
        Self {
            #[cfg(feature = "object-store")]
            remote: match &location.0 {
                Place::Local(_) => None,
                Place::Remote(remote) => Some(remote.known_file(size, e_tag)),
            },
            location,
            relative_path,
            size,
            modified: SystemTime::UNIX_EPOCH,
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
        self.size
    }

    /// When it was last written.
    pub fn modified(&self) -> SystemTime {
        self.modified
    }

    /// What a store calls this version of the object.
    pub fn e_tag(&self) -> Option<&str> {
        #[cfg(feature = "object-store")]
        if let Some(remote) = &self.remote {
            return remote.e_tag();
        }
        None
    }

    /// [`Location::open`], without asking a store again for what it has told already.
    ///
    /// # Errors
    ///
    /// As [`ReadOptions::open`], or if the object has been replaced since.
    pub fn open(&self, options: &ReadOptions) -> Result<VortexFile> {
        #[cfg(feature = "object-store")]
        if let Some(remote) = &self.remote {
            return remote.open(options);
        }
        self.location.open(options)
    }

    /// Runs the splits of a scan of the file that [`open`](Self::open) gave, and yields their
    /// results in order. In a store, nearby ranges are joined and many requests are under way at
    /// once, for about 64 MiB of the file.
    pub fn run<T: Send + 'static>(
        &self,
        splits: Splits<T>,
    ) -> Box<dyn Iterator<Item = Result<T>> + Send> {
        #[cfg(feature = "object-store")]
        if let Some(remote) = &self.remote {
            return Box::new(remote.run(splits));
        }
        Box::new(splits.run())
    }

    /// [`run`](Self::run) as a stream, for any executor. A local file is read by whoever polls, and
    /// a file that was opened with one thread is decoded there too.
    #[cfg(feature = "object-store")]
    pub fn stream<T: Send + 'static>(&self, splits: Splits<T>) -> BoxStream<'static, Result<T>> {
        match &self.remote {
            Some(remote) => Box::pin(remote.stream(splits)),
            None => Box::pin(futures::stream::iter(splits.run())),
        }
    }
}

#[cfg(feature = "object-store")]
impl From<remote::Listed> for Entry {
    fn from(remote::Listed { relative_path, remote, meta }: remote::Listed) -> Self {
        let entry = Self::new(remote.into(), relative_path, meta.size, meta.e_tag.as_deref());
        Self { modified: meta.last_modified.into(), ..entry }
    }
}
