//! Merging small files, and bringing all to the table's settings.

use itertools::Itertools;
use vortex_array_core::{Result, ensure};
use vortex_log::{Change, Commit, DataFile, Metadata};

use super::operation::{Operation, conflict};
use super::settings::includes;
use super::writer::FILE_ROWS;
use super::{Storage, Table};
use crate::parallel;

const NAME: &str = "optimize";
/// A file of this size is not merged, however few rows it has.
const LARGE_BYTES: u64 = 128 << 20;

impl Table {
    /// Merges the small files of each partition, and rewrites those that are not stored as the
    /// table's settings say, after changing these. It is one commit, and changes no row.
    ///
    /// # Errors
    ///
    /// If the settings do not suit the table. Of the kind `Conflict`, if another writer has changed
    /// one of those files, or the settings.
    pub fn optimize(&self, storage: &Storage) -> Result<Commit> {
        self.named(self.check_exists().and_then(|()| self.optimize_files(storage)))
    }

    fn optimize_files(&self, storage: &Storage) -> Result<Commit> {
        let mut operation = Operation::begin(self)?;
        let start = operation.snapshot()?.clone();
        let (before, after) = (start.metadata(), storage.applied_to(start.metadata()));
        let writer = operation.writer(after.clone());
        writer.check()?;
        let groups = groups_to_rewrite(start.files(), &after);
        if groups.is_empty() && before.writes_like(&after) {
            return Ok(operation.transaction.unchanged(NAME, None));
        }
        let added = parallel::try_map(self.options.threads(), groups.len(), |index| {
            let rows = operation.read(&after, groups[index].clone())?.scan().batches()?;
            writer.write_in_order(rows, &after.sort_by)
        })?;
        let (added, removed) = (added.concat(), groups.concat());
        let [rows, rows_moved] = [&added, &removed].map(|all| all.iter().map(DataFile::rows).sum());
        ensure!(rows == rows_moved, "{rows_moved} rows were read, but {rows} written");
        let change =
            Change { operation: NAME.into(), added, removed, rows_moved, ..Change::default() };
        loop {
            if let Some(commit) = operation.try_commit(&after, change.clone())? {
                return Ok(commit);
            }
            let newest = operation.snapshot()?;
            if !newest.metadata().writes_like(before) {
                return Err(conflict("another writer changed the table's columns or settings"));
            }
            if !change.removed.iter().all(|file| newest.contains(file)) {
                return Err(conflict("another writer changed a file that was being merged"));
            }
            let has_new_files = newest.files().any(|file| !start.contains(file));
            if has_new_files && !includes(after.edition, before.edition) {
                return Err(conflict("another writer added files in the later edition"));
            }
        }
    }
}

/// The files of each partition that are small or stored otherwise, unless that is one small file.
fn groups_to_rewrite<'a>(
    files: impl Iterator<Item = &'a DataFile>,
    metadata: &Metadata,
) -> Vec<Vec<DataFile>> {
    let is_small = |file: &DataFile| file.rows() < FILE_ROWS / 2 && file.size() < LARGE_BYTES;
    let partition = |file: &'a DataFile| {
        metadata.partition_by.iter().map(|key| file.partition_value(key)).collect_vec()
    };
    let chosen = files.filter(|file| is_small(file) || !file.is_stored_as(metadata));
    let chosen = chosen.map(|file| (partition(file), file)).sorted_by(|a, b| a.0.cmp(&b.0));
    let chosen = chosen.collect_vec();
    let groups = chosen.chunk_by(|a, b| a.0 == b.0);
    let groups = groups.filter(|group| group.len() > 1 || !group[0].1.is_stored_as(metadata));
    groups.map(|group| group.iter().map(|&(_, file)| file.clone()).collect()).collect()
}
