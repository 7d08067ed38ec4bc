//! Writes Parquet, and refuses what Parquet would change.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Date64Type, Decimal32Type, Decimal64Type, Decimal128Type, Decimal256Type, DecimalType,
};
use arrow_array::{ArrayRef, RecordBatch};
use arrow_buffer::i256;
use arrow_schema::{DataType, IntervalUnit, Schema, SchemaRef, TimeUnit};
use itertools::Itertools;
use parquet::arrow::ArrowWriter;
use parquet::basic::{Compression, ZstdLevel};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use vortex_arrow::fields::{leaf_fields, map_leaf_fields};

use super::{MANY_COLUMNS, engines, int96};
use crate::error::{Result, bail, ensure, foreign};
use crate::formats::leaves::{cast, map_columns, map_leaves};
use crate::formats::sink::{Output, Sink};

/// The encoded size at which a row group, which is held in memory, ends.
const ROW_GROUP_BYTES: usize = 64 << 20;
const MILLISECONDS_PER_DAY: i64 = 86_400_000;
const ADVICE: &str = "write an .arrow or .csv file instead";

pub(in crate::formats) struct ParquetSink<'a> {
    writer: ArrowWriter<Output<'a>>,
    /// The schema that rows are cast to before [`storable`] sees them.
    schema: SchemaRef,
    rows: u64,
    warnings: Vec<String>,
}

impl<'a> ParquetSink<'a> {
    pub(in crate::formats) fn new(out: Output<'a>, schema: &SchemaRef) -> Result<Self> {
        ensure!(!schema.fields().is_empty(), "Parquet cannot hold a table without columns");
        let mut warnings = Vec::new();
        let schema = Arc::new(map_leaf_fields(schema, |column, leaf| {
            if leaf.dict_is_ordered() == Some(true) {
                warnings.push(format!(
                    "column {column:?} loses the order of its dictionary, which an .arrow file would keep"
                ));
            }
            int96::for_spark(leaf).with_dict_is_ordered(false)
        }));
        warnings.extend(schema.fields().iter().filter_map(|column| engines::warning(column)));
        let stored = storable(&RecordBatch::new_empty(schema.clone()))?.schema();
        let writer =
            ArrowWriter::try_new(out, stored, Some(properties(&schema))).map_err(foreign)?;
        Ok(Self { writer, schema, rows: 0, warnings })
    }
}

fn properties(schema: &Schema) -> WriterProperties {
    // Readers other than Arrow's look for keys such as `geo` in the footer itself.
    let pairs = schema.metadata().iter().sorted();
    let pairs = pairs.map(|(key, value)| KeyValue::new(key.clone(), value.clone()));
    let properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::default()))
        .set_max_row_group_bytes(Some(ROW_GROUP_BYTES))
        .set_key_value_metadata(Some(pairs.collect()));
    if leaf_fields(schema).len() <= MANY_COLUMNS {
        return properties.build();
    }
    // Each column would have a hash table, and a compressor from its first full page on.
    properties
        .set_dictionary_enabled(false)
        .set_data_page_row_count_limit(usize::MAX)
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_offset_index_disabled(true)
        .build()
}

impl Sink for ParquetSink<'_> {
    fn warnings(&self) -> &[String] {
        &self.warnings
    }

    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let batch = vortex_arrow::cast::batch(batch, &self.schema, self.rows)?;
        self.rows += batch.num_rows() as u64;
        self.writer.write(&storable(&batch)?).map_err(foreign)
    }

    fn finish(self: Box<Self>) -> Result<()> {
        Ok(self.writer.into_inner().map_err(foreign)?.flush()?)
    }
}

fn storable(batch: &RecordBatch) -> Result<RecordBatch> {
    map_columns(batch, |column| map_leaves(column, &mut storable_leaf))
}

/// Checks one array. Units that Parquet lacks are converted, or other readers would see integers.
fn storable_leaf(array: &ArrayRef) -> Result<Option<ArrayRef>> {
    use DataType::*;
    let converted = |to| cast(array, &to).map(Some);
    match array.data_type() {
        Decimal32(precision, scale) => check_decimals::<Decimal32Type>(array, *precision, *scale)?,
        Decimal64(precision, scale) => check_decimals::<Decimal64Type>(array, *precision, *scale)?,
        Decimal128(precision, scale) => {
            check_decimals::<Decimal128Type>(array, *precision, *scale)?;
        }
        Decimal256(precision, scale) => {
            check_decimals::<Decimal256Type>(array, *precision, *scale)?;
        }
        Timestamp(TimeUnit::Second, zone) => {
            return converted(Timestamp(TimeUnit::Millisecond, zone.clone()));
        }
        Time32(TimeUnit::Second) => return converted(Time32(TimeUnit::Millisecond)),
        Date64 => {
            let mut dates = array.as_primitive::<Date64Type>().iter().flatten();
            let whole_days = dates.all(|date| date % MILLISECONDS_PER_DAY == 0);
            ensure!(whole_days, "Parquet cannot hold a date that has a time of day; {ADVICE}");
            return converted(Date32);
        }
        Struct(fields) if fields.is_empty() => {
            bail!("Parquet cannot hold a struct without fields; {ADVICE}")
        }
        other @ (Union(..) | Interval(IntervalUnit::MonthDayNano) | FixedSizeBinary(0)) => {
            bail!("Parquet cannot hold the type {other}; {ADVICE}")
        }
        _ => {}
    }
    Ok(None)
}

fn check_decimals<T>(array: &ArrayRef, precision: u8, scale: i8) -> Result<()>
where
    T: DecimalType<Native: Into<i256>>,
{
    let name = format_args!("decimal({precision},{scale})");
    ensure!(scale >= 0, "Parquet cannot hold the negative scale of {name}; {ADVICE}");
    ensure!(
        scale.unsigned_abs() <= precision,
        "Parquet cannot hold {name}, whose scale exceeds its precision; {ADVICE}"
    );
    let bytes = stored_bytes(precision);
    let max = i256::MAX >> (256 - 8 * u32::from(bytes)) as u8;
    let range = max.wrapping_neg().wrapping_sub(i256::ONE)..=max;
    let mut values = array.as_primitive::<T>().iter().flatten().map(Into::into);
    if let Some(value) = values.find(|value| !range.contains(value)) {
        bail!(
            "the unscaled value {value} has more digits than {name} declares, and does not fit \
             the {bytes} bytes that Parquet gives that type; {ADVICE}"
        );
    }
    Ok(())
}

/// The width of a Parquet decimal: an INT32, an INT64, or the fewest bytes that hold the digits.
fn stored_bytes(precision: u8) -> u8 {
    match precision {
        ..=9 => 4,
        10..=18 => 8,
        _ => {
            let largest = i256::from_i128(10).wrapping_pow(precision.into());
            (257 - largest.leading_zeros()).div_ceil(8) as u8
        }
    }
}
