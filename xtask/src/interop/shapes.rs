//! Synthetic integers and decimals, in the shapes that lead the compressor to each encoding.

use itertools::iproduct;
use vortex_array_core::{DType, PType, i256};

use crate::synthetic::{Column, decimal, noise, numbers, signed_noise, with_nulls};

/// The value at a row. It is signed, and fits the given number of bits.
type Shape = fn(usize, u32) -> i256;

const SHAPES: [(&str, Shape); 15] = [
    ("uniform", signed_noise),
    ("constant", |_, bits| -quarter(bits)),
    ("sequence", |row, bits| quarter(bits) - ((row as i128) >> 14_u32.saturating_sub(bits))),
    ("around_zero", |row, bits| signed_noise(row, bits / 3)),
    ("far_above_zero", |row, bits| with_outliers(row, bits, quarter(bits))),
    ("far_below_zero", |row, bits| with_outliers(row, bits, -quarter(bits))),
    ("at_the_bottom", |row, bits| {
        with_outliers(row, bits, quarter(bits / 3 + 1) - 2 * quarter(bits))
    }),
    ("both_ends", |row, bits| {
        let gap = signed_noise(row, 4).abs();
        if noise(row).is_multiple_of(2) {
            2 * quarter(bits) - 1 - gap
        } else {
            gap - 2 * quarter(bits)
        }
    }),
    ("rising", |row, bits| (quarter(bits) >> 12) * (row as i128 - 999) + signed_noise(row, 3)),
    ("drifting", |row, bits| {
        let wave = (row as i128 % 200 - 100).abs();
        (quarter(bits) >> 7) * wave + with_outliers(row, bits - 2, i256::ZERO)
    }),
    ("few_distinct", |row, bits| signed_noise(noise(row) as usize % 11, bits)),
    ("256_distinct", |row, bits| signed_noise(row * 77 % 256, bits)),
    ("runs", |row, bits| signed_noise(row / 37, bits)),
    ("one_dominant", |row, bits| {
        signed_noise(if noise(row).is_multiple_of(30) { row } else { 0 }, bits)
    }),
    ("multiples", |row, bits| signed_noise(row, bits / 4) * (quarter(bits - bits / 4) + 1)),
];

/// A quarter of the number of values that `bits` bits have.
fn quarter(bits: u32) -> i256 {
    i256::ONE << (bits - 2)
}

/// A cluster with rare values from anywhere, which invite patches and a wrapping frame of reference.
fn with_outliers(row: usize, bits: u32, centre: i256) -> i256 {
    if row % 211 == 5 { signed_noise(row, bits) } else { centre + signed_noise(row, bits / 3) }
}

/// Each shape in each type. Every other column has nulls. `len` is at most 4096.
pub(super) fn columns(len: usize) -> Vec<Column> {
    let integers = [PType::I8, PType::I32, PType::I64, PType::U16, PType::U64];
    let integers = integers.map(|ptype| (DType::from(ptype), ptype.width().bits()));
    let decimals = [(decimal(18, 4), 60), (decimal(38, 18), 126), (decimal(76, 38), 252)];
    let types = integers.into_iter().chain(decimals).enumerate();
    let columns = iproduct!(types, SHAPES.into_iter().enumerate());
    let columns = columns.map(|((nth_type, (dtype, bits)), (nth_shape, (name, shape)))| {
        let shift = if dtype.is_unsigned() { 2 * quarter(bits) } else { i256::ZERO };
        let rows = numbers(dtype.clone(), len, |row| shape(row, bits) + shift);
        let rows = if (nth_type + nth_shape) % 2 == 0 { rows } else { with_nulls(&rows) };
        (format!("{dtype} {name}"), rows)
    });
    columns.collect()
}
