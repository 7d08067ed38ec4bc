//! Comparing a dataset with its source.

use std::sync::Arc;

use arrow_array::{Float64Array, RecordBatch};
use itertools::Itertools;
use proptest::prelude::*;
use vortex_array_core::Error;
use vortex_dataset::{Dataset, DatasetWriter, Difference, Place};
use vortex_file::WriteOptions;

use crate::support::{Lake, cells, decimals, ints, table, text};
use crate::totals::seeded;

/// Compares in batches of seven rows.
fn difference(dataset: &Dataset, source: &RecordBatch) -> Option<Difference> {
    let starts = (0..source.num_rows()).step_by(7);
    let batches = starts.map(|start| Ok(source.slice(start, 7.min(source.num_rows() - start))));
    dataset.compare::<Error>(&source.schema(), batches).unwrap()
}

fn described(stored: &RecordBatch, source: &RecordBatch) -> String {
    let lake = Lake::new();
    match difference(&lake.write("a.vortex", stored).dataset(), source) {
        Some(Difference::Value { found, source_row, expected, .. }) => {
            let [found, expected] = [found, expected].map(|cell| cells(&cell.value, &cell.field));
            format!("{} for {} in row {source_row}", found[0], expected[0])
        }
        other => format!("{other:?}"),
    }
}

#[test]
fn values_are_compared_exactly_across_types() {
    let stored = table([("x", decimals(vec![150, 200], 5, 2))]);
    let against = |values: [Option<&str>; 2]| described(&stored, &table([("x", text(values))]));
    assert_eq!(against([Some("1.5"), Some("2")]), "None");
    assert_eq!(against([Some("1.5"), Some("2.001")]), "2.00 for 2.001 in row 1");
    assert_eq!(against([None, Some("n/a")]), "1.50 for null in row 0");

    let floats = |values: [f64; 2]| table([("x", Arc::new(Float64Array::from(values.to_vec())))]);
    assert_eq!(
        described(&floats([f64::NAN, 0.0]), &floats([f64::NAN, -0.0])),
        "0.0 for -0.0 in row 1"
    );
}

#[test]
fn columns_match_by_name_and_rows_by_number() {
    let both = table([("a", ints(0..9)), ("b", ints(1..10))]);
    let one = both.project(&[0]).unwrap();
    assert_eq!(described(&both, &both.project(&[1, 0]).unwrap()), "None");
    assert_eq!(described(&one, &both), r#"Some(MissingColumn("b"))"#);
    assert_eq!(described(&both, &one), r#"Some(ExtraColumn("b"))"#);
    assert_eq!(described(&one.slice(0, 8), &one), "Some(MissingRow(8))");
    assert_eq!(described(&one, &one.slice(0, 0)), "Some(ExtraRow(Place { file: 0, row: 0 }))");
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn the_first_changed_row_is_found_in_its_partition(
        keys in prop::collection::vec(0..4_i64, 1..40),
        changed in prop::collection::vec(any::<prop::sample::Index>(), 1..3),
    ) {
        let rows = |keys: &[i64], x: Vec<i64>| table([("k", ints(keys.to_vec())), ("x", ints(x))]);
        let numbers = (0..keys.len() as i64).collect_vec();
        let (lake, source) = (Lake::new(), rows(&keys, numbers.clone()));
        let mut writer = DatasetWriter::new(lake.at(""), source.schema(), &["k".into()], WriteOptions::new)?;
        writer.write_batch(&source)?;
        writer.finish()?;
        prop_assert!(difference(&lake.dataset(), &source).is_none());

        let changed = changed.iter().map(|index| index.index(keys.len())).collect_vec();
        let first = *changed.iter().min().unwrap();
        let (mut other_numbers, mut other_keys) = (numbers.clone(), keys.clone());
        changed.iter().for_each(|&row| (other_numbers[row], other_keys[row]) = (-1, 9));
        let file = keys.iter().unique().filter(|&&key| key < keys[first]).count();
        let want = Place { file, row: keys[..first].iter().filter(|&&key| key == keys[first]).count() as u64 };
        let Some(Difference::Value { place, source_row, .. }) =
            difference(&lake.dataset(), &rows(&keys, other_numbers))
        else {
            panic!("a changed value went unseen");
        };
        prop_assert_eq!((place, source_row), (want, first as u64));

        let moved = difference(&lake.dataset(), &rows(&other_keys, numbers));
        prop_assert!(matches!(moved, Some(Difference::MissingRow(row)) if row == first as u64), "{moved:?}");
    }
}
