//! Keys that come back: in the same order, in bursts, or row after row.

use itertools::Itertools;
use vortex_array_core::conformance::check_array;
use vortex_array_core::edition::{PREVIEW_2026_11_0, VXC_2026_12_1, VXC_2027_01_0};
use vortex_array_core::{Array, DType, Distinct, Edition, Plain, Scalar};
use vortex_btrblocks::{BtrBlocksCompressorBuilder, session};

use crate::common::noise;

const ROWS: usize = 20_000;

fn compress(rows: &Plain, edition: &Edition) -> Array {
    let builder =
        BtrBlocksCompressorBuilder::default().retain_allowed_encodings(&edition.permitted());
    builder.build().unwrap().compress(rows).unwrap()
}

#[track_caller]
fn assert_gains(rows: &Plain, id: &str, share: f64) {
    let [older, newer] = [&VXC_2026_12_1, &VXC_2027_01_0].map(|edition| compress(rows, edition));
    assert_eq!(newer.id().as_str(), id, "{newer:?}");
    assert!((newer.nbytes() as f64) < share * older.nbytes() as f64, "{newer:?}\n{older:?}");
    check_array(&session(), &newer, rows);
}

fn first_use_codes(keys: impl Iterator<Item = u64>) -> Plain {
    Plain::primitive(Distinct::of(&Plain::primitive(keys.collect())).unwrap().codes)
}

#[test]
fn snapshots_are_copies_of_the_one_before() {
    let keys = (0..ROWS)
        .map(|row| noise(if noise(row).is_multiple_of(300) { row } else { row % 1500 }) % 700);
    assert_gains(&first_use_codes(keys), "vxc.matches", 0.2);
}

#[test]
fn keys_in_bursts_name_a_recent_row() {
    // Half the rows have one of a few popular keys, and the rest one that is in use for a short while.
    let key = |row| match noise(row) % 2 {
        0 => noise(row + ROWS) % 4,
        _ => noise(row / 16 + noise(row + ROWS) as usize % 3),
    };
    assert_gains(&first_use_codes((0..ROWS).map(key)), "vxc.recent", 0.7);
}

#[test]
fn addresses_in_repeating_order_are_no_larger_than_in_the_default_edition() {
    let holders =
        (0..900).flat_map(|key| std::iter::repeat_n(key, 1 + noise(key) as usize % 9 / 7));
    let address = |key| (0..3).map(|part| format!("{:016x}", noise(3 * key + part))).join("");
    let scalars = holders
        .cycle()
        .take(ROWS)
        .map(|key| Scalar::Bytes(format!("0x{:.40}", address(key)).into()));
    let rows = Plain::from_scalars(&DType::Utf8(false.into()), &scalars.collect_vec()).unwrap();
    let sizes = [&PREVIEW_2026_11_0, &VXC_2026_12_1, &VXC_2027_01_0]
        .map(|edition| compress(&rows, edition).nbytes());
    assert!(sizes.is_sorted_by(|older, newer| older >= newer), "{sizes:?}");
}

#[test]
fn frequent_values_get_short_codes_in_the_default_edition() {
    // Eight round lots, and one row in 25 with any of 2,000 odd ones.
    let lot =
        |bits: u64| if bits.is_multiple_of(25) { (bits >> 8) % 2000 } else { 100 << (bits >> 61) };
    let rows = Plain::primitive((0..ROWS).map(noise).map(lot).collect());
    let array = compress(&rows, &PREVIEW_2026_11_0);
    assert!(8 * array.nbytes() < 5 * ROWS, "{array:?}");
    assert_eq!(array.decode().unwrap(), rows);
}
