//! Local paths and URLs behind one type.

mod local;
mod options;
mod output;

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::io::Read;
use std::path::{self, Component, Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;
use std::time::SystemTime;
use std::{fmt, fs};

use vortex_array_core::{Error, Result, ensure};
use vortex_file::{AtomicFile, ReadOptions, Source, VortexFile};

pub use self::options::StoreOptions;
pub use self::output::Output;
use self::output::Target;

/// A file or a folder, on disk or in an object store. It need not exist.
///
/// `Display` and `Debug` show no credential. Errors do not repeat the location, so callers put it
/// in front. Methods that touch a store block until it answers.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location(Place);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Place {
    Local(PathBuf),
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
        match text.to_str().and_then(scheme_of) {
            Some(scheme) => {
                Err(Error::unsupported(format_args!("{scheme}:// URLs are not supported")))
            }
            None => Ok(Path::new(text).into()),
        }
    }

    /// Reaches the store with these settings, as do the locations that derive from this one.
    /// A local path ignores them.
    #[must_use]
    pub fn with_options(self, _options: StoreOptions) -> Self {
        self
    }

    /// The text that [`parse`](Self::parse) reads back, for another process. Unlike `Display`, it
    /// includes the password and the signature of a URL.
    pub fn to_unredacted(&self) -> OsString {
        match &self.0 {
            Place::Local(path) => path.into(),
        }
    }

    /// The path, unless this is a URL.
    pub fn as_path(&self) -> Option<&Path> {
        match &self.0 {
            Place::Local(path) => Some(path),
        }
    }

    /// The last name, without the query of a URL. A root has none.
    pub fn file_name(&self) -> Option<Cow<'_, str>> {
        match &self.0 {
            Place::Local(path) => path.file_name().map(OsStr::to_string_lossy),
        }
    }

    /// Whether it was written with a final `/`, which marks a folder that may not exist yet.
    pub fn ends_with_slash(&self) -> bool {
        match &self.0 {
            Place::Local(path) => path.to_string_lossy().ends_with(path::is_separator),
        }
    }

    /// The folder that holds it, which for a bare name is `.`. A root has none.
    pub fn parent(&self) -> Option<Self> {
        match &self.0 {
            Place::Local(path) => {
                let parent = path.file_name().and(path.parent())?;
                Some(if parent == "" { Path::new(".") } else { parent }.into())
            }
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
        };
        entries.sort_unstable_by(|a, b| a.relative_path.cmp(&b.relative_path));
        Ok(entries)
    }

    /// Opens a Vortex file.
    ///
    /// # Errors
    ///
    /// As [`ReadOptions::open`].
    pub fn open(&self, options: &ReadOptions) -> Result<VortexFile> {
        match &self.0 {
            Place::Local(path) => options.clone().open_source(local::open(path)?),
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
        }
    }
}

impl fmt::Debug for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Location({:?})", self.to_string())
    }
}

/// A file that was found or listed.
#[derive(Clone, Debug)]
pub struct Entry {
    location: Location,
    relative_path: String,
    size: u64,
    modified: SystemTime,
}

impl Entry {
    pub(crate) fn new(
        location: Location,
        relative_path: String,
        size: u64,
        _: Option<&str>,
    ) -> Self {
        Self { location, relative_path, size, modified: SystemTime::UNIX_EPOCH }
    }

    pub(crate) fn e_tag(&self) -> Option<&str> {
        None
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

    /// [`Location::open`], without asking a store again for what it has told already.
    ///
    /// # Errors
    ///
    /// As [`ReadOptions::open`], or if the object has been replaced since.
    pub fn open(&self, options: &ReadOptions) -> Result<VortexFile> {
        self.location.open(options)
    }
}
