//! What checking the checksums adds to a full scan.

use std::time::Duration;

use anyhow::{Result, ensure};
use tempfile::NamedTempFile;
use vortex_file::{ReadOptions, WriteOptions};

use super::{best_of, busy, count_rows};
use crate::tables::Table;

/// The times to read a whole file from a path, as Arrow batches and on one thread.
pub struct FullScan {
    /// The table's name.
    pub table: String,
    /// Without checking, then with.
    pub times: [Duration; 2],
}

impl FullScan {
    /// Writes the table, and reads it in both ways by turns.
    ///
    /// # Errors
    ///
    /// If the file fails or loses rows.
    pub fn measure(table: &Table, repeats: usize) -> Result<Self> {
        let file = NamedTempFile::new()?;
        let mut writer = WriteOptions::new().writer(&file, table.batches[0].schema())?;
        table.batches.iter().try_for_each(|batch| writer.write_batch(batch))?;
        writer.finish()?;

        let time = |checksums| {
            let options = ReadOptions::new().with_threads(1).with_checksums(checksums);
            let (rows, time) = busy(|| count_rows(&options.open(&file)?))?;
            ensure!(rows == table.rows(), "{rows} rows of {} came back", table.name);
            Ok(time)
        };
        // The difference is small beside the noise, so this takes more turns than the rest.
        let times = best_of(5 * repeats, || Ok([time(false)?, time(true)?]))?;
        Ok(Self { table: table.name.clone(), times })
    }
}
