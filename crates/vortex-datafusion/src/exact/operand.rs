//! What is known of an expression before it is evaluated.

use datafusion::arrow::array::ArrayRef;
use datafusion::arrow::datatypes::{DECIMAL256_MAX_PRECISION, DataType, Field, FieldRef, TimeUnit};
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::logical_expr::{Expr, ExprSchemable};
use itertools::Itertools;
use vortex_arrow::fields::{exact_scale, value_type};
use vortex_arrow::text::format_value;
use vortex_arrow::{UInt256, cast, decimal_type};

use crate::functions::{Conversion, Spelled, as_call};

pub(super) const MAX_DIGITS: i16 = DECIMAL256_MAX_PRECISION as i16;

#[derive(Clone)]
pub(super) struct Operand {
    pub(super) field: FieldRef,
    /// Its value, if it is a constant other than null.
    pub(super) constant: Option<Constant>,
}

impl Operand {
    /// There is none if its type is unknown, which is for DataFusion to report.
    pub(super) fn new(expr: &Expr, schema: &DFSchema) -> Option<Self> {
        Some(Self { field: expr.to_field(schema).ok()?.1, constant: Constant::of(expr) })
    }

    pub(super) fn column(field: &FieldRef) -> Self {
        Self { field: field.clone(), constant: None }
    }

    pub(super) fn data_type(&self) -> &DataType {
        value_type(&self.field)
    }

    pub(super) fn is_uint256(&self) -> bool {
        UInt256::marks(&self.field)
    }

    /// Whether it is text or bytes, which are read as a number beside a uint256.
    pub(super) fn is_string(&self) -> bool {
        (self.data_type().is_string() || is_bytes(self.data_type())) && !self.is_uint256()
    }

    /// The digits of an integer, a decimal or a uint256. A constant has only those that it uses.
    pub(super) fn digits(&self) -> Option<Digits> {
        let mut digits = Digits::of(&self.field)?;
        if let Some(text) = self.constant.as_ref().and_then(Constant::text) {
            let whole = text.trim_start_matches(['-', '0']).split('.').next().unwrap_or_default();
            digits.whole = whole.len() as i16;
            digits.is_unsigned = digits.scale == 0 && !text.starts_with('-');
        }
        Some(digits)
    }
}

pub(super) fn is_bytes(data_type: &DataType) -> bool {
    use DataType::{Binary, BinaryView, FixedSizeBinary, LargeBinary};
    matches!(data_type, Binary | LargeBinary | BinaryView | FixedSizeBinary(_))
}

/// How many digits an exact number can have before the point, and after it.
#[derive(Clone, Copy, Default)]
pub(super) struct Digits {
    pub(super) whole: i16,
    pub(super) scale: i16,
    /// Whether it is whole and never negative.
    pub(super) is_unsigned: bool,
}

impl Digits {
    pub(super) const UINT256: Self = Self { whole: 78, scale: 0, is_unsigned: true };

    pub(super) fn of(field: &Field) -> Option<Self> {
        use DataType::*;
        let (scale, data_type) = (i16::from(exact_scale(field)?), value_type(field));
        let precision = match *data_type {
            Decimal32(p, _) | Decimal64(p, _) | Decimal128(p, _) | Decimal256(p, _) => p.into(),
            Int8 | UInt8 => 3,
            Int16 | UInt16 => 5,
            Int32 | UInt32 => 10,
            Int64 => 19,
            UInt64 => 20,
            _ => return Some(Self::UINT256),
        };
        let is_unsigned = data_type.is_unsigned_integer();
        Some(Self { whole: precision - scale, scale: scale.max(0), is_unsigned })
    }

    pub(super) fn signed(whole: i16, scale: i16) -> Self {
        Self { whole, scale, is_unsigned: false }
    }

    pub(super) fn precision(self) -> i16 {
        self.whole + self.scale
    }

    /// The digits that hold the values of both.
    pub(super) fn union(self, other: Self) -> Self {
        Self {
            whole: self.whole.max(other.whole),
            scale: self.scale.max(other.scale),
            is_unsigned: self.is_unsigned && other.is_unsigned,
        }
    }

