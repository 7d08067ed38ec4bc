//! Scans against a plain oracle, and how much they read.

use std::cmp::Ordering;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::*;
use arrow_select::take::take_record_batch;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use vortex_array_core::compute::Comparison::{self, *};
use vortex_array_core::edition::{CORE_2025_05_0, PREVIEW_2026_11_0};
use vortex_array_core::{Plain, Sum, i256};
use vortex_file::Number;
use vortex_file::{Literal, Predicate, VortexFile, WriteOptions};

use crate::support::*;

const ROWS: usize = 120;
const COLUMNS: [&str; 6] = ["integer", "decimal", "float", "text", "long_text", "date"];
const FLOATS: [f64; 12] = [
    f64::NEG_INFINITY,
    -2.5,
    -1e-9,
    0.0,
    1e-300,
    0.1,
    1.0,
    2.0,
    7.5,
    1e300,
    f64::INFINITY,
    f64::NAN,
];

/// Each column maps the levels 0 to 11 to values in the same order. Levels mostly rise with rows.
fn level(row: usize) -> Option<usize> {
    let null = (40..50).contains(&row) || (row < 90 && noise(row).is_multiple_of(6));
    (!null).then(|| (row / 10 + (noise(row) >> 63) as usize * (row / 10 % 2)).min(11))
}

fn long_text(level: usize) -> String {
    format!("{}{level:x}{}", "é".repeat(level / 4 * 20), "\u{10ffff}".repeat(20))
}

fn levels_table() -> RecordBatch {
    let levels = || (0..ROWS).map(level);
    // Both zeros, and NaNs of both signs, stand for the same level.
    let float = |(row, level): (usize, Option<usize>)| {
        level.map(|level| {
            if row % 2 == 0 && matches!(level, 3 | 11) { -FLOATS[level] } else { FLOATS[level] }
        })
    };
    table([
        ("row", Arc::new(Int64Array::from_iter_values(0..ROWS as i64))),
        (
            "integer",
            Arc::new(UInt64Array::from_iter(levels().map(|l| l.map(|l| (l as u64) << 60)))),
        ),
        ("decimal", decimals(levels().map(|l| l.map(|l| (l as i128 - 5) << 70)), 38, 18)),
        ("float", Arc::new(Float64Array::from_iter(levels().enumerate().map(float)))),
        ("text", Arc::new(StringArray::from_iter(levels().map(|l| l.map(|l| "\0".repeat(l)))))),
        ("long_text", Arc::new(StringArray::from_iter(levels().map(|l| l.map(long_text))))),
        ("date", Arc::new(Date32Array::from_iter(levels().map(|l| l.map(|l| l as i32))))),
    ])
}

fn literal(column: &str, level: Option<usize>) -> Literal {
    let Some(level) = level else { return Literal::Null };
    match column {
        "integer" => ((level as u64) << 60).into(),
        "decimal" => Number::from_unscaled(((level as i128 - 5) << 70).into(), 18).into(),
        "float" => FLOATS[level].to_string().into(),
        "text" => "\0".repeat(level).into(),
        "long_text" => long_text(level).into(),
        _ => format!("1970-01-{:02}", level + 1).into(),
    }
}

/// A predicate, and its truth for each row.
type Case = (Predicate, Vec<Option<bool>>);

fn holds(comparison: Comparison, order: Ordering) -> bool {
    match comparison {
        Equal => order.is_eq(),
        NotEqual => order.is_ne(),
        Less => order.is_lt(),
        LessOrEqual => order.is_le(),
        Greater => order.is_gt(),
        GreaterOrEqual => order.is_ge(),
    }
}

fn or(left: Option<bool>, right: Option<bool>) -> Option<bool> {
    if left == Some(true) || right == Some(true) { Some(true) } else { left.and(right) }
}

fn negated((predicate, truth): Case) -> Case {
    (!predicate, truth.iter().map(|truth| truth.map(|truth| !truth)).collect())
}

