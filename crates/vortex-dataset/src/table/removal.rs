//! Finds the files that hold some rows, and writes them again without those.

use std::collections::HashSet;

use arrow_array::{BooleanArray, RecordBatch};
use arrow_buffer::BooleanBuffer;
use arrow_select::filter::filter_record_batch;
use itertools::Itertools;
use vortex_array_core::{Error, Result};
use vortex_file::Predicate;
use vortex_log::{Change, DataFile, Metadata};

use super::keys::NewKeys;
use super::operation::Operation;
use crate::compare::RowHasher;
use crate::{Dataset, parallel};

/// Which rows are to go.
pub(super) enum Selector {
    Where(Predicate),
    Keys(NewKeys),
}

/// Which rows of one file are to go.
pub(super) enum Mask {
    Where(Predicate),
    Rows(BooleanBuffer),
}

/// A file that holds rows which are to go.
struct Hit {
    file: DataFile,
    mask: Mask,
    matched: u64,
    /// Its other rows.
    rest: Vec<DataFile>,
}

/// The work so far, which is kept when another writer commits first.
#[derive(Default)]
pub(super) struct Removal {
    examined: HashSet<String>,
    hits: Vec<Hit>,
    edition: Option<&'static str>,
}

impl Removal {
    /// Brings the plan up to the operation's version. If asked to `compare`, it returns whether the
    /// rows that go are still the same, though they may have moved to other files.
    pub(super) fn plan(
        &mut self,
        operation: &Operation,
        metadata: &Metadata,
        selector: &Selector,
        compare: bool,
    ) -> Result<bool> {
        let Some(snapshot) = operation.transaction.snapshot() else { return Ok(true) };
        let edition = metadata.edition.name();
        let is_outdated = self.edition.replace(edition) != Some(edition);
        if is_outdated {
            self.examined.clear();
        }
        let is_gone = |hit: &mut Hit| is_outdated || !snapshot.contains(&hit.file);
        let gone = self.hits.extract_if(.., is_gone).collect_vec();
        let new = snapshot.files().filter(|file| self.examined.insert(file.path().to_owned()));
        let mut found = selector.find(&operation.read(metadata, new.cloned().collect())?)?;
        if compare && !have_same_rows(operation, metadata, &gone, &found)? {
            return Ok(false);
        }
        let rests = parallel::try_map(operation.table.options.threads(), found.len(), |index| {
            found[index].write_rest(operation, metadata)
        })?;
        found.iter_mut().zip(rests).for_each(|(hit, rest)| hit.rest = rest);
        self.hits.extend(found);
        Ok(true)
    }

    pub(super) fn add_to(&self, change: &mut Change) {
        for hit in &self.hits {
            change.removed.push(hit.file.clone());
            change.added.extend(hit.rest.iter().cloned());
            change.rows_moved += hit.file.rows() - hit.matched;
        }
    }
}

impl Selector {
    fn find(&self, table: &Dataset) -> Result<Vec<Hit>> {
        let predicate = match self {
            Self::Where(predicate) => predicate,
            Self::Keys(keys) => keys.bounds(),
        };
        let candidates = table.narrowed(predicate)?;
        let files = candidates.split_by_file()?;
        let matches = match self {
            Self::Where(_) => parallel::try_map(table.files_at_once(), files.len(), |index| {
                let matched = files[index].scan().with_predicate(predicate.clone()).count()?;
                Ok((matched > 0).then(|| (Mask::Where(predicate.clone()), matched)))
            })?,
            Self::Keys(keys) => {
                let counted = |rows: BooleanBuffer| (rows.count_set_bits() as u64, rows);
                let found = keys.find(&files)?.into_iter().map(|rows| rows.map(counted));
                found.map(|rows| rows.map(|(count, rows)| (Mask::Rows(rows), count))).collect()
            }
        };
        let hit = |(file, found): (&DataFile, Option<_>)| {
            found.map(|(mask, matched)| Hit { file: file.clone(), mask, matched, rest: Vec::new() })
        };
        Ok(candidates.logged_files().iter().zip(matches).filter_map(hit).collect())
    }
}

impl Hit {
    /// The rows that go, or else those that stay.
    fn rows<'a>(
        &'a self,
        operation: &Operation,
        metadata: &Metadata,
        that_go: bool,
    ) -> Result<impl Iterator<Item = Result<RecordBatch>> + use<'a>> {
        let mut start = 0;
        let batches = operation.read(metadata, vec![self.file.clone()])?.scan().batches()?;
        Ok(batches.map(move |batch| {
            let batch = batch?;
            let going = match &self.mask {
                Mask::Where(predicate) => predicate.evaluate(&batch)?.into_parts().0,
                Mask::Rows(rows) => rows.slice(start, batch.num_rows()),
            };
            start += batch.num_rows();
            let chosen = BooleanArray::new(if that_go { going } else { !&going }, None);
            filter_record_batch(&batch, &chosen).map_err(Error::invalid)
        }))
    }

    fn write_rest(&self, operation: &Operation, metadata: &Metadata) -> Result<Vec<DataFile>> {
        if self.matched == self.file.rows() {
            return Ok(Vec::new());
        }
        let order = if self.file.is_stored_as(metadata) { &[][..] } else { &metadata.sort_by };
        let rows = self.rows(operation, metadata, false)?;
        operation.writer(metadata.clone()).write_in_order(rows, order)
    }
}

fn have_same_rows(
    operation: &Operation,
    metadata: &Metadata,
    before: &[Hit],
    after: &[Hit],
) -> Result<bool> {
    let [count_before, count_after] =
        [before, after].map(|hits| hits.iter().map(|hit| hit.matched).sum::<u64>());
    if count_before != count_after || count_before == 0 {
        return Ok(count_before == count_after);
    }
    let hasher = RowHasher::new(&metadata.schema)?;
    let fingerprint = |hits: &[Hit]| -> Result<u128> {
        let mut sum = 0_u128;
        for hit in hits {
            for batch in hit.rows(operation, metadata, true)? {
                sum = hasher.hash(batch?.columns())?.into_iter().fold(sum, u128::wrapping_add);
            }
        }
        Ok(sum)
    };
    Ok(fingerprint(before)? == fingerprint(after)?)
}
