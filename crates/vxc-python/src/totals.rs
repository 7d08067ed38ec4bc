//! Exact totals, which can be gathered in parts.

use parking_lot::Mutex;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use vortex_dataset::{self as lake, TotalsQuery};

use crate::batches::Batches;
use crate::dataset::Dataset;
use crate::predicate::Predicate;
use crate::work::{Interrupt, detached};

/// Totals so far, or `None` after `finish`.
#[pyclass(module = "vxc._native")]
pub(crate) struct Totals(Mutex<Option<lake::Totals>>);

#[derive(FromPyObject)]
struct Query {
    by: Vec<String>,
    sum: Vec<String>,
    min: Vec<String>,
    max: Vec<String>,
    mean: Vec<String>,
}

impl Totals {
    fn unfinished(&mut self) -> PyResult<&mut lake::Totals> {
        self.0.get_mut().as_mut().ok_or_else(finished)
    }
}

#[pymethods]
impl Totals {
    /// The totals of the rows of a dataset that pass a filter.
    #[new]
    fn new(py: Python<'_>, dataset: &Dataset, query: Query, filter: Predicate) -> PyResult<Self> {
        let Query { by, sum, min, max, mean } = query;
        let query = TotalsQuery::new().by(by).sum(sum).min(min).max(max).mean(mean);
        let totals = dataset
            .run(py, move |dataset| dataset.scan().with_predicate(filter.0).totals(&query))?;
        Ok(Self(Some(totals).into()))
    }

    fn add(&mut self, table: &Bound<'_, PyAny>) -> PyResult<()> {
        let (rows, totals) = (Batches::import(table)?, self.unfinished()?);
        detached(table.py(), || rows.batches.iter().try_for_each(|batch| totals.add_batch(batch)))
    }

    fn merge(&mut self, py: Python<'_>, partial: &[u8]) -> PyResult<()> {
        let totals = self.unfinished()?;
        detached(py, || totals.merge_bytes(partial))
    }

    fn serialize(&mut self, py: Python<'_>) -> PyResult<Vec<u8>> {
        let totals = self.unfinished()?;
        detached(py, move || totals.to_bytes())
    }

    fn finish(&mut self, py: Python<'_>) -> PyResult<Batches> {
        let totals = self.0.get_mut().take().ok_or_else(finished)?;
        Interrupt::default().watch(py, || Batches::read(&mut totals.finish()?, usize::MAX))
    }
}

fn finished() -> PyErr {
    PyValueError::new_err("the totals are finished")
}
