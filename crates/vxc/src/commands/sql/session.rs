//! Runs a statement in DataFusion, with the files that it names as tables.

use std::iter;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use futures::StreamExt;
use tokio::runtime;
use vortex_datafusion::datafusion::error::DataFusionError;
use vortex_datafusion::datafusion::execution::SendableRecordBatchStream;
use vortex_datafusion::datafusion::prelude::{SessionConfig, SessionContext};
use vortex_datafusion::{VortexTable, prepare};
use vortex_dataset::Location;

/// The schema and the rows of the result. Zero threads are one for each core.
pub(super) fn run(
    query: &str,
    threads: usize,
) -> Result<(SchemaRef, impl Iterator<Item = Result<RecordBatch>> + use<>)> {
    let mut config = SessionConfig::new();
    if threads > 0 {
        config = config.with_target_partitions(threads);
    }
    let runtime = runtime::Builder::new_multi_thread()
        .worker_threads(config.target_partitions())
        .enable_all()
        .build()?;
    let mut stream = runtime.block_on(start(SessionContext::new_with_config(config), query))?;
    let schema = stream.schema();
    let mut batches =
        iter::from_fn(move || runtime.block_on(stream.next())).map(|batch| batch.map_err(plain));
    // A query that fails before its first row prints no header.
    let first = batches.next().transpose()?;
    Ok((schema, first.map(Ok).into_iter().chain(batches)))
}

async fn start(context: SessionContext, query: &str) -> Result<SendableRecordBatchStream> {
    prepare(&context)?;
    let state = context.state();
    let dialect = &state.config_options().sql_parser.dialect;
    let statement = state.sql_to_statement(query, dialect).map_err(plain)?;
    for reference in state.resolve_table_references(&statement).map_err(plain)? {
        let name = reference.table();
        if reference.schema().is_none() && !state.table_functions().contains_key(name) {
            let table = VortexTable::open(Location::parse(name)?).await.map_err(plain);
            context.register_table(reference, Arc::new(table.context("cannot open a table")?))?;
        }
    }
    context.sql(query).await.map_err(plain)?.execute_stream().await.map_err(plain)
}

/// An error on one line, without the names of DataFusion's stages around it.
fn plain(error: DataFusionError) -> anyhow::Error {
    match error.find_root() {
        DataFusionError::External(cause) => anyhow!("{cause}"),
        root => anyhow!("{}", root.strip_backtrace().replace('\n', " ")),
    }
}
