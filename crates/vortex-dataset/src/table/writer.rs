//! Turns rows into data files, which belong to no version until they are committed.

use std::io;
use std::iter::{self, Peekable};
use std::sync::Arc;

use arrow_array::RecordBatch;
use itertools::{Either, Itertools};
use parking_lot::Mutex;
use vortex_array_core::{Error, Result};
use vortex_btrblocks::BtrBlocksCompressorBuilder;
use vortex_file::{Sorter, WriteOptions};
use vortex_log::{DataFile, Metadata, WriteId};

use super::Table;
use super::settings::{conform, positions};
use super::summary::{Summarizer, text_of};
use crate::{hive, parallel};

/// A file ends after so many rows, which bounds what a small delete has to rewrite.
pub(super) const FILE_ROWS: u64 = 1 << 22;
/// Files of up to one chunk have too little work for threads, so several are written at once.
const SMALL_ROWS: usize = 1 << 16;
const WAITING_BYTES: usize = 64 << 20;
const WAITING_FILES: usize = 256;

/// Writes the files of an [`Append`](crate::Append), in this process or in another.
#[derive(Clone, Debug)]
pub struct AppendWriter {
    pub(super) table: Table,
    pub(super) write_id: WriteId,
    pub(super) metadata: Metadata,
    /// The path of each file that this process has begun.
    pub(super) created: Arc<Mutex<Vec<String>>>,
}

/// Files that were written for an [`Append`](crate::Append), and wait for its commit.
#[derive(Clone, Debug, Default)]
pub struct StagedFiles(pub(super) Vec<DataFile>);

impl StagedFiles {
    /// Bytes for [`from_bytes`](Self::from_bytes) in another process.
    pub fn to_bytes(&self) -> Vec<u8> {
        serde_json::to_vec(&self.0).expect("its maps have text for keys")
    }

    /// The inverse of [`to_bytes`](Self::to_bytes).
    ///
    /// # Errors
    ///
    /// If the bytes are something else.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        serde_json::from_slice(bytes).map(Self).map_err(Error::invalid)
    }
}

impl Table {
    /// The writer that [`AppendWriter::to_bytes`] described in another process.
    ///
    /// # Errors
    ///
    /// If the bytes are something else.
    pub fn resume(&self, bytes: &[u8]) -> Result<AppendWriter> {
        let (write_id, metadata) = serde_json::from_slice(bytes).map_err(Error::invalid)?;
        Ok(AppendWriter { table: self.clone(), write_id, metadata, created: Arc::default() })
    }
}

/// Rows of one partition, with the folders that name it.
type Run = (String, RecordBatch);

impl AppendWriter {
    /// Bytes for [`Table::resume`].
    pub fn to_bytes(&self) -> Vec<u8> {
        serde_json::to_vec(&(self.write_id, &self.metadata)).expect("its maps have text for keys")
    }

    /// Writes rows in bounded memory. Each batch is cast to the table's schema by its own.
    ///
    /// # Errors
    ///
    /// If the rows do not fit the table, the batches end in an error, or writing fails.
    pub fn write(
        &self,
        batches: impl IntoIterator<Item = Result<RecordBatch>>,
    ) -> Result<StagedFiles> {
        let mut rows = 0;
        let conformed = batches.into_iter().map(|batch| {
            let batch = self.table.named(conform(&batch?, &self.metadata, rows))?;
            rows += batch.num_rows() as u64;
            Ok(batch)
        });
        let order = [&self.metadata.partition_by[..], &self.metadata.sort_by].concat();
        self.write_in_order(conformed, &order).map(StagedFiles)
    }

    /// Fails if files cannot be written as the metadata says.
    pub(super) fn check(&self) -> Result<()> {
        positions(&self.metadata.schema, &self.metadata.sort_by)?;
        self.options().writer(io::sink(), self.metadata.schema.clone()).map(drop)
    }

    /// Writes rows of the table's schema, after sorting them by any columns. That must bring those
    /// of each partition together.
    pub(super) fn write_in_order(
        &self,
        batches: impl Iterator<Item = Result<RecordBatch>>,
        order: &[String],
    ) -> Result<Vec<DataFile>> {
        let stop = &self.table.options.stop;
        let batches = batches.map(|batch| stop.check().and(batch));
        let batches = if order.is_empty() {
            Either::Left(batches)
        } else {
            let mut sorter = Sorter::new(self.metadata.schema.clone(), order.iter().unique())?;
            // The system's temporary folder may be in memory.
            if let Some(folder) = self.table.location().as_path() {
                sorter = sorter.with_folder(folder);
            }
            { batches }.try_for_each(|batch| sorter.push(&batch?))?;
            Either::Right(sorter.finish()?)
        };
        let runs = batches.map(|batch| self.runs(&batch?)).flatten_ok();
        self.write_runs(&mut runs.peekable())
    }

