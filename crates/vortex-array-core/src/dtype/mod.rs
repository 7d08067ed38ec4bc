//! Logical types: what values mean, apart from how they are stored.

mod decimal;
mod extension;

use std::fmt;
use std::sync::Arc;

use itertools::Itertools;

pub use self::decimal::DecimalType;
pub use self::extension::{ExtensionType, TimeUnit};
use crate::{PType, Width};

/// Whether a row may be null.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Nullability {
    /// Every row has a value.
    NonNullable,
    /// Rows may be null.
    Nullable,
}

impl From<bool> for Nullability {
    fn from(nullable: bool) -> Self {
        if nullable { Self::Nullable } else { Self::NonNullable }
    }
}

/// A named member of a struct. Names need not be unique.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    /// The field's name.
    pub name: Arc<str>,
    /// The field's type.
    pub dtype: DType,
}

impl Field {
    /// Creates a field.
    pub fn new(name: impl Into<Arc<str>>, dtype: DType) -> Self {
        Self { name: name.into(), dtype }
    }
}

/// The logical type of an array.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DType {
    /// Nothing but nulls.
    Null,
    /// Booleans.
    Bool(Nullability),
    /// Integers or floats.
    Primitive(PType, Nullability),
    /// Exact decimals. Each array chooses its own storage width.
    Decimal(DecimalType, Nullability),
    /// Text.
    Utf8(Nullability),
    /// Byte strings.
    Binary(Nullability),
    /// Records.
    Struct(Arc<[Field]>, Nullability),
    /// Lists of any length.
    List(Arc<DType>, Nullability),
    /// Lists of one length.
    FixedSizeList(Arc<DType>, u32, Nullability),
    /// Lists of entries.
    Map {
        /// A non-nullable struct of `key` and `value`, as [`DType::map`] builds it.
        entry: Arc<DType>,
        /// Whether the keys of each row ascend.
        keys_sorted: bool,
        /// Whether a row may be null.
        nullability: Nullability,
    },
    /// A meaning, such as a date, given to values of another dtype.
    Extension(Arc<ExtensionType>),
}

impl DType {
    /// The dtype of maps from `key` to `value`.
    pub fn map(key: Self, value: Self, keys_sorted: bool, nullability: Nullability) -> Self {
        let fields = [Field::new("key", key), Field::new("value", value)];
        let entry = Arc::new(Self::Struct(fields.into(), Nullability::NonNullable));
        Self::Map { entry, keys_sorted, nullability }
    }

    /// Whether a row may be null.
    pub fn nullability(&self) -> Nullability {
        match self {
            Self::Null => Nullability::Nullable,
            Self::Bool(nullability)
            | Self::Primitive(_, nullability)
            | Self::Decimal(_, nullability)
            | Self::Utf8(nullability)
            | Self::Binary(nullability)
            | Self::Struct(_, nullability)
            | Self::List(_, nullability)
            | Self::FixedSizeList(_, _, nullability)
            | Self::Map { nullability, .. } => *nullability,
            Self::Extension(extension) => extension.storage().nullability(),
        }
    }

    /// Whether [`nullability`](Self::nullability) allows nulls.
    pub fn is_nullable(&self) -> bool {
        self.nullability() == Nullability::Nullable
    }

    /// The same dtype with another nullability. [`DType::Null`] stays nullable.
    #[must_use]
    pub fn with_nullability(&self, wanted: Nullability) -> Self {
        let mut dtype = self.clone();
        match &mut dtype {
            Self::Null => {}
            Self::Bool(nullability)
            | Self::Primitive(_, nullability)
            | Self::Decimal(_, nullability)
            | Self::Utf8(nullability)
            | Self::Binary(nullability)
            | Self::Struct(_, nullability)
            | Self::List(_, nullability)
            | Self::FixedSizeList(_, _, nullability)
            | Self::Map { nullability, .. } => *nullability = wanted,
            Self::Extension(extension) => *extension = extension.with_nullability(wanted).into(),
        }
        dtype
    }

