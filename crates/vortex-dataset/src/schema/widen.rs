//! The narrowest type that holds every value of two others.

use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef, Fields};
use vortex_arrow::UInt256;
use vortex_arrow::fields::without_dictionary;

use crate::cast;

const MAX_DIGITS: [i16; 2] = [38, 76];

/// `left` with a type and a nullability that suit the values of `right` too, if there is one.
pub(crate) fn widen(left: &Field, right: &Field) -> Option<Field> {
    let like = match (left.data_type(), right.data_type()) {
        _ if same_type(left, right) => left.clone(),
        _ if is_microseconds_as(left, right) => right.clone(),
        _ if is_microseconds_as(right, left) => left.clone(),
        (DataType::Null, _) => right.clone(),
        (_, DataType::Null) => left.clone(),
        (DataType::Dictionary(..), _) | (_, DataType::Dictionary(..)) => {
            widen(&without_dictionary(left), &without_dictionary(right))?
        }
        (_, other) if UInt256::marks(left) => other.is_unsigned_integer().then(|| left.clone())?,
        (other, _) if UInt256::marks(right) => {
            other.is_unsigned_integer().then(|| right.clone())?
        }
        (left, right) => Field::new("", common_type(left, right)?, true),
    };
    let mut shared = left.clone().with_nullable(left.is_nullable() || right.is_nullable());
    shared.metadata_mut().retain(|key, value| right.metadata().get(key) == Some(value));
    Some(cast::retyped(&shared, &like))
}

/// Whether nanoseconds are marked as whole microseconds, as those of Spark's Parquet files are, and
/// the other field has that unit. Its far dates would not fit nanoseconds.
fn is_microseconds_as(marked: &Field, other: &Field) -> bool {
    vortex_arrow::fields::needed_type(marked).as_ref() == Some(other.data_type())
}

pub(crate) fn same_type(left: &Field, right: &Field) -> bool {
    left.data_type() == right.data_type()
        && left.extension_type_name() == right.extension_type_name()
}

fn common_type(left: &DataType, right: &DataType) -> Option<DataType> {
    use DataType::*;
    let item = |left: &FieldRef, right: &FieldRef| widen(left, right).map(Arc::new);
    Some(match (left, right) {
        _ if left == right => left.clone(),
        _ if left.is_floating() || right.is_floating() => common_float(left, right)?,
        _ if left.is_integer() && right.is_integer() => common_integer(left, right)?,
        _ if left.is_numeric() && right.is_numeric() => common_decimal(left, right)?,
        (Utf8 | LargeUtf8 | Utf8View, Utf8 | LargeUtf8 | Utf8View) => Utf8,
        (
            Binary | LargeBinary | BinaryView | FixedSizeBinary(_),
            Binary | LargeBinary | BinaryView | FixedSizeBinary(_),
        ) => Binary,
        (Date32 | Date64, Date32 | Date64) => Date64,
        (Date32, moment @ Timestamp(_, None)) | (moment @ Timestamp(_, None), Date32) => {
            moment.clone()
        }
        (Timestamp(a, here), Timestamp(b, there)) if here == there => {
            Timestamp(*a.max(b), here.clone())
        }
        (Timestamp(a, Some(_)), Timestamp(b, Some(_))) => Timestamp(*a.max(b), Some("UTC".into())),
        (Time32(a) | Time64(a), Time32(b) | Time64(b)) => if a > b { left } else { right }.clone(),
        (Duration(a), Duration(b)) => Duration(*a.max(b)),
        (FixedSizeList(a, size), FixedSizeList(b, other)) if size == other => {
            FixedSizeList(item(a, b)?, *size)
        }
        (List(a) | LargeList(a), List(b) | LargeList(b)) => List(item(a, b)?),
        (Map(a, a_sorted), Map(b, b_sorted)) => Map(common_entry(a, b)?, *a_sorted && *b_sorted),
        (Struct(a), Struct(b)) => Struct(common_fields(a, b)?),
        _ => return None,
    })
}

/// A double holds any narrower float, and any integer of up to 32 bits.
fn common_float(left: &DataType, right: &DataType) -> Option<DataType> {
    let fits =
        |of: &DataType| of.is_floating() || of.is_integer() && of.primitive_width() < Some(8);
    (fits(left) && fits(right)).then_some(DataType::Float64)
}

fn common_integer(left: &DataType, right: &DataType) -> Option<DataType> {
    let (left_width, right_width) = (left.primitive_width()?, right.primitive_width()?);
    let bytes = match (left.is_signed_integer(), right.is_signed_integer()) {
        (true, false) => left_width.max(2 * right_width),
        (false, true) => right_width.max(2 * left_width),
        _ => return Some(if left_width > right_width { left } else { right }.clone()),
    };
    match bytes {
        2 => Some(DataType::Int16),
        4 => Some(DataType::Int32),
        8 => Some(DataType::Int64),
        _ => common_decimal(left, right),
    }
}

