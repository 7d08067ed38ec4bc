//! Contestants in this process, which only say how to treat one chunk.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use arrow_array::{ArrayRef, StringArray};
use arrow_schema::{DataType, FieldRef, Schema};
use vortex_array_core::compute;
use vortex_array_core::{Array, DType, Interval, Plain, Sum, Values, i256};
use vortex_arrow::{dtype_from_schema, from_arrow, to_arrow};

use super::Contestant;
use crate::tables::Column;
use crate::work::{Work, rows_to_take, time_each};

/// A column's type, in Arrow's terms and in ours.
pub(super) struct ColumnType {
    pub(super) field: FieldRef,
    pub(super) dtype: DType,
}

pub(super) trait Codec: 'static {
    type Written;
    type Opened;

    /// Chooses settings for a column from its first chunk, which is not timed.
    fn tune(&mut self, _chunk: &ArrayRef, _of: &ColumnType) -> Result<()> {
        Ok(())
    }

    fn compress(&self, chunk: &ArrayRef, of: &ColumnType) -> Result<Self::Written>;

    /// Parses what was written, which is not timed, and gives its size in bytes.
    fn open(
        &self,
        written: Self::Written,
        rows: usize,
        of: &ColumnType,
    ) -> Result<(Self::Opened, usize)>;

    fn decode(&self, chunk: &Self::Opened, of: &ColumnType) -> Result<ArrayRef>;

    fn take(&self, chunk: &Self::Opened, rows: &[usize], of: &ColumnType) -> Result<ArrayRef>;

    /// What our kernels compare and sum. By default it is the decoded rows.
    fn operand(&self, chunk: &Self::Opened, of: &ColumnType) -> Result<Array> {
        Ok(from_arrow(&self.decode(chunk, of)?, &of.dtype)?.into_array()?)
    }
}

/// A codec as a contestant.
pub(super) struct Local<C: Codec> {
    name: &'static str,
    codec: C,
    loaded: Option<Loaded<C::Opened>>,
}

struct Loaded<T> {
    of: ColumnType,
    median: Option<i256>,
    plain: Vec<ArrayRef>,
    opened: Vec<T>,
    taken: Vec<Vec<usize>>,
}

impl<C: Codec> Local<C> {
    pub(super) fn boxed(name: &'static str, codec: C) -> Box<dyn Contestant> {
        Box::new(Self { name, codec, loaded: None })
    }

    fn loaded(&self) -> Result<&Loaded<C::Opened>> {
        self.loaded.as_ref().context("no column is loaded")
    }

    fn decode(&self, chunk: usize) -> Result<ArrayRef> {
        let Loaded { opened, of, .. } = self.loaded()?;
        self.codec.decode(&opened[chunk], of)
    }

    fn filter(&self, chunk: usize) -> Result<ArrayRef> {
        let Loaded { opened, of, median, .. } = self.loaded()?;
        let median = median.as_ref().context("the column holds no decimals")?;
        let rows = self.codec.operand(&opened[chunk], of)?;
        let below = Values::Bool(rows.select(Interval::non_empty(i256::MIN, *median - 1))?);
        let below = Plain::new(DType::Bool(true.into()), rows.len(), below, rows.validity()?)?;
        Ok(to_arrow(&below, &DataType::Boolean)?)
    }

    fn sum(&self, chunk: usize) -> Result<Option<Sum>> {
        let Loaded { opened, of, .. } = self.loaded()?;
        Ok(compute::sum(&self.codec.operand(&opened[chunk], of)?, None)?)
    }

    fn take(&self, chunk: usize) -> Result<ArrayRef> {
        let Loaded { opened, of, taken, .. } = self.loaded()?;
        self.codec.take(&opened[chunk], &taken[chunk], of)
    }
}

impl<C: Codec> Contestant for Local<C> {
    fn name(&self) -> &'static str {
        self.name
    }

    fn load(&mut self, column: &Column) -> Result<u64> {
        let table = dtype_from_schema(&Schema::new([column.field.clone()]))?;
        let dtype = table.fields().context("a table has fields")?[0].dtype.clone();
        let median = column.median.map(|median| i256::from_le_bytes(median.to_le_bytes()));
        let of = ColumnType { field: column.field.clone(), dtype };
        self.codec.tune(column.chunks.first().context("the column has no rows")?, &of)?;
        let (opened, sizes): (_, Vec<usize>) = (column.chunks.iter())
            .map(|chunk| self.codec.open(self.codec.compress(chunk, &of)?, chunk.len(), &of))
            .collect::<Result<_>>()?;
        let taken = column.chunks.iter().map(|chunk| rows_to_take(chunk.len())).collect();
        self.loaded = Some(Loaded { of, median, plain: column.chunks.clone(), opened, taken });
        Ok(sizes.iter().sum::<usize>() as u64)
    }

    fn answers(&mut self, work: Work) -> Result<Vec<ArrayRef>> {
        let answer = |chunk| match work {
            Work::Compress | Work::Decode => self.decode(chunk),
            Work::Filter => self.filter(chunk),
            Work::Take => self.take(chunk),
            Work::Sum => {
                let total = self.sum(chunk)?.unwrap_or_default();
                Ok(Arc::new(StringArray::from(vec![total.to_string()])) as ArrayRef)
            }
        };
        (0..self.loaded()?.plain.len()).map(answer).collect()
    }

    fn time(&mut self, work: Work) -> Result<Duration> {
        let Loaded { plain, of, .. } = self.loaded()?;
        let chunks = plain.len();
        match work {
            Work::Compress => time_each(chunks, |chunk| self.codec.compress(&plain[chunk], of)),
            Work::Decode => time_each(chunks, |chunk| self.decode(chunk)),
            Work::Filter => time_each(chunks, |chunk| self.filter(chunk)),
            Work::Sum => time_each(chunks, |chunk| self.sum(chunk)),
            Work::Take => time_each(chunks, |chunk| self.take(chunk)),
        }
    }
}
