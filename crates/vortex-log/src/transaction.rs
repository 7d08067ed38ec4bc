//! Making the next version.

use std::io;
use std::thread;
use std::time::{Duration, SystemTime};

use itertools::chain;
use uuid::Uuid;
use vortex_array_core::{Error, Result, bail};

use crate::action::{Action, Protocol, Remove, Txn, from_millis, to_millis};
use crate::commit::CommitFile;
use crate::folder::{Hint, LogFolder, is_io};
use crate::lease::Lease;
use crate::{Commit, DataFile, Log, Metadata, Snapshot, WriteId};

/// Opening a table reads a checkpoint and at most so many commits.
const CHECKPOINT_INTERVAL: u64 = 10;
/// The longest pause after another writer was first.
const MAX_BACKOFF_MICROS: u64 = 64_000;

/// What a commit does to the version before it.
#[derive(Clone, Debug, Default)]
pub struct Change {
    /// As [`Commit::operation`].
    pub operation: String,
    /// As [`Commit::id`].
    pub id: Option<String>,
    /// The metadata from now on. The first commit needs it.
    pub metadata: Option<Metadata>,
    /// Files that join the table.
    pub added: Vec<DataFile>,
    /// Files that leave it.
    pub removed: Vec<DataFile>,
    /// The rows of the added files that only moved there from the removed ones.
    pub rows_moved: u64,
    /// As [`Commit::totals`].
    pub totals: Vec<(String, String)>,
}

/// A write in progress. While it lasts, no vacuum removes a file that its [`WriteId`] named.
#[derive(Debug)]
pub struct Transaction {
    log: Log,
    write_id: WriteId,
    lease: Lease,
    snapshot: Option<Snapshot>,
    attempts: u32,
    may_have_committed: bool,
}

impl Log {
    /// Starts a write on the newest version, or on none if the table is new.
    ///
    /// # Errors
    ///
    /// As [`snapshot`](Self::snapshot), or if the store has no conditional writes.
    pub fn begin(&self) -> Result<Transaction> {
        let write_id = WriteId::random();
        // The lease comes first, or a vacuum could free the name of the next version.
        let lease = Lease::acquire(self.folder()?.lease(write_id)?)?;
        let snapshot = self.newest()?;
        snapshot.iter().try_for_each(|snapshot| snapshot.protocol().check_writable())?;
        let log = self.clone();
        Ok(Transaction { log, write_id, lease, snapshot, attempts: 0, may_have_committed: false })
    }
}

impl Transaction {
    /// What names its data files.
    pub fn write_id(&self) -> WriteId {
        self.write_id
    }

    /// The version that the next attempt builds on.
    pub fn snapshot(&self) -> Option<&Snapshot> {
        self.snapshot.as_ref()
    }

    /// Whether its files may belong to a version. Until then they can be removed on failure.
    pub fn may_have_committed(&self) -> bool {
        self.may_have_committed
    }

    /// What an operation reports that makes no version. If a job with its ID has committed, that is
    /// the version.
    pub fn unchanged(&self, operation: &str, id: Option<&str>) -> Commit {
        let change =
            Change { operation: operation.into(), id: id.map(Into::into), ..Change::default() };
        let (version, time) = self.snapshot().map_or((0, SystemTime::UNIX_EPOCH), |snapshot| {
            let earlier = id.and_then(|id| snapshot.version_of_id(id));
            (earlier.unwrap_or(snapshot.version()), snapshot.time())
        });
        Commit { committed: false, ..change.to_commit(version, time) }
    }

    /// Tries to make the version after [`snapshot`](Self::snapshot). If another writer was first,
    /// this returns `None` and moves on to the newest version, for which the caller plans anew.
    ///
    /// # Errors
    ///
    /// If the store fails. The message says so if the commit may stand all the same.
    pub fn try_commit(&mut self, change: &Change) -> Result<Option<Commit>> {
        let (folder, file) = (self.log.folder()?, self.commit_file(change)?);
        let (version, bytes) = (file.commit.version, file.encode()?);
        self.lease.check()?;
        self.may_have_committed = true;
        if let Err(error) = folder.commit(version)?.create_new(&bytes)
            && !self.catch_up(&folder, version, change, error)?
        {
            self.may_have_committed = false;
            self.snapshot.iter().try_for_each(|newest| newest.protocol().check_writable())?;
            return Ok(None);
        }
        let commit = file.commit.clone();
        // The commit stands, and the next one makes up for any failure here.
        let _ = self.after_commit(&folder, file);
        Ok(Some(commit))
    }

