//! The files in `_delta_log/`.

use std::collections::BTreeMap;
use std::io::{self, Write};

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use vortex_array_core::{Error, ErrorKind, Result};
use vortex_store::{Entry, Location};

use crate::action::Action;
use crate::commit::CommitFile;
use crate::data_file::to_json;
use crate::{Snapshot, WriteId, checkpoint};

const COMMIT: &str = ".json";
const CHECKPOINT: &str = ".checkpoint.parquet";
const LEASE: &str = "_vxc_write.";

#[derive(Clone, Debug)]
pub(crate) struct LogFolder(Location);

/// A file that names a recent version, so that opening a table lists nothing. It may lag behind.
#[derive(Clone, Copy)]
pub(crate) enum Hint {
    Checkpoint,
    /// It also shows that the newest commit was lost, which leaves no gap.
    Commit,
}

#[derive(Serialize, Deserialize)]
struct HintFile {
    version: u64,
    /// The number of actions.
    size: usize,
}

#[derive(Default)]
pub(crate) struct LogListing {
    pub(crate) commits: BTreeMap<u64, Entry>,
    pub(crate) checkpoints: BTreeMap<u64, Entry>,
    pub(crate) leases: Vec<(WriteId, Entry)>,
}

impl LogListing {
    pub(crate) fn newest_version(&self) -> Option<u64> {
        self.commits.keys().last().max(self.checkpoints.keys().last()).copied()
    }

    /// The newest checkpoint that a version can be replayed from.
    pub(crate) fn checkpoint_for(&self, version: u64) -> Option<u64> {
        self.checkpoints.range(..=version).next_back().map(|(&version, _)| version)
    }
}

impl LogFolder {
    pub(crate) const NAME: &str = "_delta_log";

    pub(crate) fn of_table(table: &Location) -> Result<Self> {
        table.join(Self::NAME).map(Self)
    }

    pub(crate) fn commit(&self, version: u64) -> Result<Location> {
        self.0.join(&format!("{version:020}{COMMIT}"))
    }

    fn checkpoint(&self, version: u64) -> Result<Location> {
        self.0.join(&format!("{version:020}{CHECKPOINT}"))
    }

    pub(crate) fn lease(&self, write: WriteId) -> Result<Location> {
        self.0.join(&format!("{LEASE}{write}"))
    }

    fn hint(&self, hint: Hint) -> Result<Location> {
        self.0.join(match hint {
            Hint::Checkpoint => "_last_checkpoint",
            Hint::Commit => "_vxc_last_commit",
        })
    }

    pub(crate) fn list(&self) -> Result<LogListing> {
        let mut listing = LogListing::default();
        let entries = match self.0.list_after("") {
            Err(error) if is_io(&error, io::ErrorKind::NotADirectory) => Vec::new(),
            entries => entries?,
        };
        for entry in entries {
            let name = entry.relative_path();
            let version = |suffix| name.strip_suffix(suffix).and_then(|own| own.parse().ok());
            if let Some(version) = version(COMMIT) {
                listing.commits.insert(version, entry);
            } else if let Some(version) = version(CHECKPOINT) {
                listing.checkpoints.insert(version, entry);
            } else if let Some(write) = name.strip_prefix(LEASE).and_then(WriteId::parse) {
                listing.leases.push((write, entry));
            }
        }
        Ok(listing)
    }

    pub(crate) fn read_commit(&self, version: u64) -> Result<CommitFile> {
        self.read_commit_if_any(version)?.ok_or_else(|| {
            Error::new(ErrorKind::Damaged, format_args!("commit {version} of the log is missing"))
        })
    }

    pub(crate) fn read_commit_if_any(&self, version: u64) -> Result<Option<CommitFile>> {
        let file = read_if_any(&self.commit(version)?);
        file.and_then(|file| file.map(|file| CommitFile::decode(version, &file)).transpose())
            .map_err(|error| error.context(format_args!("commit {version} of the log")))
    }

    pub(crate) fn read_checkpoint(&self, version: u64) -> Result<Vec<Action>> {
        let actions = self.checkpoint(version)?.read().and_then(checkpoint::decode);
        actions.map_err(|error| error.context(format_args!("checkpoint {version} of the log")))
    }

    /// Writes a checkpoint, and makes it the hint unless a newer one is known.
    pub(crate) fn write_checkpoint(&self, snapshot: &Snapshot, is_newest: bool) -> Result<()> {
        let actions = snapshot.to_actions();
        overwrite(&self.checkpoint(snapshot.version())?, &checkpoint::encode(&actions)?)?;
        match is_newest {
            true => self.write_hint(Hint::Checkpoint, snapshot.version(), actions.len()),
            false => Ok(()),
        }
    }

    /// A hint that cannot be parsed is as good as none: the log is then listed.
    pub(crate) fn read_hint(&self, hint: Hint) -> Result<Option<u64>> {
        let file = read_if_any(&self.hint(hint)?)?;
        Ok(file.and_then(|file| Some(serde_json::from_slice::<HintFile>(&file).ok()?.version)))
    }

    pub(crate) fn write_hint(&self, hint: Hint, version: u64, actions: usize) -> Result<()> {
        overwrite(&self.hint(hint)?, to_json(&HintFile { version, size: actions }).as_bytes())
    }
}

pub(crate) fn overwrite(location: &Location, bytes: &[u8]) -> Result<()> {
    let mut output = location.create()?;
    output.write_all(bytes)?;
    output.commit()
}

pub(crate) fn is_io(error: &Error, kind: io::ErrorKind) -> bool {
    error.kind() == ErrorKind::Io(kind)
}

fn read_if_any(location: &Location) -> Result<Option<Bytes>> {
    use io::ErrorKind::{NotADirectory, NotFound};
    match location.read() {
        Err(error) if is_io(&error, NotFound) || is_io(&error, NotADirectory) => Ok(None),
        read => read.map(Some),
    }
}
