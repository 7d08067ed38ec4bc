//! Synthetic tables, and short ways to write and read them.

use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use arrow_array::types::Int32Type;
use arrow_array::*;
use arrow_select::concat::concat_batches;
use bytes::Bytes;
use vortex_array_core::Result;
use vortex_file::{ReadOptions, Scan, Source, VortexFile, WriteOptions, WriteSummary};

pub(crate) fn noise(row: usize) -> u64 {
    let mixed = (row as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9)
}

pub(crate) fn table<const N: usize>(columns: [(&str, ArrayRef); N]) -> RecordBatch {
    RecordBatch::try_from_iter(columns).unwrap()
}

pub(crate) fn decimals(
    values: impl IntoIterator<Item = Option<i128>>,
    precision: u8,
    scale: i8,
) -> ArrayRef {
    Arc::new(Decimal128Array::from_iter(values).with_precision_and_scale(precision, scale).unwrap())
}

/// A column of each common kind, most of them with nulls.
pub(crate) fn ledger(rows: usize) -> RecordBatch {
    let some = |every: u64| {
        (0..rows).map(move |row| Some(row).filter(|&row| !noise(row).is_multiple_of(every)))
    };
    let amounts = some(7).map(|row| row.map(|row| i128::from(noise(row) as i64) << 8));
    let notes = some(5).map(|row| row.map(|row| format!("entry {}", noise(row) % 50)));
    let rates = some(9).map(|row| row.map(|row| (noise(row) % 1000) as f64 / 8.0));
    let times = (0..rows).map(|row| 1_767_225_600_000 + 1000 * row as i64);
    let legs = some(3).map(|row| row.map(|row| (0..row as i32 % 4).map(Some)));
    let kinds = (0..rows).map(|row| ["debit", "credit"][row % 2]);
    table([
        ("id", Arc::new(Int64Array::from_iter_values(0..rows as i64))),
        ("amount", decimals(amounts, 38, 18)),
        ("note", Arc::new(StringViewArray::from_iter(notes))),
        ("rate", Arc::new(Float64Array::from_iter(rates))),
        (
            "at",
            Arc::new(
                TimestampMillisecondArray::from_iter_values(times).with_timezone("Europe/Paris"),
            ),
        ),
        ("legs", Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>(legs))),
        ("kind", Arc::new(DictionaryArray::<Int32Type>::from_iter(kinds))),
        (
            "settled",
            Arc::new(BooleanArray::from_iter(some(4).map(|row| row.map(|row| row % 3 == 0)))),
        ),
    ])
}

pub(crate) fn chunks_of(rows: usize) -> WriteOptions {
    WriteOptions::new().with_chunk_rows(rows)
}

pub(crate) fn try_write(
    options: WriteOptions,
    batch: &RecordBatch,
) -> Result<(Vec<u8>, WriteSummary)> {
    let mut bytes = Vec::new();
    let mut writer = options.writer(&mut bytes, batch.schema())?;
    writer.write_batch(batch)?;
    let summary = writer.finish()?;
    Ok((bytes, summary))
}

pub(crate) fn write(options: WriteOptions, batch: &RecordBatch) -> Vec<u8> {
    try_write(options, batch).unwrap().0
}

pub(crate) fn open(bytes: Vec<u8>) -> VortexFile {
    ReadOptions::new().open_bytes(bytes).unwrap()
}

pub(crate) fn read(scan: &Scan) -> Result<RecordBatch> {
    let batches = scan.batches()?;
    let schema = batches.schema();
    Ok(concat_batches(&schema, &batches.collect::<Result<Vec<_>>>()?).unwrap())
}

/// A source that counts the bytes that it serves.
pub(crate) struct Counting {
    bytes: Bytes,
    served: AtomicU64,
}

impl Counting {
    pub(crate) fn open(bytes: Vec<u8>) -> (VortexFile, Arc<Self>) {
        let source = Arc::new(Self { bytes: bytes.into(), served: AtomicU64::new(0) });
        (ReadOptions::new().open_source(source.clone()).unwrap(), source)
    }

    /// The bytes served since the last call.
    pub(crate) fn take(&self) -> u64 {
        self.served.swap(0, Ordering::Relaxed)
    }
}

impl Source for Counting {
    fn size(&self) -> io::Result<u64> {
        self.bytes.size()
    }

    fn read_range(&self, range: Range<u64>) -> io::Result<Bytes> {
        self.served.fetch_add(range.end - range.start, Ordering::Relaxed);
        self.bytes.read_range(range)
    }
}