    fn commit_file(&self, change: &Change) -> Result<CommitFile> {
        let now = to_millis(SystemTime::now());
        let (version, millis) = match self.snapshot() {
            Some(before) => (before.version() + 1, now.max(to_millis(before.time()) + 1)),
            None if change.metadata.is_some() => (0, now),
            None => bail!("the first commit of a table needs its metadata"),
        };
        let commit = change.to_commit(version, from_millis(millis));
        let data_change = commit.rows_added > 0 || commit.rows_removed > 0;
        let remove = |file: &DataFile| {
            let path = file.relative_path().clone();
            Action::Remove(Remove { path, deletion_timestamp: Some(millis), data_change })
        };
        let actions = chain!(
            (version == 0).then(|| Action::Protocol(Protocol::current())),
            change.metadata.clone().map(Action::MetaData),
            change.id.clone().map(|app_id| Action::Txn(Txn { app_id, version })),
            change.removed.iter().map(remove),
            change.added.iter().map(|file| Action::Add(file.with_data_change(data_change))),
        );
        let (actions, write_id) = (actions.collect(), Some(self.write_id));
        Ok(CommitFile { commit, actions, write_id, vacuumed: false })
    }

    /// Reads the newest version after an attempt failed, and returns whether the attempt is in it:
    /// a request can take effect and still fail.
    fn catch_up(
        &mut self,
        folder: &LogFolder,
        version: u64,
        change: &Change,
        error: Error,
    ) -> Result<bool> {
        let unknown = |error: Error| {
            error.context("the commit may or may not have been made, so look at the history")
        };
        let winner = folder.read_commit_if_any(version);
        if matches!(&winner, Ok(Some(winner)) if winner.write_id == Some(self.write_id)) {
            return Ok(true);
        }
        if !is_io(&error, io::ErrorKind::AlreadyExists) && !matches!(winner, Ok(Some(_))) {
            return Err(unknown(error));
        }
        self.attempts += 1;
        let longest = MAX_BACKOFF_MICROS.min(1000 << self.attempts.min(16));
        thread::sleep(Duration::from_micros(Uuid::new_v4().as_u64_pair().1 % longest));
        let newest = self.log.newest().map_err(unknown)?;
        // The winner cannot be read if a vacuum has emptied it since, but our files would tell.
        let has_ours = |newest: &Snapshot| change.added.iter().any(|file| newest.contains(file));
        if newest.as_ref().is_some_and(has_ours) {
            return Ok(true);
        }
        self.snapshot = newest;
        Ok(false)
    }

    fn after_commit(&mut self, folder: &LogFolder, file: CommitFile) -> Result<()> {
        let (version, actions) = (file.commit.version, file.actions.len());
        let snapshot = match self.snapshot.take() {
            Some(mut before) => before.apply(file).map(|()| before)?,
            None => Snapshot::first(file)?,
        };
        let snapshot = self.snapshot.insert(snapshot);
        folder.write_hint(Hint::Commit, version, actions)?;
        if version - snapshot.checkpoint.unwrap_or(0) >= CHECKPOINT_INTERVAL {
            folder.write_checkpoint(snapshot, true)?;
            snapshot.checkpoint = Some(version);
        }
        Ok(())
    }
}

impl Drop for Transaction {
    /// Until there is a commit, only a lease shows that the folder is a table. Without one, the
    /// files that a failed first write has left would be read as a plain folder.
    fn drop(&mut self) {
        if self.snapshot.is_none() {
            self.lease.stays = !self.log.list_data_files().is_ok_and(|files| files.is_empty());
        }
    }
}

impl Change {
    fn to_commit(&self, version: u64, time: SystemTime) -> Commit {
        let rows = |files: &[DataFile]| {
            files.iter().map(DataFile::rows).sum::<u64>().saturating_sub(self.rows_moved)
        };
        Commit {
            version,
            time,
            operation: self.operation.clone(),
            id: self.id.clone(),
            rows_added: rows(&self.added),
            rows_removed: rows(&self.removed),
            files_added: self.added.len() as u64,
            files_removed: self.removed.len() as u64,
            totals: self.totals.clone(),
            committed: true,
        }
    }
}
