//! Files whose schemas differ.

use std::sync::Arc;

use arrow_array::{ArrayRef, Float32Array, Float64Array, Int32Array, StructArray};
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
