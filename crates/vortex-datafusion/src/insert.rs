//! `INSERT INTO`, which adds a file to each partition that gets rows.

use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::SystemTime;

use async_trait::async_trait;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::datasource::sink::DataSink;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::{DisplayAs, DisplayFormatType};
use futures::TryStreamExt;
use vortex_dataset::{DatasetWriter, Location};
use vortex_file::WriteOptions;

use crate::blocking::{external, unblock};
use crate::snapshot::Files;

pub(crate) type MakeWriteOptions = Arc<dyn Fn() -> WriteOptions + Send + Sync>;

#[derive(Clone)]
pub(crate) struct Inserter {
    pub(crate) folder: Location,
    pub(crate) schema: SchemaRef,
    pub(crate) partition_by: Vec<String>,
    pub(crate) options: MakeWriteOptions,
    pub(crate) files: Arc<Files>,
}

impl Inserter {
    pub(crate) fn writer(&self) -> Result<DatasetWriter> {
        let (folder, schema, options) =
            (self.folder.clone(), self.schema.clone(), self.options.clone());
        let writer = DatasetWriter::new(folder, schema, &self.partition_by, move || options());
        Ok(writer.map_err(external)?.with_file_name(new_file_name()))
    }
}

/// A name that no other insert takes, and that sorts after those of earlier ones.
fn new_file_name() -> String {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    format!("part-{}-{:016x}.vortex", now.as_micros(), RandomState::new().hash_one(now))
}

#[async_trait]
impl DataSink for Inserter {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    async fn write_all(
        &self,
        mut rows: SendableRecordBatchStream,
        _: &Arc<TaskContext>,
    ) -> Result<u64> {
        // Cancelling the query drops this, and the writer then removes what it has written.
        let running = Arc::new(());
        let watched = Arc::downgrade(&running);
        let mut writer = self.writer()?.with_stop(move || watched.strong_count() == 0);
        while let Some(batch) = rows.try_next().await? {
            writer = unblock(move || writer.write_batch(&batch).map(|()| writer)).await?;
        }
        let files = self.files.clone();
        unblock(move || {
            let written = writer.finish()?;
            if !written.is_empty() {
                files.mark_stale();
            }
            Ok(written.iter().map(|file| file.summary.rows).sum())
        })
        .await
    }
}

impl DisplayAs for Inserter {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl fmt::Debug for Inserter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Vortex({})", self.folder)
    }
}
