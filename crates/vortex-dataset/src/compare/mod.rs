//! Proof that a dataset holds the rows of another table.

mod route;
mod row_hash;
mod unordered;
mod values;

use std::collections::HashMap;

use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_schema::{Field, FieldRef, SchemaRef};
use itertools::Itertools;
use vortex_array_core::{Error, Result};

use self::route::Router;
pub(crate) use self::row_hash::RowHasher;
use self::values::{BatchRow, first_difference, gather};
use crate::Dataset;
use crate::schema::Shape;

/// The source's rows that are compared at once. Each partition is visited once for them.
const WINDOW_BYTES: usize = 64 << 20;

/// The first way in which a dataset differs from its source. Rows count from zero.
#[derive(Clone, Debug)]
pub enum Difference {
    /// The dataset lacks this column of the source.
    MissingColumn(String),
    /// The source lacks this column of the dataset.
    ExtraColumn(String),
    /// The dataset lacks this row of the source: it has run out of rows, or its partition has.
    MissingRow(u64),
    /// The source ends before this row of the dataset.
    ExtraRow(Place),
    /// A column has two values.
    Value {
        /// The row in the dataset.
        place: Place,
        /// The value there.
        found: Cell,
        /// The row of the source.
        source_row: u64,
        /// The value there.
        expected: Cell,
    },
}

/// A row of a dataset's file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    /// The position of the file in [`Dataset::files`].
    pub file: usize,
    /// The row in that file.
    pub row: u64,
}

/// One value.
#[derive(Clone, Debug)]
pub struct Cell {
    /// Its column.
    pub field: FieldRef,
    /// An array of one row.
    pub value: ArrayRef,
}

impl Dataset {
    /// Compares every value with a stream of batches, in bounded memory.
    ///
    /// Columns match by name. Where their types differ, the source's value must [`cast`](crate::cast)
    /// to the dataset's. Floats are equal if their bits are. Rows must be in the same order, but
    /// only within each partition.
    ///
    /// # Errors
    ///
    /// If the dataset cannot be read, or the source gives an error.
    pub fn compare<E: From<Error>>(
        &self,
        schema: &SchemaRef,
        source: impl Iterator<Item = Result<RecordBatch, E>>,
    ) -> Result<Option<Difference>, E> {
        let pairs = match pair_columns(&self.schema()?, schema) {
            Ok(pairs) => pairs,
            Err(difference) => return Ok(Some(difference)),
        };
        let router = Router::new(self)?;
        let mut comparison = Comparison { dataset: self, pairs, router, compared: 0 };
        let (mut window, mut bytes) = (Vec::new(), 0);
        for batch in source {
            let batch = batch?;
            bytes += batch.get_array_memory_size() + 32 * batch.num_rows();
            window.push(batch);
            if bytes >= WINDOW_BYTES || !comparison.router.has_partitions() {
                if let Some(difference) = comparison.compare(&window)? {
                    return Ok(Some(difference));
                }
                (window, bytes) = (Vec::new(), 0);
            }
        }
        let unmatched = |router: &Router| router.first_unused().map(|row| self.place(row));
        Ok(match comparison.compare(&window)? {
            None => unmatched(&comparison.router).transpose()?.map(Difference::ExtraRow),
            found => found,
        })
    }

    fn place(&self, mut row: u64) -> Result<Place> {
        let mut slices = self.inventory()?.slices.iter().enumerate();
        let place = slices.find_map(|(file, slice)| match row.checked_sub(slice.len()) {
            None => Some(Place { file, row: slice.rows.start + row }),
            Some(rest) => {
                row = rest;
                None
            }
        });
        Ok(place.expect("the router gives only rows that exist"))
    }
}

/// The source's counterpart of a column of the dataset.
struct Pair {
    source: FieldRef,
    source_position: usize,
}

