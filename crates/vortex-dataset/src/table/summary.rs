//! The bounds and the exact sums that the log holds of each file.

use std::cmp::Ordering;

use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_schema::{DataType, Field, FieldRef};
use itertools::Itertools;
use vortex_array_core::Result;
use vortex_arrow::fields::exact_scale;
use vortex_arrow::text::format_value;
use vortex_log::{ColumnSummary, DataFile, Metadata};
use vortex_totals::{Extremes, Ids, Total};

use crate::dataset::logged_total;
use crate::fields::import;

/// A longer bound is left out of the log, unless it is the value of a partition.
const MAX_BOUND_BYTES: usize = 128;

/// Summarises the rows of one file.
pub(super) struct Summarizer {
    columns: Vec<ColumnState>,
}

struct ColumnState {
    field: FieldRef,
    is_partition: bool,
    nulls: u64,
    /// The minimum and the maximum, unless the type has no order.
    extremes: Vec<Extremes>,
    /// The total and its scale, if the type has an exact one.
    total: Option<(Total, i8)>,
}

impl Summarizer {
    pub(super) fn new(metadata: &Metadata) -> Result<Self> {
        let column = |field: &FieldRef| {
            let has_order = !field.data_type().is_nested() && *field.data_type() != DataType::Null;
            let ends = [Ordering::Less, Ordering::Greater].into_iter().filter(|_| has_order);
            let mut extremes: Vec<_> = ends.map(|end| Extremes::new(field, end)).try_collect()?;
            extremes.iter_mut().for_each(|extremes| extremes.resize(1));
            Ok(ColumnState {
                field: field.clone(),
                is_partition: metadata.partition_by.contains(field.name()),
                nulls: 0,
                extremes,
                total: exact_scale(field).map(|scale| (Total::default(), scale)),
            })
        };
        let columns = metadata.schema.fields().iter().map(column).collect::<Result<_>>()?;
        Ok(Self { columns })
    }

    pub(super) fn add(&mut self, batch: &RecordBatch) -> Result<()> {
        self.columns.iter_mut().zip(batch.columns()).try_for_each(|(own, values)| own.add(values))
    }

    pub(super) fn finish(&self) -> Result<Vec<ColumnSummary>> {
        self.columns.iter().map(ColumnState::finish).collect()
    }
}

impl ColumnState {
    fn add(&mut self, values: &ArrayRef) -> Result<()> {
        self.nulls += values.logical_null_count() as u64;
        if self.extremes.is_empty() {
            return Ok(());
        }
        let values = import(values, &self.field)?;
        if let Some((total, _)) = &mut self.total {
            *total += Total::of_array(&values)?;
        }
        self.extremes.iter_mut().try_for_each(|extremes| extremes.add(&values, &Ids::Same(0)))
    }

    fn finish(&self) -> Result<ColumnSummary> {
        let bound = |end: usize| -> Result<_> {
            let Some(extremes) = self.extremes.get(end) else { return Ok(None) };
            let value = vortex_arrow::to_arrow(&extremes.values(&[0])?, self.field.data_type())?;
            let text = text_of(&value, &self.field, 0)?;
            Ok(text.filter(|text| self.is_partition || text.len() <= MAX_BOUND_BYTES))
        };
        let sum = self.total.map(|(total, scale)| total.to_digits(scale));
        Ok(ColumnSummary { min: bound(0)?, max: bound(1)?, nulls: self.nulls, sum })
    }
}

/// A value as the log spells it, unless it is null.
pub(super) fn text_of(values: &dyn Array, field: &Field, row: usize) -> Result<Option<String>> {
    values.is_valid(row).then(|| format_value(values, field, row)).transpose()
}

/// The exact change in the total of each amount column, when some files replace others.
pub(super) fn changes_in_totals(
    metadata: &Metadata,
    added: &[DataFile],
    removed: &[DataFile],
) -> Result<Vec<(String, String)>> {
    let mut changes = Vec::new();
    for (column, field) in metadata.schema.fields().iter().enumerate() {
        let is_partition = metadata.partition_by.contains(field.name());
        let Some(scale) = exact_scale(field).filter(|_| !is_partition) else { continue };
        let total = |files: &[DataFile]| {
            let add = |total, file| logged_total(file, column, scale).map(|own| total + own);
            files.iter().try_fold(Total::default(), add)
        };
        let change = total(added)?.minus(total(removed)?);
        changes.push((field.name().clone(), change.to_decimal_string(scale)));
    }
    Ok(changes)
}
