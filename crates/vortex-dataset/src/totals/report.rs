//! Totals as a sorted Arrow table.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StringArray, UInt64Array};
use arrow_schema::extension::EXTENSION_TYPE_NAME_KEY;
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use itertools::Itertools;
use vortex_array_core::{DecimalType, Error, Interval, Plain, Result, Sum, Width, i256};

use super::values::scale_of_sum;
use super::{BATCH_GROUPS, Total, Totals};
use crate::Batches;
use crate::fields::without_dictionary;

/// The places that a mean has beyond those of its column, as in Spark, MySQL and DataFusion.
const MEAN_PLACES: u8 = 4;

impl Totals {
    /// The Arrow extension name of text that holds numbers too long for any decimal.
    pub const NUMBER_TEXT: &str = "vxc.number";

    /// A row for each group, sorted by the keys with nulls last. Without keys there is one row.
    ///
    /// The columns are the keys, `rows`, and then each `sum_C`, `min_C`, `max_C` and `mean_C`. A
    /// sum or a mean has the first of these types that holds all its values: a decimal of 38
    /// digits, one of 76, and exact text marked as [`NUMBER_TEXT`](Self::NUMBER_TEXT).
    ///
    /// # Errors
    ///
    /// If a key, a minimum or a maximum does not fit the Arrow type of its column.
    pub fn finish(self) -> Result<Batches> {
        let mut order = self.groups.sorted();
        order.retain(|&group| self.rows[group as usize] > 0 || self.plan.keys.is_empty());
        let report = Report::new(self)?;
        let schema = report.schema.clone();
        let batches = (0..order.len())
            .step_by(BATCH_GROUPS)
            .map(move |start| report.batch(&order[start..order.len().min(start + BATCH_GROUPS)]));
        Ok(Batches::new(schema, batches))
    }
}

struct Report {
    totals: Totals,
    sums: Vec<Figure>,
    means: Vec<Figure>,
    schema: SchemaRef,
}

impl Report {
    fn new(totals: Totals) -> Result<Self> {
        let plan = &*totals.plan;
        let figures = |wanted: &[usize], is_mean| {
            wanted.iter().map(|&summed| Figure::new(&totals, summed, is_mean)).try_collect()
        };
        let (sums, means): (Vec<_>, Vec<_>) =
            (figures(&plan.sums, false)?, figures(&plan.means, true)?);
        let extreme = |&(input, better): &(usize, std::cmp::Ordering)| {
            let (field, role) = (&plan.inputs[input], if better.is_lt() { "min" } else { "max" });
            let name = format!("{role}_{}", field.name());
            without_dictionary(field).with_name(name).with_nullable(true)
        };
        let fields = (plan.keys.iter().map(|&input| without_dictionary(&plan.inputs[input])))
            .chain([Field::new("rows", DataType::UInt64, false)])
            .chain(sums.iter().map(|figure| figure.field.clone()))
            .chain(plan.extremes.iter().map(extreme))
            .chain(means.iter().map(|figure| figure.field.clone()));
        let schema = Schema::new(fields.collect_vec()).into();
        Ok(Self { totals, sums, means, schema })
    }

    fn batch(&self, groups: &[u32]) -> Result<RecordBatch> {
        let totals = &self.totals;
        let mut columns = Vec::new();
        let export = |columns: &mut Vec<ArrayRef>, values: &Plain| {
            let data_type = self.schema.field(columns.len()).data_type();
            vortex_arrow::to_arrow(values, data_type).map(|values| columns.push(values))
        };
        for key in totals.groups.keys(groups)? {
            export(&mut columns, &key)?;
        }
        let rows = groups.iter().map(|&group| totals.rows[group as usize]);
        columns.push(Arc::new(UInt64Array::from_iter_values(rows)));
        for sum in &self.sums {
            columns.push(sum.column(totals, groups)?);
        }
        for extremes in &totals.extremes {
            export(&mut columns, &extremes.values(groups)?)?;
        }
        for mean in &self.means {
            columns.push(mean.column(totals, groups)?);
        }
        RecordBatch::try_new(self.schema.clone(), columns).map_err(Error::invalid)
    }
}

/// A column of sums or means.
struct Figure {
    summed: usize,
    value: fn(Total) -> Option<Sum>,
    scale: i8,
    /// The type of the values, unless they are text.
    decimal: Option<DecimalType>,
    field: Field,
}

impl Figure {
    fn new(totals: &Totals, summed: usize, is_mean: bool) -> Result<Self> {
        let (input, sums) = (&totals.plan.inputs[totals.plan.summed[summed]], &totals.sums[summed]);
        let (role, more_places, value): (_, _, fn(Total) -> _) = match is_mean {
            true => ("mean", MEAN_PLACES, |total| total.mean(MEAN_PLACES)),
            false => ("sum", 0, Total::value),
        };
        let scale = scale_of_sum(input)?.saturating_add_unsigned(more_places);
        let mut values = (0..sums.len()).filter_map(|group| value(sums.get(group)));
        let range = values.try_fold(Interval::point(i256::ZERO), |range, value| {
            Some(range.hull(Interval::point(value.to_i256()?)))
        });
        let mut decimals = [38, 76].into_iter().flat_map(|digits| DecimalType::new(digits, scale));
        let decimal = range.and_then(|range| decimals.find(|found| found.range().covers(range)));

        let name = format!("{role}_{}", input.name());
        let field = match decimal {
            Some(decimal) if decimal.natural_width() == Width::W256 => {
                Field::new(name, DataType::Decimal256(decimal.precision(), scale), true)
            }
            Some(decimal) => {
                Field::new(name, DataType::Decimal128(decimal.precision(), scale), true)
            }
            None => Field::new(name, DataType::Utf8, true).with_metadata(HashMap::from([(
                EXTENSION_TYPE_NAME_KEY.to_owned(),
                Totals::NUMBER_TEXT.to_owned(),
            )])),
        };
        Ok(Self { summed, value, scale, decimal, field })
    }

    fn column(&self, totals: &Totals, groups: &[u32]) -> Result<ArrayRef> {
        let sums = &totals.sums[self.summed];
        // Fetching all totals before computing with any lets their cache misses overlap.
        let totals = groups.iter().map(|&group| sums.get(group as usize)).collect_vec();
        let values = totals.iter().map(|&total| (self.value)(total));
        let Some(decimal) = self.decimal else {
            let text = values.map(|value| value.map(|value| value.to_decimal_string(self.scale)));
            return Ok(Arc::new(text.collect::<StringArray>()));
        };
        let unscaled = values.map(|value| value.and_then(Sum::to_i256).unwrap_or_default());
        let validity = totals.iter().map(|total| total.count > 0).collect();
        let values = Plain::decimal(unscaled.collect_vec(), decimal, validity)?;
        vortex_arrow::to_arrow(&values, self.field.data_type())
    }
}
