//! Writing a table as a tree of partitions.

mod partitioner;
mod spill;

use std::io;
use std::sync::{Mutex, PoisonError};

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use itertools::Itertools;
use vortex_array_core::{DType, Error, Result, ensure};
use vortex_file::{WriteOptions, WriteSummary};

use self::partitioner::{Partition, Partitioned, Partitioner};
use crate::fields::{column_named, without_dictionary};
use crate::stop::Stop;
use crate::{DatasetOptions, Found, Location, hive, parallel};

const DEFAULT_BUFFER_BYTES: usize = 128 << 20;

/// A file that a [`DatasetWriter`] wrote.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct WrittenFile {
    /// Where it is.
    pub location: Location,
    /// What it holds.
    pub summary: WriteSummary,
}

/// Writes one file for each partition, in folders named `key=value`.
///
/// Rows wait in memory and then in a temporary file, so any number of partitions takes one buffer
/// and a few file descriptors. No file appears before [`finish`](Self::finish).
pub struct DatasetWriter {
    folder: Location,
    file_name: String,
    options: Box<dyn Fn() -> WriteOptions + Send + Sync>,
    threads: usize,
    stop: Stop,
    buffer_bytes: usize,
    /// The positions of the partition columns, and of the others.
    keys: Vec<usize>,
    stored: Vec<usize>,
    file_schema: SchemaRef,
    dtype: DType,
    /// After a failure it is that error, as some rows are missing.
    partitioner: Result<Partitioner>,
}

impl DatasetWriter {
    /// Starts a dataset in a folder, which need not exist. `options` is called for each file.
    ///
    /// # Errors
    ///
    /// If a partition column does not exist or cannot name folders, if no other column is left, or
    /// if the files cannot hold the others.
    pub fn new(
        folder: Location,
        schema: SchemaRef,
        partition_by: &[String],
        options: impl Fn() -> WriteOptions + Send + Sync + 'static,
    ) -> Result<Self> {
        let keys = partition_by.iter().unique().map(|name| column_named(&schema, name));
        let keys: Vec<_> = keys.try_collect()?;
        let stored = (0..schema.fields().len()).filter(|at| !keys.contains(at)).collect_vec();
        ensure!(keys.is_empty() || !stored.is_empty(), "no column would be left for the files");
        let mut file_schema = schema.project(&stored).map_err(Error::invalid)?;
        file_schema.metadata.retain(|key, _| !hive::is_declaration(key));
        for &key in &keys {
            hive::declare(&mut file_schema, &without_dictionary(schema.field(key)));
        }
        let file_schema = SchemaRef::new(file_schema);
        let dtype = options().writer(io::sink(), file_schema.clone())?.dtype().clone();
        let key_fields = keys.iter().map(|&key| schema.fields()[key].clone()).collect();
        Ok(Self {
            partitioner: Ok(Partitioner::new(key_fields, dtype.clone())?),
            file_name: "part-0.vortex".to_owned(),
            options: Box::new(options),
            threads: DatasetOptions::new().threads(),
            stop: Stop::default(),
            buffer_bytes: DEFAULT_BUFFER_BYTES,
            folder,
            keys,
            stored,
            file_schema,
            dtype,
        })
    }

    /// The name of the file in each partition, by default `part-0.vortex`. It replaces a file of
    /// that name and leaves all others. So a task that is run again adds no rows, and tasks with
    /// other names can write to the same folder at once.
    #[must_use]
    pub fn with_file_name(self, file_name: impl Into<String>) -> Self {
        Self { file_name: file_name.into(), ..self }
    }

    /// The files that are written at once. Zero, the default, is one for each core.
    #[must_use]
    pub fn with_threads(self, threads: usize) -> Self {
        Self { threads: DatasetOptions::new().with_threads(threads).threads(), ..self }
    }

    /// The rows that wait in memory, by default 128 MiB. Sorting them takes as much again.
    #[must_use]
    pub fn with_buffer_bytes(self, buffer_bytes: usize) -> Self {
        Self { buffer_bytes, ..self }
    }

    /// Ends [`finish`](Self::finish) with an error once `stop` returns true.
    #[must_use]
    pub fn with_stop(self, stop: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self { stop: Stop::new(stop), ..self }
    }

    /// Adds rows of the writer's schema.
    ///
    /// # Errors
    ///
    /// If they have other columns, a value is too long for a folder's name, or the disk fails.
    pub fn write_batch(&mut self, batch: &RecordBatch) -> Result<()> {
        self.add(batch).inspect_err(|error| self.partitioner = Err(error.clone()))
    }

    fn add(&mut self, batch: &RecordBatch) -> Result<()> {
        let partitioner = self.partitioner.as_mut().map_err(|error| error.clone())?;
        let (have, want) = (batch.num_columns(), self.keys.len() + self.stored.len());
        ensure!(have == want, "a batch has {have} columns, not {want}");
        let columns = |positions| batch.project(positions).map_err(Error::invalid);
        let rows = vortex_arrow::from_record_batch(&columns(&self.stored)?, &self.dtype)?;
        partitioner.add(&columns(&self.keys)?, rows)?;
        if partitioner.pending_bytes() > self.buffer_bytes {
            partitioner.spill(&self.folder, self.threads)?;
        }
        Ok(())
    }

    /// Writes the files, and lists them in the order of their paths. No rows give no file.
    ///
    /// # Errors
    ///
    /// If writing fails, or an earlier call did. New files are then removed again. Those that
    /// replaced a file stay, and are whole.
    pub fn finish(mut self) -> Result<Vec<WrittenFile>> {
        let finished = Err(Error::invalid("the writer has finished"));
        let rows = std::mem::replace(&mut self.partitioner, finished)?.finish()?;
        if cfg!(any(target_os = "macos", windows))
            && self.folder.as_path().is_some()
            && let Some(path) =
                hive::alike_but_for_case(rows.partitions.iter().map(|own| &*own.path))
        {
            return Err(Error::invalid(format_args!(
                "{path} differs from another only in letter case"
            )));
        }
        let created = Mutex::new(Vec::new());
        let written = parallel::try_map(self.threads, rows.partitions.len(), |index| {
            let partition = &rows.partitions[index];
            let location = self.folder.join(&format!("{}{}", partition.path, self.file_name))?;
            let written = location.find().and_then(|before| {
                let summary = self.write_file(&rows, partition, &location)?;
                if matches!(before, Found::Nothing) {
                    created.lock().unwrap_or_else(PoisonError::into_inner).push(location.clone());
                }
                Ok(summary)
            });
            let summary = written.map_err(|error| error.context(&location))?;
            Ok(WrittenFile { location, summary })
        });
        written.inspect_err(|_| {
            for location in created.into_inner().unwrap_or_else(PoisonError::into_inner) {
                // The first error says more than any that follows from it.
                let _ = location.remove();
            }
        })
    }

    fn write_file(
        &self,
        rows: &Partitioned,
        partition: &Partition,
        location: &Location,
    ) -> Result<WriteSummary> {
        self.stop.check()?;
        let options = (self.options)();
        // With enough files to go round, threads within each would only be in the way.
        let is_busy = rows.partitions.len() >= 4 * self.threads;
        let options = if is_busy { options.with_threads(1) } else { options };
        let mut out = location.create_with_folders()?;
        let mut writer = options.writer(&mut out, self.file_schema.clone())?;
        rows.read(partition, |rows| self.stop.check().and_then(|()| writer.write(rows)))?;
        let summary = writer.finish()?;
        self.stop.check()?;
        out.commit().map(|()| summary)
    }
}
