//! Writes Parquet, and refuses what Parquet would change.

use anyhow::{Result, bail, ensure};
use arrow_array::cast::AsArray;
use arrow_array::types::{
    Date64Type, Decimal32Type, Decimal64Type, Decimal128Type, Decimal256Type, DecimalType,
};
use arrow_array::{ArrayRef, RecordBatch};
use arrow_buffer::i256;
use arrow_schema::{DataType, IntervalUnit, SchemaRef, TimeUnit};
use parquet::arrow::ArrowWriter;
use parquet::basic::{Compression, ZstdLevel};
use parquet::file::properties::WriterProperties;

use crate::formats::leaves::{cast, map_columns, map_leaves};
use crate::formats::{Output, Sink};

/// The encoded size at which a row group, which is held in memory, ends.
const ROW_GROUP_BYTES: usize = 64 << 20;
const MILLISECONDS_PER_DAY: i64 = 86_400_000;
const ADVICE: &str = "write an .arrow or .csv file instead";

pub(in crate::formats) struct ParquetSink<'a>(ArrowWriter<Output<'a>>);

impl<'a> ParquetSink<'a> {
    pub(in crate::formats) fn new(out: Output<'a>, schema: &SchemaRef) -> Result<Self> {
        ensure!(!schema.fields().is_empty(), "Parquet cannot hold a table without columns");
        let schema = storable(&RecordBatch::new_empty(schema.clone()))?.schema();
        let properties = WriterProperties::builder()
            .set_compression(Compression::ZSTD(ZstdLevel::default()))
            .set_max_row_group_bytes(Some(ROW_GROUP_BYTES))
            .build();
        Ok(Self(ArrowWriter::try_new(out, schema, Some(properties))?))
    }
}

impl Sink for ParquetSink<'_> {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        Ok(self.0.write(&storable(batch)?)?)
    }

    fn finish(self: Box<Self>) -> Result<()> {
        Ok(self.0.into_inner()?.flush()?)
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
