//! Datasets and their scans.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::{mem, process};

use arrow_schema::{Field, SchemaRef};
use itertools::Itertools;
use parking_lot::Mutex;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::types::PyType;
use vortex_array_core::Result;
use vortex_dataset::{self as lake, AsOf, DatasetOptions};
use vortex_file::ReadOptions;
use vortex_store::StoreOptions;

use crate::batches::Batches;
use crate::error::to_exception;
use crate::file_object::PythonSource;
use crate::location::{Location, StorageOptions, storage_options};
use crate::predicate::Predicate;
use crate::work::{Interrupt, detached, pool};

/// The name of a type for each of some columns.
pub(crate) type Types = BTreeMap<String, String>;

pub(crate) fn parse_types(types: &Types) -> PyResult<Vec<Field>> {
    let fields = types.iter().map(|(column, name)| {
        vortex_arrow::parse_type(column, name)
            .map_err(|error| error.context(format_args!("the type {name:?} of column {column:?}")))
    });
    fields.try_collect().map_err(to_exception)
}

pub(crate) fn parse_as_of(as_of: Option<&str>) -> PyResult<Option<AsOf>> {
    as_of.map(str::parse).transpose().map_err(to_exception)
}

/// Vortex files whose schema has been read.
#[pyclass(frozen, module = "vxc._native")]
pub(crate) struct Dataset {
    schema: SchemaRef,
    #[pyo3(get)]
    column_names: Vec<String>,
    /// What was opened. A split and a file object have none.
    #[pyo3(get)]
    pub(crate) sources: Vec<Location>,
    store: StoreOptions,
    /// With the process whose threads and open files it uses. It is locked only under the GIL.
    opened: Mutex<(u32, lake::Dataset)>,
}

impl Dataset {
    fn new(dataset: lake::Dataset, sources: Vec<Location>, store: StoreOptions) -> Result<Self> {
        let (schema, column_names) = (dataset.schema()?, dataset.column_names()?.to_vec());
        let opened = Mutex::new((process::id(), dataset));
        Ok(Self { schema, column_names, sources, store, opened })
    }

    fn opening<T: Send + 'static>(
        py: Python<'_>,
        as_of: Option<&str>,
        types: &Types,
        open: impl FnOnce(DatasetOptions) -> Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let interrupt = Interrupt::default();
        let mut options = options(py)?.with_stop(interrupt.stop()).with_types(parse_types(types)?);
        if let Some(as_of) = parse_as_of(as_of)? {
            options = options.with_as_of(as_of);
        }
        interrupt.watch(py, || open(options))
    }

    pub(crate) fn for_this_process(&self, py: Python<'_>) -> PyResult<lake::Dataset> {
        let (owner, dataset) = self.opened.lock().clone();
        if owner == process::id() {
            return Ok(dataset);
        }
        let dataset = dataset.with_options(options(py)?);
        // Dropping the parent's could wait for a lock whose holder was not forked.
        mem::forget(mem::replace(&mut *self.opened.lock(), (process::id(), dataset.clone())));
        Ok(dataset)
    }

    pub(crate) fn run<T: Send + 'static>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(lake::Dataset) -> Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let interrupt = Interrupt::default();
        let dataset = self.for_this_process(py)?.with_stop(interrupt.stop());
        interrupt.watch(py, || work(dataset))
    }
}

#[pymethods]
impl Dataset {
    /// The dataset, and the names of files of other kinds. Files that `only` rules out are left
    /// unopened.
    #[staticmethod]
    fn open(
        py: Python<'_>,
        sources: Vec<Location>,
        is_list: bool,
        as_of: Option<&str>,
        types: Types,
        only: Option<Predicate>,
    ) -> PyResult<(Self, Vec<String>)> {
        let store = sources.first().map(|source| source.store.clone()).unwrap_or_default();
        let absolute = sources.iter().map(Location::absolute).try_collect()?;
        Self::opening(py, as_of, &types, move |options| {
            let sources = sources.into_iter().map(|source| source.inner);
            let mut dataset =
                if is_list { options.open_list(sources)? } else { options.open(sources)? };
            let skipped =
                dataset.skipped().iter().map(|file| file.location().to_string()).collect();
            if let Some(filter) = only {
                dataset = dataset.narrowed(&filter.0)?;
            }
            Ok((Self::new(dataset, absolute, store)?, skipped))
        })
    }

