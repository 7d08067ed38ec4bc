//! The `parquet` crate, with zstd and the encoding that makes each column smallest.

use std::io::Write;
use std::sync::Arc;

use anyhow::{Context, Result};
use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{Schema, SchemaRef};
use bytes::Bytes;
use itertools::{Itertools, chain};
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder, RowSelection,
    RowSelectionPolicy,
};
use parquet::arrow::{ArrowSchemaConverter, ArrowWriter};
use parquet::basic::{Compression, Encoding, Type, ZstdLevel};
use parquet::file::metadata::PageIndexPolicy;
use parquet::file::properties::{WriterProperties, WriterPropertiesBuilder};
use parquet::file::reader::ChunkReader;

use super::codec::{Codec, ColumnType};
use super::copy;
use crate::tables::CHUNK_ROWS;

#[derive(Default)]
pub(super) struct Parquet {
    properties: WriterProperties,
}

/// For the values of each physical type, an encoding to use in place of a dictionary.
const ENCODINGS: [fn(Type) -> Encoding; 3] = [
    |_| Encoding::PLAIN,
    |physical| match physical {
        Type::INT32 | Type::INT64 => Encoding::DELTA_BINARY_PACKED,
        Type::BYTE_ARRAY | Type::FIXED_LEN_BYTE_ARRAY => Encoding::DELTA_BYTE_ARRAY,
        Type::BOOLEAN => Encoding::RLE,
        _ => Encoding::PLAIN,
    },
    |physical| match physical {
        Type::BYTE_ARRAY => Encoding::DELTA_LENGTH_BYTE_ARRAY,
        Type::BOOLEAN | Type::INT96 => Encoding::PLAIN,
        _ => Encoding::BYTE_STREAM_SPLIT,
    },
];

impl Codec for Parquet {
    type Written = Bytes;
    type Opened = (Bytes, ArrowReaderMetadata);

    fn tune(&mut self, chunk: &ArrayRef, of: &ColumnType) -> Result<()> {
        let leaves = ArrowSchemaConverter::new().convert(&Schema::new([of.field.clone()]))?;
        let without_dictionary = ENCODINGS.map(|encoding_of| {
            leaves.columns().iter().fold(zstd().set_dictionary_enabled(false), |builder, leaf| {
                builder.set_column_encoding(leaf.path().clone(), encoding_of(leaf.physical_type()))
            })
        });
        let sized = chain([zstd()], without_dictionary).map(|builder| {
            let candidate = Self { properties: builder.build() };
            candidate.compress(chunk, of).map(|file| (file.len(), candidate))
        });
        let smallest = sized.process_results(|sized| sized.min_by_key(|(size, _)| *size))?;
        *self = smallest.context("no encoding was tried")?.1;
        Ok(())
    }

    fn compress(&self, chunk: &ArrayRef, of: &ColumnType) -> Result<Bytes> {
        let schema = Arc::new(Schema::new([of.field.clone()]));
        let mut writer =
            ArrowWriter::try_new(Vec::new(), schema.clone(), Some(self.properties.clone()))?;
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

fn zstd() -> WriterPropertiesBuilder {
    WriterProperties::builder().set_compression(Compression::ZSTD(ZstdLevel::default()))
}

/// A writer with zstd and otherwise the crate's defaults.
pub(crate) fn writer<W: Write + Send>(out: W, schema: SchemaRef) -> Result<ArrowWriter<W>> {
    Ok(ArrowWriter::try_new(out, schema, Some(zstd().build()))?)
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
