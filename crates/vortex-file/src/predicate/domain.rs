//! Where a constant lies among the values that a column can have.

use arrow_schema::{DataType, Field};
use ethnum::u256;
use vortex_array_core::{DType, Error, Interval, Result, bail, i256};
use vortex_arrow::fields::{exact_scale, value_type};
use vortex_arrow::text::{Notation, Number, TemporalParser, parse_boolean, parse_bytes};
use vortex_arrow::{UInt256, type_name};

use super::literal::Literal;
use crate::stats::FloatBits;

/// The values that a column, or a field within one, can have.
pub(super) struct Domain<'a> {
    /// Tells what the dtype cannot, such as which bytes are uint256.
    field: &'a Field,
    /// `None` for a column that is compared as integers.
    pub(super) strings: Option<StringKind>,
    float: Option<FloatBits>,
    temporal: Option<TemporalParser>,
}

/// What the strings of a column are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum StringKind {
    Text,
    /// Bytes, and how many each value has, if that is fixed.
    Bytes(Option<usize>),
    UInt256,
}

/// Where a constant lies among the integers that stand for a column's values.
pub(super) struct Position {
    pub(super) below: Option<Interval>,
    pub(super) equal: Option<Interval>,
}

impl Position {
    /// At `floor` if the constant `is_whole`, and else between it and the next integer.
    fn new(floor: i256, is_whole: bool) -> Self {
        let last_below = floor.checked_sub(is_whole.into());
        let below = last_below.map(|last| Interval::new(i256::MIN, last));
        Self { below, equal: is_whole.then(|| Interval::point(floor)) }
    }

    fn of_number(number: &Number, scale: i8) -> Self {
        let floor = number.truncated(scale).and_then(|(magnitude, is_whole)| {
            let floor = match number.is_negative() {
                true => (-i256::from(!is_whole)).checked_sub_unsigned(magnitude),
                false => i256::ZERO.checked_add_unsigned(magnitude),
            };
            Some(Self::new(floor?, is_whole))
        });
        let below = (!number.is_negative()).then_some(Interval::ALL);
        floor.unwrap_or(Self { below, equal: None })
    }
}

impl<'a> Domain<'a> {
    pub(super) fn new(field: &'a Field, dtype: &DType) -> Self {
        let strings = match value_type(field) {
            _ if UInt256::marks(field) => Some(StringKind::UInt256),
            DataType::FixedSizeBinary(size) => Some(StringKind::Bytes(Some(*size as usize))),
            other if other.is_string() => Some(StringKind::Text),
            _ => matches!(dtype.storage(), DType::Binary(_)).then_some(StringKind::Bytes(None)),
        };
        let temporal = TemporalParser::new(value_type(field)).map(TemporalParser::assuming_utc);
        Self { field, strings, float: FloatBits::of(dtype), temporal }
    }

    pub(super) fn type_name(&self) -> String {
        type_name(self.field)
    }

    /// The position of a constant in a column that holds no strings. Floats count by their rank.
    pub(super) fn position(&self, literal: &Literal) -> Result<Position> {
        let at = |value: i64| Position::new(value.into(), true);
        match (value_type(self.field), literal) {
            (DataType::Boolean, Literal::Bool(value)) => Ok(at((*value).into())),
            (DataType::Boolean, Literal::Text(text)) => {
                let value = parse_boolean(text.trim()).ok_or_else(|| self.mismatch(literal))?;
                Ok(at(value.into()))
            }
            (_, Literal::Text(text)) if let Some(parser) = &self.temporal => {
                let nanoseconds = parser.nanoseconds(text.trim(), &Notation::default())?;
                let tick = parser.tick();
                Ok(Position::new(nanoseconds.div_euclid(tick).into(), nanoseconds % tick == 0))
            }
            (DataType::Duration(_), Literal::Number(ticks)) => Ok(Position::of_number(ticks, 0)),
            _ if let Some(float) = self.float => Ok(at(float.rank(self.float_bits(literal)?))),
            _ => {
                let scale = exact_scale(self.field).ok_or_else(|| self.mismatch(literal))?;
                Ok(Position::of_number(&self.number(literal)?, scale))
            }
        }
    }

    fn number(&self, literal: &Literal) -> Result<Number> {
        let read = |text: &str| {
            let number = Notation::default().number(text.trim());
            number.ok_or_else(|| Error::invalid(format_args!("{text:?} is not a number")))
        };
        match literal {
            Literal::Number(number) => Ok(number.clone()),
            Literal::Text(text) => read(text),
            Literal::Hex(hex) => read(&hex.to_string()),
            Literal::Bytes(bytes) => read(&format!("0x{}", hex::encode(bytes))),
            _ => Err(self.mismatch(literal)),
        }
    }

