//! Files whose schemas differ.

use std::sync::Arc;

use arrow_array::{
    ArrayRef, Float32Array, Float64Array, Int32Array, RecordBatch, StructArray,
    TimestampSecondArray, UInt64Array,
};
use arrow_schema::Schema;
use vortex_arrow::UInt256;
use vortex_dataset::TotalsQuery;

use crate::support::{
    Lake, all_rows, cells, decimals, ints, lines, rows_where, table, text, types,
};

fn drifting() -> Lake {
    let lake = Lake::new();
    let whole: ArrayRef = Arc::new(Int32Array::from(vec![7, -3]));
    lake.write("a.vortex", &table([("id", ints([0, 1])), ("amount", whole)]));
    let amounts = decimals(vec![125, 700], 5, 2);
    let memos = text([Some("rent"), None]);
    lake.write("b.vortex", &table([("memo", memos), ("amount", amounts), ("id", ints([2, 3]))]));
    lake.write("c.vortex", &table([("id", ints([4])), ("amount", text([None::<&str>]))]));
    lake
}

#[test]
fn columns_match_by_name_and_widen_exactly() {
    let lake = drifting();
    let dataset = lake.dataset();
    assert_eq!(types(&dataset), "int64 decimal(12,2) text");
    let rows = "id,amount,memo 0,7.00,null 1,-3.00,null 2,1.25,rent 3,7.00,null 4,null,null";
    assert_eq!(all_rows(&dataset), rows);
    let sevens = "id,amount,memo 0,7.00,null 3,7.00,null";
    assert_eq!(rows_where(&dataset, "amount = 7 and memo is null"), sevens);
    assert_eq!(rows_where(&dataset, "not memo = 'rent'"), "id,amount,memo");
    assert_eq!(dataset.scan().sum("amount").unwrap().unwrap().to_decimal_string(2), "12.25");

    let totals = dataset.scan().totals(&TotalsQuery::new().by(["amount"]).max(["memo"])).unwrap();
    let groups = "amount,rows,max_memo -3.00,1,null 1.25,1,rent 7.00,2,null null,1,null";
    assert_eq!(lines(totals.finish().unwrap()).join(" "), groups);
}

#[test]
fn statistics_have_the_common_types() {
    let lake = drifting();
    let (dataset, mut found) = (lake.dataset(), Vec::new());
    for (column, field) in
        dataset.statistics().unwrap().iter().zip(dataset.schema().unwrap().fields())
    {
        let [min, max] = [&column.min, &column.max].map(|end| cells(end.as_ref().unwrap(), field));
        found.push(format!("{}..{} {}", min[0], max[0], column.nulls.unwrap()));
    }
    assert_eq!(found, ["0..4 0", "-3.00..7.00 1", "rent..rent 4"]);
}

#[test]
fn types_that_cannot_be_joined_name_both_files() {
    let lake = drifting();
    lake.write("d.vortex", &table([("memo", ints([1]))]));
    assert_eq!(
        lake.message(lake.dataset().schema()),
        r#"column "memo" is text in b.vortex but int64 in d.vortex, and no type holds both exactly"#
    );
}

#[test]
fn a_filter_sees_the_widened_values() {
    let lake = Lake::new();
    lake.write("a.vortex", &table([("x", Arc::new(Float32Array::from(vec![0.5, 16_777_216.0])))]));
    lake.write("b.vortex", &table([("x", Arc::new(Float64Array::from(vec![16_777_217.0])))]));
    assert_eq!(rows_where(&lake.dataset(), "x = 16777217"), "x 16777217.0");
    assert_eq!(rows_where(&lake.dataset(), "x < 1"), "x 0.5");
}

