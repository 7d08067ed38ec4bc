//! Writing files and folders.

use std::io::{self, Write};

use arrow_schema::SchemaRef;
use itertools::Itertools;
use pyo3::prelude::*;
use vortex_array_core::{Edition, Error, Result};
use vortex_btrblocks::BtrBlocksCompressorBuilder;
use vortex_dataset::{self as lake, DatasetWriter, WrittenFile};
use vortex_file::WriteOptions;

use crate::batches::Batches;
use crate::dataset::Dataset;
use crate::error::to_exception;
use crate::file_object::PythonSink;
use crate::location::Location;
use crate::work::{Input, Interrupt, pool, threads};

pub(crate) type Warnings = Vec<String>;

/// The rows of a write: `_write.Data` in Python.
#[derive(FromPyObject)]
pub(crate) struct Data<'py> {
    schema: Bound<'py, Batches>,
    pub(crate) tables: Bound<'py, PyAny>,
    /// The dataset that they are read from, if it is one of ours.
    source: Option<Bound<'py, Dataset>>,
    is_filtered: bool,
}

impl Data<'_> {
    pub(crate) fn schema(&self) -> SchemaRef {
        self.schema.get().schema.clone()
    }

    /// The files, folders and globs that the rows are read from.
    fn sources(&self) -> Vec<lake::Location> {
        let sources = self.source.iter().flat_map(|dataset| &dataset.get().sources);
        sources.map(|source| source.inner.clone()).collect()
    }
}

/// How rows are stored: `_write.Storage` in Python. `None` is as the target has it, or the default.
#[derive(FromPyObject)]
pub(crate) struct Storage {
    edition: Option<String>,
    compact: Option<bool>,
    sort_by: Option<Vec<String>>,
    index: Option<Vec<String>>,
}

impl Storage {
    pub(crate) fn resolve(self) -> PyResult<lake::Storage> {
        let Self { edition, compact, sort_by, index } = self;
        let edition = edition.as_deref().map(Edition::named).transpose().map_err(to_exception)?;
        Ok(lake::Storage { edition, compact, sort_by, index })
    }

    fn write_options(self, data: &Data<'_>) -> PyResult<WriteOptions> {
        let lake::Storage { edition, compact, sort_by, index } = self.resolve()?;
        let mut options = WriteOptions::new()
            .with_pool(pool(data.tables.py())?)
            .with_sort_by(sort_by.unwrap_or_default())
            .with_index(index.unwrap_or_default())
            .with_unused_categories(!data.is_filtered);
        if let Some(edition) = edition {
            options = options.with_edition(edition);
        }
        if compact == Some(true) {
            options = options.with_compressor(BtrBlocksCompressorBuilder::default().compact());
        }
        Ok(options)
    }
}

#[pyfunction]
pub(crate) fn write_file(data: Data<'_>, file: Location, storage: Storage) -> PyResult<Warnings> {
    let (schema, options, file) = (data.schema(), storage.write_options(&data)?, file.inner);
    let (sources, interrupt) = (data.sources(), Interrupt::default());
    let is_stopped = interrupt.stop();
    interrupt.feed(&data.tables, move |input| {
        lake::check_output(&file, &sources)?;
        let in_file = |error: Error| error.context(&file);
        let mut output = file.create().map_err(in_file)?;
        let warnings = write(input, schema, options, &mut output)?;
        output.sync().map_err(in_file)?;
        if is_stopped() {
            return Err(io::Error::from(io::ErrorKind::Interrupted).into());
        }
        output.commit().map_err(in_file)?;
        Ok(warnings)
    })
}

#[pyfunction]
pub(crate) fn write_file_object(
    data: Data<'_>,
    write_bytes: Py<PyAny>,
    storage: Storage,
) -> PyResult<Warnings> {
    let (schema, options) = (data.schema(), storage.write_options(&data)?);
    let sink = PythonSink(write_bytes);
    Interrupt::default().feed(&data.tables, |input| write(input, schema, options, sink))
}