    /// The same dtype without nulls.
    #[must_use]
    pub fn non_nullable(&self) -> Self {
        self.with_nullability(Nullability::NonNullable)
    }

    /// The dtype of the stored values: this one, with any extension around it taken off.
    pub fn storage(&self) -> &Self {
        match self {
            Self::Extension(extension) => extension.storage().storage(),
            _ => self,
        }
    }

    /// The primitive type of the [storage](Self::storage), if it has one.
    pub fn ptype(&self) -> Option<PType> {
        match self.storage() {
            Self::Primitive(ptype, _) => Some(*ptype),
            _ => None,
        }
    }

    /// The precision and scale of the [storage](Self::storage), if it is a decimal.
    pub fn decimal(&self) -> Option<DecimalType> {
        match self.storage() {
            Self::Decimal(decimal, _) => Some(*decimal),
            _ => None,
        }
    }

    /// The fields of the [storage](Self::storage), if it is a struct.
    pub fn fields(&self) -> Option<&[Field]> {
        match self.storage() {
            Self::Struct(fields, _) => Some(fields),
            _ => None,
        }
    }

    /// The elements of the [storage](Self::storage), if it is any kind of list or a map.
    pub fn element(&self) -> Option<&Self> {
        match self.storage() {
            Self::List(element, _)
            | Self::FixedSizeList(element, ..)
            | Self::Map { entry: element, .. } => Some(element),
            _ => None,
        }
    }

    /// Whether values are stored as primitives or decimals, and so can be read by blocks.
    pub fn is_number(&self) -> bool {
        self.decoded_width().is_some()
    }

    /// Whether values are stored as signed or unsigned primitive integers.
    pub fn is_integer(&self) -> bool {
        self.ptype().is_some_and(|ptype| !ptype.is_float())
    }

    /// Whether values are stored as unsigned integers.
    pub fn is_unsigned(&self) -> bool {
        self.ptype().is_some_and(PType::is_unsigned)
    }

    /// The width that numbers decode to. For decimals it is Arrow's usual one.
    pub(crate) fn decoded_width(&self) -> Option<Width> {
        let decimal = self.decimal().map(|decimal| decimal.natural_width().max(Width::W128));
        decimal.or(self.ptype().map(PType::width))
    }

    /// The bytes that one decoded row takes at least, which is never zero.
    pub fn min_row_bytes(&self) -> usize {
        let bytes = match self.storage() {
            Self::Struct(fields, _) => fields
                .iter()
                .map(|field| field.dtype.min_row_bytes())
                .fold(0, usize::saturating_add),
            Self::FixedSizeList(element, size, _) => {
                element.min_row_bytes().saturating_mul(*size as usize)
            }
            Self::Utf8(_) | Self::Binary(_) | Self::List(..) | Self::Map { .. } => size_of::<i32>(),
            other => other.decoded_width().map_or(0, Width::bytes),
        };
        bytes.max(1)
    }
}

impl From<PType> for DType {
    /// The non-nullable dtype of these numbers.
    fn from(ptype: PType) -> Self {
        Self::Primitive(ptype, Nullability::NonNullable)
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => return f.write_str("null"),
            Self::Bool(_) => f.write_str("bool"),
            Self::Primitive(ptype, _) => ptype.fmt(f),
            Self::Decimal(decimal, _) => decimal.fmt(f),
            Self::Utf8(_) => f.write_str("utf8"),
            Self::Binary(_) => f.write_str("binary"),
            Self::Struct(fields, _) => {
                let fields = fields.iter().format_with(", ", |field, show| {
                    show(&format_args!("{}: {}", field.name, field.dtype))
                });
                write!(f, "{{{fields}}}")
            }
            Self::List(element, _) => write!(f, "list({element})"),
            Self::FixedSizeList(element, size, _) => write!(f, "list({element}, {size})"),
            Self::Map { entry, .. } => write!(f, "map{entry}"),
            Self::Extension(extension) => extension.fmt(f),
        }?;
        f.write_str(if self.is_nullable() { "?" } else { "" })
    }
}