#[test]
fn a_struct_may_gain_a_field() {
    let fee = |parts: Vec<(&str, ArrayRef)>| {
        table([("fee", Arc::new(StructArray::try_from(parts).unwrap()))])
    };
    let lake = Lake::new();
    lake.write("a.vortex", &fee(vec![("amount", ints([1]))]));
    lake.write("b.vortex", &fee(vec![("tip", ints([5])), ("amount", ints([2]))]));
    assert_eq!(rows_where(&lake.dataset(), "fee.tip is null"), "fee {amount: 1, tip: }");
    assert_eq!(rows_where(&lake.dataset(), "fee.tip = 5"), "fee {amount: 2, tip: 5}");
}

#[test]
fn a_further_condition_adds_no_row_and_changes_no_type() {
    let lake = Lake::new();
    // Half an hour into 2024 in UTC, and still 2023 in New York.
    let at = |zone| Arc::new(TimestampSecondArray::from(vec![1_704_069_000]).with_timezone(zone));
    lake.write("day=1/a.vortex", &table([("at", at("America/New_York")), ("x", ints([1]))]));
    lake.write("day=2/a.vortex", &table([("at", at("UTC")), ("x", decimals(vec![150], 5, 2))]));
    assert_eq!(rows_where(&lake.dataset(), "at < '2024-01-01'"), "at,x,day");
    assert_eq!(rows_where(&lake.dataset(), "day = 1 and at < '2024-01-01'"), "at,x,day");
    assert_eq!(rows_where(&lake.dataset(), "day = 1"), "at,x,day 2024-01-01T00:30:00Z,1.00,1");
}

#[test]
fn a_file_that_contradicts_its_folder_is_an_error_whatever_the_filter() {
    let others: [ArrayRef; 2] = [2.into(), None].map(|k| Arc::new(Int32Array::from(vec![k])) as _);
    for other in others {
        let lake = Lake::new();
        lake.write("k=1/a.vortex", &table([("k", other), ("x", ints([1]))]));
        lake.write("k=2/a.vortex", &table([("k", ints([2])), ("x", ints([10]))]));
        let filtered = lake.dataset().narrowed(&"k = 2".parse().unwrap());
        for message in [lake.message(lake.dataset().scan().sum("x")), lake.message(filtered)] {
            assert!(message.starts_with(r#"k=1/a.vortex: column "k" has other"#), "{message}");
        }
    }
}

#[test]
fn a_name_means_the_same_column_in_every_file() {
    let lake = Lake::new();
    let nested = StructArray::try_from(vec![("b", ints([7])), ("c", ints([8]))]).unwrap();
    lake.write("1.vortex", &table([("id", ints([1])), ("a.b", ints([7]))]));
    lake.write("2.vortex", &table([("id", ints([2])), ("a", Arc::new(nested))]));
    let ids = |filter: &str| {
        let scan = lake.dataset().scan().with_columns(["id"]);
        lines(scan.with_predicate(filter.parse().unwrap()).batches().unwrap()).join(" ")
    };
    assert_eq!(ids(r#""a.b" = 7"#), "id 1");
    assert_eq!(ids(r#""a.b" = 7 or a.c = 8"#), "id 1 2");

    let lake = Lake::new();
    let repeated = table([("a", ints([1, 2])), ("a", ints([2, 1]))]);
    lake.write("k=1/a.vortex", &repeated).write("k=2/a.vortex", &repeated);
    assert_eq!(rows_where(&lake.dataset(), "a_2 = 1"), "a,a,k 2,1,1 2,1,2");
}

#[test]
fn a_constant_means_the_same_number_in_every_file() {
    let lake = Lake::new();
    let wide: ArrayRef = Arc::new(UInt256::array([Some(5_u8.into())]));
    let schema = Schema::new(vec![UInt256::field("u", true)]);
    lake.write("1.vortex", &RecordBatch::try_new(schema.into(), vec![wide]).unwrap());
    lake.write("2.vortex", &table([("u", Arc::new(UInt64Array::from(vec![5, 6])))]));
    assert_eq!(rows_where(&lake.dataset(), "u = 0x05"), "u 5 5");
}
