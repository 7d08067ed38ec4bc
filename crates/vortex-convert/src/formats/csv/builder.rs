//! Builds an Arrow array from the cells of a column.

use std::ops::Neg;
use std::str::FromStr;
use std::sync::Arc;

use arrow_array::builder::{
    BinaryBuilder, BooleanBuilder, FixedSizeBinaryBuilder, PrimitiveBuilder, StringBuilder,
};
use arrow_array::types::*;
use arrow_array::{ArrayRef, ArrowPrimitiveType};
use arrow_schema::{DataType, TimeUnit};
use vortex_dataset::cast::{Numeral, parse_boolean};

use super::infer::Reading;
use crate::formats::spelling::{Amount, DecimalMark, Moment, Number};

pub(super) trait ColumnBuilder: Send {
    /// Appends a value or a null. Returns `None` if the type cannot hold the value exactly.
    fn append(&mut self, text: Option<&str>) -> Option<()>;

    /// Takes the values so far.
    fn take(&mut self) -> ArrayRef;
}

pub(super) fn column_builder(reading: &Reading) -> Box<dyn ColumnBuilder> {
    let (mark, moment) = (reading.mark, moments(reading));
    match *reading.field.data_type() {
        DataType::Boolean => Box::new(BooleanBuilder::with_capacity(0)),
        DataType::Binary => Box::new(BinaryBuilder::with_capacity(0, 0)),
        DataType::FixedSizeBinary(width) => {
            Box::new(UInt256s { words: FixedSizeBinaryBuilder::with_capacity(0, width), mark })
        }
        DataType::Int8 => integers::<Int8Type>(reading),
        DataType::Int16 => integers::<Int16Type>(reading),
        DataType::Int32 => integers::<Int32Type>(reading),
        DataType::Int64 => integers::<Int64Type>(reading),
        DataType::UInt8 => integers::<UInt8Type>(reading),
        DataType::UInt16 => integers::<UInt16Type>(reading),
        DataType::UInt32 => integers::<UInt32Type>(reading),
        DataType::UInt64 => integers::<UInt64Type>(reading),
        DataType::Float32 => floats::<Float32Type>(reading),
        DataType::Float64 => floats::<Float64Type>(reading),
        DataType::Decimal128(precision, scale) => parsed::<Decimal128Type>(reading, move |text| {
            Some(number(text, mark, |number| number.unscaled(precision, scale))?.as_i128())
        }),
        DataType::Decimal256(precision, scale) => parsed::<Decimal256Type>(reading, move |text| {
            number(text, mark, |number| number.unscaled(precision, scale))
        }),
        DataType::Date32 => parsed::<Date32Type>(reading, move |text| {
            moment(text).map_or_else(|| infinity(text, i32::MAX), Moment::days)
        }),
        DataType::Timestamp(TimeUnit::Second, _) => timestamps::<TimestampSecondType>(reading),
        DataType::Timestamp(TimeUnit::Millisecond, _) => {
            timestamps::<TimestampMillisecondType>(reading)
        }
        DataType::Timestamp(TimeUnit::Microsecond, _) => {
            timestamps::<TimestampMicrosecondType>(reading)
        }
        DataType::Timestamp(TimeUnit::Nanosecond, _) => {
            timestamps::<TimestampNanosecondType>(reading)
        }
        _ => Box::new(StringBuilder::with_capacity(0, 0)),
    }
}

fn integers<T>(reading: &Reading) -> Box<dyn ColumnBuilder>
where
    T: ArrowPrimitiveType<Native: TryFrom<i128>>,
{
    let mark = reading.mark;
    parsed::<T>(reading, move |text| number(text, mark, |number| number.to_integer()))
}

fn floats<T>(reading: &Reading) -> Box<dyn ColumnBuilder>
where
    T: ArrowPrimitiveType<Native: FromStr + Into<f64>>,
{
    let mark = reading.mark;
    parsed::<T>(reading, move |text| {
        let is_finite = |value: &T::Native| (*value).into().is_finite();
        // Digits must not overflow to infinity, and only `NaN` and `inf` may lack them.
        number(text, mark, |number| Some(number.numeral.to_string().parse().ok().filter(is_finite)))
            .unwrap_or_else(|| text.parse().ok().filter(|value| !is_finite(value)))
    })
}