    fn runs(&self, batch: &RecordBatch) -> Result<Vec<Run>> {
        let schema = &self.metadata.schema;
        let keys = positions(schema, &self.metadata.partition_by)?;
        let columns = keys.iter().map(|&key| batch.column(key).clone()).collect_vec();
        let ranges = match keys.is_empty() {
            true => iter::once(0..batch.num_rows()).collect(),
            false => arrow_ord::partition::partition(&columns).map_err(Error::invalid)?.ranges(),
        };
        let mut runs = Vec::new();
        for rows in ranges {
            let mut folders = String::new();
            for (&key, values) in keys.iter().zip(&columns) {
                let value = text_of(values, schema.field(key), rows.start)?;
                folders += &(hive::folder_name(schema.field(key).name(), value.as_deref()) + "/");
            }
            let slice = |start: usize| batch.slice(start, SMALL_ROWS.min(rows.end - start));
            runs.extend(rows.clone().step_by(SMALL_ROWS).map(|at| (folders.clone(), slice(at))));
        }
        Ok(runs)
    }

    fn write_runs(
        &self,
        runs: &mut Peekable<impl Iterator<Item = Result<Run>>>,
    ) -> Result<Vec<DataFile>> {
        let (mut files, mut waiting, mut waiting_bytes) = (Vec::new(), Vec::new(), 0);
        while let Some((folders, first)) = runs.next().transpose()? {
            let (mut rows, mut head) = (first.num_rows(), vec![first]);
            let mut next = |rows: &mut usize| {
                let belongs = |run: &Result<Run>| !matches!(run, Ok((own, _)) if *own != folders);
                let run = runs.next_if(|run| (*rows as u64) < FILE_ROWS && belongs(run))?;
                Some(run.map(|(_, batch)| batch).inspect(|batch| *rows += batch.num_rows()))
            };
            let is_small = loop {
                waiting_bytes += decoded_size(&head[head.len() - 1]);
                if rows > SMALL_ROWS || waiting_bytes > WAITING_BYTES {
                    break false;
                }
                match next(&mut rows).transpose()? {
                    Some(batch) => head.push(batch),
                    None => break true,
                }
            };
            if is_small && waiting.len() < WAITING_FILES {
                waiting.push((folders, head));
                continue;
            }
            files.extend(self.write_small(&std::mem::take(&mut waiting))?);
            waiting_bytes = 0;
            let batches = head.into_iter().map(Ok).chain(iter::from_fn(|| next(&mut rows)));
            files.push(self.write_file(&folders, batches)?);
        }
        files.extend(self.write_small(&waiting)?);
        Ok(files)
    }

    fn write_small(&self, files: &[(String, Vec<RecordBatch>)]) -> Result<Vec<DataFile>> {
        let threads = self.table.options.files_at_once(self.table.location());
        parallel::try_map(threads, files.len(), |index| {
            let (folders, batches) = &files[index];
            self.write_file(folders, batches.iter().cloned().map(Ok))
        })
    }

    fn write_file(
        &self,
        folders: &str,
        batches: impl Iterator<Item = Result<RecordBatch>>,
    ) -> Result<DataFile> {
        let path = format!("{folders}{}", self.write_id.new_file_name());
        let location = self.table.location().join(&path)?;
        let in_file = |error: Error| error.context(&location);
        self.created.lock().push(path.clone());
        let mut out = location.create_with_folders().map_err(in_file)?;
        let mut summarizer = Summarizer::new(&self.metadata)?;
        let mut writer = self.options().writer(&mut out, self.metadata.schema.clone())?;
        for batch in batches {
            let batch = self.table.options.stop.check().and(batch)?;
            summarizer.add(&batch)?;
            writer.write_batch(&batch).map_err(in_file)?;
            (self.table.progress)(batch.num_rows() as u64);
        }
        let written = writer.finish().map_err(in_file)?;
        out.commit().map_err(in_file)?;
        DataFile::new(path, written.bytes, written.rows, &summarizer.finish()?, &self.metadata)
    }

    fn options(&self) -> WriteOptions {
        let compressor = match self.metadata.compact {
            true => BtrBlocksCompressorBuilder::default().compact(),
            false => BtrBlocksCompressorBuilder::default(),
        };
        WriteOptions::new()
            .with_edition(self.metadata.edition)
            .with_compressor(compressor)
            .with_index(&self.metadata.index)
            .with_unused_categories(false)
            .with_threads(self.table.options.requested_threads())
    }
}

fn decoded_size(batch: &RecordBatch) -> usize {
    batch.columns().iter().map(|values| vortex_arrow::decoded_size(values)).sum()
}
