//! Totals as a sorted Arrow table.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, UInt64Array};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use itertools::Itertools;
use vortex_array_core::{Error, Plain, Result};
use vortex_arrow::Batches;
use vortex_arrow::fields::without_dictionary;

use crate::totals::BATCH_GROUPS;
use crate::{Measure, ResultType, Totals, parallel};

/// Enough work to be worth a thread, and little to hold in memory.
const BATCHES_PER_THREAD: usize = 4;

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
        let share = BATCHES_PER_THREAD * BATCH_GROUPS;
        let round = share * report.totals.plan.threads;
        let batches = (0..order.len()).step_by(round).flat_map(move |start| {
            let shares = order[start..order.len().min(start + round)].chunks(share);
            let batches =
                |share: &[u32]| share.chunks(BATCH_GROUPS).map(|it| report.batch(it)).collect_vec();
            parallel::map(shares, batches).into_iter().flatten()
        });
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
        let figures = |wanted: &[usize], measure| {
            wanted.iter().map(|&summed| Figure::new(&totals, summed, measure)).try_collect()
        };
        let (sums, means): (Vec<_>, Vec<_>) =
            (figures(&plan.sums, Measure::Sum)?, figures(&plan.means, Measure::Mean)?);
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
    result: ResultType,
    field: Field,
}

impl Figure {
    fn new(totals: &Totals, summed: usize, measure: Measure) -> Result<Self> {
        let (input, sums) = (&totals.plan.inputs[totals.plan.summed[summed]], &totals.sums[summed]);
        let result = match (measure == Measure::Sum).then(|| sums.narrow_bounds()).flatten() {
            Some(bounds) => ResultType::fitted(measure, input, bounds.into_iter()),
            None => ResultType::fitted(measure, input, (0..sums.len()).map(|at| sums.get(at))),
        }?;
        let field = result.field(format!("{}_{}", measure.name(), input.name()));
        Ok(Self { summed, result, field })
    }

    fn column(&self, totals: &Totals, groups: &[u32]) -> Result<ArrayRef> {
        let sums = &totals.sums[self.summed];
        // Fetching all totals before computing with any lets their cache misses overlap.
        self.result.array(&groups.iter().map(|&group| sums.get(group as usize)).collect_vec())
    }
}
