//! `INSERT INTO`: one commit to a table, or a file for each partition of a folder that gets rows.

use std::sync::Arc;
use std::{fmt, io, iter};

use async_trait::async_trait;
use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::datasource::sink::DataSink;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::{DisplayAs, DisplayFormatType};
use futures::channel::mpsc;
use futures::executor::block_on_stream;
use futures::{SinkExt, TryStreamExt, future};
use vortex_dataset::{AppendOptions, DatasetWriter, Location, Table};
use vortex_file::WriteOptions;

use crate::blocking::unblock;
use crate::snapshot::Files;

/// What takes the rows.
#[derive(Clone)]
pub(crate) enum Target {
    Folder {
        location: Location,
        partition_by: Vec<String>,
        options: Arc<dyn Fn() -> WriteOptions + Send + Sync>,
    },
    Table(Arc<Table>),
}

impl Target {
    /// Writes all rows or none, and counts them.
    fn write(
        self,
        schema: SchemaRef,
        mut batches: impl Iterator<Item = vortex_array_core::Result<RecordBatch>>,
    ) -> vortex_array_core::Result<u64> {
        match self {
            Self::Table(table) => {
                Ok(table.append(schema, batches, &AppendOptions::default())?.rows_added)
            }
            Self::Folder { location, partition_by, options } => {
                // A query chooses its rows, and the values of the others must not come along.
                let options = move || options().with_unused_categories(false);
                let mut writer =
                    DatasetWriter::new(location, schema, &partition_by, options)?.adding();
                batches.try_for_each(|batch| writer.write_batch(&batch?))?;
                Ok(writer.finish()?.iter().map(|file| file.summary.rows).sum())
            }
        }
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder { location, .. } => write!(f, "Vortex({location})"),
            Self::Table(table) => write!(f, "Vortex({})", table.location()),
        }
    }
}

#[derive(Debug)]
pub(crate) struct Insert {
    pub(crate) target: Target,
    pub(crate) schema: SchemaRef,
    pub(crate) files: Arc<Files>,
}

#[async_trait]
impl DataSink for Insert {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    async fn write_all(
        &self,
        mut rows: SendableRecordBatchStream,
        _: &Arc<TaskContext>,
    ) -> Result<u64> {
        // `None` follows the last batch. A channel that closes before that is a query that has
        // failed or was cancelled.
        let (mut sender, receiver) = mpsc::channel::<Option<RecordBatch>>(1);
        let send = async move {
            loop {
                let batch = rows.try_next().await?;
                let is_last = batch.is_none();
                if sender.send(batch).await.is_err() || is_last {
                    return Result::<()>::Ok(());
                }
            }
        };
        let (target, schema, files) =
            (self.target.clone(), self.schema.clone(), self.files.clone());
        let write = unblock(move || {
            let mut received = block_on_stream(receiver);
            let cancelled = || Some(Err(io::Error::from(io::ErrorKind::Interrupted).into()));
            let batches = iter::from_fn(|| received.next().map_or_else(cancelled, |it| it.map(Ok)));
            target.write(schema, batches.fuse()).inspect(|_| files.mark_stale())
        });
        let (sent, written) = future::join(send, write).await;
        sent.and(written)
    }
}

impl DisplayAs for Insert {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.target)
    }
}
