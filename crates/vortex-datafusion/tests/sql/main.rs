//! Queries, in one test program, since linking DataFusion is slow.

mod aggregates;
mod constants;
mod pushdown;
mod tables;
mod tpch;

use std::path::Path;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::util::display::{ArrayFormatter, FormatOptions};
use datafusion::error::Result;
use datafusion::prelude::{SessionConfig, SessionContext};
use itertools::Itertools;
use vortex_datafusion::VortexTable;
use vortex_file::WriteOptions;

/// A prepared session, with several partitions whatever the machine.
fn session() -> SessionContext {
    let context = SessionContext::new_with_config(SessionConfig::new().with_target_partitions(3));
    vortex_datafusion::prepare(&context).unwrap();
    context
}

fn write(path: &Path, batches: &[RecordBatch], chunk_rows: usize) {
    let options = WriteOptions::new().with_chunk_rows(chunk_rows);
    let mut writer = options.create(path, batches[0].schema()).unwrap();
    batches.iter().for_each(|batch| writer.write_batch(batch).unwrap());
    writer.finish().unwrap();
}

async fn register(context: &SessionContext, name: &str, path: &Path) {
    context.register_table(name, Arc::new(VortexTable::open(path).await.unwrap())).unwrap();
}

async fn batches(context: &SessionContext, query: &str) -> Result<Vec<RecordBatch>> {
    context.sql(query).await?.collect().await
}

/// Each row, with commas between its values.
async fn rows(context: &SessionContext, query: &str) -> Vec<String> {
    let batches = batches(context, query).await.unwrap_or_else(|error| panic!("{query}: {error}"));
    let (options, mut rows) = (FormatOptions::new().with_null("null"), Vec::new());
    for batch in batches {
        let columns =
            batch.columns().iter().map(|it| ArrayFormatter::try_new(it, &options).unwrap());
        let columns = columns.collect_vec();
        rows.extend(
            (0..batch.num_rows()).map(|row| columns.iter().map(|it| it.value(row)).join(",")),
        );
    }
    rows
}

async fn failure(context: &SessionContext, query: &str) -> String {
    batches(context, query).await.expect_err(query).to_string()
}

async fn plan(context: &SessionContext, query: &str) -> String {
    rows(context, &format!("explain {query}")).await.pop().unwrap()
}
