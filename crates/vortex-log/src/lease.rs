//! The sign that a write is in progress, which keeps a vacuum away from its files.
//!
//! On disk it is a locked file, so it ends with its process. In a store it is an object that is
//! written again and again, so it ends some time after.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use vortex_array_core::{Error, ErrorKind, Result};
use vortex_store::{Entry, Location};

use crate::folder::overwrite;

const RENEW_EVERY: Duration = Duration::from_secs(30);
/// A writer gives up well before a vacuum would, as their clocks differ and a commit takes time.
const WRITER_GIVES_UP: Duration = Duration::from_secs(5 * 60);
const VACUUM_GIVES_UP: Duration = Duration::from_secs(15 * 60);

#[derive(Debug)]
pub(crate) struct Lease {
    location: Location,
    holder: Option<Holder>,
    /// Whether its file stays when it ends.
    pub(crate) stays: bool,
}

#[derive(Debug)]
enum Holder {
    Lock { _file: File },
    Renewer { renewed: Arc<Mutex<SystemTime>>, stop: Sender<()>, thread: JoinHandle<()> },
}

impl Lease {
    pub(crate) fn acquire(location: Location) -> Result<Self> {
        let mut lease = Self { location, holder: None, stays: false };
        lease.holder = Some(match lease.location.as_path() {
            Some(path) => lock(&lease.location, path)?,
            None => start_renewing(lease.location.clone())?,
        });
        Ok(lease)
    }

    /// Fails if a vacuum may have taken the write for dead.
    pub(crate) fn check(&self) -> Result<()> {
        let is_held = match &self.holder {
            Some(Holder::Renewer { renewed, .. }) => is_fresh(*renewed.lock()),
            _ => self.location.as_path().is_some_and(Path::exists),
        };
        let message = "the write lost its lease on the table, so nothing was changed";
        if is_held { Ok(()) } else { Err(Error::new(ErrorKind::Conflict, message)) }
    }

    /// Whether the writer of a listed lease may still commit. If not, the lease is removed.
    pub(crate) fn is_live(entry: &Entry) -> Result<bool> {
        let Some(path) = entry.location().as_path() else {
            let is_live = entry.modified().elapsed().unwrap_or_default() < VACUUM_GIVES_UP;
            return if is_live { Ok(true) } else { entry.location().remove().map(|()| false) };
        };
        let file = match File::options().write(true).open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(false),
            file => file?,
        };
        match file.try_lock() {
            Ok(()) => entry.location().remove().map(|()| false),
            Err(TryLockError::WouldBlock) => Ok(true),
            Err(TryLockError::Error(error)) => Err(error.into()),
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some(Holder::Renewer { stop, thread, .. }) = self.holder.take() {
            drop(stop);
            let _ = thread.join();
        }
        if self.stays {
            return;
        }
        // If this fails, the lease is found dead later.
        let _ = self.location.remove();
        // The folder is empty only if a first write failed, and would make a table of nothing.
        if let Some(log) = self.location.as_path().and_then(Path::parent) {
            let _ = fs::remove_dir(log);
        }
    }
}

fn lock(location: &Location, path: &Path) -> Result<Holder> {
    loop {
        let file = match File::create(path) {
            // This makes the folders, and durably.
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                location.create_new(&[])?;
                continue;
            }
            file => file?,
        };
        file.lock()?;
        // A vacuum may have come between the two steps.
        if path.exists() {
            return Ok(Holder::Lock { _file: file });
        }
    }
}

fn start_renewing(location: Location) -> Result<Holder> {
    let renewed = Arc::new(Mutex::new(SystemTime::now()));
    // A store without conditional writes is refused here, before any data is written.
    location.create_new(&[])?;
    let ((stop, stopped), shared) = (mpsc::channel(), renewed.clone());
    let thread = thread::Builder::new().name("vxc-lease".to_owned()).spawn(move || {
        while stopped.recv_timeout(RENEW_EVERY) == Err(RecvTimeoutError::Timeout) {
            let started = SystemTime::now();
            if overwrite(&location, &[]).is_ok()
                && let mut renewed = shared.lock()
                && is_fresh(*renewed)
            {
                *renewed = started;
            }
        }
    })?;
    Ok(Holder::Renewer { renewed, stop, thread })
}

/// The wall clock counts, as it goes on while a machine sleeps.
fn is_fresh(renewed: SystemTime) -> bool {
    renewed.elapsed().unwrap_or_default() < WRITER_GIVES_UP
}
