//! Writing a table as a tree of partitions.

mod partitioner;
mod spill;

use std::collections::{BTreeMap, HashSet};
use std::io;

use arrow_array::RecordBatch;
use arrow_schema::{Field, SchemaRef};
use itertools::Itertools;
use parking_lot::Mutex;
use vortex_array_core::{DType, Edition, Error, Result, ensure};
use vortex_arrow::fields::without_dictionary;
use vortex_arrow::{ColumnIndex, pandas};
use vortex_file::{WriteOptions, WriteSummary};

use self::partitioner::{Partition, Partitioned, Partitioner};
use crate::folder::{DEFAULT_EDITION, FolderWrite, Request, WriteSource, random_id};
use crate::schema::Shape;
use crate::stop::Stop;
use crate::{Dataset, DatasetOptions, Entry, FolderJob, Listing, Location, Output, hive, parallel};

const DEFAULT_BUFFER_BYTES: usize = 128 << 20;

/// A file that a [`DatasetWriter`] wrote.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct WrittenFile {
    /// Where it is.
    pub location: Location,
    /// Its names below the folder, separated by `/`.
    pub path: String,
    /// What it holds.
    pub summary: WriteSummary,
}

/// Writes one file for each partition, in folders named `key=value`.
///
/// Rows wait in memory and then in a temporary file, so any number of partitions takes one buffer
/// and a few file descriptors. No file appears before [`finish`](Self::finish).
///
/// A folder that has files takes the rows only if it can tell a rerun from new rows: by
/// [`with_source`](Self::with_source), [`with_file_name`](Self::with_file_name) or
/// [`adding`](Self::adding). It keeps its edition unless the options choose one.
pub struct DatasetWriter {
    request: Request,
    /// Whether a [`FolderJob`] checks and records the files.
    is_task: bool,
    /// The write, and the name of its files, once the folder has been checked.
    plan: Option<(FolderWrite, String)>,
    options: Box<dyn Fn() -> WriteOptions + Send + Sync>,
    threads: usize,
    stop: Stop,
    buffer_bytes: usize,
    /// The positions of the partition columns, and of the others.
    keys: Vec<usize>,
    stored: Vec<usize>,
    key_fields: Vec<Field>,
    /// The schema of the files, and which of their columns have had no value so far.
    shape: Shape,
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
        let columns = ColumnIndex::of(&schema);
        let keys: Vec<_> =
            partition_by.iter().unique().map(|name| columns.position(name)).try_collect()?;
        let stored = (0..schema.fields().len()).filter(|at| !keys.contains(at)).collect_vec();
        ensure!(keys.is_empty() || !stored.is_empty(), "no column would be left for the files");
        let mut file_schema = schema.project(&stored).map_err(Error::invalid)?;
        file_schema.metadata.retain(|key, _| !hive::is_declaration(key));
        let key_fields =
            keys.iter().map(|&key| without_dictionary(schema.field(key))).collect_vec();
        key_fields.iter().for_each(|key| hive::declare(&mut file_schema, key));
        let file_schema =
            if keys.is_empty() { file_schema } else { pandas::without_row_labels(file_schema) };
        let shape =
            Shape { is_void: vec![true; stored.len()], ..Shape::of_schema(file_schema.into()) };
        // Without a choice, the folder may turn out to be in any edition.
        let edition = options().edition();
        let newest = *Edition::all().last().expect("there are editions");
        let trial = options().with_edition(edition.unwrap_or(newest));
        let dtype = trial.writer(io::sink(), shape.schema.clone())?.dtype().clone();
        let fields = keys.iter().map(|&key| schema.fields()[key].clone()).collect();
        let (source, inputs) = (WriteSource::Unnamed, Vec::new());
        Ok(Self {
            partitioner: Ok(Partitioner::new(fields, dtype.clone())?),
            request: Request { folder, source, inputs, overwrite: false, edition },
            is_task: false,
            plan: None,
            options: Box::new(options),
            threads: DatasetOptions::new().threads(),
            stop: Stop::default(),
            buffer_bytes: DEFAULT_BUFFER_BYTES,
            keys,
            stored,
            key_fields,
            shape,
            dtype,
        })
    }

    /// Names the source of the rows, and its file in each partition. The write replaces all files
    /// of an earlier one with that name, and leaves all others. So a task that is run again adds no
    /// rows, and tasks with other names can write to the same folder at once.
    #[must_use]
    pub fn with_file_name(mut self, file_name: impl Into<String>) -> Self {
        self.request.source = WriteSource::Named(file_name.into());
        self
    }

    /// Says which file, folder or glob the rows come from. The write replaces the earlier output of
    /// that location. Its files get `file_name`, with a suffix if another source has that name.
    ///
    /// A pipe is no location, and counts as none.
    #[must_use]
    pub fn with_source(mut self, source: &Location, file_name: impl Into<String>) -> Self {
        let is_pipe = source.as_path().is_some_and(|path| path == "-" || source.find().is_err());
        if !is_pipe {
            self.request.source = WriteSource::Located(source.clone(), file_name.into());
        }
        self
    }

    /// The files that the rows are read from. None may be a part of the folder, and with
    /// [`with_source`](Self::with_source) none may have its rows there from another source.
    #[must_use]
    pub fn with_inputs(mut self, inputs: impl IntoIterator<Item = Entry>) -> Self {
        self.request.inputs = inputs.into_iter().collect();
        self
    }

    /// Adds the rows as new ones. Readers see all of its files or none, even after a kill.
    #[must_use]
    pub fn adding(mut self) -> Self {
        self.request.source = WriteSource::Job(random_id(), "0".into());
        self
    }

    /// Writes the files of one task of a job, which replace those of an earlier attempt. The
    /// options must have the edition that [`FolderJob::begin`] gave.
    #[must_use]
    pub fn with_job(mut self, job: &FolderJob, task: &str) -> Self {
        self.request.source = WriteSource::Job(job.id.clone(), task.into());
        Self { is_task: true, ..self }
    }

    /// Whether all Vortex files of the folder are replaced, whatever their source.
    #[must_use]
    pub fn with_overwrite(mut self, overwrite: bool) -> Self {
        self.request.overwrite = overwrite;
        self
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

    /// Checks the folder, as the first batch otherwise does, and returns the edition of the files.
    ///
    /// # Errors
    ///
    /// If the write would replace or double what is not its own, which is of the I/O kind
    /// `AlreadyExists`. If the folder is a table, has other keys, or is in an older edition.
    pub fn begin(&mut self) -> Result<&'static Edition> {
        let name = self.request.source.file_name();
        ensure!(
            Dataset::is_vortex(&name) && Listing::is_visible(&name) && !name.contains(['/', '\\']),
            "a dataset would not find a file called {name:?}"
        );
        if self.plan.is_none() && !self.is_task {
            self.plan = Some(self.plan().map_err(|error| error.context(&self.request.folder))?);
        }
        Ok(self.edition())
    }

    fn plan(&self) -> Result<(FolderWrite, String)> {
        let mut write = FolderWrite::claim(self.request.clone())?;
        let name = write.choose_file_name()?;
        write.survey(&HashSet::new())?;
        write.remaining.check_keys(&self.key_names())?;
        (self.options)()
            .with_edition(write.edition())
            .writer(io::sink(), self.shape.schema.clone())?;
        Ok((write, name))
    }

    fn edition(&self) -> &'static Edition {
        let planned = self.plan.as_ref().map(|(write, _)| write.edition());
        planned.or(self.request.edition).unwrap_or(DEFAULT_EDITION)
    }

    fn key_names(&self) -> Vec<String> {
        self.key_fields.iter().map(|key| key.name().clone()).collect()
    }

    /// Adds rows of the writer's schema.
    ///
    /// # Errors
    ///
    /// As [`begin`](Self::begin). If they have other columns, a value cannot name a folder, or the
    /// disk fails.
    pub fn write_batch(&mut self, batch: &RecordBatch) -> Result<()> {
        self.add(batch).inspect_err(|error| self.partitioner = Err(error.clone()))
    }

    fn add(&mut self, batch: &RecordBatch) -> Result<()> {
        self.begin()?;
        let partitioner = self.partitioner.as_mut().map_err(|error| error.clone())?;
        let (have, want) = (batch.num_columns(), self.keys.len() + self.stored.len());
        ensure!(have == want, "a batch has {have} columns, not {want}");
        let columns = |positions| batch.project(positions).map_err(Error::invalid);
        let stored = columns(&self.stored)?;
        for (is_void, values) in self.shape.is_void.iter_mut().zip(stored.columns()) {
            *is_void &= values.logical_null_count() == values.len();
        }
        partitioner
            .add(&columns(&self.keys)?, vortex_arrow::from_record_batch(&stored, &self.dtype)?)?;
        if partitioner.pending_bytes() > self.buffer_bytes {
            partitioner.spill(&self.request.folder, self.threads)?;
        }
        Ok(())
    }

    /// Writes the files, and lists them in the order of their paths. No rows give one file with
    /// the schema, unless the folder has others.
    ///
    /// # Errors
    ///
    /// As [`begin`](Self::begin), if the types do not suit the folder's other files, or if writing
    /// or an earlier call failed. The folder is then as it was, unless a file has been replaced:
    /// readers refuse it in that case, until the write is run again.
    pub fn finish(mut self) -> Result<Vec<WrittenFile>> {
        self.begin()?;
        let finished = Err(Error::invalid("the writer has finished"));
        let mut rows = std::mem::replace(&mut self.partitioner, finished)?.finish()?;
        let Some((write, name)) = &self.plan else {
            return self
                .write_files(&rows, &self.request.source.file_name(), |_, output| output.commit());
        };
        if rows.partitions.is_empty() && write.remaining.is_empty() {
            rows.add_empty(&self.key_names());
        }
        let paths = rows.partitions.iter().map(|own| format!("{}{name}", own.path)).collect_vec();
        self.check_fit(write, &paths).map_err(|error| error.context(&self.request.folder))?;
        self.write_on_record(write, &rows, name, paths)
    }

    fn check_fit(&self, write: &FolderWrite, paths: &[String]) -> Result<()> {
        let (folder, paths) =
            (&self.request.folder, paths.iter().map(String::as_str).collect_vec());
        let Some(first) = paths.first() else { return Ok(()) };
        write.remaining.check_paths(folder, &paths, &self.key_fields)?;
        write.remaining.check_columns(&self.shape, &folder.join(first)?)
    }

    fn write_on_record(
        &self,
        write: &FolderWrite,
        rows: &Partitioned,
        name: &str,
        paths: Vec<String>,
    ) -> Result<Vec<WrittenFile>> {
        let in_folder = |error: Error| error.context(&self.request.folder);
        let unfinished = write.describe(None)?;
        let planned = paths.into_iter().map(|path| (path, unfinished.clone())).collect();
        let records = Mutex::new(BTreeMap::new());
        let roll_back = |_: &Error| {
            // The first error says more than any that follows from it.
            let _ =
                write.roll_back(&planned, &records.lock().keys().map(String::as_str).collect_vec());
        };
        let commit = |path: &str, output| {
            let record = write.describe(Some(&output))?;
            records.lock().insert(path.to_owned(), record);
            output.commit()
        };
        let started = write.start(&planned).map_err(in_folder);
        let written =
            started.and_then(|()| self.write_files(rows, name, commit)).inspect_err(roll_back)?;
        let finished = write.finish(&records.lock()).map_err(in_folder);
        match finished {
            // Stale files may be gone by now.
            Err(error) if write.replaces_files() => Err(error),
            finished => finished.inspect_err(roll_back).map(|_| written),
        }
    }

    fn write_files(
        &self,
        rows: &Partitioned,
        name: &str,
        commit: impl Fn(&str, Output) -> Result<()> + Sync,
    ) -> Result<Vec<WrittenFile>> {
        parallel::try_map(self.threads, rows.partitions.len(), |index| {
            let partition = &rows.partitions[index];
            let path = format!("{}{name}", partition.path);
            let location = self.request.folder.join(&path)?;
            let written = self.write_file(rows, partition, &location);
            let committed =
                written.and_then(|(output, summary)| commit(&path, output).map(|()| summary));
            let summary = committed.map_err(|error| error.context(&location))?;
            Ok(WrittenFile { location, path, summary })
        })
    }

    fn write_file(
        &self,
        rows: &Partitioned,
        partition: &Partition,
        location: &Location,
    ) -> Result<(Output, WriteSummary)> {
        self.stop.check()?;
        let mut options = (self.options)().with_edition(self.edition());
        if !self.keys.is_empty() {
            // A partition may be handed on by itself, so it holds no value of another.
            options = options.with_unused_categories(false);
        }
        if rows.partitions.len() >= 4 * self.threads {
            // With enough files to go round, threads within each would only be in the way.
            options = options.with_threads(1);
        }
        let mut output = FolderWrite::create(location)?;
        let mut schema = self.shape.schema.clone();
        hive::declare_nulls(&mut schema, &partition.path);
        let mut writer = options.writer(&mut output, schema)?;
        rows.read(partition, |rows| self.stop.check().and_then(|()| writer.write(rows)))?;
        let summary = writer.finish()?;
        self.stop.check().map(|()| (output, summary))
    }
}
