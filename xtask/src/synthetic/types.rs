//! A column of each dtype.

use std::sync::Arc;

use vortex_array_core::Nullability::NonNullable;
use vortex_array_core::edition::{
    CORE_2025_05_0, CORE_2025_06_0, CORE_2025_10_0, CORE_2026_08_2, CORE_2026_08_3,
};
use vortex_array_core::{DType, Edition, ExtensionType, PType, Plain, Scalar, TimeUnit};

use super::{
    Column, decimal, noise, numbers, scalars, signed_noise, table, text, timestamp, with_nulls,
};

/// The columns whose dtypes an edition can express.
pub(crate) fn every_type(edition: &Edition, len: usize) -> Vec<Column> {
    let point = || table([("x".into(), small_integers(len)), ("label".into(), phrases(len))]);
    let additions = [
        (&CORE_2025_05_0, flat_types(len)),
        (&CORE_2025_05_0, vec![("list", lists(len)), ("struct", point())]),
        (&CORE_2025_06_0, vec![("nullable_struct", with_nulls(&point()))]),
        (&CORE_2025_10_0, vec![("fixed_size_list", byte_lists(len, 3))]),
        (&CORE_2026_08_2, vec![("map", maps(len))]),
        (&CORE_2026_08_3, vec![("uuid", uuids(len))]),
    ];
    let age = |edition| Edition::all().iter().position(|&other| other == edition);
    let known = additions.into_iter().filter(|(since, _)| age(*since) <= age(edition));
    known.flat_map(|(_, columns)| columns).map(|(name, rows)| (name.to_owned(), rows)).collect()
}

fn flat_types(len: usize) -> Vec<(&'static str, Plain)> {
    let below = |row, bound| noise(row) % bound;
    let odd = [-0.0, f64::NAN, f64::INFINITY, std::f64::consts::PI];
    let price = |row: usize| *odd.get(row % 101).unwrap_or(&(below(row, 99_999) as f64 / 100.0));
    let fraction = |row| noise(row) as f32 / u64::MAX as f32;
    let hash = |row| Scalar::Bytes(noise(row).to_le_bytes()[..row % 9].into());
    let date = ExtensionType::date(TimeUnit::Days, NonNullable);
    let time = ExtensionType::time(TimeUnit::Microseconds, NonNullable);
    let nanoseconds = timestamp(TimeUnit::Nanoseconds, None);
    vec![
        ("null", scalars(DType::Null, len, |_| Scalar::Null)),
        ("bool", with_nulls(&Plain::bools((0..len).map(|row| below(row, 3) == 0).collect()))),
        ("i16", small_integers(len)),
        ("f16", scalars(PType::F16.into(), len, |row| Scalar::Float(below(row, 0x7c00)))),
        ("f32", Plain::primitive((0..len).map(fraction).collect())),
        ("f64", with_nulls(&Plain::primitive((0..len).map(price).collect()))),
        ("decimal", numbers(decimal(9, 2), len, |row| signed_noise(row, 20))),
        ("wide_decimal", with_nulls(&numbers(decimal(76, 38), len, |row| signed_noise(row, 150)))),
        ("utf8", phrases(len)),
        ("binary", scalars(DType::Binary(NonNullable), len, hash)),
        ("date", with_nulls(&numbers(date, len, |row| 19_000 + row as u64 / 40))),
        ("time", numbers(time, len, |row| below(row, 86_400_000_000))),
        ("timestamp", numbers(nanoseconds, len, |row| signed_noise(row, 31) * 1_000_000_000)),
    ]
}

fn small_integers(len: usize) -> Plain {
    with_nulls(&numbers(PType::I16, len, |row| signed_noise(row, 7)))
}

fn phrases(len: usize) -> Plain {
    let words = ["", "invoice ", "naïve € ", "settlement of accounts "];
    with_nulls(&text(len, |row| format!("{}{}", words[row % 4], noise(row) % 9999)))
}

fn byte(seed: usize) -> Scalar {
    Scalar::Int((noise(seed) as u8).into())
}

fn lists(len: usize) -> Plain {
    let dtype = DType::List(Arc::new(DType::Primitive(PType::I32, true.into())), NonNullable);
    let item = |seed| if seed % 5 == 0 { Scalar::Null } else { byte(seed) };
    with_nulls(&scalars(dtype, len, |row| Scalar::List((row..row + row % 4).map(item).collect())))
}

fn byte_lists(len: usize, size: usize) -> Plain {
    let dtype = DType::FixedSizeList(Arc::new(PType::U8.into()), size as u32, NonNullable);
    scalars(dtype, len, |row| Scalar::List((row * size..(row + 1) * size).map(byte).collect()))
}

fn maps(len: usize) -> Plain {
    let value = DType::Primitive(PType::I64, true.into());
    let dtype = DType::map(DType::Utf8(NonNullable), value, false, NonNullable);
    let entry = |seed| Scalar::List(vec![Scalar::Bytes(vec![b'a' + (seed % 9) as u8]), byte(seed)]);
    with_nulls(&scalars(dtype, len, |row| Scalar::List((row..row + row % 3).map(entry).collect())))
}

fn uuids(len: usize) -> Plain {
    let bytes = byte_lists(len, 16);
    let dtype = ExtensionType::new(ExtensionType::UUID, bytes.dtype().clone(), &[]).into();
    bytes.retyped(dtype, bytes.validity().clone()).expect("a UUID is 16 bytes")
}
