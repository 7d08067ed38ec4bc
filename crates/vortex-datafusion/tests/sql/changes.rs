//! Tables with a log: one version for each query, and one commit for each change.

use std::sync::Arc;

use datafusion::prelude::SessionContext;
use tempfile::TempDir;
use vortex_datafusion::VortexTable;
use vortex_dataset::{AppendOptions, AsOf, Table};

use crate::{batches, failure, plan, register, rows, session};

/// The table `ledger`, with ten rows on each of the days 0 to 2.
async fn ledger() -> (SessionContext, Table, TempDir) {
    let (context, folder) = (session(), tempfile::tempdir().unwrap());
    let query = "select value / 10 as day, cast(nullif(value, 7) as decimal(18,2)) as amount, \
        uint256(value) as wei, cast(value as double) / 10 as rate from range(30)";
    let rows = batches(&context, query).await.unwrap();
    let table = Table::new(folder.path().into());
    let options = AppendOptions { partition_by: Some(vec!["day".into()]), ..Default::default() };
    table.append(rows[0].schema(), rows.into_iter().map(Ok), &options).unwrap();
    register(&context, "ledger", folder.path()).await;
    (context, table, folder)
}

#[tokio::test]
async fn each_change_is_one_commit_and_other_sessions_keep_their_version() {
    let (context, table, folder) = ledger().await;
    let other = session();
    register(&other, "ledger", folder.path()).await;
    assert_eq!(
        rows(&context, "insert into ledger select * from ledger where day > 0").await,
        ["20"]
    );
    assert_eq!(rows(&context, "delete from ledger where amount >= 25 or day = 0").await, ["20"]);
    assert_eq!(rows(&context, "select count(*), sum(amount) from ledger").await, ["30,510.00"]);
    let operations = table.history().unwrap().into_iter().map(|commit| commit.operation);
    assert!(operations.eq(["append", "append", "delete"]));
    assert_eq!(rows(&other, "select count(*), sum(amount) from ledger").await, ["30,428.00"]);

    let earlier = VortexTable::open_as_of(folder.path(), AsOf::Version(1)).await.unwrap();
    other.register_table("earlier", Arc::new(earlier)).unwrap();
    assert_eq!(rows(&other, "select count(*) from earlier").await, ["50"]);
    for change in ["delete from earlier", "insert into earlier select * from ledger"] {
        assert!(failure(&other, change).await.contains("newest version"));
    }
}

#[tokio::test]
async fn a_delete_removes_the_rows_that_its_condition_selects() {
    let (context, ..) = &ledger().await;
    for condition in [
        "false",
        "amount = 2.004",
        "amount < '1.995'",
        "rate = 0.3",
        "wei in (4, 0x05) or amount is null",
        "not (amount between 9 and 27.5) and day <> 1",
        "amount is distinct from 12",
        "true",
    ] {
        let kept = format!("select wei from ledger where ({condition}) is not true order by 1");
        let kept = rows(context, &kept).await;
        let count = rows(context, &format!("select count(*) from ledger where {condition}")).await;
        assert_eq!(rows(context, &format!("delete from ledger where {condition}")).await, count);
        assert_eq!(rows(context, "select wei from ledger order by 1").await, kept, "{condition}");
    }
}

#[tokio::test]
async fn what_cannot_be_done_exactly_changes_nothing() {
    let (context, table, _folder) = ledger().await;
    for (statement, expected) in [
        ("delete from ledger where day = 1 and amount % 2 = 0", "cannot delete"),
        ("delete from ledger where amount = wei", "cannot delete"),
        ("delete from ledger where cast(amount as int) = 3", "cannot delete"),
        ("delete from ledger where amount = (select max(amount) from ledger)", "DELETE"),
        ("delete from ledger where day in (select value from range(2))", "DELETE"),
        ("insert into ledger values (1, 0.005, uint256(1), 0.5)", "does not fit decimal(18,2)"),
        ("insert into ledger select 1.5, 1, uint256(1), 0.5", "does not fit int64"),
        (
            "insert into ledger select 1, 1 / (value - 50000), uint256(1), 0 from range(60000)",
            "zero",
        ),
    ] {
        let message = failure(&context, statement).await;
        assert!(message.contains(expected), "{statement}: {message}");
    }
    assert!(plan(&context, "delete from ledger where day = 1").await.contains("delete="));
    assert_eq!(table.history().unwrap().len(), 1);
}
