//! Datasets and their scans. A filter is a list of SQL conditions, which must all hold.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::{mem, process};

use arrow_array::RecordBatch;
use itertools::Itertools;
use pyo3::prelude::*;
use vortex_array_core::Result;
use vortex_dataset::{self as lake, DatasetOptions, Listing};
use vortex_file::{Predicate, ReadOptions};

use crate::batches::Batches;
use crate::file_object::PythonSource;
use crate::location::Location;
use crate::work::{Interrupt, lock, pool};

/// Vortex files whose schema has been read.
#[pyclass(frozen, module = "vxc._native")]
pub(crate) struct Dataset {
    #[pyo3(get)]
    column_names: Vec<String>,
    /// With the process whose threads and open files it uses. It is locked only under the GIL.
    opened: Mutex<(u32, lake::Dataset)>,
}

impl Dataset {
    fn new(dataset: lake::Dataset) -> Result<Self> {
        let column_names = dataset.column_names()?.to_vec();
        Ok(Self { column_names, opened: Mutex::new((process::id(), dataset)) })
    }

    fn opening<T: Send + 'static>(
        py: Python<'_>,
        open: impl FnOnce(DatasetOptions) -> Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let interrupt = Interrupt::default();
        let options = options(py)?.with_stop(interrupt.stop());
        interrupt.watch(py, || open(options))
    }

    fn for_this_process(&self, py: Python<'_>) -> PyResult<lake::Dataset> {
        let (owner, dataset) = lock(&self.opened).clone();
        if owner == process::id() {
            return Ok(dataset);
        }
        let dataset = dataset.with_options(options(py)?);
        // Dropping the parent's could wait for a lock whose holder was not forked.
        mem::forget(mem::replace(&mut *lock(&self.opened), (process::id(), dataset.clone())));
        Ok(dataset)
    }

    pub(crate) fn run<T: Send + 'static>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(lake::Dataset, Interrupt) -> Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let interrupt = Interrupt::default();
        let dataset = self.for_this_process(py)?.with_stop(interrupt.stop());
        interrupt.clone().watch(py, || work(dataset, interrupt))
    }
}

#[pymethods]
impl Dataset {
    /// The files that `filter` leaves, and the names of those of other kinds.
    #[staticmethod]
    fn open(
        py: Python<'_>,
        sources: Vec<Location>,
        filter: Vec<String>,
        columns: Vec<String>,
    ) -> PyResult<(Self, Vec<String>)> {
        Self::opening(py, move |options| {
            let sources = sources.into_iter().map(|source| source.0);
            let listing = Listing::new(sources, lake::Dataset::is_vortex)?;
            let skipped = listing.skipped.iter().map(|file| file.location().to_string()).collect();
            let mut dataset = options.open_listed(listing.files)?;
            if !filter.is_empty() {
                dataset = dataset.narrowed(&predicate(&filter)?, &columns)?;
            }
            Ok((Self::new(dataset)?, skipped))
        })
    }

    #[staticmethod]
    fn open_file(py: Python<'_>, name: String, read: Py<PyAny>, size: u64) -> PyResult<Self> {
        let source = PythonSource { read, size };
        Self::opening(py, move |options| Self::new(options.open_source(&name, source)?))
    }

    #[staticmethod]
    fn from_bytes(
        py: Python<'_>,
        manifest: Vec<u8>,
        storage_options: HashMap<String, String>,
    ) -> PyResult<Self> {
        let store = storage_options.into_iter().collect();
        Self::opening(py, move |options| Self::new(options.open_bytes(&manifest, &store)?))
    }

    fn to_bytes(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        self.run(py, |dataset, _| dataset.to_bytes())
    }

    fn schema(&self, py: Python<'_>) -> PyResult<Batches> {
        self.run(py, |dataset, _| dataset.schema().map(Batches::empty))
    }

    fn files(&self) -> Vec<String> {
        lock(&self.opened).1.files().map(|file| file.location().to_string()).collect()
    }

    fn size(&self) -> u64 {
        lock(&self.opened).1.size()
    }

    fn splits(&self, py: Python<'_>, filter: Vec<String>, count: usize) -> PyResult<Vec<Self>> {
        self.run(py, move |dataset, _| {
            let splits = dataset.narrowed(&predicate(&filter)?, &[])?.splits(count)?;
            splits.into_iter().map(Self::new).collect()
        })
    }

    /// Fails unless the columns and the constants of a filter suit the schema.
    fn check(&self, py: Python<'_>, filter: Vec<String>) -> PyResult<()> {
        self.run(py, move |dataset, _| {
            let no_rows = RecordBatch::new_empty(dataset.schema()?);
            predicate(&filter)?.evaluate(&no_rows).map(drop)
        })
    }

    fn count(&self, py: Python<'_>, filter: Vec<String>) -> PyResult<u64> {
        self.run(py, move |dataset, _| dataset.scan().with_predicate(predicate(&filter)?).count())
    }

    #[pyo3(signature = (columns, filter, *, rows = None, limit = None))]
    fn scan(
        &self,
        py: Python<'_>,
        columns: Vec<String>,
        filter: Vec<String>,
        rows: Option<Vec<u64>>,
        limit: Option<u64>,
    ) -> PyResult<Reader> {
        self.run(py, move |dataset, interrupt| {
            let mut scan = dataset.scan().with_columns(columns).with_predicate(predicate(&filter)?);
            if let Some(rows) = rows {
                scan = scan.with_indices(rows);
            }
            if let Some(limit) = limit {
                scan = scan.with_limit(limit);
            }
            let batches = Arc::new(Mutex::new(scan.batches()?));
            Ok(Reader { process: process::id(), batches, interrupt })
        })
    }
}

/// A scan that is under way.
#[pyclass(frozen, module = "vxc._native")]
pub(crate) struct Reader {
    process: u32,
    batches: Arc<Mutex<lake::Batches>>,
    interrupt: Interrupt,
}

#[pymethods]
impl Reader {
    /// The next so many batches, or all that are left.
    #[pyo3(signature = (count = usize::MAX))]
    fn read(&self, py: Python<'_>, count: usize) -> PyResult<Batches> {
        if self.process != process::id() {
            let message = "a scan that began before a fork cannot go on in the child";
            return Err(pyo3::exceptions::PyRuntimeError::new_err(message));
        }
        let batches = self.batches.clone();
        self.interrupt.watch(py, move || Batches::read(&mut lock(&batches), count))
    }
}

fn options(py: Python<'_>) -> PyResult<DatasetOptions> {
    let pool = pool(py)?;
    let options = DatasetOptions::new().with_threads(pool.current_num_threads());
    Ok(options.with_read_options(ReadOptions::new().with_pool(pool)))
}

pub(crate) fn predicate(filter: &[String]) -> Result<Predicate> {
    filter.iter().map(|text| text.parse()).fold_ok(Predicate::constant(true), Predicate::and)
}
