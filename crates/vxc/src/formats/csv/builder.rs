//! Builds an Arrow array from the cells of a column.

use std::str::FromStr;
use std::sync::Arc;

use arrow_array::builder::{BooleanBuilder, PrimitiveBuilder, StringBuilder};
use arrow_array::types::*;
use arrow_array::{ArrayRef, ArrowPrimitiveType};
use arrow_schema::{DataType, TimeUnit};

use super::infer::Reading;
use super::moment::Moment;
use super::number::Number;
use super::text::parse_boolean;

pub(super) trait ColumnBuilder: Send {
    /// Appends a value or a null. Returns `None` if the type cannot hold the value exactly.
    fn append(&mut self, text: Option<&str>) -> Option<()>;

    /// Takes the values so far.
    fn take(&mut self) -> ArrayRef;
}

pub(super) fn column_builder(reading: &Reading) -> Box<dyn ColumnBuilder> {
    let Reading { mark, order, .. } = *reading;
    match reading.data_type {
        DataType::Boolean => Box::new(BooleanBuilder::new()),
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
            Some(Number::parse(text, mark)?.unscaled(precision, scale)?.as_i128())
        }),
        DataType::Decimal256(precision, scale) => parsed::<Decimal256Type>(reading, move |text| {
            Number::parse(text, mark)?.unscaled(precision, scale)
        }),
        DataType::Date32 => {
            parsed::<Date32Type>(reading, move |text| Moment::parse(text, order)?.days())
        }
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
        _ => Box::new(StringBuilder::new()),
    }
}

fn integers<T>(reading: &Reading) -> Box<dyn ColumnBuilder>
where
    T: ArrowPrimitiveType<Native: TryFrom<i128>>,
{
    let mark = reading.mark;
    parsed::<T>(reading, move |text| Number::parse(text, mark)?.to_integer())
}

fn floats<T>(reading: &Reading) -> Box<dyn ColumnBuilder>
where
    T: ArrowPrimitiveType<Native: FromStr + Into<f64>>,
{
    let mark = reading.mark;
    parsed::<T>(reading, move |text| {
        let number = Number::parse(text, mark);
        let value: T::Native =
            number.map_or_else(|| text.parse(), |n| n.to_plain().parse()).ok()?;
        // Digits must not overflow to infinity, and only `NaN` and `inf` may lack them.
        (value.into().is_finite() == number.is_some()).then_some(value)
    })
}

fn timestamps<T: ArrowTimestampType>(reading: &Reading) -> Box<dyn ColumnBuilder> {
    let order = reading.order;
    let keeps_zone = matches!(reading.data_type, DataType::Timestamp(_, Some(_)));
    parsed::<T>(reading, move |text| {
        Moment::parse(text, order).filter(|moment| keeps_zone || !moment.zoned)?.ticks(T::UNIT)
    })
}

fn parsed<T: ArrowPrimitiveType>(
    reading: &Reading,
    parse: impl Fn(&str) -> Option<T::Native> + Send + 'static,
) -> Box<dyn ColumnBuilder> {
    let values = PrimitiveBuilder::<T>::new().with_data_type(reading.data_type.clone());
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
            Some("1") => self.append_value(true),
            Some("0") => self.append_value(false),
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
