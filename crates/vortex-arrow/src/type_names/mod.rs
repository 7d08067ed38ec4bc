//! The one set of names for types. Whatever is printed parses.

mod parse;
mod print;

use arrow_schema::{DECIMAL128_MAX_PRECISION, DataType, TimeUnit};

pub use self::parse::parse_type;
pub use self::print::{exact_type_name, type_name};

/// The usual type names, for help and for errors.
pub const TYPE_NAMES: &str = "decimal(P,S), int8..int64, uint8..uint64, uint256, float32, float64, \
    bool, date, time(UNIT), timestamp(s|ms|us|ns[,ZONE]), duration(UNIT), text, bytes, uuid, \
    list(TYPE), struct(NAME: TYPE, ...) or map(TYPE,TYPE)";

/// The types without arguments. The first name of each is the one that is printed.
const SIMPLE: [(DataType, &[&str]); 21] = [
    (DataType::Null, &["null"]),
    (DataType::Boolean, &["bool", "boolean"]),
    (DataType::Int8, &["int8", "i8"]),
    (DataType::Int16, &["int16", "i16"]),
    (DataType::Int32, &["int32", "i32"]),
    (DataType::Int64, &["int64", "i64", "int", "integer"]),
    (DataType::UInt8, &["uint8", "u8"]),
    (DataType::UInt16, &["uint16", "u16"]),
    (DataType::UInt32, &["uint32", "u32"]),
    (DataType::UInt64, &["uint64", "u64"]),
    (DataType::Float16, &["float16", "f16"]),
    (DataType::Float32, &["float32", "f32"]),
    (DataType::Float64, &["float64", "f64", "double"]),
    (DataType::Utf8, &["text", "utf8", "string"]),
    (DataType::LargeUtf8, &["large_text", "large_string"]),
    (DataType::Utf8View, &["text_view", "string_view"]),
    (DataType::Binary, &["bytes", "binary"]),
    (DataType::LargeBinary, &["large_bytes", "large_binary"]),
    (DataType::BinaryView, &["bytes_view", "binary_view"]),
    (DataType::Date32, &["date", "date32"]),
    (DataType::Date64, &["date64"]),
];

const UNITS: [(TimeUnit, &str); 4] = [
    (TimeUnit::Second, "s"),
    (TimeUnit::Millisecond, "ms"),
    (TimeUnit::Microsecond, "us"),
    (TimeUnit::Nanosecond, "ns"),
];

/// What `decimal(precision,scale)` is: the narrower of the two types that every Arrow reader knows.
pub fn decimal_type(precision: u8, scale: i8) -> DataType {
    if precision <= DECIMAL128_MAX_PRECISION {
        DataType::Decimal128(precision, scale)
    } else {
        DataType::Decimal256(precision, scale)
    }
}

fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || "_-+./".contains(character)
}