fn cases() -> impl Strategy<Value = Case> {
    let column = || prop::sample::select(&COLUMNS[..]);
    let constant = || prop::option::weighted(0.95, 0..12_usize);
    let comparison =
        prop::sample::select(vec![Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual]);
    let compare = |row, comparison, constant: Option<usize>| {
        Some(holds(comparison, level(row)?.cmp(&constant?)))
    };
    let leaf = prop_oneof![
        4 => (column(), comparison, constant()).prop_map(move |(column, comparison, constant)| {
            let truth = (0..ROWS).map(|row| compare(row, comparison, constant));
            (Predicate::compare(column, comparison, literal(column, constant)), truth.collect())
        }),
        2 => (column(), prop::collection::vec(constant(), 1..9)).prop_map(move |(column, list)| {
            let truth = (0..ROWS).map(|row| list.iter().map(|one| compare(row, Equal, *one)).fold(Some(false), or));
            (Predicate::is_in(column, list.iter().map(|one| literal(column, *one))), truth.collect())
        }),
        1 => column().prop_map(|column| {
            (Predicate::is_null(column), (0..ROWS).map(|row| Some(level(row).is_none())).collect())
        }),
    ];
    let either =
        |left: &Case, right: &Case| left.1.iter().zip(&right.1).map(|(a, b)| or(*a, *b)).collect();
    leaf.prop_recursive(3, 6, 2, move |inner: BoxedStrategy<Case>| {
        prop_oneof![
            inner.clone().prop_map(negated),
            (inner.clone(), inner.clone())
                .prop_map(move |(a, b)| (a.0.clone().or(b.0.clone()), either(&a, &b))),
            (inner.clone(), inner).prop_map(move |(a, b)| {
                let both = a.0.clone().and(b.0.clone());
                negated((!both, either(&negated(a), &negated(b))))
            }),
        ]
    })
}

#[test]
fn scans_agree_with_the_oracle() {
    let batch = levels_table();
    let files = [(&CORE_2025_05_0, 10), (&PREVIEW_2026_11_0, 10), (&PREVIEW_2026_11_0, ROWS)]
        .map(|(edition, rows)| open(write(chunks_of(rows).with_edition(edition), &batch)));
    let ranges = prop::collection::vec((0..ROWS as u64, 0..40_u64), 0..4).prop_map(|ranges| {
        ranges.iter().map(|(at, len)| *at..(at + len).min(ROWS as u64)).collect::<Vec<_>>()
    });
    let config = Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::with_cases(300)
    };
    proptest!(config, |((predicate, truth) in cases(), ranges in prop::option::of(ranges))| {
        let all = || std::iter::once(0..ROWS as u64).collect();
        let rows = ranges.clone().unwrap_or_else(all).into_iter().flatten();
        let kept: Vec<_> = rows.filter(|&row| truth[row as usize] == Some(true)).collect();
        let expected = take_record_batch(&batch, &UInt64Array::from(kept.clone())).unwrap();
        let total = kept.iter().filter_map(|&row| level(row as usize));
        let total = total.map(|level| (level as i128 - 5) << 70).reduce(|a, b| a + b);
        for file in &files {
            let scan = file.scan().with_predicate(predicate.clone());
            let scan = ranges.clone().map_or(scan.clone(), |ranges| scan.with_ranges(ranges));
            prop_assert_eq!(&read(&scan)?, &expected);
            prop_assert_eq!(scan.sum("decimal")?, total.map(|total| Sum::from(i256::new(total))));
        }
    });
}

fn matching(file: &VortexFile, predicate: Predicate) -> Vec<i64> {
    let found = read(&file.scan().with_columns(["id"]).with_predicate(predicate)).unwrap();
    found.column(0).as_primitive::<Int64Type>().values().to_vec()
}

#[test]
fn constants_compare_exactly() {
    let one = 10_i128.pow(18);
    let batch = table([
        ("id", Arc::new(Int64Array::from(vec![0, 1, 2, 3]))),
        ("x", decimals([572_692 * one / 100, one, one + 1, -1].map(Some), 38, 18)),
        ("single", Arc::new(Float32Array::from(vec![0.1, 0.2, 0.3, 0.4]))),
    ]);
    let file = open(write(chunks_of(1), &batch));
    let cases: [(_, _, _, &[i64]); 7] = [
        ("x", Equal, "5726.92", &[0]),
        ("x", Equal, "1.000000000000000001", &[2]),
        ("x", Greater, "1.0000000000000000001", &[0, 2]),
        ("x", Less, "0", &[3]),
        ("x", Less, "1e90", &[0, 1, 2, 3]),
        ("id", NotEqual, "1.5", &[0, 1, 2, 3]),
        ("single", LessOrEqual, "0.2", &[0, 1]),
    ];
    for (column, comparison, constant, expected) in cases {
        let predicate = Predicate::compare(column, comparison, constant.parse::<Number>().unwrap());
        assert_eq!(matching(&file, predicate), expected, "{column} {comparison:?} {constant}");
    }
}

