//! Inputs on which decimals tend to go wrong.

use std::sync::Arc;

use arrow_array::{Decimal128Array, Decimal256Array, RecordBatch};
use arrow_buffer::i256;

use crate::folder::{Folder, assert_transcript, decimals, table};

fn table_256(values: Vec<i256>, precision: u8, scale: i8) -> RecordBatch {
    let values = Decimal256Array::from(values).with_precision_and_scale(precision, scale);
    table([("x", Arc::new(values.unwrap()))])
}

fn folder_of(values: impl Into<Decimal128Array>, precision: u8, scale: i8) -> Folder {
    Folder::with_table(&table([("x", decimals(values, precision, scale))]))
}

fn rows_where(folder: &Folder, condition: &str) -> Vec<String> {
    let csv = folder.output(&format!("decompress in.vortex - --where '{condition}'"));
    csv.lines().skip(1).map(str::to_owned).collect()
}

#[test]
fn constants_compare_as_the_numbers_that_they_are() {
    let narrow = folder_of(vec![None, Some(1), Some(2)], 38, 0);
    for condition in ["x <= 1e15", "x < 1e80", "x > -1e15", "x >= -1e15", "x <> 1e15"] {
        assert_eq!(rows_where(&narrow, condition), ["1", "2"]);
        assert!(rows_where(&narrow, &format!("not {condition}")).is_empty());
    }
    assert_eq!(rows_where(&narrow, "x > 1.5"), ["2"]);
    assert!(rows_where(&narrow, "x = 1.5").is_empty());

    let one = 10_i128.pow(18);
    let fine = folder_of(vec![572_692 * one / 100, one, one + 1], 38, 18);
    assert_eq!(rows_where(&fine, "x = 5726.92"), ["5726.920000000000000000"]);
    assert_eq!(rows_where(&fine, "x = 1.000000000000000001"), ["1.000000000000000001"]);
}

#[test]
fn chunks_of_other_signs_and_widths_agree() {
    let values = [vec![-10_000], vec![10_000; 65_535], vec![10_i128.pow(23)]].concat();
    let folder = folder_of(values, 24, 4);
    assert_eq!(rows_where(&folder, "x < 0"), ["-1.0000"]);
    assert_eq!(folder.output("sum in.vortex x"), "10000000000000065534.0000\n");
}

#[test]
fn sums_outgrow_every_width() {
    let sum = |folder: Folder| folder.output("sum in.vortex x").trim_end().to_owned();
    assert_eq!(sum(folder_of(vec![2_147_483_647, 1], 10, 2)), "21474836.48");
    assert_eq!(
        sum(folder_of(vec![9 * 10_i128.pow(37); 2], 38, 0)),
        format!("18{}", "0".repeat(37))
    );
    let largest = i256::from_string(&"9".repeat(76)).unwrap();
    let total = sum(Folder::with_table(&table_256(vec![largest; 6], 76, 0)));
    assert_eq!(total, format!("5{}4", "9".repeat(75)));
}

#[test]
fn text_keeps_sign_and_scale() {
    for (value, precision, scale, text) in
        [(-5, 10, 2, "-0.05"), (5, 10, 3, "0.005"), (1, 5, -5, "100000")]
    {
        let folder = folder_of(vec![value], precision, scale);
        assert_eq!(folder.output("sum in.vortex x"), format!("{text}\n"));
        assert_eq!(folder.output("decompress in.vortex -"), format!("x\n{text}\n"));
    }
}

#[test]
fn a_small_precision_keeps_its_wide_arrow_type() {
    let table = table_256(vec![i256::from(100); 2], 12, 4);
    assert_eq!(Folder::with_table(&table).decompressed("in.vortex"), table);
}

#[test]
fn junk_under_a_null_changes_no_byte() {
    let file = |junk| {
        let values = Decimal128Array::new(vec![1, junk].into(), Some(vec![true, false].into()));
        folder_of(values, 3, 0).read("in.vortex")
    };
    assert_eq!(file(10_i128.pow(30)), file(0));
}

#[test]
fn values_beyond_the_precision_are_kept_with_a_warning() {
    let table = table_256(vec![i256::MAX, i256::MIN], 76, 38);
    let folder = Folder::with_table(&table);
    assert_eq!(folder.decompressed("in.vortex"), table);
    assert_transcript!(folder.transcript(&["compress in.arrow in.vortex -q", "sum in.vortex x"]));
}

#[test]
fn csv_numbers_are_exact_or_refused() {
    let folder = Folder::new();
    folder.write("fit.csv", "a,b,c,d\n1.0,2038.50,-1e3,18446744073709551615\n123.00,0,0,1\n");
    folder.write("long.csv", "a\n1.23\n1.239\n");
    let huge = "115792089237316195423570985008687907853269984665640564039457584007913129639935";
    folder.write("huge.csv", format!("a\n1\n{huge}\n"));
    assert_transcript!(folder.transcript(&[
        "compress fit.csv a.vortex -q --type a='decimal(3,0)' --type b='decimal(6,2)' --type c='decimal(38,6)'",
        "decompress a.vortex -",
        "compress long.csv a.vortex -q --type a='decimal(5,2)'",
        "compress huge.csv a.vortex -q",
        "decompress a.vortex -",
    ]));
}