fn write(
    input: Input,
    schema: SchemaRef,
    options: WriteOptions,
    output: impl Write + Send,
) -> Result<Warnings> {
    let mut writer = options.writer(output, schema)?;
    for batch in input {
        writer.write_batch(&batch?)?;
    }
    Ok(writer.finish()?.warnings())
}

/// The locations of the files, and warnings.
#[pyfunction]
pub(crate) fn write_folder(
    data: Data<'_>,
    folder: Location,
    partition_by: Vec<String>,
    storage: Storage,
    file_name: Option<String>,
    overwrite: bool,
) -> PyResult<(Vec<String>, Warnings)> {
    let mut writer =
        folder_writer(&data, &folder, &partition_by, storage)?.with_overwrite(overwrite);
    if let Some(name) = file_name {
        writer = writer.with_file_name(name);
    }
    if let Some(source) = &data.source {
        let (py, sources) = (source.py(), data.sources());
        writer = writer.with_inputs(source.get().for_this_process(py)?.files().cloned());
        // A folder within the source is as much a part of it as a file would be.
        let check = move || lake::check_output(&folder.inner.join("part-0.vortex")?, &sources);
        Interrupt::default().watch(py, check)?;
    }
    write_partitions(&data, writer, |file| file.location.to_string())
}

fn folder_writer(
    data: &Data<'_>,
    folder: &Location,
    partition_by: &[String],
    storage: Storage,
) -> PyResult<DatasetWriter> {
    let options = storage.write_options(data)?;
    let writer = DatasetWriter::new(folder.inner.clone(), data.schema(), partition_by, move || {
        options.clone()
    });
    Ok(writer.map_err(to_exception)?.with_threads(threads(data.tables.py())?))
}

fn write_partitions(
    data: &Data<'_>,
    writer: DatasetWriter,
    name: fn(&WrittenFile) -> String,
) -> PyResult<(Vec<String>, Warnings)> {
    let interrupt = Interrupt::default();
    let mut writer = writer.with_stop(interrupt.stop());
    let files = interrupt.feed(&data.tables, |input| {
        writer.begin()?;
        for batch in input {
            writer.write_batch(&batch?)?;
        }
        writer.finish()
    })?;
    let warnings = files.iter().flat_map(|file| file.summary.warnings()).unique().collect();
    Ok((files.iter().map(name).collect(), warnings))
}

/// One write to a folder by many processes, each of which makes its own value of this type.
#[pyclass(frozen, module = "vxc._native")]
pub(crate) struct FolderJob {
    folder: Location,
    id: String,
}

impl FolderJob {
    fn job(&self) -> PyResult<lake::FolderJob> {
        lake::FolderJob::new(self.folder.inner.clone(), &self.id).map_err(to_exception)
    }
}

#[pymethods]
impl FolderJob {
    #[new]
    fn new(folder: Location, id: String) -> Self {
        Self { folder, id }
    }

    fn __getnewargs__(&self) -> (Location, &str) {
        (self.folder.clone(), &self.id)
    }

    /// Checks the folder, and returns the edition to write.
    fn begin(
        &self,
        py: Python<'_>,
        partition_by: Vec<String>,
        storage: Storage,
    ) -> PyResult<String> {
        let (job, edition) = (self.job()?, storage.resolve()?.edition);
        let edition = Interrupt::default().watch(py, move || job.begin(&partition_by, edition))?;
        Ok(edition.name().to_owned())
    }

    /// The paths of a task's files below the folder, and warnings.
    fn write(
        &self,
        data: Data<'_>,
        task: &str,
        partition_by: Vec<String>,
        storage: Storage,
    ) -> PyResult<(Vec<String>, Warnings)> {
        let writer = folder_writer(&data, &self.folder, &partition_by, storage)?;
        write_partitions(&data, writer.with_job(&self.job()?, task), |file| file.path.clone())
    }

    fn commit(&self, py: Python<'_>, paths: Vec<String>) -> PyResult<()> {
        let job = self.job()?;
        Interrupt::default().watch(py, move || job.commit(paths))
    }

    fn abort(&self, py: Python<'_>) -> PyResult<()> {
        let job = self.job()?;
        Interrupt::default().watch(py, move || job.abort())
    }
}