#[test]
fn timestamps_and_booleans_are_filtered() {
    let file = open(write(chunks_of(4), &ledger(10)));
    assert_eq!(matching(&file, Predicate::is_in("at", ["2026-01-01T00:00:03Z"])), [3]);
    let local = Predicate::between("at", "2026-01-01 01:00:01.0000001", "2026-01-01 01:00:03");
    assert_eq!(matching(&file, local), [2, 3]);
    let settled = (0..10).filter(|&row| row % 3 == 0 && !noise(row as usize).is_multiple_of(4));
    assert_eq!(matching(&file, Predicate::is_in("settled", [true])), settled.collect::<Vec<_>>());
}

#[test]
fn mistakes_are_named() {
    let scan = || open(write(WriteOptions::new(), &ledger(5))).scan();
    let message = |scan| read(&scan).unwrap_err().to_string();
    assert_eq!(
        message(scan().with_columns(["Amuont"])),
        r#"there is no column "Amuont"; the nearest is "amount""#
    );
    assert_eq!(message(scan().with_indices([2, 5])), "there is no row 5, as the file has 5 rows");
    assert_eq!(
        message(scan().with_predicate(Predicate::is_in("note", [1]))),
        r#"column "note": text cannot be compared with a number; if the column holds numbers, convert it with --type note='decimal(P,S)' or uint256"#
    );
    assert!(scan().sum("rate").is_err() && scan().sum("at").is_err());
}

#[test]
fn sums_do_not_wrap_and_arrays_stay_compressed() {
    let batch = table([("x", decimals([Some(9 * 10_i128.pow(37)); 2000], 38, 0))]);
    let scan = open(write(chunks_of(1000), &batch)).scan();
    assert_eq!(scan.sum("x").unwrap().unwrap().to_string(), format!("18{}", "0".repeat(40)));
    let arrays: Vec<_> = scan.arrays().unwrap().map(Result::unwrap).collect();
    assert_eq!(arrays.iter().map(|array| array.len()).collect::<Vec<_>>(), [1000, 1000]);
    assert!(arrays[0].nbytes() * 100 < arrays[0].decode().unwrap().nbytes());
}

#[test]
fn only_the_needed_segments_are_read() {
    let (file, source) = Counting::open(write(chunks_of(100), &ledger(300)));
    let amounts = file.inspect().unwrap().columns.remove(1).segments;
    let size = |chunk: usize| amounts[chunk].bytes.end - amounts[chunk].bytes.start;
    source.take();
    read(&file.scan().with_columns(["amount"]).with_indices([299, 3, 3, 250])).unwrap();
    assert_eq!(source.take(), size(0) + size(2));
    assert!(matching(&file, Predicate::compare("id", Less, 0)).is_empty());
    assert_eq!(source.take(), 0);
}

#[test]
fn a_narrow_filter_on_a_sorted_column_reads_little() {
    let value = |row: usize| ((row as i64) << 40) + (noise(row) >> 24) as i64;
    let rows = Plain::primitive((0..400_000).map(value).collect());
    for edition in [&CORE_2025_05_0, &PREVIEW_2026_11_0] {
        let mut bytes = Vec::new();
        let options = chunks_of(2048).with_edition(edition);
        let mut writer = options.writer(&mut bytes, rows.dtype().clone()).unwrap();
        writer.write(&rows).unwrap();
        let size = writer.finish().unwrap().bytes;
        let (file, source) = Counting::open(bytes);
        // These rows straddle two chunks.
        let wanted = Predicate::between("value", value(204_600), value(204_999));
        assert_eq!(read(&file.scan().with_predicate(wanted)).unwrap().num_rows(), 400);
        let served = source.take();
        assert!(served * 50 < size, "{served} of {size} bytes");
    }
}
