//! Filters give the same rows from Vortex files as from the same table in memory.

use std::sync::Arc;

use datafusion::datasource::MemTable;
use datafusion::prelude::SessionContext;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use tempfile::TempDir;
use vortex_datafusion::VortexTable;
use vortex_file::WriteOptions;

use crate::{batches, plan, rows, session};

/// A column's name, its value for a small number `n`, and constants to compare it with.
const COLUMNS: [(&str, &str, &[&str]); 13] = [
    ("part", "value / 150", &["0", "1", "1.5"]),
    ("tiny", "cast(n - 5 as tinyint)", &["-5", "0", "2.5", "300"]),
    ("narrow", "arrow_cast(n * 0.25, 'Decimal64(12, 2)')", &["1", "0.75", "0.755"]),
    ("amount", "cast(n * 1.5 as decimal(38,18))", &["3", "4.5", "1e40", "-0.1"]),
    ("wide", "cast(n as decimal(76,0)) * cast(1e40 as decimal(41,0))", &["0", "3e40", "0.5"]),
    ("u", "uint256(n * 100)", &["0", "300", "'0x01f4'"]),
    ("name", "concat('né_%', n)", &["'né_%3'", "'né'", "''", "'z'"]),
    ("kind", "arrow_cast(concat('k', n % 3), 'Dictionary(Int32, Utf8)')", &["'k1'", "'k'"]),
    ("bytes", "arrow_cast(concat('b', n), 'Binary')", &["x'6233'", "x'62'"]),
    ("day", "cast(cast(n as int) as date)", &["date '1970-01-04'", "'1969-12-31'"]),
    (
        "at",
        "arrow_cast(n * 1800000, 'Timestamp(Millisecond, Some(\"Asia/Kolkata\"))')",
        &[
            "'1970-01-01T01:00:00Z'",
            "'1970-01-01 07:00:00'",
            "timestamp '1970-01-01 01:00:00.0005'",
        ],
    ),
    ("flag", "n % 2 = 0", &["true", "false"]),
    (
        "f",
        "case n when 0 then -cast('NaN' as double) when 1 then cast('NaN' as double) \
         when 2 then cast('-0' as double) else cast(n as double) / 10 end",
        &["0", "0.3", "-1.5", "cast('NaN' as double)"],
    ),
];

/// The same rows as the tables `memory` and `vortex`, of which the latter is partitioned.
async fn tables() -> (SessionContext, TempDir) {
    let (context, folder) = (session(), tempfile::tempdir().unwrap());
    let columns = COLUMNS.map(|(name, value, _)| format!("{value} as {name}")).join(", ");
    let numbers =
        "select value, case when value % 11 > 0 then value / 20 % 12 end as n from range(400)";
    let query = format!("select value as id, {columns} from ({numbers})");
    let rows = batches(&context, &query).await.unwrap();
    let schema = rows[0].schema();
    let table = VortexTable::create(folder.path(), schema.clone(), ["part"]).await.unwrap();
    let table = table.with_write_options(|| WriteOptions::new().with_chunk_rows(32));
    context.register_table("vortex", Arc::new(table)).unwrap();
    context
        .register_table("memory", Arc::new(MemTable::try_new(schema, vec![rows]).unwrap()))
        .unwrap();
    batches(&context, "insert into vortex select * from memory").await.unwrap();
    (context, folder)
}

fn any_filter() -> impl Strategy<Value = String> {
    let term = select(&COLUMNS[..]).prop_flat_map(|(name, _, constants)| {
        let constant = || prop_oneof![9 => select(constants), 1 => Just("null")];
        let operator = select(&["=", "<>", "<", "<=", ">", ">="][..]);
        prop_oneof![
            4 => (operator.clone(), constant()).prop_map(move |(op, a)| format!("{name} {op} {a}")),
            1 => (operator, constant()).prop_map(move |(op, a)| format!("{a} {op} {name}")),
            1 => (constant(), constant()).prop_map(move |(a, b)| format!("{name} between {a} and {b}")),
            1 => prop::collection::vec(constant(), 1..6)
                .prop_map(move |list| format!("{name} in ({})", list.join(", "))),
            1 => Just(format!("{name} is null")),
        ]
    });
    let other = select(
        &[
            "flag",
            "flag is true",
            "flag is not false",
            "name like '%1_'",
            "name like 'n_\\_\\%1%'",
            "name like '\\n%'",
            "name ilike 'NÉ%3'",
            "kind like '%2'",
            "cast(narrow as int) = 1",
            "try_cast(amount as decimal(2,1)) is null",
            "id % 3 = 0",
        ][..],
    );
    prop_oneof![5 => term, 1 => other.prop_map(String::from)].prop_recursive(3, 6, 2, |inner| {
        prop_oneof![
            inner.clone().prop_map(|a| format!("not ({a})")),
            (inner.clone(), select(&["and", "or"][..]), inner)
                .prop_map(|(a, op, b)| format!("({a}) {op} ({b})")),
        ]
    })
}

#[tokio::test]
async fn random_filters_give_the_same_rows_with_pushdown_and_without() {
    const CASES: usize = 400;
    let (context, _folder) = tables().await;
    let (filters, mut runner, mut pushed) = (any_filter(), TestRunner::deterministic(), 0);
    for _ in 0..CASES {
        let filter = filters.new_tree(&mut runner).unwrap().current();
        let query = |table| format!("select id from {table} where {filter} order by id");
        let expected = rows(&context, &query("memory")).await;
        assert_eq!(rows(&context, &query("vortex")).await, expected, "{filter}");
        pushed += usize::from(plan(&context, &query("vortex")).await.contains("predicate="));
    }
    assert!(pushed > CASES / 2, "only {pushed} filters were pushed down");
}

#[tokio::test]
async fn a_comparison_of_each_type_is_left_to_the_scan() {
    let (context, _folder) = tables().await;
    for (name, _, constants) in COLUMNS {
        let plan =
            plan(&context, &format!("select id from vortex where {name} = {}", constants[0])).await;
        assert!(plan.contains("predicate="), "{plan}");
        assert!(!plan.contains("FilterExec"), "{plan}");
    }
}

#[tokio::test]
async fn a_limit_is_pushed_down_and_holds_over_all_files() {
    let (context, _folder) = tables().await;
    for (filter, is_pushed) in [("true", true), ("flag", true), ("id % 2 = 0", false)] {
        let query = format!("select id from vortex where {filter} limit 7 offset 3");
        assert_eq!(rows(&context, &query).await.len(), 7);
        assert_eq!(plan(&context, &query).await.contains("limit=10"), is_pushed, "{filter}");
    }
    assert_eq!(
        rows(&context, "select count(*) from (select id from vortex limit 170)").await,
        ["170"]
    );
}
