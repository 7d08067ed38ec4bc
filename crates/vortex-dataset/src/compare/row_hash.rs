//! Hashes of whole rows, which stand in for the rows when they are compared in any order.

use std::hash::{BuildHasher, RandomState};

use arrow_array::ArrayRef;
use arrow_row::{RowConverter, SortField};
use arrow_schema::Schema;
use vortex_array_core::{Error, Result};

/// Gives 128 bits for each row. Its keys are random, so no input can be made to collide.
pub(crate) struct RowHasher {
    converter: RowConverter,
    halves: [RandomState; 2],
}

impl RowHasher {
    pub(crate) fn new(schema: &Schema) -> Result<Self> {
        let fields = schema.fields().iter().map(|field| SortField::new(field.data_type().clone()));
        let converter = RowConverter::new(fields.collect()).map_err(Error::unsupported)?;
        Ok(Self { converter, halves: Default::default() })
    }

    pub(crate) fn hash(&self, columns: &[ArrayRef]) -> Result<Vec<u128>> {
        let rows = self.converter.convert_columns(columns).map_err(Error::invalid)?;
        let hash = |row: &[u8]| {
            let [high, low] = self.halves.each_ref().map(|half| u128::from(half.hash_one(row)));
            high << 64 | low
        };
        Ok(rows.iter().map(|row| hash(row.data())).collect())
    }
}
