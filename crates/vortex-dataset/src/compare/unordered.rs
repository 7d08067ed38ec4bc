//! Proof that a dataset holds the rows of another table, in any order.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::UInt64Type;
use arrow_array::{ArrayRef, RecordBatch, UInt64Array};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use itertools::{EitherOrBoth, Itertools, izip};
use vortex_array_core::{Error, Result};
use vortex_arrow::cast;
use vortex_arrow::fields::without_dictionary;
use vortex_file::Sorter;

use super::values::longest;
use super::{Difference, RowHasher, pair_columns};
use crate::Dataset;

impl Dataset {
    /// [`compare`](Self::compare) in any row order: each row must occur as often on both sides. A
    /// changed value shows as a row that is missing.
    ///
    /// Rows are compared by keyed hashes of 128 bits, which are sorted in bounded memory and take
    /// up to 24 bytes a row in temporary files.
    ///
    /// # Errors
    ///
    /// If the dataset cannot be read, or the source gives an error.
    pub fn compare_unordered<E: From<Error>>(
        &self,
        schema: &SchemaRef,
        source: impl Iterator<Item = Result<RecordBatch, E>>,
    ) -> Result<Option<Difference>, E> {
        let own_schema = self.schema()?;
        let pairs = match pair_columns(&own_schema, schema) {
            Ok(pairs) => pairs,
            Err(difference) => return Ok(Some(difference)),
        };
        let fields = own_schema.fields().iter();
        let fields = fields.map(|field| without_dictionary(field).with_nullable(true));
        let common = SchemaRef::new(Schema::new(fields.collect_vec()));
        let hasher = RowHasher::new(&common)?;

        let mut expected = SortedHashes::new()?;
        for batch in source {
            let batch = batch?;
            let cast = |len: usize| {
                let columns = pairs.iter().zip(common.fields()).map(|(pair, field)| {
                    let values = batch.column(pair.source_position).slice(0, len);
                    cast::column(&values, &pair.source, field, 0)
                });
                columns.collect::<Result<Vec<_>>>()
            };
            let Ok(columns) = cast(batch.num_rows()) else {
                let fitting = longest(batch.num_rows(), |len| cast(len).is_ok());
                return Ok(Some(Difference::MissingRow(expected.rows + fitting as u64)));
            };
            expected.push(&hasher.hash(&columns)?)?;
        }
        let mut found = SortedHashes::new()?;
        for batch in self.scan().batches()? {
            found.push(&hasher.hash(cast::batch(&batch?, &common, 0)?.columns())?)?;
        }
        Ok(match first_unmatched(expected, found)? {
            (Some(row), _) => Some(Difference::MissingRow(row)),
            (None, Some(row)) => Some(Difference::ExtraRow(self.place(row)?)),
            (None, None) => None,
        })
    }
}

/// The first row of each side that the other has no partner for.
fn first_unmatched(left: SortedHashes, right: SortedHashes) -> Result<(Option<u64>, Option<u64>)> {
    let (left, right) = (left.finish()?, right.finish()?);
    let earliest = |known: Option<u64>, row: u64| Some(known.map_or(row, |known| known.min(row)));
    left.process_results(|left| {
        right.process_results(|right| {
            let merged = left.merge_join_by(right, |a, b| a.0.cmp(&b.0));
            merged.fold((None, None), |(left, right), pair| match pair {
                EitherOrBoth::Both(..) => (left, right),
                EitherOrBoth::Left((_, row)) => (earliest(left, row), right),
                EitherOrBoth::Right((_, row)) => (left, earliest(right, row)),
            })
        })
    })?
}

/// The hashes of one side, each with the number of its row.
struct SortedHashes {
    schema: SchemaRef,
    sorter: Sorter,
    rows: u64,
}

impl SortedHashes {
    fn new() -> Result<Self> {
        let fields = ["high", "low", "row"].map(|name| Field::new(name, DataType::UInt64, false));
        let schema = SchemaRef::new(Schema::new(fields.to_vec()));
        Ok(Self { sorter: Sorter::new(schema.clone(), ["high", "low"])?, schema, rows: 0 })
    }

    fn push(&mut self, hashes: &[u128]) -> Result<()> {
        let column = |values: Vec<u64>| Arc::new(UInt64Array::from(values)) as ArrayRef;
        let (high, low) = hashes.iter().map(|&hash| ((hash >> 64) as u64, hash as u64)).unzip();
        let rows = (self.rows..).take(hashes.len()).collect();
        self.rows += hashes.len() as u64;
        let batch = RecordBatch::try_new(self.schema.clone(), [high, low, rows].map(column).into());
        self.sorter.push(&batch.map_err(Error::invalid)?)
    }

    fn finish(self) -> Result<impl Iterator<Item = Result<((u64, u64), u64)>>> {
        let rows = |batch: RecordBatch| {
            let [high, low, row] =
                [0, 1, 2].map(|at| batch.column(at).as_primitive::<UInt64Type>().values());
            izip!(high, low, row).map(|(&high, &low, &row)| ((high, low), row)).collect_vec()
        };
        Ok(self.sorter.finish()?.map_ok(rows).flatten_ok())
    }
}
