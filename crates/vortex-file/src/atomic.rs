//! Output that appears whole or not at all.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, IoSlice, Write};
use std::path::{self, Path, PathBuf};

use tempfile::{Builder, TempPath};

const PREFIX: &str = ".vxc-";
const RANDOM_LETTERS: usize = 6;

/// A file that takes the place of its path only on [`commit`](Self::commit).
///
/// Until then whatever is at the path stays as it is, and can still be read. On Linux the new file
/// has no name before the commit, so that a kill leaves nothing behind, unless it comes in the
/// instant in which an old file is replaced.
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
pub struct AtomicFile {
    file: File,
    /// Where the file is until the commit, unless it has no name. Dropping this removes it.
    temporary: Option<TempPath>,
    folder: PathBuf,
    target: PathBuf,
}

impl AtomicFile {
    /// Starts a file. If it replaces one, it keeps that file's permissions. A symbolic link at the
    /// path stays, and the file goes where the link points.
    ///
    /// # Errors
    ///
    /// If the directory cannot be written, or something other than a regular file is at the path.
    pub fn create(path: impl AsRef<Path>) -> io::Result<Self> {
        let not_a_file = || io::Error::new(ErrorKind::InvalidInput, "not a regular file");
        let old = match fs::metadata(&path) {
            Ok(old) if old.is_file() => Some(old),
            Ok(_) => return Err(not_a_file()),
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(error) => return Err(error),
        };
        let target = link_target(path::absolute(path)?);
        let folder = target.parent().ok_or_else(not_a_file)?.to_owned();
        let (file, temporary) = match nameless::create(&folder) {
            Some(file) => (file, None),
            None => {
                let (file, path) = beside(&folder, |path| File::create_new(path))?;
                lock(&file);
                (file, Some(path))
            }
        };
        if let Some(old) = old {
            inherit(&file, &old)?;
        }
        Ok(Self { file, temporary, folder, target })
    }

    /// Whether a process that ends without dropping this leaves a temporary file behind.
    pub fn needs_cleanup(&self) -> bool {
        self.temporary.is_some()
    }

    /// Makes the bytes so far durable, which is the slow part of a commit.
    ///
    /// # Errors
    ///
    /// If the disk fails.
    pub fn sync(&self) -> io::Result<()> {
        self.file.sync_all()
    }

    /// Makes the bytes durable, and then moves them to the path in one step.
    ///
    /// # Errors
    ///
    /// If syncing or renaming fails. No temporary file is left.
    pub fn commit(self) -> io::Result<()> {
        self.publish(true)
    }

    /// [`commit`](Self::commit), unless a file is at the path. Of several such commits at once,
    /// exactly one succeeds.
    ///
    /// # Errors
    ///
    /// As `commit`, or of the kind `AlreadyExists`.
    pub fn commit_new(self) -> io::Result<()> {
        self.publish(false)
    }

    fn publish(self, may_replace: bool) -> io::Result<()> {
        let link = |path: &Path| nameless::link(&self.file, path);
        self.file.sync_all()?;
        let temporary = match self.temporary {
            Some(path) => Some(path),
            // Only to replace a file does it need a name that a kill could leave behind.
            None => match link(&self.target) {
                Err(error) if may_replace && error.kind() == ErrorKind::AlreadyExists => {
                    lock(&self.file);
                    Some(beside(&self.folder, link)?.1)
                }
                linked => linked.map(|()| None)?,
            },
        };
        // Btrfs syncs only files that have a name.
        self.file.sync_all()?;
        if let Some(temporary) = temporary {
            let persist = if may_replace { TempPath::persist } else { TempPath::persist_noclobber };
            persist(temporary, &self.target)?;
            // Closing would not unlock it while a child of `fork` has the descriptor.
            let _ = self.file.unlock();
        }
        // A folder that cannot be opened, as on Windows, cannot be synced.
        File::open(&self.folder).map_or(Ok(()), |folder| folder.sync_all())
    }

    /// Whether this is the name of a temporary file.
    pub fn is_temporary(name: &str) -> bool {
        name.strip_prefix(PREFIX).is_some_and(|rest| {
            rest.len() == RANDOM_LETTERS && rest.bytes().all(|byte| byte.is_ascii_alphanumeric())
        })
    }

    /// Removes a [temporary](Self::is_temporary) file if its writer was killed.
    ///
    /// # Errors
    ///
    /// If it cannot be opened or removed.
    pub fn remove_if_abandoned(path: &Path) -> io::Result<()> {
        let file = File::options().write(true).open(path)?;
        file.try_lock().map_or(Ok(()), |()| fs::remove_file(path))
    }
}

