//! The types of primitive numbers.

use std::fmt;

use crate::word::Native;
use crate::{Error, Result, Width};

/// A primitive number type. The discriminants are the numbers that files store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the variants are Rust's own type names")]
pub enum PType {
    U8,
    U16,
    U32,
    U64,
    I8,
    I16,
    I32,
    I64,
    F16,
    F32,
    F64,
}

impl PType {
    /// The unsigned integers, narrowest first.
    pub const UNSIGNED: [Self; 4] = [Self::U8, Self::U16, Self::U32, Self::U64];
    /// The signed integers, narrowest first.
    pub const SIGNED: [Self; 4] = [Self::I8, Self::I16, Self::I32, Self::I64];
    const FLOATS: [Self; 3] = [Self::F16, Self::F32, Self::F64];

    /// The type that a file means by a number.
    ///
    /// # Errors
    ///
    /// If no type has that number.
    pub fn from_wire(number: impl Into<u64>) -> Result<Self> {
        let number = number.into();
        let mut all = Self::UNSIGNED.into_iter().chain(Self::SIGNED).chain(Self::FLOATS);
        all.find(|&ptype| ptype as u64 == number)
            .ok_or_else(|| Error::invalid(format_args!("unknown physical type {number}")))
    }

    /// The size of a value.
    pub const fn width(self) -> Width {
        match self {
            Self::U8 | Self::I8 => Width::W8,
            Self::U16 | Self::I16 | Self::F16 => Width::W16,
            Self::U32 | Self::I32 | Self::F32 => Width::W32,
            Self::U64 | Self::I64 | Self::F64 => Width::W64,
        }
    }

    /// Whether this is an unsigned integer.
    pub fn is_unsigned(self) -> bool {
        Self::UNSIGNED.contains(&self)
    }

    /// Whether this is a signed integer.
    pub fn is_signed(self) -> bool {
        Self::SIGNED.contains(&self)
    }

    /// Whether this is a float.
    pub fn is_float(self) -> bool {
        Self::FLOATS.contains(&self)
    }

    /// The unsigned integer of the same width.
    pub fn to_unsigned(self) -> Self {
        Self::UNSIGNED[self.width() as usize]
    }

    /// The signed integer of the same width.
    pub fn to_signed(self) -> Self {
        Self::SIGNED[self.width() as usize]
    }
}

impl fmt::Display for PType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// The Rust type of a [`PType`].
pub trait NativePType: Native {
    /// The type of these values.
    const PTYPE: PType;
}

macro_rules! native_ptype {
    ($($type:ty => $ptype:ident),+) => {$(
        impl NativePType for $type {
            const PTYPE: PType = PType::$ptype;
        }
    )+};
}
native_ptype!(u8 => U8, u16 => U16, u32 => U32, u64 => U64, f32 => F32);
native_ptype!(i8 => I8, i16 => I16, i32 => I32, i64 => I64, f64 => F64);
