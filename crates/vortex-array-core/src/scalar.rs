//! Single values, and their protobuf form.

use prost::Message;

use crate::{DType, Error, Interval, PType, Result, Width, Word, bail, ensure, i256};

/// One value. Its dtype comes from the array or the statistic that it belongs to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Scalar {
    /// A null of any dtype.
    Null,
    /// A boolean.
    Bool(bool),
    /// An integer, or the unscaled value of a decimal.
    Int(i256),
    /// The bits of a float in its own width, which keeps every NaN and zero apart.
    Float(u64),
    /// Text or a byte string.
    Bytes(Vec<u8>),
    /// The fields of a struct, or the elements of a list or map.
    List(Vec<Scalar>),
}

impl Scalar {
    /// The scalar that a word stands for in an array of numbers of this dtype.
    pub fn from_word<W: Word>(word: W, dtype: &DType) -> Self {
        match dtype.ptype() {
            Some(ptype) if ptype.is_float() => Self::Float(word.extend::<i64>(true) as u64),
            _ => Self::Int(word.extend(dtype.is_unsigned())),
        }
    }

    /// The low bits of a number. Anything else, such as a null, gives zero.
    pub fn to_word<W: Word>(&self) -> W {
        match self {
            Self::Int(value) => value.resize(),
            Self::Float(bits) => W::from_limbs([*bits, 0, 0, 0]),
            _ => W::ZERO,
        }
    }

    /// Checks that this is a value of a dtype.
    ///
    /// # Errors
    ///
    /// If it has another type or shape, is out of range, or is a null where none is allowed.
    pub fn check(&self, dtype: &DType) -> Result<()> {
        let fits = match (self, dtype.storage()) {
            (Self::Null, _) => dtype.is_nullable(),
            (Self::Bool(_), DType::Bool(_))
            | (Self::Int(_), DType::Decimal(..))
            | (Self::Bytes(_), DType::Binary(_)) => true,
            (Self::Int(value), DType::Primitive(ptype, _)) => {
                !ptype.is_float() && Interval::of_ptype(*ptype).contains(*value)
            }
            (Self::Float(bits), DType::Primitive(ptype, _)) => {
                ptype.is_float() && bits.unbounded_shr(ptype.width().bits()) == 0
            }
            (Self::Bytes(bytes), DType::Utf8(_)) => str::from_utf8(bytes).is_ok(),
            (Self::List(items), _) => {
                let mut items = items.iter().zip(item_dtypes(dtype, items.len())?);
                return items.try_for_each(|(item, dtype)| item.check(dtype));
            }
            _ => false,
        };
        ensure!(fits, "a scalar is no value of {dtype}");
        Ok(())
    }

    /// The message that stands for this value in a file.
    ///
    /// # Errors
    ///
    /// If [`check`](Self::check) fails.
    pub fn to_protobuf(&self, dtype: &DType) -> Result<Vec<u8>> {
        self.check(dtype)?;
        Ok(self.to_message(dtype)?.encode_to_vec())
    }

    /// Reads a value of a dtype from its message.
    ///
    /// # Errors
    ///
    /// If the message is broken, or holds no value of that dtype.
    pub fn from_protobuf(bytes: &[u8], dtype: &DType) -> Result<Self> {
        let message = ScalarMessage::decode(bytes).map_err(Error::invalid)?;
        let scalar = Self::from_message(message, dtype)?;
        scalar.check(dtype)?;
        Ok(scalar)
    }

    fn to_message(&self, dtype: &DType) -> Result<ScalarMessage> {
        let kind = match (self, dtype.storage()) {
            (Self::Null, _) => Kind::Null(0),
            (Self::Bool(value), _) => Kind::Bool(*value),
            (Self::Int(value), DType::Decimal(decimal, _)) => {
                let width = decimal.natural_width().max(Interval::point(*value).width());
                Kind::Bytes(value.to_le_bytes()[..width.bytes()].to_vec())
            }
            (Self::Int(value), _) if dtype.is_unsigned() => Kind::Unsigned(value.as_u64()),
            (Self::Int(value), _) => Kind::Signed(value.as_i64()),
            (Self::Float(bits), DType::Primitive(PType::F16, _)) => Kind::F16(*bits),
            (Self::Float(bits), DType::Primitive(PType::F32, _)) => Kind::F32(*bits as u32),
            (Self::Float(bits), _) => Kind::F64(*bits),
            (Self::Bytes(bytes), DType::Utf8(_)) => Kind::Text(bytes.clone()),
            (Self::Bytes(bytes), _) => Kind::Bytes(bytes.clone()),
            (Self::List(items), _) => {
                let items = items.iter().zip(item_dtypes(dtype, items.len())?);
                let items = items.map(|(item, dtype)| item.to_message(dtype));
                Kind::List(ListMessage { items: items.collect::<Result<_>>()? })
            }
        };
        Ok(ScalarMessage { kind: Some(kind) })
    }

