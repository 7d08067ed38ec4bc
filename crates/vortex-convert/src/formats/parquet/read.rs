//! Reads Parquet, a row group at a time, since each has its own dictionaries and row size.

use std::fs::File;
use std::iter;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_select::concat::concat_batches;
use itertools::Itertools;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use parquet::basic::{Encoding, Type as PhysicalType};
use parquet::file::metadata::{
    ColumnChunkMetaData, FileMetaData, ParquetMetaData, ParquetMetaDataReader,
};
use vortex_arrow::{cast, in_column};

use super::MANY_COLUMNS;
use super::schema::{decoded_schema, table_schema};
use super::spark::Calendar;
use crate::error::{Context, Result, ensure, foreign};
use crate::formats::batching::{BATCH_BYTES, batch_rows, bounded, check_value_size};
use crate::formats::input::InputFile;
use crate::formats::panics::decoded;
use crate::formats::source::{Batches, Source};

pub(in crate::formats) fn open(input: InputFile) -> Result<Source> {
    let file = input.file;
    let metadata = recounted(decoded(|| ParquetMetaDataReader::new().parse_and_finish(&*file))?)?;
    let (rows, groups) = (metadata.file_metadata().num_rows() as u64, metadata.num_row_groups());
    for chunk in metadata.row_groups().iter().flat_map(|group| group.columns()) {
        let average = chunk.uncompressed_size().checked_div(chunk.num_values()).unwrap_or(0);
        check_value_size(average.max(0) as usize)
            .map_err(in_column(&chunk.column_path().string()))?;
    }
    let mut schema = table_schema(&file, &metadata)?;
    let options = ArrowReaderOptions::new().with_schema(Arc::new(decoded_schema(&schema)));
    let mut columns = metadata.file_metadata().schema_descr().columns().iter();
    let has_int96 = columns.any(|column| column.physical_type() == PhysicalType::INT96);
    let calendar = Calendar::take(&mut schema, has_int96);
    let schema = Arc::new(schema);
    let metadata = decoded(|| ArrowReaderMetadata::try_new(Arc::new(metadata), options))?;

    let reader = Reader { file, metadata, most_rows: batch_rows(&schema) };
    let batches = (0..groups).map(move |group| reader.row_group(group)).flatten_ok();
    let target = schema.clone();
    let batches = bounded(batches.map(Result::flatten), move |batch| {
        calendar.rebase(cast::batch(batch, &target, 0)?)
    });
    Ok(Source::new(schema, Some(rows), batches))
}

/// The metadata with the row count of the row groups, where some writers leave another.
fn recounted(metadata: ParquetMetaData) -> Result<ParquetMetaData> {
    let mut counts = metadata.row_groups().iter().map(|group| group.num_rows());
    let rows = counts.try_fold(0_i64, |sum, rows| sum.checked_add(rows).filter(|_| rows >= 0));
    let footer = metadata.file_metadata();
    let footer = FileMetaData::new(
        footer.version(),
        rows.context("the row counts in the footer are damaged")?,
        footer.created_by().map(str::to_owned),
        footer.key_value_metadata().cloned(),
        footer.schema_descr_ptr(),
        footer.column_orders().cloned(),
    );
    Ok(ParquetMetaData::new(footer, metadata.into_builder().take_row_groups()))
}

#[derive(Clone)]
struct Reader {
    file: Arc<File>,
    metadata: ArrowReaderMetadata,
    most_rows: usize,
}

impl Reader {
    fn row_group(&self, index: usize) -> Result<Batches> {
        let group = self.metadata.metadata().row_group(index);
        let rows = group.num_rows() as usize;
        let bytes = group.columns().iter().map(decoded_size).fold(0, usize::saturating_add);
        let fitting_rows = (BATCH_BYTES / (bytes / rows.max(1)).max(1)).max(1);

        let mut batches: Batches = if self.metadata.schema().fields().len() > MANY_COLUMNS {
            let reader = self.clone();
            let bands = (0..rows).step_by(fitting_rows);
            Box::new(bands.map(move |row| reader.band(index, row..rows.min(row + fitting_rows))))
        } else {
            let batch_size = self.most_rows.min(fitting_rows.next_power_of_two());
            let builder = self.builder(index)?.with_batch_size(batch_size);
            let mut reader = decoded(|| builder.build())?;
            Box::new(iter::from_fn(move || decoded(|| reader.next().transpose()).transpose()))
        };
        let mut seen = 0;
        let mut next = move || {
            let batch = batches.next().transpose()?;
            seen += batch.as_ref().map_or(0, RecordBatch::num_rows);
            let is_sound = batch.is_some() || seen == rows;
            ensure!(is_sound, "row group {index} has {seen} rows, but the footer says {rows}");
            Ok(batch)
        };
        Ok(Box::new(iter::from_fn(move || next().transpose())))
    }

    /// Some rows of a very wide table, for which only so many columns are open at a time.
    fn band(&self, group: usize, rows: Range<usize>) -> Result<RecordBatch> {
        let schema = self.metadata.schema();
        let mut columns = Vec::new();
        for roots in &(0..schema.fields().len()).chunks(MANY_COLUMNS) {
            let builder = self.builder(group)?.with_offset(rows.start).with_limit(rows.len());
            let mask = ProjectionMask::roots(self.metadata.parquet_schema(), roots);
            let builder = builder.with_projection(mask).with_batch_size(rows.len());
            let pieces: Vec<_> = decoded(|| builder.build()?.try_collect())?;
            let first =
                pieces.first().context("a row group has fewer rows than the footer says")?;
            columns.extend_from_slice(
                concat_batches(first.schema_ref(), &pieces).map_err(foreign)?.columns(),
            );
        }
        RecordBatch::try_new(schema.clone(), columns).map_err(foreign)
    }

    fn builder(&self, group: usize) -> Result<ParquetRecordBatchReaderBuilder<File>> {
        let (file, metadata) = (self.file.try_clone()?, self.metadata.clone());
        let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(file, metadata);
        Ok(builder.with_row_groups(vec![group]))
    }
}

/// About how many bytes the reader makes of a column chunk.
fn decoded_size(chunk: &ColumnChunkMetaData) -> usize {
    /// What is assumed of values that share prefixes, if the writer has not recorded their size.
    const LONG_VALUE: i64 = 16 << 10;
    let width = match chunk.column_type() {
        PhysicalType::BOOLEAN => 1,
        PhysicalType::INT32 | PhysicalType::FLOAT => 4,
        PhysicalType::INT64 | PhysicalType::DOUBLE | PhysicalType::INT96 => 8,
        PhysicalType::FIXED_LEN_BYTE_ARRAY => chunk.column_descr().type_length().into(),
        PhysicalType::BYTE_ARRAY => 16,
    };
    let values = chunk.num_values();
    let mut size = chunk.uncompressed_size().max(values.saturating_mul(width));
    if chunk.column_type() == PhysicalType::BYTE_ARRAY
        && chunk.encodings().contains(&Encoding::DELTA_BYTE_ARRAY)
    {
        let recorded = chunk.unencoded_byte_array_data_bytes();
        size = size.max(recorded.unwrap_or(values.saturating_mul(LONG_VALUE)));
    }
    size.max(0) as usize
}