/// Makes a temporary file in a folder. Its name is short, whatever the length of the target's.
fn beside<T>(folder: &Path, make: impl FnMut(&Path) -> io::Result<T>) -> io::Result<(T, TempPath)> {
    Ok(Builder::new().prefix(PREFIX).rand_bytes(RANDOM_LETTERS).make_in(folder, make)?.into_parts())
}

/// Shows that a temporary file's writer is alive. Where there are no locks, none counts as abandoned.
fn lock(file: &File) {
    let _ = file.try_lock();
}

/// Where a chain of symbolic links ends, whether or not anything is there.
fn link_target(path: PathBuf) -> PathBuf {
    const MAX_LINKS: usize = 64;
    let follow = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    std::iter::successors(follow(&path), follow).take(MAX_LINKS).last().unwrap_or(path)
}

fn inherit(file: &File, old: &Metadata) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root may give a file away, and others only to a group of their own.
        let _ = fchown(file, Some(old.uid()), Some(old.gid()))
            .or_else(|_| fchown(file, None, Some(old.gid())));
    }
    file.set_permissions(old.permissions())
}

#[cfg(target_os = "linux")]
mod nameless {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, Mode, OFlags};

    use super::{File, Path, io};

    /// `None` where the file system has no such files, or there is no `/proc` to name them by.
    pub(super) fn create(folder: &Path) -> Option<File> {
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::open(folder, flags, Mode::from(0o666)).ok()?);
        Path::new(&descriptor_path(&file)).exists().then_some(file)
    }

    pub(super) fn link(file: &File, path: &Path) -> io::Result<()> {
        Ok(rustix::fs::linkat(CWD, descriptor_path(file), CWD, path, AtFlags::SYMLINK_FOLLOW)?)
    }

    fn descriptor_path(file: &File) -> String {
        format!("/proc/self/fd/{}", file.as_raw_fd())
    }
}

#[cfg(not(target_os = "linux"))]
mod nameless {
    use super::{ErrorKind, File, Path, io};

    pub(super) fn create(_: &Path) -> Option<File> {
        None
    }

    pub(super) fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(ErrorKind::Unsupported.into())
    }
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn write_vectored(&mut self, pieces: &[IoSlice<'_>]) -> io::Result<usize> {
        self.file.write_vectored(pieces)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    fn write(path: &Path) -> io::Result<()> {
        let mut file = AtomicFile::create(path)?;
        file.write_all(b"new")?;
        file.commit()
    }

    fn mode(path: &Path) -> u32 {
        path.metadata().unwrap().permissions().mode() & 0o777
    }

    #[test]
    fn links_are_followed_whether_or_not_they_dangle() {
        let folder = tempfile::tempdir().unwrap();
        let [first, second, target, usual] = ["a", "b", "c", "d"].map(|n| folder.path().join(n));
        symlink("b", &first).unwrap();
        symlink("c", &second).unwrap();
        fs::write(&usual, "").unwrap();
        write(&first).unwrap();
        assert!(first.is_symlink() && second.is_symlink());
        assert_eq!((fs::read(&target).unwrap(), mode(&target)), (b"new".into(), mode(&usual)));

        fs::set_permissions(&target, fs::Permissions::from_mode(0o604)).unwrap();
        write(&first).unwrap();
        assert_eq!((first.is_symlink(), mode(&target)), (true, 0o604));

        fs::remove_file(&target).unwrap();
        symlink("a", &target).unwrap();
        assert!(AtomicFile::create(&first).is_err());
    }

    #[test]
    fn the_longest_name_is_written_and_a_longer_one_fails_at_once() {
        let folder = tempfile::tempdir().unwrap();
        write(&folder.path().join("n".repeat(255))).unwrap();
        assert!(AtomicFile::create(folder.path().join("n".repeat(256))).is_err());
    }

    #[test]
    fn only_a_temporary_file_whose_writer_is_gone_is_removed() {
        let folder = tempfile::tempdir().unwrap();
        let (file, path) = beside(folder.path(), |path| File::create_new(path)).unwrap();
        assert!(AtomicFile::is_temporary(path.file_name().unwrap().to_str().unwrap()));
        lock(&file);
        AtomicFile::remove_if_abandoned(&path).unwrap();
        assert!(path.exists());
        file.unlock().unwrap();
        AtomicFile::remove_if_abandoned(&path).unwrap();
        assert!(!path.exists());
    }

    #[test]
    fn a_failed_rename_leaves_nothing_behind() {
        let folder = tempfile::tempdir().unwrap();
        let file = AtomicFile::create(folder.path().join("out")).unwrap();
        fs::create_dir(folder.path().join("out")).unwrap();
        assert!(file.commit().is_err());
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
