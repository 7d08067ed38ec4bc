//! Finding the versions of a table.

use std::str::FromStr;
use std::time::{Duration, SystemTime};

use itertools::Itertools;
use vortex_array_core::{Error, Result, bail, ensure};
use vortex_arrow::text::Moment;
use vortex_store::Location;

use crate::commit::CommitFile;
use crate::folder::{Hint, LogFolder, LogListing};
use crate::{Commit, Snapshot, checksum};

/// Chooses a version of a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AsOf {
    /// That version. The first is 0.
    Version(u64),
    /// The version that was the newest at that time.
    Time(SystemTime),
}

impl FromStr for AsOf {
    type Err = Error;

    /// Digits are a version. A time without an offset is in UTC, and a date is its first moment.
    fn from_str(text: &str) -> Result<Self> {
        if let Ok(version) = text.parse() {
            return Ok(Self::Version(version));
        }
        let Some(moment) = Moment::parse(text, None) else {
            bail!("{text:?} is neither a version nor a time such as 2024-01-31 23:59:59+01:00");
        };
        let since_1970 = moment.nanoseconds_in(Some("UTC"))?.clamp(0, u64::MAX.into());
        Ok(Self::Time(SystemTime::UNIX_EPOCH + Duration::from_nanos(since_1970 as u64)))
    }
}

/// The log of the table in a folder. Errors do not repeat the folder.
#[derive(Clone, Debug)]
pub struct Log {
    pub(crate) table: Location,
}

impl Log {
    /// Reads nothing yet. The table need not exist.
    pub fn new(table: Location) -> Self {
        Self { table }
    }

    /// The table's folder.
    pub fn location(&self) -> &Location {
        &self.table
    }

    pub(crate) fn folder(&self) -> Result<LogFolder> {
        LogFolder::of_table(&self.table)
    }

    /// Whether the folder has a log of ours, or its first write has begun.
    ///
    /// # Errors
    ///
    /// If the disk or the store fails.
    pub fn exists(&self) -> Result<bool> {
        if self.has_hint()? {
            return Ok(true);
        }
        let listing = self.folder()?.list()?;
        match listing.commits.last_key_value() {
            Some((_, newest)) => Ok(checksum::is_sealed(&newest.location().read()?)),
            None => Ok(!listing.leases.is_empty()),
        }
    }

    /// [`exists`](Self::exists) by one small read. It misses a table whose first writer was killed
    /// just after its commit.
    ///
    /// # Errors
    ///
    /// If the disk or the store fails.
    pub fn has_hint(&self) -> Result<bool> {
        Ok(self.folder()?.read_hint(Hint::Commit)?.is_some())
    }

    /// The newest version, or the one that is chosen.
    ///
    /// # Errors
    ///
    /// If there is no such version, a file of the log is missing or damaged, or the table needs an
    /// edition or a feature that this release lacks.
    pub fn snapshot(&self, as_of: Option<AsOf>) -> Result<Snapshot> {
        let Some(newest) = self.newest()? else {
            bail!("there is no table, or its first write has not finished");
        };
        let Some(as_of) = as_of else { return Ok(newest) };
        let (folder, listing) = (self.folder()?, self.folder()?.list()?);
        // A vacuum leaves empty files while a write is in progress.
        let kept = listing.commits.range(..=newest.version()).filter(|(_, file)| file.size() > 0);
        let kept = kept.map(|(&version, _)| version).collect_vec();
        let oldest = kept.first().copied().unwrap_or_default();
        let version = match as_of {
            AsOf::Version(version) => version,
            AsOf::Time(time) => version_at(&folder, oldest..newest.version() + 1, time)?,
        };
        let last = newest.version();
        ensure!(version <= last, "there is no version {version}, as the newest is {last}");
        if version < oldest && folder.read_commit(oldest)?.vacuumed {
            bail!("version {version} has been vacuumed, and the oldest that is kept is {oldest}");
        }
        match version == last {
            true => Ok(newest),
            false => Snapshot::replay(&folder, listing.checkpoint_for(version), version),
        }
    }

    /// The commits of the versions that are kept, oldest first.
    ///
    /// # Errors
    ///
    /// As [`snapshot`](Self::snapshot).
    pub fn history(&self) -> Result<Vec<Commit>> {
        let (mut commits, newest) = (Vec::new(), self.snapshot(None)?.version());
        self.walk_back(newest, |file| {
            commits.push(file.commit.clone());
            true
        })?;
        commits.reverse();
        Ok(commits)
    }

    /// Visits the commits from a version back to the oldest that is kept, or until `goes_on` is
    /// false. Returns the last that it visited.
    pub(crate) fn walk_back(
        &self,
        mut version: u64,
        mut goes_on: impl FnMut(&CommitFile) -> bool,
    ) -> Result<CommitFile> {
        let folder = self.folder()?;
        loop {
            let file = folder.read_commit(version)?;
            if !goes_on(&file) || file.vacuumed || version == 0 {
                return Ok(file);
            }
            version -= 1;
        }
    }

    /// The newest version, if there is one.
    ///
    /// # Errors
    ///
    /// As [`snapshot`](Self::snapshot).
    pub fn newest(&self) -> Result<Option<Snapshot>> {
        let folder = self.folder()?;
        let hinted = folder.read_hint(Hint::Commit)?;
        if let Some(version) = hinted
            && let checkpoint = folder.read_hint(Hint::Checkpoint)?
            && let Ok(snapshot) = Snapshot::replay(&folder, checkpoint, version)
            && let Ok(snapshot) = snapshot.caught_up(&folder)
        {
            return Ok(Some(snapshot));
        }
        // The hints may predate a vacuum. If not, this meets the same fault and reports it.
        let replay = |listing: &LogListing, version| {
            Snapshot::replay(&folder, listing.checkpoint_for(version), version)
        };
        let mut listing = folder.list()?;
        loop {
            let Some(version) = listing.newest_version().max(hinted) else { return Ok(None) };
            let error = match replay(&listing, version) {
                Ok(snapshot) => return Ok(Some(snapshot)),
                Err(error) => error,
            };
            // Only a vacuum takes files away, and it writes a checkpoint first.
            let before = std::mem::replace(&mut listing, folder.list()?);
            if listing.checkpoints.keys().eq(before.checkpoints.keys()) {
                return Err(error);
            }
        }
    }
}

/// The last of some versions that was committed by a time.
fn version_at(log: &LogFolder, versions: std::ops::Range<u64>, time: SystemTime) -> Result<u64> {
    let (mut low, mut high) = (versions.start, versions.end);
    while low < high {
        let middle = low.midpoint(high);
        match log.read_commit(middle)?.commit.time <= time {
            true => low = middle + 1,
            false => high = middle,
        }
    }
    ensure!(low > versions.start, "that time is before version {low}, the oldest that is kept");
    Ok(low - 1)
}
