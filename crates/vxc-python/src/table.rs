//! Changes to tables.

use std::time::{Duration, SystemTime};

use itertools::Itertools;
use parking_lot::Mutex;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use vortex_array_core::Result;
use vortex_dataset::{self as lake, AppendMode, StagedFiles};

use crate::batches::Batches;
use crate::dataset::options;
use crate::error::to_exception;
use crate::location::Location;
use crate::predicate::Predicate;
use crate::work::Interrupt;
use crate::write::{Data, Storage};

/// `_table.AppendOptions` in Python.
#[derive(FromPyObject)]
struct AppendOptions {
    partition_by: Option<Vec<String>>,
    storage: Storage,
    replace_where: Option<Predicate>,
    key: Option<Vec<String>>,
    id: Option<String>,
    add_columns: bool,
}

impl AppendOptions {
    fn resolve(self) -> PyResult<lake::AppendOptions> {
        let Self { partition_by, storage, replace_where, key, id, add_columns } = self;
        let mode = match (replace_where, key) {
            (None, None) => AppendMode::Add,
            (Some(condition), None) => AppendMode::ReplaceWhere(condition.0),
            (None, Some(key)) => AppendMode::Upsert(key),
            (Some(_), Some(_)) => {
                return Err(PyValueError::new_err("give replace_where or key, not both"));
            }
        };
        Ok(lake::AppendOptions { partition_by, storage: storage.resolve()?, mode, id, add_columns })
    }
}

/// `vxc.Commit` in Python.
#[derive(IntoPyObject)]
struct Commit {
    version: u64,
    time: SystemTime,
    operation: String,
    id: Option<String>,
    rows_added: u64,
    rows_removed: u64,
    files_added: u64,
    files_removed: u64,
    totals: Py<PyDict>,
    committed: bool,
}

impl Commit {
    fn new(py: Python<'_>, commit: lake::Commit) -> PyResult<Self> {
        let (totals, decimal) = (PyDict::new(py), py.import("decimal")?.getattr("Decimal")?);
        for (column, digits) in commit.totals {
            totals.set_item(column, decimal.call1((digits,))?)?;
        }
        Ok(Self {
            version: commit.version,
            time: commit.time,
            operation: commit.operation,
            id: commit.id,
            rows_added: commit.rows_added,
            rows_removed: commit.rows_removed,
            files_added: commit.files_added,
            files_removed: commit.files_removed,
            totals: totals.unbind(),
            committed: commit.committed,
        })
    }
}

/// `vxc.Vacuumed` in Python.
#[derive(IntoPyObject)]
struct Vacuumed {
    files: u64,
    bytes: u64,
    oldest_version: u64,
}

#[derive(FromPyObject)]
enum Keep {
    Duration(Duration),
    Text(String),
}

/// The place of a table, which need not exist yet.
#[pyclass(frozen, module = "vxc._native")]
pub(crate) struct Table(Location);

impl Table {
    fn open(&self, py: Python<'_>) -> PyResult<(lake::Table, Interrupt)> {
        let interrupt = Interrupt::default();
        let options = options(py)?.with_stop(interrupt.stop());
        Ok((lake::Table::new(self.0.inner.clone()).with_options(options), interrupt))
    }

    fn run<T: Send + 'static>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(lake::Table) -> Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let (table, interrupt) = self.open(py)?;
        interrupt.watch(py, || work(table))
    }
}

#[pymethods]
impl Table {
    #[new]
    fn new(location: Location) -> Self {
        Self(location)
    }

    fn __getnewargs__(&self) -> (Location,) {
        (self.0.clone(),)
    }

    fn __str__(&self) -> String {
        self.0.inner.to_string()
    }

    /// That of the newest version, unless there is none yet.
    fn schema(&self, py: Python<'_>) -> PyResult<Option<Batches>> {
        Ok(self.run(py, |table| table.schema())?.map(Batches::empty))
    }

    fn append(&self, py: Python<'_>, data: Data<'_>, options: AppendOptions) -> PyResult<Commit> {
        let (schema, options) = (data.schema(), options.resolve()?);
        let (table, interrupt) = self.open(py)?;
        let append = move |input| table.append(schema, input, &options);
        Commit::new(py, interrupt.feed(&data.tables, append)?)
    }

    fn delete(&self, py: Python<'_>, filter: Predicate) -> PyResult<Commit> {
        Commit::new(py, self.run(py, move |table| table.delete(&filter.0))?)
    }

    fn optimize(&self, py: Python<'_>, storage: Storage) -> PyResult<Commit> {
        let storage = storage.resolve()?;
        Commit::new(py, self.run(py, move |table| table.optimize(&storage))?)
    }

    fn history(&self, py: Python<'_>) -> PyResult<Vec<Commit>> {
        let commits = self.run(py, |table| table.history())?;
        commits.into_iter().map(|commit| Commit::new(py, commit)).collect()
    }

    fn vacuum(&self, py: Python<'_>, keep: Option<Keep>) -> PyResult<Vacuumed> {
        let keep = match keep {
            None => lake::DEFAULT_KEEP,
            Some(Keep::Duration(duration)) => duration,
            Some(Keep::Text(text)) => lake::parse_duration(&text).map_err(to_exception)?,
        };
        let done = self.run(py, move |table| table.vacuum(keep))?;
        Ok(Vacuumed { files: done.files, bytes: done.bytes, oldest_version: done.oldest_version })
    }

    /// Starts an append whose files other processes write.
    fn begin(&self, py: Python<'_>, schema: &Batches, options: AppendOptions) -> PyResult<Append> {
        let (schema, options) = (schema.schema.clone(), options.resolve()?);
        let (table, interrupt) = self.open(py)?;
        let (plan, append) = interrupt.watch(py, move || {
            let append = table.begin(schema, &options)?;
            Ok((append.writer().to_bytes(), append))
        })?;
        Ok(Append { plan, is_done: append.is_done(), pending: Mutex::new(Some(append)), interrupt })
    }

    /// Writes files for the append that has this `plan`, and describes them for its `commit`.
    fn stage(&self, py: Python<'_>, plan: Vec<u8>, tables: &Bound<'_, PyAny>) -> PyResult<Vec<u8>> {
        let (table, interrupt) = self.open(py)?;
        interrupt.feed(tables, move |input| Ok(table.resume(&plan)?.write(input)?.to_bytes()))
    }
}

/// An append that has begun. While it lives, `vacuum` spares its files.
#[pyclass(frozen, module = "vxc._native")]
pub(crate) struct Append {
    #[pyo3(get)]
    plan: Vec<u8>,
    /// Whether the table has seen its ID.
    #[pyo3(get)]
    is_done: bool,
    pending: Mutex<Option<lake::Append>>,
    interrupt: Interrupt,
}

#[pymethods]
impl Append {
    fn commit(&self, py: Python<'_>, staged: Vec<Vec<u8>>) -> PyResult<Commit> {
        let append = self.pending.lock().take();
        let append = append.ok_or_else(|| PyValueError::new_err("the append has ended"))?;
        let commit = self.interrupt.watch(py, move || {
            let staged = staged.iter().map(|bytes| StagedFiles::from_bytes(bytes));
            append.commit(staged.try_collect::<_, Vec<_>, _>()?)
        })?;
        Commit::new(py, commit)
    }

    /// Gives up the append, unless it was committed.
    fn close(&self, py: Python<'_>) -> PyResult<()> {
        let append = self.pending.lock().take();
        self.interrupt.watch(py, move || {
            drop(append);
            Ok(())
        })
    }
}
