//! Queries, in one test program, since linking DataFusion is slow.

mod aggregates;
mod changes;
mod constants;
mod dynamic;
mod numbers;
mod pushdown;
mod tables;
mod tpch;

use std::path::Path;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch};
use datafusion::arrow::datatypes::FieldRef;
use datafusion::error::Result;
use datafusion::prelude::{SessionConfig, SessionContext};
use itertools::Itertools;
use vortex_arrow::text::format_value;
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
async fn try_rows(context: &SessionContext, query: &str) -> Result<Vec<String>> {
    let mut rows = Vec::new();
    for batch in batches(context, query).await? {
        let cell = |row, (values, field): (&ArrayRef, &FieldRef)| match values.logical_nulls() {
            Some(nulls) if nulls.is_null(row) => "null".to_owned(),
            _ => format_value(values, field, row).unwrap(),
        };
        let columns = batch.columns().iter().zip(batch.schema_ref().fields());
        rows.extend(
            (0..batch.num_rows()).map(|row| columns.clone().map(|it| cell(row, it)).join(",")),
        );
    }
    Ok(rows)
}

async fn rows(context: &SessionContext, query: &str) -> Vec<String> {
    try_rows(context, query).await.unwrap_or_else(|error| panic!("{query}: {error}"))
}

async fn failure(context: &SessionContext, query: &str) -> String {
    batches(context, query).await.expect_err(query).to_string()
}

async fn plan(context: &SessionContext, query: &str) -> String {
    rows(context, &format!("explain {query}")).await.pop().unwrap()
}
