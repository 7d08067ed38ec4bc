//! Totals that a table's log answers, so that their files are not opened.

use arrow_array::{Array, ArrayRef};
use itertools::Itertools;
use vortex_array_core::Result;
use vortex_totals::{GroupSummary, scale_of_sum};

use super::FileScan;
use super::file::Request;
use crate::dataset::{Logged, is_constant, logged_total};
use crate::schema::same_type;
use crate::{Total, Totals, TotalsQuery};

impl Request {
    /// The log, unless a column is read in another type than it has there.
    fn log(&self) -> Option<&Logged> {
        let logged = self.dataset.logged()?;
        let is_as_stored = |&at: &usize| same_type(logged.field(at), self.named.field(at));
        self.columns.iter().all(is_as_stored).then_some(logged)
    }
}

/// Takes the files that are kept whole out of a plan, and returns the total of their only column.
pub(super) fn take_total(plan: &mut Vec<FileScan>) -> Result<Total> {
    let Some(request) = plan.first().map(|file| file.request.clone()) else {
        return Ok(Total::default());
    };
    let Some(logged) = request.log() else { return Ok(Total::default()) };
    let (column, scale) = (request.columns[0], scale_of_sum(request.schema.field(0))?);
    plan.extract_if(.., |file| file.is_whole()).try_fold(Total::default(), |total, file| {
        Ok(total + logged_total(&logged.files[file.index], column, scale)?)
    })
}

/// Takes the files that are kept whole and hold one group out of a plan, and adds them to totals.
pub(super) fn take_groups(
    plan: &mut Vec<FileScan>,
    query: &TotalsQuery,
    totals: &mut Totals,
) -> Result<()> {
    let Some(request) = plan.first().map(|file| file.request.clone()) else { return Ok(()) };
    let Some(logged) = request.log() else { return Ok(()) };
    let position = |name| request.named.index_of(name).expect("the request has found it");
    let bounds = |name| logged.bounds(position(name));
    let keys: Vec<_> = query.keys().map(bounds).try_collect()?;
    let minima: Vec<_> = query.minima().map(bounds).try_collect()?;
    let maxima: Vec<_> = query.maxima().map(bounds).try_collect()?;
    let (key_columns, summed) =
        (query.keys().map(position).collect_vec(), query.summed().map(position).collect_vec());

    for scan in std::mem::take(plan) {
        let (at, file) = (scan.index, &logged.files[scan.index]);
        let known = |values: &ArrayRef, nulls: &[u64]| {
            let value = values.slice(at, 1);
            (value.logical_null_count() == 0 || nulls[at] == file.rows()).then_some(value)
        };
        let is_one_group = key_columns.iter().map(|&key| is_constant(file, key));
        if scan.is_whole()
            && is_one_group.process_results(|mut each| each.all(|is_constant| is_constant))?
            && let Some(minima) = all(minima.iter().map(|own| known(&own.min, &own.nulls)))
            && let Some(maxima) = all(maxima.iter().map(|own| known(&own.max, &own.nulls)))
        {
            let total = |&at: &usize| logged_total(file, at, scale_of_sum(logged.field(at))?);
            totals.add_group(&GroupSummary {
                keys: &keys.iter().map(|key| key.min.slice(at, 1)).collect_vec(),
                rows: file.rows(),
                summed: &summed.iter().map(total).collect::<Result<Vec<_>>>()?,
                minima: &minima,
                maxima: &maxima,
            })?;
        } else {
            plan.push(scan);
        }
    }
    Ok(())
}

fn all(values: impl Iterator<Item = Option<ArrayRef>>) -> Option<Vec<ArrayRef>> {
    values.collect()
}