    #[staticmethod]
    fn open_file(
        py: Python<'_>,
        name: String,
        read: Py<PyAny>,
        size: u64,
        types: Types,
    ) -> PyResult<Self> {
        Self::opening(py, None, &types, move |options| {
            let dataset = options.open_source(&name, PythonSource { read, size })?;
            Self::new(dataset, Vec::new(), StoreOptions::new())
        })
    }

    #[new]
    fn unpickle(
        py: Python<'_>,
        manifest: Vec<u8>,
        sources: Vec<Location>,
        storage_options: StorageOptions,
    ) -> PyResult<Self> {
        let store = storage_options.into_iter().collect();
        Self::opening(py, None, &Types::new(), move |options| {
            Self::new(options.open_bytes(&manifest, &store)?, sources, store)
        })
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyType>, Py<PyAny>)> {
        let manifest = self.run(py, |dataset| dataset.to_bytes())?;
        let arguments = (manifest, self.sources.clone(), storage_options(&self.store));
        Ok((py.get_type::<Self>(), arguments.into_pyobject(py)?.into_any().unbind()))
    }

    fn schema(&self) -> Batches {
        Batches::empty(self.schema.clone())
    }

    fn type_names(&self) -> Vec<String> {
        self.schema.fields().iter().map(|field| vortex_arrow::type_name(field)).collect()
    }

    fn version(&self) -> Option<u64> {
        self.opened.lock().1.version()
    }

    fn files(&self) -> Vec<String> {
        self.opened.lock().1.files().map(|file| file.location().to_string()).collect()
    }

    fn size(&self) -> u64 {
        self.opened.lock().1.size()
    }

    fn rows(&self) -> PyResult<u64> {
        self.opened.lock().1.rows().map_err(to_exception)
    }

    fn splits(&self, py: Python<'_>, filter: Predicate, count: usize) -> PyResult<Vec<Self>> {
        let store = self.store.clone();
        self.run(py, move |dataset| {
            let splits = dataset.narrowed(&filter.0)?.splits(count)?;
            splits.into_iter().map(|split| Self::new(split, Vec::new(), store.clone())).collect()
        })
    }

    fn count(&self, py: Python<'_>, filter: Predicate) -> PyResult<u64> {
        self.run(py, move |dataset| dataset.scan().with_predicate(filter.0).count())
    }

    #[pyo3(signature = (columns, filter, *, rows = None, limit = None))]
    fn scan(
        &self,
        py: Python<'_>,
        columns: Vec<String>,
        filter: Predicate,
        rows: Option<Vec<u64>>,
        limit: Option<u64>,
    ) -> PyResult<Reader> {
        let interrupt = Interrupt::default();
        let dataset = self.for_this_process(py)?.with_stop(interrupt.stop());
        let mut scan = dataset.scan().with_columns(columns).with_predicate(filter.0);
        if let Some(rows) = rows {
            scan = scan.with_indices(rows);
        }
        if let Some(limit) = limit {
            scan = scan.with_limit(limit);
        }
        // With the schema known, nothing is read until a batch is asked for.
        let batches = detached(py, || scan.batches())?;
        let (schema, batches) = (batches.schema(), Arc::new(Mutex::new(batches)));
        Ok(Reader { process: process::id(), schema, batches, interrupt })
    }
}

/// A scan that is under way.
#[pyclass(frozen, module = "vxc._native")]
pub(crate) struct Reader {
    process: u32,
    schema: SchemaRef,
    batches: Arc<Mutex<lake::Batches>>,
    interrupt: Interrupt,
}

#[pymethods]
impl Reader {
    fn schema(&self) -> Batches {
        Batches::empty(self.schema.clone())
    }

    /// The next so many batches, or all that are left.
    #[pyo3(signature = (count = usize::MAX))]
    fn read(&self, py: Python<'_>, count: usize) -> PyResult<Batches> {
        if self.process != process::id() {
            let message = "a scan that began before a fork cannot go on in the child";
            return Err(PyRuntimeError::new_err(message));
        }
        let batches = self.batches.clone();
        self.interrupt.watch(py, move || Batches::read(&mut batches.lock(), count))
    }
}

pub(crate) fn options(py: Python<'_>) -> PyResult<DatasetOptions> {
    let pool = pool(py)?;
    let options = DatasetOptions::new().with_threads(pool.current_num_threads());
    Ok(options.with_read_options(ReadOptions::new().with_pool(pool)))
}
