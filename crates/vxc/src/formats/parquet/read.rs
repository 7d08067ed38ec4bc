//! Reads Parquet.

use std::fs::File;

use anyhow::Result;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::file::metadata::RowGroupMetaData;

use crate::formats::{BATCH_BYTES, Source, batch_rows};

pub(in crate::formats) fn open(file: File) -> Result<Source> {
    let builder = ParquetRecordBatchReaderBuilder::try_new(file)?;
    let schema = builder.schema().clone();
    let groups = builder.metadata().row_groups();
    let rows = groups.iter().map(RowGroupMetaData::num_rows).sum::<i64>().try_into().ok();
    let row_bytes = groups.iter().map(bytes_per_row).max().unwrap_or(1);
    let batch_size = batch_rows(&schema).min((BATCH_BYTES / row_bytes).next_power_of_two());

    // The reader's batches lack the schema's metadata.
    let full_schema = schema.clone();
    let reader = builder.with_batch_size(batch_size).build()?;
    let batches = reader.map(move |batch| Ok(batch?.with_schema(full_schema.clone())?));
    Ok(Source { schema, rows, warnings: Vec::new(), batches: Box::new(batches) })
}

fn bytes_per_row(group: &RowGroupMetaData) -> usize {
    usize::try_from(group.total_byte_size() / group.num_rows().max(1)).unwrap_or(0).max(1)
}
