//! Constants as values of columns that are stored as strings: text, bytes and uint256.

use ethnum::u256;
use vortex_array_core::compute::Number;
use vortex_array_core::{DType, Result, bail, ensure};

use super::literal::{Digits, Literal};

/// What the strings of a column are.
#[derive(Clone, Copy, Debug)]
pub(super) enum StringKind {
    Text,
    /// Bytes, and how many each value has, if that is fixed.
    Bytes(Option<usize>),
    UInt256,
}

impl StringKind {
    /// The values that equal a constant. One that may be the bytes or their spelling, such as
    /// `'0xab'`, equals both, so that no reading of it silently finds nothing.
    pub(super) fn equal_to(self, literal: &Literal, dtype: &DType) -> Result<Vec<Vec<u8>>> {
        match (self, literal) {
            (Self::UInt256, _) => Ok(match Unsigned::of(literal, dtype)? {
                Unsigned::At(value) => vec![value.to_be_bytes().into()],
                _ => Vec::new(),
            }),
            (Self::Text, Literal::Hex(hex)) => {
                let as_text = hex.bytes().ok().filter(|bytes| str::from_utf8(bytes).is_ok());
                Ok(as_text.into_iter().chain([hex.to_string().into_bytes()]).collect())
            }
            (Self::Text, Literal::Bytes(bytes)) if str::from_utf8(bytes).is_err() => {
                bail!("no text has these bytes; as text they are '0x{}'", hex::encode(bytes))
            }
            (Self::Text, _) => Ok(vec![as_written(literal, dtype)?]),
            (Self::Bytes(size), _) => {
                let mut readings = vec![as_written(literal, dtype)?];
                readings.extend(spelled_bytes(literal, size));
                let found = readings[readings.len() - 1].len();
                readings.retain(|bytes| size.is_none_or(|size| size == bytes.len()));
                if let Some(size) = size.filter(|_| readings.is_empty()) {
                    bail!(
                        "each value has {size} bytes, and the constant has {found}; write 0x and {} \
                         hexadecimal digits",
                        2 * size
                    );
                }
                Ok(readings)
            }
        }
    }

    /// The first string that is not below a constant, or with `or_equal` the first above it.
    pub(super) fn end_of(self, limit: &Literal, or_equal: bool, dtype: &DType) -> Result<Vec<u8>> {
        let (mut end, included) = match (self, limit) {
            (Self::UInt256, _) => match Unsigned::of(limit, dtype)? {
                Unsigned::Negative => (Vec::new(), false),
                Unsigned::At(value) => (value.to_be_bytes().into(), or_equal),
                Unsigned::After(value) => (value.to_be_bytes().into(), true),
            },
            (Self::Text, Literal::Hex(hex)) => {
                let bytes = hex.bytes().ok().filter(|bytes| is_printable(bytes));
                let Some(bytes) = bytes else { bail!("text goes in single quotes: '{hex}'") };
                (bytes, or_equal)
            }
            (Self::Text, _) => (as_written(limit, dtype)?, or_equal),
            (Self::Bytes(size), _) => match spelled_bytes(limit, size) {
                Some(bytes) if size == Some(bytes.len()) => (bytes, or_equal),
                Some(bytes) => bail!("bytes are written without quotes: 0x{}", hex::encode(bytes)),
                None => (as_written(limit, dtype)?, or_equal),
            },
        };
        // The string right after another one is that one with a zero byte more.
        end.extend(included.then_some(0));
        Ok(end)
    }
}

fn as_written(literal: &Literal, dtype: &DType) -> Result<Vec<u8>> {
    match literal {
        Literal::Text(text) => Ok(text.clone().into_bytes()),
        Literal::Bytes(bytes) => Ok(bytes.clone()),
        Literal::Hex(hex) => hex.bytes(),
        _ => Err(literal.mismatch(dtype)),
    }
}

fn is_printable(bytes: &[u8]) -> bool {
    str::from_utf8(bytes).is_ok_and(|text| !text.contains(char::is_control))
}

/// The bytes that text spells: after `0x` or `\x`, as a UUID, or as just the digits of a whole value.
fn spelled_bytes(literal: &Literal, size: Option<usize>) -> Option<Vec<u8>> {
    let Literal::Text(text) = literal else { return None };
    if let Some(digits) = ["0x", "0X", r"\x"].iter().find_map(|prefix| text.strip_prefix(prefix)) {
        return hex::decode(digits).ok();
    }
    if text.split('-').map(str::len).eq([8, 4, 4, 4, 12]) {
        return hex::decode(text.replace('-', "")).ok();
    }
    hex::decode(text).ok().filter(|bytes| size == Some(bytes.len()))
}

/// Where a constant lies among the values of a uint256.
enum Unsigned {
    Negative,
    At(u256),
    /// Above this value, and below any next one.
    After(u256),
}

impl Unsigned {
    fn of(literal: &Literal, dtype: &DType) -> Result<Self> {
        match literal {
            Literal::Number(number) => Ok(Self::of_number(number)),
            Literal::Hex(hex) => Self::of_hex(hex.digits()),
            Literal::Bytes(bytes) => Self::of_hex(&hex::encode(bytes)),
            Literal::Text(text) => match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
                Some(digits) => Self::of_hex(digits),
                None => Ok(Self::of_number(&text.parse()?)),
            },
            _ => Err(literal.mismatch(dtype)),
        }
    }

    fn of_hex(digits: &str) -> Result<Self> {
        let is_hex = !digits.is_empty() && digits.bytes().all(|digit| digit.is_ascii_hexdigit());
        ensure!(is_hex, "{:?} is not a number", format!("0x{digits}"));
        Ok(u256::from_str_radix(digits, 16).map_or(Self::After(u256::MAX), Self::At))
    }

    fn of_number(number: &Number) -> Self {
        const MAX_DIGITS: i64 = 78;
        let Digits { negative, digits, exponent } = Digits::of(number);
        let whole = (digits.len() as i64 + exponent).clamp(0, MAX_DIGITS + 1) as usize;
        match format!("0{digits:0<whole$.whole$}").parse() {
            _ if negative => Self::Negative,
            Ok(value) if exponent >= 0 => Self::At(value),
            Ok(value) => Self::After(value),
            Err(_) => Self::After(u256::MAX),
        }
    }
}
