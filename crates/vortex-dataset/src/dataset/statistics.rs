//! What the files say of each column, without reading its rows.

use std::cmp::Ordering;

use arrow_array::{Array, ArrayRef};
use arrow_schema::Field;
use itertools::{Itertools, izip};
use parking_lot::Mutex;
use vortex_array_core::{Plain, Result};
use vortex_file::Extreme;
use vortex_totals::{Extremes, Ids};

use super::inventory::FileSlice;
use super::{Dataset, Logged};
use crate::cast;
use crate::fields::{dtype_of, import};
use crate::schema::Origin;
use vortex_arrow::fields::without_dictionary;

/// What is known of a column. `None` says nothing.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ColumnStatistics {
    /// One row of the column's type, without a dictionary, than which no value is smaller.
    pub min: Option<ArrayRef>,
    /// Likewise, no value is larger.
    pub max: Option<ArrayRef>,
    /// Whether some row has each bound that is given. Long strings and splits have looser ones.
    pub is_exact: bool,
    /// The exact number of nulls.
    pub nulls: Option<u64>,
}

impl Dataset {
    /// The statistics of each column of the schema, from the files' footers or a table's log.
    ///
    /// # Errors
    ///
    /// As [`schema`](Self::schema).
    pub fn statistics(&self) -> Result<Vec<ColumnStatistics>> {
        let inventory = self.inventory()?;
        let fields = inventory.common.shape.schema.fields();
        if let Some(logged) = self.logged() {
            let of_column = |(column, field)| of_logged(logged, column, field, &inventory.slices);
            return fields.iter().map(|field| &**field).enumerate().map(of_column).collect();
        }
        let merged = Mutex::new(fields.iter().map(|field| Merged::new(field)).collect_vec());
        self.map_files(|index, file| {
            let (slice, stored) = (&inventory.slices[index], file.statistics());
            let origins = inventory.origins(index, file)?;
            let mut merged = merged.lock();
            for (merged, origin, field) in izip!(&mut *merged, origins, fields) {
                merged.add(&of_slice(&origin, &stored, field, slice), slice.len())?;
            }
            Ok(())
        })?;
        let merged = merged.into_inner();
        merged.into_iter().map(Merged::finish).collect()
    }
}

fn of_logged(
    logged: &Logged,
    column: usize,
    field: &Field,
    slices: &[FileSlice],
) -> Result<ColumnStatistics> {
    let (bounds, mut merged) = (logged.bounds(column)?, Merged::new(field));
    for (at, slice) in slices.iter().enumerate() {
        let typed = |ends: &ArrayRef| {
            let end = Some(ends.slice(at, 1)).filter(|end| end.logical_null_count() == 0)?;
            cast_bound(&end, logged.field(column), field)
        };
        let (min, max) = (typed(&bounds.min), typed(&bounds.max));
        let nulls = Some(bounds.nulls[at]).filter(|&nulls| nulls == 0 || slice.is_whole());
        merged
            .add(&ColumnStatistics { min, max, is_exact: slice.is_whole(), nulls }, slice.len())?;
    }
    merged.finish()
}

/// A bound in another type, if it has a value there and that type orders values in the same way.
fn cast_bound(bound: &ArrayRef, own: &Field, field: &Field) -> Option<ArrayRef> {
    let is_text = |field: &Field| vortex_arrow::fields::value_type(field).is_string();
    (is_text(own) == is_text(field)).then(|| cast::column(bound, own, field, 0).ok())?
}

fn of_slice(
    origin: &Origin,
    stored: &[vortex_file::ColumnStatistics],
    field: &Field,
    slice: &FileSlice,
) -> ColumnStatistics {
    let (known, own) = match origin {
        Origin::Stored(at, own) => (&stored[*at], own),
        Origin::Constant(value) => {
            let nulls = Some(value.logical_null_count() as u64 * slice.len());
            let (min, max) = (Some(value.clone()), Some(value.clone()));
            return ColumnStatistics { min, max, is_exact: true, nulls };
        }
    };
    // A bound that was cut short may be no value of the column's type.
    let typed = |bound: &Option<Extreme>| {
        let value = Plain::from_scalars(&dtype_of(own).ok()?, &[bound.clone()?.value]).ok()?;
        cast_bound(&vortex_arrow::to_arrow(&value, own.data_type()).ok()?, own, field)
    };
    let mut bounds = [&known.min, &known.max].into_iter().flatten();
    ColumnStatistics {
        min: typed(&known.min),
        max: typed(&known.max),
        is_exact: slice.is_whole() && bounds.all(|bound| bound.exact),
        nulls: known.nulls.filter(|&nulls| nulls == 0 || slice.is_whole()),
    }
}

/// The statistics of the files so far.
struct Merged {
    field: Field,
    /// The least minimum and the greatest maximum, until a file with values gives none.
    bounds: [Option<Extremes>; 2],
    is_exact: bool,
    nulls: Option<u64>,
}

impl Merged {
    fn new(field: &Field) -> Self {
        let bounds = [Ordering::Less, Ordering::Greater].map(|better| {
            let mut extremes = Extremes::new(field, better).ok()?;
            extremes.resize(1);
            Some(extremes)
        });
        Self { field: without_dictionary(field), bounds, is_exact: true, nulls: Some(0) }
    }

    fn add(&mut self, other: &ColumnStatistics, rows: u64) -> Result<()> {
        self.nulls = self.nulls.zip(other.nulls).and_then(|(own, more)| own.checked_add(more));
        if rows == 0 || other.nulls == Some(rows) {
            return Ok(());
        }
        self.is_exact &= other.is_exact;
        for (own, bound) in self.bounds.iter_mut().zip([&other.min, &other.max]) {
            match (own.as_mut(), bound) {
                (Some(own), Some(bound)) => own.add(&import(bound, &self.field)?, &Ids::Same(0))?,
                _ => *own = None,
            }
        }
        Ok(())
    }

    fn finish(self) -> Result<ColumnStatistics> {
        let [min, max] = self.bounds.map(|extremes| {
            let value = extremes.map(|extremes| extremes.values(&[0])).transpose()?;
            let value = value.filter(|value| value.validity().is_valid(0));
            value.map(|value| vortex_arrow::to_arrow(&value, self.field.data_type())).transpose()
        });
        Ok(ColumnStatistics { min: min?, max: max?, is_exact: self.is_exact, nulls: self.nulls })
    }
}
