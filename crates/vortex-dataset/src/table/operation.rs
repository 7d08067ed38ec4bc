//! What all changes share: a transaction, and the files that are written for it.

use std::collections::HashSet;
use std::sync::Arc;

use itertools::Itertools;
use parking_lot::Mutex;
use vortex_array_core::{Error, ErrorKind, Result};
use vortex_log::{Change, Commit, DataFile, Metadata, Snapshot, Transaction};

use super::summary::changes_in_totals;
use super::{AppendWriter, Table};
use crate::Dataset;

/// A change in progress. Dropping it removes the files that it wrote and did not commit.
#[derive(Debug)]
pub(super) struct Operation {
    pub(super) table: Table,
    pub(super) transaction: Transaction,
    /// The paths of the files that were written for it.
    pub(super) created: Arc<Mutex<Vec<String>>>,
    /// The files of the last attempt to commit.
    attempted: Vec<DataFile>,
}

impl Operation {
    pub(super) fn begin(table: &Table) -> Result<Self> {
        let (table, transaction) = (table.clone(), table.log.begin()?);
        Ok(Self { table, transaction, created: Arc::default(), attempted: Vec::new() })
    }

    /// The version that it builds on, for a change that cannot create a table.
    pub(super) fn snapshot(&self) -> Result<&Snapshot> {
        let snapshot = self.transaction.snapshot();
        snapshot.ok_or_else(|| Error::invalid("its first write has not finished"))
    }

    pub(super) fn writer(&self, metadata: Metadata) -> AppendWriter {
        let (table, created) = (self.table.clone(), self.created.clone());
        AppendWriter { table, write_id: self.transaction.write_id(), metadata, created }
    }

    /// The rows of some files, committed or not.
    pub(super) fn read(&self, metadata: &Metadata, files: Vec<DataFile>) -> Result<Dataset> {
        self.table.options.clone().open_logged(self.table.location(), None, metadata, files)
    }

    /// [`Transaction::try_commit`], of a change after which the table has this metadata.
    pub(super) fn try_commit(
        &mut self,
        metadata: &Metadata,
        mut change: Change,
    ) -> Result<Option<Commit>> {
        self.table.options.stop.check()?;
        let before = self.transaction.snapshot().map(Snapshot::metadata);
        if !before.is_some_and(|before| before.writes_like(metadata)) {
            change.metadata = Some(metadata.clone());
        }
        change.totals = changes_in_totals(metadata, &change.added, &change.removed)?;
        self.attempted.clone_from(&change.added);
        self.transaction.try_commit(&change)
    }
}

impl Drop for Operation {
    fn drop(&mut self) {
        let committed = self.attempted.iter().filter(|_| self.transaction.may_have_committed());
        let committed: HashSet<_> = committed.map(DataFile::path).collect();
        for path in
            self.created.lock().iter().unique().filter(|path| !committed.contains(&path[..]))
        {
            // What cannot be removed now is left to a vacuum.
            let _ = self.table.location().join(path).and_then(|file| file.remove());
        }
    }
}

pub(super) fn conflict(cause: &str) -> Error {
    let message = format_args!("{cause} while this change was made, so nothing was changed");
    Error::new(ErrorKind::Conflict, message)
}
