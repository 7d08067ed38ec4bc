//! A commit: the JSON file that makes a version, and what history tells of it.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use vortex_array_core::{Error, ErrorKind, Result};

use crate::action::{Action, from_millis, to_millis};
use crate::{WriteId, checksum};

/// What one version changed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Commit {
    /// The version. The first is 0.
    pub version: u64,
    /// When it was made, to the millisecond. Each version is later than the one before.
    pub time: SystemTime,
    /// `append`, `replace`, `upsert`, `delete` or `optimize`.
    pub operation: String,
    /// The ID that the job gave itself.
    pub id: Option<String>,
    /// The rows that are new. Those that only moved to another file do not count.
    pub rows_added: u64,
    /// The rows that are gone.
    pub rows_removed: u64,
    /// The data files that joined the table.
    pub files_added: u64,
    /// The data files that left it.
    pub files_removed: u64,
    /// Each amount column with the exact change in its total, as plain digits. Once the removed rows
    /// have been vacuumed there are none, as they could tell an erased value.
    pub totals: Vec<(String, String)>,
    /// False if the call that returned this made no version: it had nothing to change, or its ID
    /// was committed before. `version` is then the newest, or the one with that ID.
    pub committed: bool,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct CommitInfo {
    timestamp: u64,
    operation: String,
    /// Only another program's commit lacks this.
    vxc: Option<Details>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Details {
    write_id: Option<WriteId>,
    id: Option<String>,
    rows_added: u64,
    rows_removed: u64,
    files_added: u64,
    files_removed: u64,
    totals: Vec<(String, String)>,
    vacuumed: bool,
    checksum: String,
}

/// The contents of a commit's file.
pub(crate) struct CommitFile {
    pub(crate) commit: Commit,
    pub(crate) actions: Vec<Action>,
    pub(crate) write_id: Option<WriteId>,
    /// Whether a vacuum has made this the oldest version. A checkpoint then stands for its actions.
    pub(crate) vacuumed: bool,
}

impl CommitFile {
    /// The checksum comes last, so that a file which is cut short has none.
    pub(crate) fn encode(&self) -> Result<Vec<u8>> {
        let commit = self.commit.clone();
        let info = Action::CommitInfo(CommitInfo {
            timestamp: to_millis(commit.time),
            operation: commit.operation,
            vxc: Some(Details {
                write_id: self.write_id,
                id: commit.id,
                rows_added: commit.rows_added,
                rows_removed: commit.rows_removed,
                files_added: commit.files_added,
                files_removed: commit.files_removed,
                totals: commit.totals,
                vacuumed: self.vacuumed,
                checksum: checksum::BLANK.to_owned(),
            }),
        });
        let mut file = Vec::new();
        for action in self.actions.iter().chain([&info]) {
            serde_json::to_writer(&mut file, action).map_err(Error::invalid)?;
            file.push(b'\n');
        }
        checksum::seal(&mut file);
        Ok(file)
    }

    pub(crate) fn decode(version: u64, file: &[u8]) -> Result<Self> {
        // What the actions need says more than that a later release seals them otherwise.
        let mut actions = Action::parse_lines(file)?;
        checksum::verify(file)?;
        // Another program's vacuum leaves a note without a checksum, which changes nothing.
        let details = match actions.pop() {
            Some(Action::CommitInfo(info)) => match info.vxc {
                Some(_) if checksum::is_sealed(file) => Some(info),
                None if actions.is_empty() && !checksum::is_sealed(file) => Some(info),
                _ => None,
            },
            _ => None,
        };
        let Some(CommitInfo { timestamp, operation, vxc }) = details else {
            let message = "it has no checksum: it was cut short, or another program wrote it";
            return Err(Error::new(ErrorKind::Damaged, message));
        };
        let details = vxc.unwrap_or_default();
        let commit = Commit {
            version,
            time: from_millis(timestamp),
            operation,
            id: details.id,
            rows_added: details.rows_added,
            rows_removed: details.rows_removed,
            files_added: details.files_added,
            files_removed: details.files_removed,
            totals: details.totals,
            committed: true,
        };
        Ok(Self { commit, actions, write_id: details.write_id, vacuumed: details.vacuumed })
    }
}
