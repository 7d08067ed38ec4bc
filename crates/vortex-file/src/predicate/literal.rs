//! The constants of predicates.

use std::fmt;

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_schema::{DataType, Field};
use vortex_array_core::{Error, Result, ensure};
use vortex_arrow::fields::{is_number, value_type, without_dictionary};
use vortex_arrow::text::{Number, format_value};

/// A constant in a [`Predicate`](crate::Predicate).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Literal {
    /// SQL's `NULL`: a comparison with it is unknown.
    Null,
    /// For a column of booleans.
    Bool(bool),
    /// For a column of numbers. With integers and decimals it compares exactly, whatever its
    /// digits. With floats it is first rounded to the column's type.
    Number(Number),
    /// For a column of text or bytes. For any other it is read as a value of that column, in the
    /// spellings of [`vortex_arrow::text`]. A timestamp without an offset is in the column's zone.
    Text(String),
    /// For a column of bytes or text.
    Bytes(Vec<u8>),
    /// `0x1f2e` in SQL text: bytes, or for a column of numbers a number.
    Hex(Hex),
}

impl Literal {
    /// The value in one row of an Arrow array, which `field` describes.
    ///
    /// # Errors
    ///
    /// If its type is nested.
    pub fn from_arrow(array: &dyn Array, field: &Field, row: usize) -> Result<Self> {
        use DataType::{Binary, BinaryView, Boolean, FixedSizeBinary, LargeBinary};
        let value = array.slice(row, 1);
        if value.logical_null_count() > 0 {
            return Ok(Self::Null);
        }
        let cast = |to| vortex_arrow::cast::column(&value, field, &Field::new("", to, true), 0);
        let text = || format_value(&value, &without_dictionary(field), 0);
        Ok(match value_type(field) {
            // NaN and the infinities are no numbers.
            _ if is_number(field) => text()?.parse().map_or(Self::Text(text()?), Self::Number),
            Boolean => cast(Boolean)?.as_boolean().value(0).into(),
            Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => {
                cast(Binary)?.as_binary::<i32>().value(0).into()
            }
            _ => Self::Text(text()?),
        })
    }
}

/// A constant in hexadecimal digits. It keeps their spelling, as a column of text may hold that.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hex(String);

impl Hex {
    /// The constant with these digits after its `0x`.
    ///
    /// # Errors
    ///
    /// If one is no hexadecimal digit.
    pub fn new(digits: &str) -> Result<Self> {
        let hex = Self(digits.to_owned());
        ensure!(digits.bytes().all(|digit| digit.is_ascii_hexdigit()), "{}", hex.no_bytes());
        Ok(hex)
    }

    pub(super) fn bytes(&self) -> Result<Vec<u8>> {
        hex::decode(&self.0).map_err(|_| self.no_bytes())
    }

    fn no_bytes(&self) -> Error {
        Error::invalid(format_args!("{self} is not two hexadecimal digits for each byte"))
    }
}

impl fmt::Display for Hex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "0x{}", self.0)
    }
}

macro_rules! literal_from {
    ($($type:ty),+ => |$value:ident| $literal:expr) => {$(
        impl From<$type> for Literal {
            fn from($value: $type) -> Self {
                $literal
            }
        }
    )+};
}
literal_from!(bool => |value| Self::Bool(value));
literal_from!(Number => |value| Self::Number(value));
literal_from!(&str, String => |value| Self::Text(value.to_string()));
literal_from!(&[u8] => |value| Self::Bytes(value.to_vec()));
literal_from!(i32, i64, i128, u32, u64 => |value| Self::Number(Number::from_unscaled(value.into(), 0)));
