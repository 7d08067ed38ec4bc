use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array};
use vortex_arrow::parse_type;
use vortex_dataset::{Dataset, DatasetOptions, Difference, StoreOptions, TotalsQuery};

use super::*;
use crate::support::{rows_where, types};

fn totals(dataset: &Dataset, filter: &str, by: &[&str]) -> String {
    let query =
        TotalsQuery::new().by(by.to_vec()).sum(["amount"]).mean(["amount"]).max(["customer"]);
    let totals = dataset.scan().with_predicate(filter.parse().unwrap()).totals(&query);
    lines(totals.unwrap().finish().unwrap())[1..].join(" ")
}

#[test]
fn totals_by_partition_come_from_the_log() {
    let (_lake, table) = sample();
    for id in 5..27 {
        append(&table, ledger(&[(3, id, "dee", 1)]), &by_day()).unwrap();
    }
    let (location, calls) = watched(&table);
    let dataset = Dataset::open(location).unwrap();
    assert_eq!(
        totals(&dataset, "day < 4", &["day"]),
        "1,2,0.70,bob,0.350000 2,2,2.55,cy,1.275000 3,22,0.22,dee,0.010000"
    );
    assert_eq!(dataset.scan().sum("amount").unwrap().unwrap().to_decimal_string(2), "3.47");
    assert_eq!(dataset.scan().with_predicate("id > 4".parse().unwrap()).count().unwrap(), 22);
    assert_eq!(dataset.statistics().unwrap()[1].max.as_deref(), Some(&*ints([26])));
    assert!(calls.lock().iter().all(|(call, _)| *call == Call::Read), "{calls:?}");
    assert!(calls.lock().len() <= 8, "{calls:?}");

    calls.lock().clear();
    assert_eq!(totals(&dataset, "id <> 4 and day = 2", &[]), "1,2.50,bob,2.500000");
    assert_eq!(calls.lock().len(), 1);
    let by_customer = totals(&dataset, "true", &["customer"]);
    assert!(by_customer.starts_with("ann,1,1.00,ann,1.000000 bob,2,2.20,bob"), "{by_customer}");
}

#[test]
fn splits_and_their_copies_in_other_processes_keep_the_version() {
    let (_lake, table) = sample();
    let bytes = table.dataset(None).unwrap().splits(2).unwrap()[1].to_bytes().unwrap();
    delete(&table, "true");
    let copy = DatasetOptions::new().open_bytes(&bytes, &StoreOptions::default()).unwrap();
    assert_eq!((copy.version(), copy.partition_columns().collect_vec()), (Some(0), vec!["day"]));
    assert_eq!(totals(&copy, "true", &["day"]), "2,2,2.55,cy,1.275000");
    assert_eq!(rows_where(&copy, "id = 4"), "day,id,customer,amount 2,4,cy,0.05");
}

#[test]
fn bounds_never_hide_a_row() {
    let lake = Lake::new();
    let target = Table::new(lake.at("t"));
    let long = "z".repeat(200);
    for (float, word) in [(f64::NAN, Some(&*long)), (-0.0, Some("")), (1e-300, None)] {
        let floats = Arc::new(Float64Array::from(vec![Some(float), None])) as ArrayRef;
        let rows = table([("f", floats), ("s", text([word, None]))]);
        append(&target, rows, &AppendOptions::default()).unwrap();
    }
    let dataset = target.dataset(None).unwrap();
    for (filter, count) in
        [("f > 1", 1), ("f = 0", 1), ("f > 0", 2), ("s > 'zz'", 1), ("s = ''", 1), ("s is null", 4)]
    {
        let scan = dataset.scan().with_predicate(filter.parse().unwrap());
        assert_eq!(scan.count().unwrap(), count, "{filter}");
    }
    target.verify(None).unwrap();
}

#[test]
fn columns_are_cast_as_they_are_read() {
    let (lake, _table) = sample();
    lake.write("folder/day=1/a.vortex", &table([("id", ints([9, 10]))]));
    let open = |source, column, name| {
        DatasetOptions::new()
            .with_types([parse_type(column, name).unwrap()])
            .open([lake.at(source)])
    };
    let narrow = open("t", "amount", "decimal(5,3)").unwrap();
    assert_eq!(rows_where(&narrow, "amount > 2"), "day,id,customer,amount 2,2,bob,2.500");
    let whole = open("t", "amount", "int8").unwrap();
    assert!(lake.message(whole.scan().sum("amount")).contains("does not fit int8"));
    let as_text = open("folder", "id", "text").unwrap();
    assert_eq!(types(&as_text), "text int64");
    assert_eq!(rows_where(&as_text, "id < '9'"), "id,day 10,1");
    assert!(as_text.statistics().unwrap()[0].min.is_none());
    assert!(lake.message(open("t", "di", "text")).contains("di"));
}

#[test]
fn a_table_equals_its_source_in_any_order() {
    let (_lake, table) = sample();
    let dataset = table.dataset(None).unwrap();
    let [a, b, c, d] =
        [(1, 1, "ann", 100), (2, 2, "bob", 250), (1, 3, "bob", -30), (2, 4, "cy", 5)];
    let source = |rows: &[Row]| std::iter::once::<Result<_>>(Ok(ledger(rows)));
    let schema = ledger(&[]).schema();
    let unordered = |rows: &[Row]| dataset.compare_unordered(&schema, source(rows)).unwrap();
    assert!(dataset.compare(&schema, source(&[a, b, c, d])).unwrap().is_none());
    assert!(dataset.compare(&schema, source(&[d, c, b, a])).unwrap().is_some());
    assert!(unordered(&[d, c, b, a]).is_none());
    assert!(matches!(unordered(&[d, c, b, a, c]), Some(Difference::MissingRow(4))));
    assert!(matches!(unordered(&[d, (1, 3, "bob", 30), b, a]), Some(Difference::MissingRow(1))));
    assert!(
        matches!(unordered(&[c, b, a]), Some(Difference::ExtraRow(at)) if (at.file, at.row) == (1, 1))
    );
}