    /// The decimal with this scale, and as many of the whole digits as it has room for.
    pub(super) fn decimal(self) -> Field {
        let scale = self.scale.clamp(0, MAX_DIGITS);
        let precision = (self.whole.max(0) + scale).clamp(1, MAX_DIGITS);
        field_of(decimal_type(precision as u8, scale as i8))
    }
}

pub(super) fn field_of(data_type: DataType) -> Field {
    Field::new("", data_type, true)
}

/// A value that the query spells out.
#[derive(Clone)]
pub(super) struct Constant {
    /// One row.
    pub(super) value: ArrayRef,
    pub(super) field: Field,
    /// The digits of `0xAb` as they were written, if they are known.
    pub(super) spelling: Option<String>,
}

impl Constant {
    pub(super) fn of(expr: &Expr) -> Option<Self> {
        if let Some((conversion, [inner])) = as_call::<Conversion>(expr) {
            return Self::of(inner)?.converted(conversion.target());
        }
        if let Some(text) = Spelled::text(expr) {
            let spelling = text.strip_prefix("0x").map(String::from);
            return Some(Self { spelling, ..Self::new(&Spelled::bytes(text)?)? });
        }
        match expr {
            Expr::Literal(value, _) => {
                let field = expr.to_field(&DFSchema::empty()).ok()?.1.as_ref().clone();
                Some(Self { field, ..Self::new(value)? })
            }
            Expr::Cast(cast) => {
                let inner = Self::of(&cast.expr).filter(|it| !UInt256::marks(&it.field))?;
                let value = ScalarValue::try_from_array(&inner.value, 0).ok()?;
                Self::new(&value.cast_to(cast.field.data_type()).ok()?)
            }
            _ => None,
        }
    }

    /// [`of`](Self::of), but `timestamp '…'` is its text. As a cast it would end in the year 2262,
    /// and lose its offset.
    pub(super) fn compared(expr: &Expr) -> Option<Self> {
        match expr {
            Expr::Cast(cast)
                if *cast.field.data_type() == DataType::Timestamp(TimeUnit::Nanosecond, None)
                    && cast.expr.as_literal().is_some_and(|it| it.data_type().is_string()) =>
            {
                Self::of(&cast.expr)
            }
            _ => Self::of(expr),
        }
    }

    fn new(value: &ScalarValue) -> Option<Self> {
        let (field, spelling) = (field_of(value.data_type()), None);
        (!value.is_null()).then_some(Self { value: value.to_array().ok()?, field, spelling })
    }

    pub(super) fn text(&self) -> Option<String> {
        format_value(&self.value, &self.field, 0).ok()
    }

    /// The digits of a constant that SQL has read as bytes, which may have been meant as a number.
    pub(super) fn hex_digits(&self) -> Option<String> {
        match ScalarValue::try_from_array(&self.value, 0).ok()? {
            _ if self.spelling.is_some() => self.spelling.clone(),
            ScalarValue::Binary(Some(bytes)) => Some(format!("{:02x}", bytes.iter().format(""))),
            _ => None,
        }
    }

    /// The same value in another type, if that has it.
    pub(super) fn converted(&self, to: &Field) -> Option<Self> {
        let field = to.clone().with_nullable(true);
        let value = match self.hex_digits().filter(|_| exact_scale(to).is_some()) {
            Some(digits) => vortex_arrow::text::parse_value(&format!("0x{digits}"), &field),
            None => cast::column(&self.value, &self.field, &field, 0),
        };
        Some(Self { value: value.ok()?, field, spelling: None })
    }

    pub(super) fn into_literal(self) -> Option<Expr> {
        Some(Expr::Literal(ScalarValue::try_from_array(&self.value, 0).ok()?, None))
    }

    /// `k`, if this is the exact number `10^k`.
    pub(super) fn power_of_ten(&self) -> Option<i16> {
        let text = exact_scale(&self.field).and_then(|_| self.text())?;
        let (point, one) = (text.find('.').unwrap_or(text.len()), text.find('1')?);
        let exponent = point as i16 - one as i16 - i16::from(one < point);
        (text.trim_matches(['0', '.']) == "1").then_some(exponent)
    }
}
