//! The filters of joins, top-N and subqueries skip files and zones.

use std::fs;
use std::sync::Arc;

use datafusion::datasource::MemTable;
use datafusion::prelude::SessionContext;
use tempfile::TempDir;

use crate::{batches, failure, register, rows, session, write};

/// Synthetic transfers in the order of their blocks, ten to a block, as the tables `memory` and
/// `vortex`. The latter has three files of 20 chunks, whose names are in another order.
async fn transfers() -> (SessionContext, TempDir) {
    let (context, folder, mut all) = (session(), tempfile::tempdir().unwrap(), Vec::new());
    for (name, first) in [("b", 0), ("c", 40_000), ("a", 80_000)] {
        let query = format!(
            "select value / 10 as block, value % 10 as position, \
             nullif(value * value * value % 999999999989, 8) * 0.01 as amount \
             from range({first}, {first} + 40000) order by 1, 2"
        );
        let rows = batches(&context, &query).await.unwrap();
        write(&folder.path().join(format!("{name}.vortex")), &rows, 2000);
        all.push(rows);
    }
    let memory = MemTable::try_new(all[0][0].schema(), all).unwrap();
    context.register_table("memory", Arc::new(memory)).unwrap();
    register(&context, "vortex", folder.path()).await;
    (context, folder)
}

async fn assert_same_rows(context: &SessionContext, query: &str) {
    let expected = rows(context, &query.replace("TABLE", "memory")).await;
    assert!(!expected.is_empty(), "{query}");
    assert_eq!(rows(context, &query.replace("TABLE", "vortex")).await, expected, "{query}");
}

#[tokio::test]
async fn the_latest_blocks_are_found_without_reading_the_others() {
    let (context, folder) = transfers().await;
    for file in fs::read_dir(folder.path()).unwrap() {
        let path = file.unwrap().path();
        let mut bytes = fs::read(&path).unwrap();
        let damaged = bytes.len() * 4 / 5;
        bytes[..damaged].fill(0xa5);
        fs::write(path, bytes).unwrap();
    }
    context.deregister_table("vortex").unwrap();
    register(&context, "vortex", folder.path()).await;
    assert!(failure(&context, "select sum(amount) from vortex").await.contains("checksum"));
    for query in [
        "select * from TABLE order by block desc, position desc limit 10",
        "select sum(amount) from TABLE join (values (11990)) b(block) using (block)",
        "select sum(amount) from (values (11990.0), (11992)) b(n) join TABLE on n = block",
        "select sum(amount) from TABLE where block in (select max(block) from memory)",
        "select sum(amount) from TABLE where block > (select max(block) from TABLE) - 5",
    ] {
        assert_same_rows(&context, query).await;
    }
}

#[tokio::test]
async fn no_row_is_skipped_that_a_query_needs() {
    let (context, _folder) = transfers().await;
    for query in [
        "select * from TABLE order by block, position limit 2500",
        "select * from TABLE order by amount desc, block, position limit 5",
        "select * from TABLE where position = 3 order by amount nulls last, block limit 5 offset 2",
        "select count(*), count(amount) from TABLE left join (values (7)) b(block) using (block)",
        "select count(*) from TABLE where block not in (select value from range(5, 11000))",
        "select count(*) from TABLE join range(0, 9000, 7) on value = block",
        "select min(amount), max(amount) from TABLE where position > 0",
    ] {
        assert_same_rows(&context, query).await;
    }
}
