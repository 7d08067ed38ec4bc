//! Files and folders on disk.

mod file;

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::fs::{self, DirEntry, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{self, Path, PathBuf};
use std::sync::Arc;
use std::{env, fmt};

use bytes::Bytes;
use itertools::Itertools;
use vortex_array_core::{Error, Result};
use vortex_file::AtomicFile;
use walkdir::WalkDir;

use self::file::{LocalFile, Stamp};
use crate::StoreOptions;
use crate::backend::{Backend, Change, FileVersion, Kind, Listed, Sink, Stat};

#[derive(Clone)]
pub(crate) struct Local {
    /// As the caller wrote it.
    path: PathBuf,
    /// What a relative path starts from.
    working_directory: Option<Arc<Path>>,
}

impl Local {
    pub(crate) fn new(path: PathBuf) -> Self {
        let is_relative = path.is_relative() && !path.as_os_str().is_empty();
        let working_directory = is_relative.then(env::current_dir).and_then(io::Result::ok);
        Self { path, working_directory: working_directory.map(Arc::from) }
    }

    fn with_path(&self, path: PathBuf) -> Arc<dyn Backend> {
        Arc::new(Self { path, working_directory: self.working_directory.clone() })
    }

    /// The path to give to the system.
    fn full(&self) -> PathBuf {
        self.working_directory.as_ref().map_or_else(|| self.path.clone(), |it| it.join(&self.path))
    }

    fn start(&self, with_folders: bool) -> io::Result<AtomicFile> {
        let path = self.full();
        if let Some(folder) = path.parent().filter(|_| with_folders) {
            create_folders(folder)?;
        }
        AtomicFile::create(path)
    }

    fn filled(&self, bytes: &[u8]) -> io::Result<AtomicFile> {
        let mut file = self.start(true)?;
        file.write_all(bytes).map(|()| file)
    }

    fn children(&self) -> io::Result<Vec<DirEntry>> {
        unless_missing(fs::read_dir(self.full()))?.into_iter().flatten().collect()
    }
}

impl Backend for Local {
    fn to_unredacted(&self) -> OsString {
        self.path.clone().into()
    }

    fn as_path(&self) -> Option<&Path> {
        Some(&self.path)
    }

    fn file_name(&self) -> Option<Cow<'_, str>> {
        self.path.file_name().map(OsStr::to_string_lossy)
    }

    fn ends_with_slash(&self) -> bool {
        self.path.to_string_lossy().ends_with(path::is_separator)
    }

    fn parent(&self) -> Option<Arc<dyn Backend>> {
        let parent = self.path.file_name().and(self.path.parent())?;
        Some(self.with_path(if parent == "" { Path::new(".") } else { parent }.into()))
    }

    fn join(&self, relative_path: &str) -> Result<Arc<dyn Backend>> {
        Ok(self.with_path(self.path.join(relative_path)))
    }

    fn with_options(&self, _: StoreOptions) -> Arc<dyn Backend> {
        Arc::new(self.clone())
    }

    fn absolute(&self) -> Result<Arc<dyn Backend>> {
        Ok(self.with_path(path::absolute(self.full())?))
    }

    fn canonical(&self) -> Result<Arc<dyn Backend>> {
        let path = path::absolute(self.full())?;
        let resolved = path.ancestors().find_map(|known| {
            let real = known.canonicalize().ok()?;
            Some(real.components().chain(path.strip_prefix(known).ok()?.components()).collect())
        });
        Ok(self.with_path(resolved.unwrap_or(path)))
    }

    fn find(&self) -> Result<Kind> {
        Ok(match unless_missing(fs::metadata(self.full()))? {
            Some(metadata) if metadata.is_dir() => Kind::Folder,
            Some(metadata) => Kind::File(LocalFile::stat(self.full(), &metadata)?),
            None => Kind::Nothing,
        })
    }

    fn file(&self) -> Result<Stat> {
        LocalFile::stat(self.full(), &fs::metadata(self.full())?)
    }

    fn known_file(&self, size: u64, version: Option<&str>) -> Arc<dyn FileVersion> {
        Arc::new(LocalFile::known(self.full(), size, version))
    }

    fn list(&self, keep: &dyn Fn(&str) -> bool) -> Result<Vec<Listed>> {
        let folder = self.full();
        let is_kept = |path: &Path| {
            let names = path.strip_prefix(&folder).unwrap_or(path).iter();
            keep(&names.map(OsStr::to_string_lossy).join("/"))
        };
        // Unlike a broken link, what was removed during the listing is no longer in the folder.
        let counts = |path: &Path| {
            is_kept(path) && !matches!(unless_missing(path.symlink_metadata()), Ok(None))
        };
        let walk = WalkDir::new(&folder).follow_links(true).min_depth(1).into_iter();
        let mut listed = Vec::new();
        for found in walk.filter_entry(|found| is_kept(found.path())) {
            let (found, metadata) = match found.and_then(|it| Ok((it.metadata()?, it))) {
                Ok((metadata, _)) if metadata.is_dir() => continue,
                Ok((metadata, found)) => (found.into_path(), metadata),
                // A broken link fails before the filter sees it.
                Err(error) if error.depth() > 0 && !error.path().is_none_or(counts) => continue,
                Err(error) => return Err(io::Error::from(error).into()),
            };
            let below = found.strip_prefix(&folder).map_err(Error::invalid)?.to_owned();
            let names: Option<Vec<_>> = below.iter().map(OsStr::to_str).collect();
            let path = names.ok_or_else(|| Error::invalid("its name is not UTF-8"));
            let file =
                path.and_then(|names| Ok((names.join("/"), LocalFile::stat(found, &metadata)?)));
            listed.push(file.map_err(|error| error.context(self.path.join(&below).display()))?);
        }
        Ok(listed)
    }

    fn list_after(&self, after: &str) -> Result<Vec<Listed>> {
        let mut listed = Vec::new();
        for child in self.children()? {
            if let Ok(name) = child.file_name().into_string()
                && *name > *after
                && let Some(metadata) = unless_missing(fs::metadata(child.path()))?
                && metadata.is_file()
            {
                listed.push((name, LocalFile::stat(child.path(), &metadata)?));
            }
        }
        Ok(listed)
    }

    fn names(&self) -> Result<Vec<String>> {
        Ok(self.children()?.iter().map(|it| it.file_name().to_string_lossy().into()).collect())
    }

    fn read(&self) -> Result<Bytes> {
        file::check_regular(&fs::metadata(self.full())?)?;
        Ok(fs::read(self.full())?.into())
    }

    fn reader(&self) -> Result<Box<dyn Read + Send>> {
        Ok(Box::new(File::open(self.full())?))
    }

    fn create(&self, with_folders: bool) -> Result<Box<dyn Sink>> {
        Ok(Box::new(self.start(with_folders)?))
    }

    fn create_new(&self, bytes: &[u8]) -> Result<()> {
        Ok(self.filled(bytes)?.commit_new()?)
    }

    fn update(&self, change: &mut Change<'_>) -> Result<()> {
        let path = self.full();
        loop {
            // Network file systems lock only what is open for writing.
            let opened = File::options().read(true).write(true).open(&path);
            // Another user's file can still be replaced, if the folder can be written.
            let Some(mut file) = unless_missing(opened.or_else(|_| File::open(&path)))? else {
                match self.filled(&change(None)?)?.commit_new() {
                    Err(error) if error.kind() == ErrorKind::AlreadyExists && path.exists() => {
                        continue;
                    }
                    created => return Ok(created?),
                }
            };
            file.lock()?;
            let mut replace = || {
                // Whoever held the lock before may have replaced the file.
                let current = unless_missing(fs::metadata(&path))?;
                if current.as_ref().map(Stamp::of) != Some(Stamp::of(&file.metadata()?)) {
                    return Ok(false);
                }
                let mut old = Vec::new();
                file.read_to_end(&mut old)?;
                self.filled(&change(Some(&old))?)?.commit()?;
                Ok::<_, Error>(true)
            };
            let replaced = replace();
            // Closing would not unlock it while a child of `fork` has the descriptor.
            file.unlock()?;
            if replaced? {
                return Ok(());
            }
        }
    }

    fn remove(&self) -> Result<()> {
        Ok(unless_missing(fs::remove_file(self.full())).map(drop)?)
    }
}

impl fmt::Display for Local {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.display().fmt(f)
    }
}

impl Sink for AtomicFile {
    fn needs_cleanup(&self) -> bool {
        Self::needs_cleanup(self)
    }

    fn sync(&self) -> Result<()> {
        Ok(Self::sync(self)?)
    }

    fn commit(self: Box<Self>) -> Result<()> {
        Ok(Self::commit(*self)?)
    }
}

/// Makes the missing folders durably, so that a crash cannot lose a file that was committed there.
fn create_folders(folder: &Path) -> io::Result<()> {
    let missing = folder.ancestors().take_while(|folder| !folder.is_dir()).count();
    fs::create_dir_all(folder)?;
    let mut parents = folder.ancestors().skip(1).take(missing);
    // A folder that cannot be opened, as on Windows, cannot be synced.
    parents.try_for_each(|parent| File::open(parent).map_or(Ok(()), |parent| parent.sync_all()))
}

fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}
