//! A whole file, read as if it had no checksums.

#![no_main]

use arrow_array::RecordBatch;
use vortex_array_core::Result;
use vortex_array_core::bytes::Bytes;
use vortex_array_core::compute::Comparison;
use vortex_file::{Opening, Predicate, ReadOptions, Scan, Source, Step, VortexFile};
use vxc_fuzz::SESSION;

/// A tiny file may rightly hold billions of rows, and reading them all would pass for a hang.
const MAX_ROWS: u64 = 1 << 17;
const MAX_BATCHES: usize = 8;
const MAX_STEPS: usize = 32;
const MAX_PREDICATES: usize = 8;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let bytes = Bytes::copy_from_slice(bytes);
    if let Ok(file) = open_from_the_end(&bytes) {
        _ = read_by_ranges(&file.scan(), &bytes);
        exercise(&file);
    }
});

/// Opens a file as a driver for an object store does.
fn open_from_the_end(bytes: &Bytes) -> Result<VortexFile> {
    let options =
        ReadOptions::new().with_session(SESSION.clone()).with_checksums(false).with_threads(1);
    let (size, mut tail) = (bytes.len() as u64, Bytes::new());
    loop {
        match options.open_tail(size, tail.clone(), bytes.clone())? {
            Opening::Open(file) => return Ok(file),
            Opening::NeedsFrom(start) => {
                assert!(start < size - tail.len() as u64, "opening asks for nothing new");
                tail = bytes.read_range(start..size)?;
            }
        }
    }
}

fn exercise(file: &VortexFile) {
    let rows = file.rows();
    _ = (file.inspect(), file.statistics());
    if rows <= MAX_ROWS {
        _ = file.verify();
    }
    read(&file.scan());
    read(&file.scan().with_indices([rows.saturating_sub(1), 0, rows / 2, 0]));

    let last_rows = file.scan().with_ranges(std::iter::once(rows.saturating_sub(MAX_ROWS)..rows));
    // The last column alone has to fetch whatever it is predicted from.
    read(&last_rows.clone().with_column_indices(file.columns().len().checked_sub(1)));
    for column in file.columns().iter().take(MAX_PREDICATES) {
        let name = &*column.name;
        let filtered = last_rows.clone().with_predicate(
            Predicate::compare(name, Comparison::Greater, "5").or(Predicate::is_null(name)),
        );
        read(&filtered);
        _ = (filtered.sum(name), filtered.count());
        let equal = Predicate::compare(name, Comparison::Equal, "7");
        read(&last_rows.clone().with_predicate(equal).with_limit(3));
    }
}

fn read(scan: &Scan) {
    scan.batches()
        .into_iter()
        .flatten()
        .take(MAX_BATCHES)
        .flatten()
        .for_each(|batch| validate(&batch));
}

/// Steps through splits, and gives each just the bytes that it asks for.
fn read_by_ranges(scan: &Scan, bytes: &Bytes) -> Result<()> {
    for mut split in scan.splits()?.take(MAX_BATCHES) {
        for _ in 0..MAX_STEPS {
            match split.step()? {
                Step::Need(ranges) => {
                    for range in ranges {
                        split.supply(range.start, &bytes.read_range(range)?);
                    }
                }
                Step::Ready(batch) => validate(&batch),
                Step::Done => break,
            }
        }
    }
    Ok(())
}

fn validate(batch: &RecordBatch) {
    for column in batch.columns() {
        column.to_data().validate_full().expect("a batch is valid Arrow");
    }
}
