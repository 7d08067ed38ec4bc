//! Writing files and trees of partitions.
//!
//! The rows come from a Python iterator, on the caller's thread, so that its exceptions stay whole.

use std::io::Write;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use itertools::Itertools;
use pyo3::prelude::*;
use vortex_array_core::{Edition, Error, Result};
use vortex_btrblocks::BtrBlocksCompressorBuilder;
use vortex_dataset::DatasetWriter;
use vortex_file::WriteOptions;

use crate::batches::Batches;
use crate::error::to_exception;
use crate::file_object::PythonSink;
use crate::location::Location;
use crate::work::{Interrupt, detached, pool};

type Warnings = Vec<String>;

/// The settings and the schema of the files to be written.
#[pyclass(frozen, module = "vxc._native")]
pub(crate) struct Writer {
    options: WriteOptions,
    threads: usize,
    schema: SchemaRef,
}

#[pymethods]
impl Writer {
    #[new]
    fn new(empty_table: &Bound<'_, PyAny>, edition: Option<&str>, compact: bool) -> PyResult<Self> {
        let pool = pool(empty_table.py())?;
        let threads = pool.current_num_threads();
        let mut options = WriteOptions::new().with_pool(pool);
        if let Some(name) = edition {
            options = options.with_edition(Edition::named(name).map_err(to_exception)?);
        }
        if compact {
            options = options.with_compressor(BtrBlocksCompressorBuilder::default().compact());
        }
        Ok(Self { options, threads, schema: Batches::import(empty_table)?.schema })
    }

    fn write_file(&self, tables: &Bound<'_, PyAny>, file: Location) -> PyResult<Warnings> {
        let (py, file) = (tables.py(), &file.0);
        let in_file = |error: Error| error.context(file);
        let mut output = detached(py, || file.create().map_err(in_file))?;
        let warnings = self.write(tables, &mut output)?;
        detached(py, || output.sync().map_err(in_file))?;
        py.check_signals()?;
        detached(py, || output.commit().map_err(in_file))?;
        Ok(warnings)
    }

    fn write_file_object(&self, tables: &Bound<'_, PyAny>, write: Py<PyAny>) -> PyResult<Warnings> {
        self.write(tables, PythonSink(write))
    }

    fn write_partitions(
        &self,
        tables: &Bound<'_, PyAny>,
        folder: Location,
        partition_by: Vec<String>,
        file_name: String,
    ) -> PyResult<(Vec<Location>, Warnings)> {
        let (options, interrupt) = (self.options.clone(), Interrupt::default());
        let writer = detached(tables.py(), || {
            DatasetWriter::new(folder.0, self.schema.clone(), &partition_by, move || {
                options.clone()
            })
        })?;
        let mut writer =
            writer.with_file_name(file_name).with_threads(self.threads).with_stop(interrupt.stop());
        for_each_batch(tables, |batch| writer.write_batch(batch))?;
        let files = interrupt.watch(tables.py(), || writer.finish())?;
        let warnings = files.iter().flat_map(|file| file.summary.warnings()).unique().collect();
        Ok((files.into_iter().map(|file| Location(file.location)).collect(), warnings))
    }
}

impl Writer {
    fn write(&self, tables: &Bound<'_, PyAny>, output: impl Write + Send) -> PyResult<Warnings> {
        let py = tables.py();
        let mut writer = detached(py, || self.options.clone().writer(output, self.schema.clone()))?;
        for_each_batch(tables, |batch| writer.write_batch(batch))?;
        Ok(detached(py, || writer.finish())?.warnings())
    }
}

fn for_each_batch(
    tables: &Bound<'_, PyAny>,
    mut write: impl FnMut(&RecordBatch) -> Result<()> + Send,
) -> PyResult<()> {
    for table in tables.try_iter()? {
        for batch in Batches::import(&table?)?.batches {
            detached(tables.py(), || write(&batch))?;
            tables.py().check_signals()?;
        }
    }
    Ok(())
}