    fn from_message(message: ScalarMessage, dtype: &DType) -> Result<Self> {
        let Some(kind) = message.kind else { bail!("a scalar message is empty") };
        Ok(match (kind, dtype.storage()) {
            (Kind::Null(_), _) => Self::Null,
            (Kind::Bool(value), _) => Self::Bool(value),
            (Kind::Unsigned(bits), DType::Primitive(PType::F16, _)) => Self::Float(bits),
            (Kind::Unsigned(value), _) => Self::Int(value.into()),
            (Kind::Signed(value), _) => Self::Int(value.into()),
            (Kind::F16(bits) | Kind::F64(bits), _) => Self::Float(bits),
            (Kind::F32(bits), _) => Self::Float(bits.into()),
            (Kind::Bytes(bytes), DType::Decimal(..)) => Self::Int(unscaled_value(&bytes)?),
            (Kind::Text(bytes) | Kind::Bytes(bytes), _) => Self::Bytes(bytes),
            (Kind::List(ListMessage { items }), _) => {
                let dtypes = item_dtypes(dtype, items.len())?;
                let items = items.into_iter().zip(dtypes);
                let items = items.map(|(item, dtype)| Self::from_message(item, dtype));
                Self::List(items.collect::<Result<_>>()?)
            }
        })
    }
}

/// The dtype of each item of a nested value with `count` items.
fn item_dtypes(dtype: &DType, count: usize) -> Result<Vec<&DType>> {
    match dtype.storage() {
        DType::Struct(fields, _) if fields.len() == count => {
            Ok(fields.iter().map(|field| &field.dtype).collect())
        }
        DType::FixedSizeList(element, size, _) if *size as usize == count => {
            Ok(vec![element; count])
        }
        DType::List(element, _) | DType::Map { entry: element, .. } => Ok(vec![element; count]),
        _ => bail!("a scalar with {count} items is no value of {dtype}"),
    }
}

fn unscaled_value(bytes: &[u8]) -> Result<i256> {
    let len = bytes.len();
    ensure!(Width::ALL.map(Width::bytes).contains(&len), "a decimal scalar has {len} bytes");
    let mut padded = [0; 32];
    padded[32 - len..].copy_from_slice(bytes);
    Ok(i256::from_le_bytes(padded) >> (8 * (32 - len)))
}

#[derive(Clone, PartialEq, Message)]
struct ScalarMessage {
    #[prost(oneof = "Kind", tags = "1, 2, 3, 4, 5, 6, 7, 8, 9, 10")]
    kind: Option<Kind>,
}

#[derive(Clone, PartialEq, Message)]
struct ListMessage {
    #[prost(message, repeated, tag = "1")]
    items: Vec<ScalarMessage>,
}

#[derive(Clone, PartialEq, prost::Oneof)]
enum Kind {
    #[prost(int32, tag = "1")]
    Null(i32),
    #[prost(bool, tag = "2")]
    Bool(bool),
    #[prost(sint64, tag = "3")]
    Signed(i64),
    #[prost(uint64, tag = "4")]
    Unsigned(u64),
    #[prost(fixed32, tag = "5")]
    F32(u32),
    #[prost(fixed64, tag = "6")]
    F64(u64),
    #[prost(bytes, tag = "7")]
    Text(Vec<u8>),
    #[prost(bytes, tag = "8")]
    Bytes(Vec<u8>),
    #[prost(message, tag = "9")]
    List(ListMessage),
    #[prost(uint64, tag = "10")]
    F16(u64),
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{DecimalType, Nullability};

    #[test]
    fn messages_match_the_wire_format() {
        let decimal = DType::Decimal(DecimalType::new(18, 2).unwrap(), Nullability::Nullable);
        let cases: [(Scalar, DType, &[u8]); 5] = [
            (Scalar::Null, decimal.clone(), b"\x08\x00"),
            (Scalar::Int(i256::new(-10)), PType::I8.into(), b"\x18\x13"),
            (Scalar::Int(i256::ZERO), PType::U16.into(), b"\x20\x00"),
            (Scalar::Float(0x3e00), PType::F16.into(), b"\x50\x80\x7c"),
            (Scalar::Int(i256::new(-2)), decimal, b"\x42\x08\xfe\xff\xff\xff\xff\xff\xff\xff"),
        ];
        for (scalar, dtype, bytes) in cases {
            assert_eq!(scalar.to_protobuf(&dtype).unwrap(), bytes);
            assert_eq!(Scalar::from_protobuf(bytes, &dtype).unwrap(), scalar);
        }
    }

    #[test]
    fn values_outside_the_dtype_are_refused() {
        for bytes in [&b""[..], b"\x08\x00", b"\x18\x13", b"\x20\x93\x02", b"\x3a\x01a"] {
            assert!(Scalar::from_protobuf(bytes, &PType::U8.into()).is_err());
        }
    }
}