fn pair_columns(own: &SchemaRef, source: &SchemaRef) -> Result<Vec<Pair>, Difference> {
    let [own_shape, source_shape] = [own, source].map(|schema| Shape::of_schema(schema.clone()));
    let mut positions: HashMap<_, _> = source_shape.keys().zip(0..).collect();
    let found = own_shape.keys().map(|key| positions.remove(&key)).collect_vec();
    if let Some(missing) = positions.into_values().min() {
        return Err(Difference::MissingColumn(source.field(missing).name().clone()));
    }
    let pair = |(own, found): (&FieldRef, Option<usize>)| {
        let source_position = found.ok_or_else(|| Difference::ExtraColumn(own.name().clone()))?;
        Ok(Pair { source: source.fields()[source_position].clone(), source_position })
    };
    own.fields().iter().zip(found).map(pair).collect()
}

struct Comparison<'a> {
    dataset: &'a Dataset,
    pairs: Vec<Pair>,
    router: Router,
    /// The source's rows so far.
    compared: u64,
}

impl Comparison<'_> {
    fn compare(&mut self, window: &[RecordBatch]) -> Result<Option<Difference>> {
        let (mut rows, mut is_complete) = (Vec::new(), true);
        for batch in window {
            let key = |pair: &Pair| {
                (batch.column(pair.source_position).clone(), Field::clone(&pair.source))
            };
            let keys =
                self.router.key_columns().iter().map(|&at| key(&self.pairs[at])).collect_vec();
            is_complete = is_complete && self.router.route(&keys, batch.num_rows(), &mut rows)?;
        }
        let (own, order) = self.read(&rows)?;
        let mut start = 0;
        for batch in window {
            let len = batch.num_rows().min(rows.len() - start);
            let found =
                self.compare_batch(batch, &own, &order[start..start + len], start, &rows)?;
            if found.is_some() {
                return Ok(found);
            }
            start += len;
        }
        self.compared += rows.len() as u64;
        Ok((!is_complete).then_some(Difference::MissingRow(self.compared)))
    }

    /// Reads some rows of the dataset in ascending order, and tells in which batch and at which of
    /// its rows each of them is.
    fn read(&self, rows: &[u64]) -> Result<(Vec<RecordBatch>, Vec<BatchRow>)> {
        let ascending = (0..rows.len()).sorted_by_key(|&at| rows[at]).collect_vec();
        let ranges = ascending
            .iter()
            .map(|&at| rows[at]..rows[at] + 1)
            .coalesce(|a, b| if a.end == b.start { Ok(a.start..b.end) } else { Err((a, b)) });
        let batches: Vec<_> = self.dataset.scan().with_ranges(ranges).batches()?.try_collect()?;
        let places = batches.iter().enumerate();
        let places = places.flat_map(|(at, batch)| (0..batch.num_rows()).map(move |row| (at, row)));
        let mut order = vec![(0, 0); rows.len()];
        ascending.into_iter().zip(places).for_each(|(at, place)| order[at] = place);
        Ok((batches, order))
    }

    /// Compares the first rows of a batch, which start at `start` in the window.
    fn compare_batch(
        &self,
        batch: &RecordBatch,
        own: &[RecordBatch],
        order: &[BatchRow],
        start: usize,
        rows: &[u64],
    ) -> Result<Option<Difference>> {
        let (mut first, mut len) = (None, order.len());
        for (column, pair) in self.pairs.iter().enumerate() {
            if len == 0 {
                break;
            }
            let (found, field) = gather(own, column, &order[..len])?;
            let expected = batch.column(pair.source_position).slice(0, len);
            if let Some(row) = first_difference(&found, &field, &expected, &pair.source) {
                len = row;
                first = Some(Difference::Value {
                    place: self.dataset.place(rows[start + row])?,
                    found: Cell { field: field.into(), value: found.slice(row, 1) },
                    source_row: self.compared + (start + row) as u64,
                    expected: Cell { field: pair.source.clone(), value: expected.slice(row, 1) },
                });
            }
        }
        Ok(first)
    }
}
