//! Reading a few rows of a large file.

use std::fs::{self, File};
use std::time::Duration;

use anyhow::{Result, ensure};
use arrow_array::RecordBatch;
use arrow_buffer::i256;
use bytes::Bytes;
use itertools::Itertools;
use parquet::file::reader::ChunkReader;
use tempfile::NamedTempFile;
use vortex_file::{ReadOptions, VortexFile, WriteOptions};

use super::{best_of, busy};
use crate::contestants::parquet::{metadata, take, writer};
use crate::tables::{CHUNK_ROWS, Shape, unscaled};
use crate::work::TAKEN_ROWS;

/// The times to read random rows: ours, then Parquet's.
pub struct Lookup {
    /// The table's name.
    pub table: &'static str,
    /// Opening a path, with the default options.
    pub from_path: [Duration; 2],
    /// Opening bytes in memory, and without our checksums, as Parquet checks none.
    pub from_memory: [Duration; 2],
    /// From a path that is already open, with the default options, and has been read before.
    pub warm: [Duration; 2],
}

impl Lookup {
    /// Writes a shape in both formats and reads the same rows from each.
    ///
    /// # Errors
    ///
    /// If a file fails, or gives other values than were written.
    pub fn measure(shape: &'static Shape, rows: usize, repeats: usize) -> Result<Self> {
        let mut rng = fastrand::Rng::with_seed(1);
        let wanted = (0..TAKEN_ROWS).map(|_| rng.usize(..rows)).collect_vec();
        let (ours, theirs) = (NamedTempFile::new()?, NamedTempFile::new()?);
        let expected = write_both(shape, rows, &wanted, [ours.as_file(), theirs.as_file()])?;
        let (our_bytes, their_bytes) =
            (Bytes::from(fs::read(&ours)?), Bytes::from(fs::read(&theirs)?));

        let options = || ReadOptions::new().with_threads(1);
        let unchecked = || options().with_checksums(false);
        let time = |read: &dyn Fn() -> Result<Vec<Option<i256>>>| {
            let (values, time) = busy(read)?;
            ensure!(values == expected, "wrong rows were read from {}", shape.name);
            Ok(time)
        };
        let (open, footer) = (options().open(&ours)?, metadata(theirs.as_file())?);
        // Other rows warm it, from every chunk.
        our_rows(&open, &(0..rows).step_by(CHUNK_ROWS / 2).collect_vec())?;
        let [a, b, c, d, e, f] = best_of(repeats, || {
            Ok([
                time(&|| our_rows(&options().open(&ours)?, &wanted))?,
                time(&|| their_rows(File::open(&theirs)?, &wanted))?,
                time(&|| our_rows(&unchecked().open_bytes(our_bytes.clone())?, &wanted))?,
                time(&|| their_rows(their_bytes.clone(), &wanted))?,
                time(&|| our_rows(&open, &wanted))?,
                time(&|| Ok(unscaled(&take(theirs.reopen()?, footer.clone(), &wanted)?)))?,
            ])
        })?;
        Ok(Self { table: shape.name, from_path: [a, b], from_memory: [c, d], warm: [e, f] })
    }
}

/// Returns the values of the wanted rows.
fn write_both(
    shape: &Shape,
    rows: usize,
    wanted: &[usize],
    [ours, theirs]: [&File; 2],
) -> Result<Vec<Option<i256>>> {
    let mut ours = WriteOptions::new().writer(ours, shape.schema())?;
    let mut theirs = writer(theirs, shape.schema())?;
    let mut values = vec![None; wanted.len()];
    for (chunk, batch) in shape.batches(rows).enumerate() {
        ours.write_batch(&batch)?;
        theirs.write(&batch)?;
        for (value, row) in values.iter_mut().zip(wanted) {
            if row / CHUNK_ROWS == chunk {
                *value = unscaled(&batch.column(0).slice(row % CHUNK_ROWS, 1))[0];
            }
        }
    }
    ours.finish()?;
    theirs.close()?;
    Ok(values)
}

fn our_rows(file: &VortexFile, rows: &[usize]) -> Result<Vec<Option<i256>>> {
    let scan = file.scan().with_indices(rows.iter().map(|&row| row as u64));
    let batches: Vec<RecordBatch> = scan.batches()?.try_collect()?;
    Ok(batches.iter().flat_map(|batch| unscaled(batch.column(0))).collect())
}

fn their_rows(file: impl ChunkReader + 'static, rows: &[usize]) -> Result<Vec<Option<i256>>> {
    let metadata = metadata(&file)?;
    Ok(unscaled(&take(file, metadata, rows)?))
}
