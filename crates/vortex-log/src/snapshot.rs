//! One version of a table, replayed from a checkpoint and the commits after it.

use std::collections::{BTreeMap, HashMap};
use std::time::SystemTime;

use vortex_array_core::{Error, Result, bail, ensure};

use crate::action::{Action, Protocol, Txn};
use crate::commit::CommitFile;
use crate::data_file::RelativePath;
use crate::folder::LogFolder;
use crate::{DataFile, Metadata};

/// One version of a table.
#[derive(Clone, Debug)]
pub struct Snapshot {
    version: u64,
    time: SystemTime,
    state: State,
    /// The checkpoint that it was replayed from.
    pub(crate) checkpoint: Option<u64>,
}

#[derive(Clone, Debug)]
struct State {
    protocol: Protocol,
    metadata: Metadata,
    /// In the order of their adding, with gaps where files were removed.
    files: Vec<Option<DataFile>>,
    positions: HashMap<RelativePath, usize>,
    ids: BTreeMap<String, u64>,
}

impl Snapshot {
    /// Its version. The first is 0.
    pub fn version(&self) -> u64 {
        self.version
    }

    /// When it was committed.
    pub fn time(&self) -> SystemTime {
        self.time
    }

    /// The schema and the settings.
    pub fn metadata(&self) -> &Metadata {
        &self.state.metadata
    }

    /// The files, in the order in which they were added.
    pub fn files(&self) -> impl Iterator<Item = &DataFile> + Clone {
        self.state.files.iter().flatten()
    }

    /// Whether a file is among them.
    pub fn contains(&self, file: &DataFile) -> bool {
        self.state.positions.contains_key(file.relative_path())
    }

    /// The version that a job with this ID committed, if one did.
    pub fn version_of_id(&self, id: &str) -> Option<u64> {
        self.state.ids.get(id).copied()
    }

    pub(crate) fn protocol(&self) -> &Protocol {
        &self.state.protocol
    }

    /// Replays the commits after a checkpoint, or else all, up to a version.
    pub(crate) fn replay(log: &LogFolder, checkpoint: Option<u64>, version: u64) -> Result<Self> {
        let mut start = log.read_commit(checkpoint.unwrap_or(0))?;
        if let Some(checkpoint) = checkpoint {
            start.actions = log.read_checkpoint(checkpoint)?;
            // A checkpoint's removals only tell other programs what to vacuum.
            start.actions.retain(|action| !matches!(action, Action::Remove(_)));
        }
        let mut snapshot = Self { checkpoint, ..Self::first(start)? };
        while snapshot.version < version {
            snapshot.apply(log.read_commit(snapshot.version + 1)?)?;
        }
        Ok(snapshot)
    }

    /// Applies any further commits.
    pub(crate) fn caught_up(mut self, log: &LogFolder) -> Result<Self> {
        while let Some(next) = log.read_commit_if_any(self.version + 1)? {
            self.apply(next)?;
        }
        Ok(self)
    }

    /// The snapshot whose whole state is in the actions of this commit.
    pub(crate) fn first(file: CommitFile) -> Result<Self> {
        let (mut protocol, mut metadata) = (None, None);
        for action in &file.actions {
            match action {
                Action::Protocol(found) => protocol = Some(found.clone()),
                Action::MetaData(found) => metadata = Some(found.clone()),
                _ => {}
            }
        }
        let version = file.commit.version;
        let Some((protocol, metadata)) = protocol.zip(metadata) else {
            bail!("version {version} of the log lacks its protocol or its metadata");
        };
        let (files, positions, ids) = Default::default();
        let mut state = State { protocol, metadata, files, positions, ids };
        state.apply(version, file.actions)?;
        Ok(Self { version, time: file.commit.time, state, checkpoint: None })
    }

    pub(crate) fn apply(&mut self, file: CommitFile) -> Result<()> {
        (self.version, self.time) = (file.commit.version, file.commit.time);
        ensure!(!file.vacuumed, "the checkpoint of version {} is missing", self.version);
        self.state.apply(self.version, file.actions)
    }

    /// The actions of its checkpoint.
    pub(crate) fn to_actions(&self) -> Vec<Action> {
        let State { protocol, metadata, ids, .. } = &self.state;
        let ids = ids.iter().map(|(id, &version)| Action::Txn(Txn { app_id: id.clone(), version }));
        let files = self.files().map(|file| Action::Add(file.with_data_change(false)));
        let head = [Action::Protocol(protocol.clone()), Action::MetaData(metadata.clone())];
        head.into_iter().chain(ids).chain(files).collect()
    }
}

impl State {
    /// No name is used twice, so any surprise means that this is not the log that was written.
    fn apply(&mut self, version: u64, actions: Vec<Action>) -> Result<()> {
        let misfit = |what| Error::invalid(format_args!("version {version} of the log {what}"));
        for action in actions {
            match action {
                Action::Protocol(protocol) => self.protocol = protocol,
                Action::MetaData(metadata) => self.metadata = metadata,
                Action::Txn(Txn { app_id, version }) => _ = self.ids.insert(app_id, version),
                Action::CommitInfo(_) => {}
                Action::Add(file) => {
                    let path = file.relative_path().clone();
                    if self.positions.insert(path, self.files.len()).is_some() {
                        return Err(misfit("adds a file that the table has"));
                    }
                    self.files.push(Some(file));
                }
                Action::Remove(remove) => match self.positions.remove(&remove.path) {
                    Some(position) => self.files[position] = None,
                    None => return Err(misfit("removes a file that the table lacks")),
                },
            }
        }
        Ok(())
    }
}
