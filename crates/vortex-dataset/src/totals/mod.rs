//! Rows, sums, minima, maxima and means by group.

mod extremes;
mod partial;
mod query;
mod report;
mod sums;
mod total;
mod values;

use std::fmt;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{FieldRef, Schema};
use vortex_array_core::{Array, Error, ErrorKind, Result, Validity};

pub(crate) use self::extremes::Extremes;
use self::query::Plan;
pub use self::query::TotalsQuery;
pub use self::sums::GroupSums;
pub use self::total::Total;
pub(crate) use self::values::scale_of_sum;
use crate::fields::{column_named, import, in_column};
use crate::groups::{Groups, Ids};

/// The groups that are handled at once, when they are merged, serialized or reported.
const BATCH_GROUPS: usize = 1 << 14;

/// Exact totals of the rows so far, which more rows and other totals can be added to.
///
/// ```
/// use std::sync::Arc;
///
/// use arrow_array::{ArrayRef, Int64Array, RecordBatch, StringArray};
/// use vortex_dataset::{Totals, TotalsQuery};
///
/// let batch = RecordBatch::try_from_iter([
///     ("account", Arc::new(StringArray::from(vec!["fees", "cash", "fees"])) as ArrayRef),
///     ("amount", Arc::new(Int64Array::from(vec![i64::MAX, 5, i64::MAX]))),
/// ])?;
/// let query = TotalsQuery::new().by(["account"]).sum(["amount"]);
///
/// let mut elsewhere = Totals::new(&batch.schema(), &query)?;
/// elsewhere.add_batch(&batch)?;
/// let mut here = Totals::new(&batch.schema(), &query)?;
/// here.merge_bytes(&elsewhere.to_bytes()?)?;
///
/// let report = here.finish()?.next().unwrap()?;
/// assert_eq!(report.num_rows(), 2);
/// assert_eq!(report.schema().field(2).name(), "sum_amount");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Totals {
    plan: Arc<Plan>,
    groups: Groups,
    rows: Vec<u64>,
    sums: Vec<GroupSums>,
    extremes: Vec<Extremes>,
}

impl Totals {
    /// The totals of no rows.
    ///
    /// # Errors
    ///
    /// If a column is not in the schema, or its type has no such total.
    pub fn new(schema: &Schema, query: &TotalsQuery) -> Result<Self> {
        Self::from_plan(Plan::new(schema, query)?.into())
    }

    fn from_plan(plan: Arc<Plan>) -> Result<Self> {
        let extremes = plan.extremes.iter().map(|&(input, better)| {
            let field = &plan.inputs[input];
            Extremes::new(field, better).map_err(in_column(field.name()))
        });
        let mut totals = Self {
            groups: Groups::new(plan.keys.iter().map(|&input| &*plan.inputs[input]))?,
            rows: Vec::new(),
            sums: vec![GroupSums::new(); plan.summed.len()],
            extremes: extremes.collect::<Result<_>>()?,
            plan,
        };
        totals.make_room();
        Ok(totals)
    }

    /// Adds the rows of a batch, whose columns are found by name.
    ///
    /// # Errors
    ///
    /// If a column is missing or has another type, or the groups outgrow their limit.
    pub fn add_batch(&mut self, batch: &RecordBatch) -> Result<()> {
        let column = |field: &FieldRef| {
            let values = batch.column(column_named(batch.schema_ref(), field.name())?);
            import(values, field).map_err(in_column(field.name()))
        };
        let columns = self.plan.inputs.iter().map(column).collect::<Result<Vec<_>>>()?;
        self.add(&columns, batch.num_rows())
    }

    /// Adds so many rows, given an array for each of the query's columns.
    pub(crate) fn add(&mut self, columns: &[Array], rows: usize) -> Result<()> {
        let groups = self.groups.intern(self.plan.keys.iter().map(|&key| &columns[key]), rows)?;
        self.make_room();
        let counts = &mut self.rows[..];
        match &groups {
            Ids::Same(group) => counts[*group as usize] += rows as u64,
            Ids::Each(groups) => groups.iter().for_each(|&group| counts[group as usize] += 1),
        }
        let name = |input: usize| self.plan.inputs[input].name();
        for (sums, &input) in self.sums.iter_mut().zip(&self.plan.summed) {
            let added = match &groups {
                Ids::Same(group) => Total::of_array(&columns[input])
                    .map(|total| sums.add_total(*group as usize, total)),
                Ids::Each(groups) => sums.add_array(&columns[input], groups, &Validity::ALL_VALID),
            };
            added.map_err(in_column(name(input)))?;
        }
        for (extremes, &(input, _)) in self.extremes.iter_mut().zip(&self.plan.extremes) {
            extremes.add(&columns[input], &groups).map_err(in_column(name(input)))?;
        }
        self.check_memory()
    }

    pub(crate) fn nbytes(&self) -> usize {
        let sums = self.sums.iter().map(GroupSums::nbytes);
        let measures: usize = sums.chain(self.extremes.iter().map(Extremes::nbytes)).sum();
        self.groups.nbytes() + size_of_val(&self.rows[..]) + measures
    }

    fn make_room(&mut self) {
        let groups = self.groups.len();
        self.rows.resize(groups, 0);
        self.sums.iter_mut().for_each(|sums| sums.resize(groups));
        self.extremes.iter_mut().for_each(|extremes| extremes.resize(groups));
    }

    fn check_memory(&self) -> Result<()> {
        let limit = self.plan.memory_limit;
        if self.nbytes() <= limit {
            return Ok(());
        }
        let message = format_args!(
            "the groups need more than the limit of {limit} bytes of memory, after {} of them",
            self.rows.iter().filter(|&&rows| rows > 0).count()
        );
        Err(Error::new(ErrorKind::Limit, message))
    }
}

impl fmt::Debug for Totals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Totals({} rows)", self.rows.iter().sum::<u64>())
    }
}
