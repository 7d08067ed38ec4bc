//! A whole file, read as if it had no checksums.

#![no_main]

use vortex_array_core::compute::Comparison;
use vortex_file::{Predicate, ReadOptions, Scan, VortexFile};
use vxc_fuzz::SESSION;

/// A tiny file may rightly hold billions of rows, and reading them all would pass for a hang.
const MAX_ROWS: u64 = 1 << 17;
const MAX_BATCHES: usize = 8;
const MAX_PREDICATES: usize = 4;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let options = ReadOptions::new().with_session(SESSION.clone());
    if let Ok(file) = options.with_checksums(false).with_threads(1).open_bytes(bytes.to_vec()) {
        exercise(&file);
    }
});

fn exercise(file: &VortexFile) {
    let rows = file.rows();
    _ = file.inspect();
    if rows <= MAX_ROWS {
        _ = file.verify();
    }
    read(&file.scan());
    read(&file.scan().with_indices([rows.saturating_sub(1), 0, rows / 2, 0]));

    let last_rows = file.scan().with_ranges(std::iter::once(rows.saturating_sub(MAX_ROWS)..rows));
    for column in file.columns().iter().take(MAX_PREDICATES) {
        let name = &*column.name;
        let filtered = last_rows.clone().with_predicate(
            Predicate::compare(name, Comparison::Greater, "5").or(Predicate::is_null(name)),
        );
        read(&filtered);
        _ = filtered.sum(name);
    }
}

fn read(scan: &Scan) {
    for batch in scan.batches().into_iter().flatten().take(MAX_BATCHES).flatten() {
        for column in batch.columns() {
            column.to_data().validate_full().expect("a batch is valid Arrow");
        }
    }
}