    fn float_bits(&self, literal: &Literal) -> Result<u64> {
        let text = match literal {
            Literal::Text(text) if !text.contains(|c: char| c.is_ascii_digit()) => text.clone(),
            _ => self.number(literal)?.to_string(),
        };
        let bits = match value_type(self.field) {
            DataType::Float16 => text.trim().parse().map(|value| half::f16::to_bits(value).into()),
            DataType::Float32 => text.trim().parse().map(|value| f32::to_bits(value).into()),
            _ => text.trim().parse().map(f64::to_bits),
        };
        bits.map_err(|_| Error::invalid(format_args!("{text:?} is not a number")))
    }

    /// The strings that equal a constant. One that may be the bytes or their spelling, such as
    /// `'0xab'`, equals both, so that no reading of it silently finds nothing.
    pub(super) fn strings_equal_to(
        &self,
        kind: StringKind,
        literal: &Literal,
    ) -> Result<Vec<Vec<u8>>> {
        match (kind, literal) {
            (StringKind::UInt256, _) => {
                let number = self.number(literal)?;
                let whole =
                    number.truncated(0).filter(|(_, is_whole)| *is_whole && !number.is_negative());
                Ok(whole.into_iter().map(|(value, _)| value.to_be_bytes().into()).collect())
            }
            (StringKind::Text, Literal::Hex(hex)) => {
                let as_text = hex.bytes().ok().filter(|bytes| str::from_utf8(bytes).is_ok());
                Ok(as_text.into_iter().chain([hex.to_string().into_bytes()]).collect())
            }
            (StringKind::Text, Literal::Bytes(bytes)) if str::from_utf8(bytes).is_err() => {
                bail!("no text has these bytes; as text they are '0x{}'", hex::encode(bytes))
            }
            (StringKind::Text, _) => Ok(vec![self.as_written(literal)?]),
            (StringKind::Bytes(size), _) => {
                let mut readings = vec![self.as_written(literal)?];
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
    pub(super) fn end_of_strings(
        &self,
        kind: StringKind,
        limit: &Literal,
        or_equal: bool,
    ) -> Result<Vec<u8>> {
        let (mut end, included) = match (kind, limit) {
            (StringKind::UInt256, _) => match self.number(limit)? {
                number if number.is_negative() => (Vec::new(), false),
                number => {
                    let (floor, is_whole) = number.truncated(0).unwrap_or((u256::MAX, false));
                    (floor.to_be_bytes().into(), or_equal || !is_whole)
                }
            },
            (StringKind::Text, Literal::Hex(_)) => return Err(self.mismatch(limit)),
            (StringKind::Text, _) => (self.as_written(limit)?, or_equal),
            (StringKind::Bytes(size), _) => match spelled_bytes(limit, size) {
                Some(bytes) if size == Some(bytes.len()) => (bytes, or_equal),
                Some(bytes) => bail!("bytes are written without quotes: 0x{}", hex::encode(bytes)),
                None => (self.as_written(limit)?, or_equal),
            },
        };
        // The string right after another one is that one with a zero byte more.
        end.extend(included.then_some(0));
        Ok(end)
    }

    fn as_written(&self, literal: &Literal) -> Result<Vec<u8>> {
        match literal {
            Literal::Text(text) => Ok(text.clone().into_bytes()),
            Literal::Bytes(bytes) => Ok(bytes.clone()),
            Literal::Hex(hex) => hex.bytes(),
            _ => Err(self.mismatch(literal)),
        }
    }

    fn mismatch(&self, literal: &Literal) -> Error {
        let constant = match literal {
            Literal::Null => "null".to_owned(),
            Literal::Bool(value) => value.to_string(),
            Literal::Number(_) | Literal::Hex(_) => "a number".to_owned(),
            Literal::Text(text) => format!("the text {text:?}"),
            Literal::Bytes(_) => "bytes".to_owned(),
        };
        let numbers_as = |type_name| {
            let name = self.field.name();
            format!("; if the column holds numbers, convert it with --type {name}={type_name}")
        };
        let advice = match (self.strings, literal) {
            (Some(StringKind::Text), Literal::Hex(_)) => numbers_as("uint256"),
            (Some(StringKind::Text), Literal::Number(_)) => numbers_as("'decimal(P,S)' or uint256"),
            _ => String::new(),
        };
        Error::invalid(format_args!(
            "{} cannot be compared with {constant}{advice}",
            self.type_name()
        ))
    }
}

fn spelled_bytes(literal: &Literal, size: Option<usize>) -> Option<Vec<u8>> {
    if let Literal::Text(text) = literal { parse_bytes(text, size) } else { None }
}
