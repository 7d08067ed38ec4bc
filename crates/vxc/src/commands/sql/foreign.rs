//! Parquet, Arrow, CSV and JSON as tables, through the readers of `vxc compress`.

use std::path::Path;
use std::sync::Arc;
use std::{fmt, iter};

use anyhow::Result;
use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use parking_lot::Mutex;
use vortex_array_core::ensure;
use vortex_convert::{Converter, InputOptions, Source};
use vortex_datafusion::datafusion::catalog::streaming::StreamingTable;
use vortex_datafusion::datafusion::catalog::{MemTable, TableProvider};
use vortex_datafusion::datafusion::error::DataFusionError;
use vortex_datafusion::datafusion::execution::{SendableRecordBatchStream, TaskContext};
use vortex_datafusion::datafusion::physical_plan::stream::RecordBatchReceiverStream;
use vortex_datafusion::datafusion::physical_plan::streaming::PartitionStream;
use vortex_dataset::Location;

use crate::terminal;

/// A table up to this size is held in memory. DataFusion then knows that it is small, and makes a
/// join skip what it can of the other side.
const SMALL_BYTES: usize = 16 << 20;

type Batches = Box<dyn Iterator<Item = vortex_array_core::Result<RecordBatch>> + Send>;

/// A pipe is held in memory whatever its size, as a query may read it twice.
pub(super) fn open(
    converter: Converter,
    location: Location,
    options: InputOptions,
) -> Result<Arc<dyn TableProvider>> {
    let is_pipe = location.as_path().is_some_and(|path| {
        path == Path::new("-") || path.metadata().is_ok_and(|it| !it.is_file() && !it.is_dir())
    });
    let source = converter.open(&location, &options)?;
    let (schema, mut rest) = (source.schema.clone(), with_warnings(source));
    let (mut first, mut bytes) = (Vec::new(), 0);
    while is_pipe || bytes <= SMALL_BYTES {
        let Some(batch) = rest.next().transpose()? else {
            return Ok(Arc::new(MemTable::try_new(schema, vec![first])?));
        };
        bytes += batch.get_array_memory_size();
        first.push(batch);
    }
    let unread = Mutex::new(Some(Box::new(first.into_iter().map(Ok).chain(rest)) as Batches));
    let rows = Rows { schema: schema.clone(), unread, converter, location, options };
    Ok(Arc::new(StreamingTable::try_new(schema, vec![Arc::new(rows)])?))
}

/// Some warnings are known only after the last batch.
fn with_warnings(Source { batches, warnings, .. }: Source) -> Batches {
    Box::new(batches.chain(iter::from_fn(move || {
        warnings.take().into_iter().for_each(terminal::warning);
        None
    })))
}

/// A large table, which each scan but the first opens again.
struct Rows {
    schema: SchemaRef,
    unread: Mutex<Option<Batches>>,
    converter: Converter,
    location: Location,
    options: InputOptions,
}

impl PartitionStream for Rows {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        let (schema, unread) = (self.schema.clone(), self.unread.lock().take());
        let (converter, location) = (self.converter.clone(), self.location.clone());
        let options = self.options.clone();
        let reopen = move || {
            let source = converter.open(&location, &options)?;
            ensure!(source.schema == schema, "{location} changed while it was read");
            Ok(source.batches)
        };
        let mut stream = RecordBatchReceiverStream::builder(self.schema.clone(), 2);
        let sender = stream.tx();
        stream.spawn_blocking(move || {
            let external =
                |error: vortex_array_core::Error| DataFusionError::External(error.into());
            let mut batches = unread.map_or_else(reopen, Ok).map_err(external)?;
            // Sending fails once the query needs no more rows.
            _ = batches.try_for_each(|batch| sender.blocking_send(batch.map_err(external)).ok());
            Ok(())
        });
        stream.build()
    }
}

impl fmt::Debug for Rows {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Rows({})", self.location)
    }
}
