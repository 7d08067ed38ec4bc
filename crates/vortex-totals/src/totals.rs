//! Rows, sums, minima, maxima and means by group.

use std::fmt;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::Schema;
use vortex_array_core::{Array, Result, Validity, ensure};
use vortex_arrow::{ColumnIndex, in_column};

use crate::query::Plan;
use crate::values::import;
use crate::{Extremes, GroupSums, Groups, Ids, TooManyGroups, Total, TotalsQuery};

/// The groups that are handled at once, when they are merged, serialized or reported.
pub(crate) const BATCH_GROUPS: usize = 1 << 14;
/// Far more rows than any table has, and few enough that no count or sum can overflow.
const MAX_ROWS: u64 = 1 << 60;

/// Exact totals of the rows so far, which more rows and other totals can be added to.
pub struct Totals {
    pub(crate) plan: Arc<Plan>,
    pub(crate) groups: Groups,
    pub(crate) rows: Vec<u64>,
    pub(crate) sums: Vec<GroupSums>,
    pub(crate) extremes: Vec<Extremes>,
}

/// The totals of some rows that share their keys, as a table's log stores them for a file.
///
/// Each slice follows the list of the same name in the [`TotalsQuery`]. Each array has one row, of
/// the type of its column.
#[derive(Clone, Copy, Debug, Default)]
pub struct GroupSummary<'a> {
    /// The value of each key.
    pub keys: &'a [ArrayRef],
    /// The number of rows.
    pub rows: u64,
    /// The total of each column that has a sum or a mean.
    pub summed: &'a [Total],
    /// Each minimum, which is null if the column has no value.
    pub minima: &'a [ArrayRef],
    /// Each maximum, likewise.
    pub maxima: &'a [ArrayRef],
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

    pub(crate) fn from_plan(plan: Arc<Plan>) -> Result<Self> {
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
        let index = ColumnIndex::of(batch.schema_ref());
        let columns = self.plan.inputs.iter().map(|field| {
            import(batch.column(index.position(field.name())?), field)
                .map_err(in_column(field.name()))
        });
        self.add_arrays(&columns.collect::<Result<Vec<_>>>()?, batch.num_rows())
    }

    /// Adds so many rows, given an array for each of the query's
    /// [`columns`](TotalsQuery::columns). The arrays may be compressed.
    ///
    /// # Errors
    ///
    /// If an array is missing or has another length, or the groups outgrow their limit.
    pub fn add_arrays(&mut self, columns: &[Array], rows: usize) -> Result<()> {
        ensure!(
            columns.len() == self.plan.inputs.len() && columns.iter().all(|it| it.len() == rows),
            "each column of the query needs an array of {rows} rows"
        );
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

    /// Adds rows of which only the totals are known.
    ///
    /// # Errors
    ///
    /// If the summary does not suit the query, or the groups outgrow their limit.
    pub fn add_group(&mut self, summary: &GroupSummary<'_>) -> Result<()> {
        let plan = self.plan.clone();
        let minima = plan.extremes.iter().filter(|(_, better)| better.is_lt()).count();
        ensure!(
            [summary.keys.len(), summary.summed.len(), summary.minima.len(), summary.maxima.len()]
                == [plan.keys.len(), plan.summed.len(), minima, plan.extremes.len() - minima],
            "the summary is for another query"
        );
        let value = |(value, &input): (&ArrayRef, &usize)| {
            let field = &plan.inputs[input];
            ensure!(value.len() == 1, "the summary needs one value of {:?}", field.name());
            import(value, field).map_err(in_column(field.name()))
        };
        let keys = summary.keys.iter().zip(&plan.keys).map(value).collect::<Result<Vec<_>>>()?;
        let group = self.groups.intern(keys.iter(), 1)?.get(0);
        self.make_room();
        self.add_to_group(group as usize, summary.rows, summary.summed.iter().copied())?;
        let inputs = plan.extremes.iter().map(|(input, _)| input);
        let bounds = summary.minima.iter().chain(summary.maxima).zip(inputs).map(value);
        for (extremes, bound) in self.extremes.iter_mut().zip(bounds) {
            extremes.add(&bound?, &Ids::Same(group))?;
        }
        self.check_memory()
    }

    #[inline]
    pub(crate) fn add_to_group(
        &mut self,
        group: usize,
        rows: u64,
        summed: impl Iterator<Item = Total>,
    ) -> Result<()> {
        self.count_rows(group, rows)?;
        for (sums, total) in self.sums.iter_mut().zip(summed) {
            ensure!(total.count <= rows, "a group has more values than rows");
            sums.add_total(group, total);
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn count_rows(&mut self, group: usize, rows: u64) -> Result<()> {
        self.rows[group] = self.rows[group].saturating_add(rows);
        ensure!(self.rows[group] < MAX_ROWS, "a group has more than {MAX_ROWS} rows");
        Ok(())
    }

    pub(crate) fn nbytes(&self) -> usize {
        let sums = self.sums.iter().map(GroupSums::nbytes);
        let measures: usize = sums.chain(self.extremes.iter().map(Extremes::nbytes)).sum();
        self.groups.nbytes() + size_of_val(&self.rows[..]) + measures
    }

    pub(crate) fn make_room(&mut self) {
        let groups = self.groups.len();
        self.rows.resize(groups, 0);
        self.sums.iter_mut().for_each(|sums| sums.resize(groups));
        self.extremes.iter_mut().for_each(|extremes| extremes.resize(groups));
    }

    pub(crate) fn check_memory(&self) -> Result<()> {
        let limit = self.plan.memory_limit;
        if self.nbytes() <= limit {
            return Ok(());
        }
        let message = format_args!(
            "the groups need more than the limit of {limit} bytes of memory, after {} of them",
            self.rows.iter().filter(|&&rows| rows > 0).count()
        );
        Err(TooManyGroups::error(message))
    }
}

impl fmt::Debug for Totals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Totals({} rows)", self.rows.iter().sum::<u64>())
    }
}