fn timestamps<T: ArrowTimestampType>(reading: &Reading) -> Box<dyn ColumnBuilder> {
    let moment = moments(reading);
    let keeps_zone = matches!(reading.field.data_type(), DataType::Timestamp(_, Some(_)));
    parsed::<T>(reading, move |text| match moment(text) {
        Some(moment) => moment.ticks(T::UNIT).filter(|_| keeps_zone || !moment.zoned),
        None => infinity(text, i64::MAX),
    })
}

/// What `convert` makes of a number. An [`Amount`] is found only under a declared type, as it keeps
/// any other column from being taken for numbers.
fn number<T>(text: &str, mark: DecimalMark, convert: impl Fn(Number) -> Option<T>) -> Option<T> {
    match Number::parse(text, mark) {
        Some(number) => convert(number),
        None => convert(Number::parse(&Amount::new(text).number, mark)?),
    }
}

fn moments(reading: &Reading) -> impl Fn(&str) -> Option<Moment> + Send + 'static {
    let parse = if reading.is_declared { Moment::parse_declared } else { Moment::parse };
    let order = reading.order;
    move |text| parse(text, order)
}

/// The ends of time, as Postgres and DuckDB write and store them.
fn infinity<T: Neg<Output = T>>(text: &str, max: T) -> Option<T> {
    match text {
        "infinity" => Some(max),
        "-infinity" => Some(-max),
        _ => None,
    }
}

fn parsed<T: ArrowPrimitiveType>(
    reading: &Reading,
    parse: impl Fn(&str) -> Option<T::Native> + Send + 'static,
) -> Box<dyn ColumnBuilder> {
    let values =
        PrimitiveBuilder::<T>::with_capacity(0).with_data_type(reading.field.data_type().clone());
    Box::new(Parsed { values, parse })
}

struct Parsed<T: ArrowPrimitiveType, F> {
    values: PrimitiveBuilder<T>,
    parse: F,
}

impl<T, F> ColumnBuilder for Parsed<T, F>
where
    T: ArrowPrimitiveType,
    F: Fn(&str) -> Option<T::Native> + Send,
{
    fn append(&mut self, text: Option<&str>) -> Option<()> {
        match text {
            Some(text) => self.values.append_value((self.parse)(text)?),
            None => self.values.append_null(),
        }
        Some(())
    }

    fn take(&mut self) -> ArrayRef {
        Arc::new(self.values.finish())
    }
}

impl ColumnBuilder for BooleanBuilder {
    fn append(&mut self, text: Option<&str>) -> Option<()> {
        match text {
            Some(text) => self.append_value(parse_boolean(text)?),
            None => self.append_null(),
        }
        Some(())
    }

    fn take(&mut self) -> ArrayRef {
        Arc::new(self.finish())
    }
}

impl ColumnBuilder for StringBuilder {
    fn append(&mut self, text: Option<&str>) -> Option<()> {
        self.append_option(text);
        Some(())
    }

    fn take(&mut self) -> ArrayRef {
        Arc::new(self.finish())
    }
}

/// Bytes are written `0x1f2e`, or `\x1f2e` by Postgres.
impl ColumnBuilder for BinaryBuilder {
    fn append(&mut self, text: Option<&str>) -> Option<()> {
        let decode =
            |text: &str| hex::decode(text.strip_prefix("0x").or(text.strip_prefix("\\x"))?).ok();
        match text {
            Some(text) => self.append_value(decode(text)?),
            None => self.append_null(),
        }
        Some(())
    }

    fn take(&mut self) -> ArrayRef {
        Arc::new(self.finish())
    }
}

struct UInt256s {
    words: FixedSizeBinaryBuilder,
    mark: DecimalMark,
}

impl ColumnBuilder for UInt256s {
    fn append(&mut self, text: Option<&str>) -> Option<()> {
        let Some(text) = text else {
            self.words.append_null();
            return Some(());
        };
        let value = Numeral::parse_hex(text).or_else(|| {
            number(text, self.mark, |Number { numeral, .. }| {
                numeral.magnitude(0).filter(|&value| value == 0 || !numeral.is_negative())
            })
        });
        self.words.append_value(value?.to_be_bytes()).ok()
    }

    fn take(&mut self) -> ArrayRef {
        Arc::new(self.words.finish())
    }
}
