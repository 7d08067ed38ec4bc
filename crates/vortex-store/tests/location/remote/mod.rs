//! Every server here is on loopback, and every cloud client is given keys and an endpoint.

mod faults;
mod minio;
mod proxy;
mod urls;
mod web;

use std::sync::{Arc, LazyLock};

use arrow_array::{ArrayRef, Int64Array, RecordBatch};
use bytes::Bytes;
use vortex_array_core::Result;
use vortex_file::{ReadOptions, Scan, WriteOptions};
use vortex_store::{Entry, Found, Location};

/// A file of 1.6 MB, far more than the tail that is read first.
static FILE: LazyLock<Bytes> = LazyLock::new(|| {
    let noise = |seed: i64| -> ArrayRef {
        let scatter =
            |row: i64| row.wrapping_mul(0x2545_f491_4f6c_dd1d).swap_bytes().wrapping_mul(seed);
        Arc::new(Int64Array::from_iter_values((0..100_000).map(scatter)))
    };
    let keys: ArrayRef = Arc::new(Int64Array::from_iter_values(0..100_000));
    let batch = RecordBatch::try_from_iter([("key", keys), ("a", noise(77)), ("b", noise(99))]);
    let (batch, mut bytes) = (batch.unwrap(), Vec::new());
    let options = WriteOptions::new().with_chunk_rows(8192);
    let mut writer = options.writer(&mut bytes, batch.schema()).unwrap();
    writer.write_batch(&batch).unwrap();
    writer.finish().unwrap();
    bytes.into()
});

fn entry(location: &Location) -> Result<Entry> {
    match location.find()? {
        Found::File(entry) => Ok(entry),
        other => panic!("{location} is {other:?}"),
    }
}

fn read_entry(entry: &Entry, narrow: impl Fn(Scan) -> Scan) -> Result<Vec<RecordBatch>> {
    entry.run(narrow(entry.open(&ReadOptions::new())?.scan()).splits()?).collect()
}

fn read(location: &Location) -> Result<Vec<RecordBatch>> {
    read_entry(&entry(location)?, |scan| scan)
}

fn expected(narrow: impl Fn(Scan) -> Scan) -> Vec<RecordBatch> {
    let scan = narrow(ReadOptions::new().open_bytes(FILE.clone()).unwrap().scan());
    scan.batches().unwrap().map(Result::unwrap).collect()
}

#[track_caller]
fn assert_reads_whole(location: &Location) {
    assert!(read(location).unwrap() == expected(|scan| scan), "the rows differ");
}

/// All that a caller can print of an error.
#[track_caller]
fn message<T>(result: Result<T>) -> String {
    let error = result.err().expect("an error");
    format!("{error} {error:?}")
}
