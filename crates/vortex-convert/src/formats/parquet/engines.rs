//! The types that Spark and DuckDB do not read exactly from Parquet.

use arrow_schema::{DECIMAL128_MAX_PRECISION, DataType, Field, FieldRef, TimeUnit};
use vortex_arrow::fields::{child_fields, map_child_fields, value_type};
use vortex_arrow::{UInt256, type_name};

/// Says so if Spark or DuckDB cannot read a column exactly, and names a type that both can.
pub(super) fn warning(column: &Field) -> Option<String> {
    let (problem, portable) = portable_field(column)?;
    let (name, portable) = (column.name(), type_name(&portable));
    let or_text = if is_wide(column) {
        format!(" if the values fit, or else --type {name}=text")
    } else {
        String::new()
    };
    Some(format!(
        "column {name:?} is {}: {problem}; pass --type {name}='{portable}'{or_text}",
        type_name(column)
    ))
}

fn is_wide(field: &Field) -> bool {
    UInt256::marks(field) || matches!(value_type(field), DataType::Decimal256(..))
}

/// What goes wrong with a field, or with one within it, and the field with types that do not.
fn portable_field(field: &Field) -> Option<(&'static str, Field)> {
    use DataType::*;
    const DIGITS: u8 = DECIMAL128_MAX_PRECISION;
    let (problem, data_type) = match value_type(field) {
        _ if UInt256::marks(field) => {
            ("Spark and DuckDB see only its bytes", Decimal128(DIGITS, 0))
        }
        Decimal256(precision, scale) if *precision > DIGITS => (
            "Spark refuses it, and DuckDB rounds it to floats",
            if *scale <= DIGITS as i8 { Decimal128(DIGITS, *scale) } else { Utf8 },
        ),
        Timestamp(TimeUnit::Nanosecond, zone) => (
            "Spark has only microseconds, and so has DuckDB in a time zone",
            Timestamp(TimeUnit::Microsecond, zone.clone()),
        ),
        Time32(_) | Time64(_) => ("most releases of Spark refuse it", Utf8),
        Duration(_) => ("Spark and DuckDB see integers without a unit", Utf8),
        Float16 => ("Spark refuses it", Float32),
        nested => {
            let (problem, _) =
                child_fields(nested).iter().find_map(|child| portable_field(child))?;
            let portable =
                |child: &FieldRef| portable_field(child).map_or(child.clone(), |(_, it)| it.into());
            (problem, map_child_fields(nested, portable))
        }
    };
    Some((problem, Field::new(field.name(), data_type, field.is_nullable())))
}
