//! Statistics, partitions and inserts.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field, Schema};
use datafusion::prelude::SessionContext;
use vortex_array_core::edition::VXC_2026_12_1;
use vortex_datafusion::VortexTable;
use vortex_dataset::{Dataset, Entry, Location};
use vortex_file::{ReadOptions, WriteOptions};

use crate::{failure, plan, register, rows, session};

/// The table `ledger`, with 100 rows on each of the days 0 to 2.
async fn ledger(folder: &Path) -> SessionContext {
    let fields = [
        Field::new("day", DataType::Int32, false),
        Field::new("amount", DataType::Decimal128(38, 2), true),
        Field::new("memo", DataType::Utf8, true),
    ];
    let table = VortexTable::create(folder, Schema::new(fields.to_vec()).into(), ["day"]).await;
    let context = session();
    context.register_table("ledger", Arc::new(table.unwrap())).unwrap();
    assert_eq!(rows(&context, "select count(*) from ledger").await, ["0"]);
    let values = "value / 100, nullif(value, 7) * 0.5, concat(repeat('m', 300), value)";
    let insert = format!("insert into ledger select {values} from range(300)");
    assert_eq!(rows(&context, &insert).await, ["300"]);
    context
}

fn files(folder: &Path) -> Vec<Entry> {
    let mut files = Location::from(folder).list(|_| true).unwrap();
    files.retain(|file| Dataset::is_vortex(file.relative_path()));
    files
}

/// Spoils the first segment of a file, and leaves its tail.
fn damage(file: &Entry) {
    let path = file.location().as_path().unwrap();
    let mut bytes = fs::read(path).unwrap();
    bytes[..100].fill(0xa5);
    fs::write(path, bytes).unwrap();
}

#[tokio::test]
async fn counts_and_exact_extremes_read_no_data() {
    let folder = tempfile::tempdir().unwrap();
    let context = ledger(folder.path()).await;
    let longest = format!("{}99", "m".repeat(300));
    assert_eq!(rows(&context, "select max(memo) from ledger").await, [longest]);
    assert_eq!(rows(&context, "select max(amount) from ledger where day = 0").await, ["49.50"]);

    files(folder.path()).iter().for_each(damage);
    let query = "select count(*), count(amount), min(amount), max(amount), max(day) from ledger";
    assert_eq!(rows(&context, query).await, ["300,299,0.00,149.50,2"]);
    assert!(!plan(&context, query).await.contains("vortex"));
}

#[tokio::test]
async fn a_damaged_file_is_named_unless_its_partition_is_ruled_out() {
    let folder = tempfile::tempdir().unwrap();
    let context = ledger(folder.path()).await;
    damage(&files(folder.path())[1]);
    let query = "select sum(amount) from ledger where day <> 1";
    assert_eq!(rows(&context, query).await, ["14946.50"]);
    assert!(plan(&context, query).await.contains("files=2"));
    assert_eq!(rows(&context, "select sum(amount) from ledger where day > 5").await, ["null"]);
    let message = failure(&context, "select sum(amount) from ledger").await;
    assert!(message.contains("day=1") && message.contains("checksum"), "{message}");
}

#[tokio::test]
async fn inserts_add_rows_that_other_sessions_find() {
    let folder = tempfile::tempdir().unwrap();
    let context = ledger(folder.path()).await;
    rows(&context, "insert into ledger select * from ledger where day = 2").await;
    let other = session();
    register(&other, "ledger", folder.path()).await;
    rows(&other, "insert into ledger (day, amount) values (9, 0.01)").await;
    let query = "select day, count(*) from ledger group by day order by day";
    assert_eq!(rows(&other, query).await, ["0,100", "1,100", "2,200", "9,1"]);
}

#[tokio::test]
async fn an_insert_keeps_the_edition_of_its_folder() {
    let (context, folder) = (session(), tempfile::tempdir().unwrap());
    let schema = Schema::new(vec![Field::new("id", DataType::Int64, false)]);
    let table = VortexTable::create(folder.path(), schema.into(), [""; 0]).await.unwrap();
    let table = table.with_write_options(|| WriteOptions::new().with_edition(&VXC_2026_12_1));
    context.register_table("first", Arc::new(table)).unwrap();
    rows(&context, "insert into first values (1)").await;
    register(&context, "again", folder.path()).await;
    rows(&context, "insert into again values (2)").await;
    let edition =
        |file: &Entry| file.location().open(&ReadOptions::new()).unwrap().edition().unwrap();
    let editions: Vec<_> = files(folder.path()).iter().map(edition).collect();
    assert_eq!(editions, [Some(&VXC_2026_12_1); 2]);
}

#[tokio::test]
async fn a_failed_insert_adds_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let context = ledger(folder.path()).await;
    // The query fails after many batches.
    let late = "insert into ledger select 3, 1 / (value - 50000), '' from range(60000)";
    assert!(failure(&context, late).await.contains("zero"));
    // The last partition's folder cannot be made.
    fs::write(folder.path().join("day=9"), "").unwrap();
    failure(&context, "insert into ledger select value, 1, '' from range(10)").await;
    assert!(
        failure(&context, "insert overwrite ledger values (1, 1, '')")
            .await
            .contains("only be added")
    );

    assert_eq!(files(folder.path()).len(), 3);
    assert_eq!(rows(&context, "select count(*) from ledger").await, ["300"]);
}

#[tokio::test]
async fn a_file_takes_no_inserts_and_a_used_folder_no_new_table() {
    let folder = tempfile::tempdir().unwrap();
    let context = ledger(folder.path()).await;
    register(&context, "one", files(folder.path())[0].location().as_path().unwrap()).await;
    assert!(failure(&context, "insert into one select * from one").await.contains("a folder"));
    let schema = context.table_provider("ledger").await.unwrap().schema();
    let error = VortexTable::create(folder.path(), schema, ["day"]).await.unwrap_err();
    assert!(error.to_string().contains("without Vortex files"));
}
