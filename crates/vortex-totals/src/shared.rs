//! Totals that several threads add to.

use std::sync::Arc;
use std::{mem, thread};

use arrow_schema::Schema;
use itertools::Itertools;
use parking_lot::Mutex;
use vortex_array_core::{Array, Result};

use crate::query::Plan;
use crate::{Totals, TotalsQuery, parallel};

/// [`Totals`] that threads add to without waiting for each other.
///
/// Each keeps groups of its own, which together take at most half of the query's limit on memory.
pub struct SharedTotals {
    plan: Arc<Plan>,
    /// Those that no thread is adding to. There are never more than there are threads.
    idle: Mutex<Vec<Totals>>,
    /// One that grows past this many bytes is merged, so that threads do not multiply the memory.
    share: usize,
    merged: Mutex<Totals>,
}

impl SharedTotals {
    /// The totals of no rows, for so many threads.
    ///
    /// # Errors
    ///
    /// As [`Totals::new`].
    pub fn new(schema: &Schema, query: &TotalsQuery, threads: usize) -> Result<Self> {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let plan = Arc::new(Plan { threads: threads.clamp(1, cores), ..Plan::new(schema, query)? });
        Ok(Self {
            idle: Mutex::default(),
            share: plan.memory_limit / (2 * threads.max(1)),
            merged: Totals::from_plan(plan.clone())?.into(),
            plan,
        })
    }

    /// [`Totals::add_arrays`], on any thread.
    ///
    /// # Errors
    ///
    /// As [`Totals::add_arrays`].
    pub fn add_arrays(&self, columns: &[Array], rows: usize) -> Result<()> {
        let idle = self.idle.lock().pop();
        let mut own = idle.map_or_else(|| Totals::from_plan(self.plan.clone()), Ok)?;
        own.add_arrays(columns, rows)?;
        if own.nbytes() > self.share {
            return self.merged.lock().merge(own);
        }
        self.idle.lock().push(own);
        Ok(())
    }

    /// Takes the totals of all rows so far.
    ///
    /// # Errors
    ///
    /// If the groups outgrow their limit.
    pub fn finish(&self) -> Result<Totals> {
        let merged = mem::replace(&mut *self.merged.lock(), Totals::from_plan(self.plan.clone())?);
        let mut parts = mem::take(&mut *self.idle.lock());
        while parts.len() > 1 {
            let odd = parts.split_off(parts.len() & !1);
            let merge = |(mut own, other): (Totals, Totals)| own.merge(other).map(|()| own);
            let halved = parallel::map(parts.into_iter().tuples(), merge).into_iter();
            parts = halved.chain(odd.into_iter().map(Ok)).try_collect()?;
        }
        parts.into_iter().try_fold(merged, |mut merged, part| merged.merge(part).map(|()| merged))
    }
}
