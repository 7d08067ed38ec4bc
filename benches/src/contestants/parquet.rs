//! The `parquet` crate, with zstd and otherwise its defaults.

use std::io::Write;
use std::sync::Arc;

use anyhow::{Context, Result};
use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{Schema, SchemaRef};
use bytes::Bytes;
use itertools::Itertools;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder, RowSelection,
    RowSelectionPolicy,
};
use parquet::basic::{Compression, ZstdLevel};
use parquet::file::metadata::PageIndexPolicy;
use parquet::file::properties::WriterProperties;
use parquet::file::reader::ChunkReader;

use super::codec::{Codec, ColumnType};
use super::copy;
use crate::tables::CHUNK_ROWS;

pub(super) struct Parquet;

impl Codec for Parquet {
    type Written = Bytes;
    type Opened = (Bytes, ArrowReaderMetadata);

    fn compress(&self, chunk: &ArrayRef, of: &ColumnType) -> Result<Bytes> {
        let schema = Arc::new(Schema::new([of.field.clone()]));
        let mut writer = writer(Vec::new(), schema.clone())?;
        writer.write(&RecordBatch::try_new(schema, vec![chunk.clone()])?)?;
        Ok(writer.into_inner()?.into())
    }

    fn open(&self, file: Bytes, _: usize, _: &ColumnType) -> Result<(Self::Opened, usize)> {
        let (metadata, size) = (metadata(&file)?, file.len());
        Ok(((file, metadata), size))
    }

    fn decode(&self, (file, metadata): &Self::Opened, _: &ColumnType) -> Result<ArrayRef> {
        let metadata = metadata.clone();
        only_column(ParquetRecordBatchReaderBuilder::new_with_metadata(file.clone(), metadata))
    }

    fn take(&self, chunk: &Self::Opened, rows: &[usize], _: &ColumnType) -> Result<ArrayRef> {
        take(chunk.0.clone(), chunk.1.clone(), rows)
    }
}

pub(crate) fn writer<W: Write + Send>(out: W, schema: SchemaRef) -> Result<ArrowWriter<W>> {
    let zstd = WriterProperties::builder().set_compression(Compression::ZSTD(ZstdLevel::default()));
    Ok(ArrowWriter::try_new(out, schema, Some(zstd.build()))?)
}

/// The footer, with the index that lets a reader skip pages.
pub(crate) fn metadata(file: &impl ChunkReader) -> Result<ArrowReaderMetadata> {
    let options = ArrowReaderOptions::new().with_offset_index_policy(PageIndexPolicy::Required);
    Ok(ArrowReaderMetadata::load(file, options)?)
}

/// Reads rows through a row selection, which must ascend, and puts them in the order asked for.
pub(crate) fn take(
    file: impl ChunkReader + 'static,
    metadata: ArrowReaderMetadata,
    rows: &[usize],
) -> Result<ArrayRef> {
    let ascending = rows.iter().copied().sorted_unstable().dedup().collect_vec();
    let total = metadata.metadata().file_metadata().num_rows().try_into()?;
    let ranges = ascending.iter().map(|&row| row..row + 1);
    let reader = ParquetRecordBatchReaderBuilder::new_with_metadata(file, metadata)
        .with_row_selection(RowSelection::from_consecutive_ranges(ranges, total))
        .with_row_selection_policy(RowSelectionPolicy::Selectors);
    let order = rows.iter().map(|row| ascending.partition_point(|other| other < row));
    copy::take(&only_column(reader)?, &order.collect_vec())
}

fn only_column<T: ChunkReader + 'static>(
    reader: ParquetRecordBatchReaderBuilder<T>,
) -> Result<ArrayRef> {
    let batch =
        reader.with_batch_size(CHUNK_ROWS).build()?.next().context("no rows were read")??;
    Ok(batch.column(0).clone())
}