fn common_decimal(left: &DataType, right: &DataType) -> Option<DataType> {
    let ((left_whole, left_scale), (right_whole, right_scale)) = (digits(left)?, digits(right)?);
    let scale = left_scale.max(right_scale);
    let precision = left_whole.max(right_whole) + i16::from(scale);
    let was_wide = [left, right].iter().any(|side| matches!(side, DataType::Decimal256(..)));
    match MAX_DIGITS.map(|most| precision <= most) {
        [true, _] if !was_wide => Some(DataType::Decimal128(precision as u8, scale)),
        [_, true] => Some(DataType::Decimal256(precision as u8, scale)),
        _ => None,
    }
}

/// The digits before the point and after it.
fn digits(data_type: &DataType) -> Option<(i16, i8)> {
    use DataType::*;
    Some(match *data_type {
        Int8 | UInt8 => (3, 0),
        Int16 | UInt16 => (5, 0),
        Int32 | UInt32 => (10, 0),
        Int64 => (19, 0),
        UInt64 => (20, 0),
        Decimal32(precision, scale)
        | Decimal64(precision, scale)
        | Decimal128(precision, scale)
        | Decimal256(precision, scale) => (i16::from(precision) - i16::from(scale), scale),
        _ => return None,
    })
}

/// Keys and values go by position, as each writer names them in its own way.
fn common_entry(left: &Field, right: &Field) -> Option<FieldRef> {
    let (DataType::Struct(a), DataType::Struct(b)) = (left.data_type(), right.data_type()) else {
        return None;
    };
    let parts = a.iter().zip(b).map(|(a, b)| widen(a, b)).collect::<Option<_>>()?;
    Some(left.clone().with_data_type(DataType::Struct(parts)).into())
}

fn common_fields(left: &Fields, right: &Fields) -> Option<Fields> {
    let optional = |field: &FieldRef| Some(Field::clone(field).with_nullable(true));
    let shared = left.iter().map(|field| match right.find(field.name()) {
        Some((_, other)) => widen(field, other),
        None => optional(field),
    });
    let added = right.iter().filter(|field| left.find(field.name()).is_none());
    shared.chain(added.map(optional)).collect()
}

#[cfg(test)]
mod tests {
    use arrow_array::new_empty_array;

    use super::*;

    #[test]
    fn types_widen_to_one_that_both_can_be_cast_to() {
        let cases = [
            ("Int8", "UInt8", Some("Int16")),
            ("UInt16", "UInt64", Some("UInt64")),
            ("Int8", "UInt64", Some("Decimal128(20, 0)")),
            ("Int64", "Decimal32(5, 2)", Some("Decimal128(21, 2)")),
            ("Decimal128(38, 0)", "Decimal128(38, 18)", Some("Decimal256(56, 18)")),
            ("Decimal128(3, -2)", "Decimal128(2, 2)", Some("Decimal128(7, 2)")),
            ("Decimal256(76, 0)", "Decimal128(3, 1)", None),
            ("Int32", "Float32", Some("Float64")),
            ("Int64", "Float64", None),
            ("Decimal128(5, 2)", "Float64", None),
            ("Int32", "Utf8", None),
            ("Null", "Date32", Some("Date32")),
            ("Dictionary(Int8, Utf8)", "LargeUtf8", Some("Utf8")),
            ("FixedSizeBinary(20)", "FixedSizeBinary(32)", Some("Binary")),
            ("Date32", "Timestamp(ms)", Some("Timestamp(ms)")),
            ("Timestamp(s)", "Timestamp(ns)", Some("Timestamp(ns)")),
            (
                r#"Timestamp(s, "+01:00")"#,
                r#"Timestamp(ms, "UTC")"#,
                Some(r#"Timestamp(ms, "UTC")"#),
            ),
            (r#"Timestamp(s, "UTC")"#, "Timestamp(s)", None),
            ("Time32(s)", "Time64(ns)", Some("Time64(ns)")),
            ("List(Int8)", "LargeList(Int64)", Some("List(Int64)")),
        ];
        let field = |name: &str| Field::new("x", name.parse().unwrap(), true);
        for (left, right, common) in cases {
            for (from, other) in [(field(left), field(right)), (field(right), field(left))] {
                assert_eq!(widen(&from, &other), common.map(field), "{left} and {right}");
                if let Some(to) = common.map(field) {
                    cast::column(&new_empty_array(from.data_type()), &from, &to, 0).unwrap();
                }
            }
        }
    }
}
