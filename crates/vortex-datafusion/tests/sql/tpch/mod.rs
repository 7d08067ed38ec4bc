//! The 22 queries of TPC-H, on Vortex files and on Parquet.

mod workload;

use std::fs::File;

use datafusion::prelude::{ParquetReadOptions, SessionContext};
use parquet::arrow::ArrowWriter;

use crate::{register, rows, session, write};

/// The rows of the one statement that gives any. Rows that tie may come in any order.
async fn answer(context: &SessionContext, number: usize) -> Vec<String> {
    let mut answer = Vec::new();
    for statement in workload::query(number).split_terminator(';') {
        answer.extend(rows(context, statement).await);
    }
    answer.sort();
    answer
}

#[tokio::test(flavor = "multi_thread")]
async fn all_queries_give_the_answers_of_parquet() {
    let (vortex, parquet, folder) = (session(), session(), tempfile::tempdir().unwrap());
    for name in workload::TABLES {
        let batches: Vec<_> = workload::table(name, 0.01).map(Result::unwrap).collect();
        let path = folder.path().join(name).with_extension("vortex");
        write(&path, &batches, 8192);
        register(&vortex, name, &path).await;

        let path = path.with_extension("parquet");
        let file = File::create(&path).unwrap();
        let mut writer = ArrowWriter::try_new(file, batches[0].schema(), None).unwrap();
        batches.iter().for_each(|batch| writer.write(batch).unwrap());
        writer.close().unwrap();
        parquet
            .register_parquet(name, path.to_str().unwrap(), ParquetReadOptions::new())
            .await
            .unwrap();
    }
    for number in 1..=22 {
        let expected = answer(&parquet, number).await;
        assert!(expected.iter().any(|row| row != "null"), "query {number} finds nothing");
        assert_eq!(answer(&vortex, number).await, expected, "query {number}");
    }
}
