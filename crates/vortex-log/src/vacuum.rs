//! Removing what no kept version needs.

use std::collections::HashSet;
use std::fs;
use std::path::Path;
use std::time::{Duration, SystemTime};

use vortex_array_core::{Result, ensure};
use vortex_file::AtomicFile;
use vortex_store::Entry;
use walkdir::WalkDir;

use crate::action::Action;
use crate::commit::CommitFile;
use crate::folder::{Hint, LogFolder, LogListing, overwrite};
use crate::lease::Lease;
use crate::{Log, Snapshot, WriteId};

/// What a vacuum did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Vacuumed {
    /// The data files that it removed.
    pub files: u64,
    /// Their bytes.
    pub bytes: u64,
    /// The oldest version that can still be read.
    pub oldest_version: u64,
    /// The writes in progress, whose files it left.
    pub pending_writes: u64,
}

impl Log {
    /// Keeps the versions that were the newest at any time within `keep`, and removes all that only
    /// older ones need: data files, commits and checkpoints. The files of failed writes go too, but
    /// none of a write in progress, and none that we did not write.
    ///
    /// # Errors
    ///
    /// As [`begin`](Self::begin). The versions that are kept stay whole, whenever it fails.
    pub fn vacuum(&self, keep: Duration) -> Result<Vacuumed> {
        let (own, folder) = (self.begin()?, self.folder()?);
        ensure!(own.snapshot().is_some(), "its first write has not finished");
        // In this order, the write of each listed file has its lease listed, or is in the log.
        let files = self.list_data_files()?;
        let listing = folder.list()?;
        let live = live_writes(&listing, own.write_id())?;
        let newest = self.snapshot(None)?;

        let cutoff = SystemTime::now().checked_sub(keep).unwrap_or(SystemTime::UNIX_EPOCH);
        let mut needed = HashSet::new();
        let oldest = self.walk_back(newest.version(), |file| {
            needed.extend(file.actions.iter().filter_map(|action| match action {
                Action::Add(added) => Some(added.path().to_owned()),
                _ => None,
            }));
            !keep.is_zero() && file.commit.time > cutoff
        })?;
        let oldest_version = oldest.commit.version;
        let base =
            Snapshot::replay(&folder, listing.checkpoint_for(oldest_version), oldest_version)?;
        needed.extend(base.files().map(|file| file.path().to_owned()));

        if oldest_version > 0 {
            folder.write_hint(Hint::Commit, newest.version(), 0)?;
            start_history_at(&folder, oldest, &base, newest.checkpoint)?;
            remove_log_before(&folder, oldest_version, own.write_id())?;
        }
        let pending_writes = live.len() as u64;
        let mut vacuumed = Vacuumed { oldest_version, pending_writes, ..Vacuumed::default() };
        for file in files.iter().filter(|file| !needed.contains(file.relative_path())) {
            let write = write_of(file.relative_path());
            if write.is_some_and(|write| !live.contains(&write)) && self.is_inside(file) {
                file.location().remove()?;
                vacuumed.files += 1;
                vacuumed.bytes += file.size();
            }
        }
        if let Some(table) = self.table.as_path() {
            tidy(table, live.is_empty());
        }
        Ok(vacuumed)
    }

    /// The files that writes have made, whether or not a version has them.
    pub(crate) fn list_data_files(&self) -> Result<Vec<Entry>> {
        self.table.list(|name| is_partition(name) || write_of(name).is_some())
    }

    /// A link may lead to the partition of another table.
    fn is_inside(&self, file: &Entry) -> bool {
        let Some((table, file)) = self.table.as_path().zip(file.location().as_path()) else {
            return true;
        };
        matches!((table.canonicalize(), file.canonicalize()), (Ok(t), Ok(f)) if f.starts_with(&t))
    }
}

fn is_partition(name: &str) -> bool {
    name.contains('=')
}

fn write_of(path: &str) -> Option<WriteId> {
    WriteId::of_file_name(path.rsplit('/').next()?)
}

fn live_writes(listing: &LogListing, own: WriteId) -> Result<HashSet<WriteId>> {
    let mut live = HashSet::new();
    for (write, lease) in &listing.leases {
        if *write != own && Lease::is_live(lease)? {
            live.insert(*write);
        }
    }
    Ok(live)
}

/// Puts a checkpoint in the place of a commit's actions, whose paths and totals may hold values of
/// rows that it removed.
fn start_history_at(
    folder: &LogFolder,
    mut oldest: CommitFile,
    base: &Snapshot,
    newest_checkpoint: Option<u64>,
) -> Result<()> {
    if oldest.vacuumed {
        return Ok(());
    }
    folder.write_checkpoint(base, newest_checkpoint <= Some(base.version()))?;
    if oldest.commit.rows_removed > 0 {
        oldest.commit.totals.clear();
    }
    let emptied = CommitFile { actions: Vec::new(), vacuumed: true, ..oldest };
    overwrite(&folder.commit(base.version())?, &emptied.encode()?)
}

/// A write in progress could take a freed name for the next version, where no reader would look.
/// So while there is one, commits are only emptied.
fn remove_log_before(folder: &LogFolder, version: u64, own: WriteId) -> Result<()> {
    let listing = folder.list()?;
    let keeps_names = !live_writes(&listing, own)?.is_empty();
    for (_, checkpoint) in listing.checkpoints.range(..version) {
        checkpoint.location().remove()?;
    }
    for (_, commit) in listing.commits.range(..version) {
        match keeps_names {
            true if commit.size() == 0 => {}
            true => overwrite(commit.location(), &[])?,
            false => commit.location().remove()?,
        }
    }
    Ok(())
}

/// Removes the temporary files of killed writers and, unless a writer may be about to fill them,
/// empty partitions, whose names are values too. Removing any other folder fails, as it should.
fn tidy(table: &Path, is_idle: bool) {
    for found in WalkDir::new(table).min_depth(1).contents_first(true).into_iter().flatten() {
        let name = found.file_name().to_string_lossy();
        if AtomicFile::is_temporary(&name) {
            let _ = AtomicFile::remove_if_abandoned(found.path());
        } else if is_idle && is_partition(&name) {
            let _ = fs::remove_dir(found.path());
        }
    }
}
