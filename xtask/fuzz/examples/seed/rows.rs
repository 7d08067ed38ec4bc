//! Synthetic rows of any dtype, in the shapes that lead the compressor to each of its schemes.

use vortex_array_core::{DType, Interval, PType, Plain, Result, Scalar, Word, i256};

/// The number behind each row.
pub(crate) type Shape = fn(u64) -> i256;

pub(crate) const SHAPES: [Shape; 11] = [
    |_| i256::new(7),
    |row| i256::from(row * 3 + 5),
    |row| noise(row) >> 250_u32,
    |row| noise(row) >> 20_u32,
    |row| noise(row / 20),
    |row| noise(noise(row).as_u64() % 3),
    |row| if row % 23 == 5 { noise(row) } else { i256::ONE },
    |row| if row % 50 == 9 { noise(row) >> 190_u32 } else { noise(row) & 7 },
    |row| (noise(row) >> 246_u32) * 1_000_000_000_000_000,
    |row| (noise(0) >> 60_u32) + (i256::from(row) << 70_u32) + (noise(row) & 3),
    |row| (noise(row) >> 250_u32) * i256::new(10).pow([0, 30, 55][noise(row).as_usize() % 3]),
];

/// The string that stands for a number.
pub(crate) type Style = fn(i256) -> String;

pub(crate) const STYLES: [Style; 6] = [
    |number| format!("naïve {}", number.as_i32()),
    |number| format!("0x{:064x}", number.as_u256()),
    |number| format!("\\x{:040X}", number.as_u256() >> 96_u32),
    |number| format!("0x{:016x}{:024X}", number.as_u64(), number.as_u128() >> 32),
    |number| match number.as_u8() % 4 {
        0 => "none".to_owned(),
        words => format!("0xa9059cbb{}", format!("{:064x}", number.as_u64()).repeat(words.into())),
    },
    |number| format!("{}.{:02}", number / 100, number.as_u8() % 100),
];

fn noise(seed: u64) -> i256 {
    i256::from_limbs([1, 2, 3, 4].map(|limb| {
        let mixed = (seed * 4 + limb).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let mixed = (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        mixed ^ mixed >> 32
    }))
}

pub(crate) fn rows(dtype: &DType, shape: Shape, style: Style, len: usize) -> Result<Plain> {
    let scalars: Vec<_> = (0..len as u64).map(|row| scalar(dtype, shape, style, row)).collect();
    Plain::from_scalars(dtype, &scalars)
}

fn scalar(dtype: &DType, shape: Shape, style: Style, row: u64) -> Scalar {
    let number = shape(row);
    let list =
        |element, len| (row..row + len).map(|row| scalar(element, shape, style, row)).collect();
    let price = f64::from(number.as_i32()) / 100.0;
    match dtype.storage() {
        dtype if dtype.is_nullable() && row % 7 == 3 => Scalar::Null,
        DType::Bool(_) => Scalar::Bool(number & 1 == 1),
        DType::Primitive(PType::F16, _) => Scalar::Float(number.as_u16().into()),
        DType::Primitive(PType::F32, _) => Scalar::Float((price as f32).to_bits().into()),
        DType::Primitive(PType::F64, _) => Scalar::Float(price.to_bits()),
        DType::Primitive(ptype, _) => Scalar::Int(wrapped(number, Interval::of_ptype(*ptype))),
        DType::Decimal(decimal, _) => Scalar::Int(number % decimal.range().max()),
        DType::Utf8(_) | DType::Binary(_) => Scalar::Bytes(style(number).into_bytes()),
        DType::Struct(fields, _) => Scalar::List(
            fields.iter().map(|field| scalar(&field.dtype, shape, style, row)).collect(),
        ),
        DType::FixedSizeList(element, size, _) => Scalar::List(list(element, u64::from(*size))),
        other => other.element().map_or(Scalar::Null, |of| Scalar::List(list(of, row % 4))),
    }
}

fn wrapped(number: i256, range: Interval) -> i256 {
    number.wrapping_sub(range.min()).rem_euclid(range.max() - range.min() + 1) + range.min()
}
