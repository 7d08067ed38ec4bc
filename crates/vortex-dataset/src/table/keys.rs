//! Finds the rows that an upsert replaces.
//!
//! The new keys are held in memory a share at a time, so very many take several passes.

use std::hash::BuildHasher;

use arrow_array::RecordBatch;
use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder};
use arrow_row::{RowConverter, Rows, SortField};
use foldhash::HashSet;
use foldhash::quality::FixedState;
use itertools::Itertools;
use parking_lot::Mutex;
use vortex_array_core::compute::Comparison;
use vortex_array_core::{Error, Result, bail, ensure};
use vortex_arrow::text::format_value;
use vortex_file::{Literal, Predicate};

use super::settings::positions;
use crate::{Dataset, parallel};

const SHARE_BYTES: u64 = 256 << 20;
/// What a key takes beside its own bytes.
const BYTES_PER_KEY: u64 = 64;

/// The keys of the new rows, which are known to be distinct.
pub(super) struct NewKeys {
    rows: Dataset,
    columns: Vec<String>,
    converter: RowConverter,
    shares: u64,
    bounds: Predicate,
}

impl NewKeys {
    pub(super) fn new(rows: Dataset, columns: &[String]) -> Result<Self> {
        Self::with_share_bytes(rows, columns, SHARE_BYTES)
    }

    fn with_share_bytes(rows: Dataset, columns: &[String], share_bytes: u64) -> Result<Self> {
        let (schema, statistics) = (rows.schema()?, rows.statistics()?);
        let (mut bounds, mut fields) = (Predicate::constant(rows.rows()? > 0), Vec::new());
        for position in positions(&schema, columns)? {
            let (field, known) = (schema.field(position), &statistics[position]);
            ensure!(known.nulls == Some(0), "the key {:?} is null in a new row", field.name());
            let ends =
                [(&known.min, Comparison::GreaterOrEqual), (&known.max, Comparison::LessOrEqual)];
            for (end, comparison) in ends {
                if let Some(end) = end {
                    let end = Literal::from_arrow(end, field, 0)?;
                    bounds = bounds.and(Predicate::compare(field.name(), comparison, end));
                }
            }
            fields.push(SortField::new(field.data_type().clone()));
        }
        let converter = RowConverter::new(fields).map_err(Error::unsupported)?;
        let mut keys = Self { rows, columns: columns.to_vec(), converter, shares: 1, bounds };
        let mut bytes = 0;
        keys.for_each_batch(&keys.rows, |_, encoded| {
            bytes += encoded.size() as u64 + BYTES_PER_KEY * encoded.num_rows() as u64;
            Ok(())
        })?;
        keys.shares = bytes.div_ceil(share_bytes).max(1);
        (0..keys.shares).try_for_each(|share| keys.load(share).map(drop))?;
        Ok(keys)
    }

    /// What is true of every row that has one of the keys.
    pub(super) fn bounds(&self) -> &Predicate {
        &self.bounds
    }

    /// For each file, its rows that have one of the keys, if it has any.
    pub(super) fn find(&self, files: &[Dataset]) -> Result<Vec<Option<BooleanBuffer>>> {
        let found = files.iter().map(|_| Mutex::new(None)).collect_vec();
        for share in (0..self.shares).filter(|_| !files.is_empty()) {
            let keys = self.load(share)?;
            parallel::try_map(self.rows.files_at_once(), files.len(), |index| {
                let (mut found, mut start) = (found[index].lock(), 0);
                let rows = files[index].rows()? as usize;
                self.for_each_batch(&files[index], |_, encoded| {
                    for row in encoded.iter().positions(|key| keys.contains(key.data())) {
                        found.get_or_insert_with(|| none_of(rows)).set_bit(start + row, true);
                    }
                    start += encoded.num_rows();
                    Ok(())
                })
            })?;
        }
        Ok(found.into_iter().map(|rows| Some(rows.into_inner()?.finish())).collect())
    }

    fn load(&self, share: u64) -> Result<HashSet<Box<[u8]>>> {
        let mut keys = HashSet::default();
        self.for_each_batch(&self.rows, |batch, encoded| {
            for (row, key) in encoded.iter().enumerate() {
                let is_in_share = FixedState::default().hash_one(key.data()) % self.shares == share;
                if is_in_share && !keys.insert(key.data().into()) {
                    bail!("the key {} occurs twice among the new rows", describe(batch, row));
                }
            }
            Ok(())
        })?;
        Ok(keys)
    }

    fn for_each_batch(
        &self,
        dataset: &Dataset,
        mut visit: impl FnMut(&RecordBatch, &Rows) -> Result<()>,
    ) -> Result<()> {
        dataset.scan().with_columns(&self.columns).batches()?.try_for_each(|batch| {
            let batch = batch?;
            visit(&batch, &self.converter.convert_columns(batch.columns()).map_err(Error::invalid)?)
        })
    }
}

fn none_of(rows: usize) -> BooleanBufferBuilder {
    let mut none = BooleanBufferBuilder::new(rows);
    none.append_n(rows, false);
    none
}

fn describe(keys: &RecordBatch, row: usize) -> String {
    let columns = keys.schema_ref().fields().iter().zip(keys.columns());
    let mut values = columns.map(|(field, values)| {
        let value = format_value(values, field, row).unwrap_or_else(|_| "…".to_owned());
        format!("{} = {value:?}", field.name())
    });
    values.join(", ")
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow_array::{ArrayRef, Int64Array};

    use super::*;
    use crate::{AppendOptions, Table};

    #[test]
    fn keys_beyond_the_memory_are_found_in_several_passes() {
        let folder = tempfile::tempdir().unwrap();
        let table = |name: &str, keys: Vec<i64>| {
            let keys = Arc::new(Int64Array::from(keys)) as ArrayRef;
            let batch = RecordBatch::try_from_iter([("k", keys)]).unwrap();
            let table = Table::new(folder.path().join(name).into());
            table.append(batch.schema(), [Ok(batch)], &AppendOptions::default()).unwrap();
            table.dataset(None).unwrap()
        };
        let keys = |rows| NewKeys::with_share_bytes(rows, &["k".to_owned()], 1000);

        let thirds = keys(table("thirds", (0..300).step_by(3).collect())).unwrap();
        assert!(thirds.shares > 5);
        let files = [table("all", (0..300).collect()), table("others", vec![1, 2])];
        let found = thirds.find(&files).unwrap();
        assert!(found[0].as_ref().unwrap().set_indices().eq((0..300).step_by(3)));
        assert!(found[1].is_none());

        let twice = keys(table("twice", (0..300).chain([17]).collect())).err().unwrap();
        assert_eq!(twice.to_string(), r#"the key k = "17" occurs twice among the new rows"#);
    }
}
