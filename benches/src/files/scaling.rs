//! How writing and reading a file scale with threads and with rows.

use std::fmt;
use std::fs;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use itertools::Itertools;
use tempfile::NamedTempFile;
use vortex_file::{ReadOptions, WriteOptions};

use super::{best_of, busy, count_rows, elapsed};
use crate::tables::{Shape, Table};

/// The times to write and read a file in memory, with one thread and with two.
pub struct Threads {
    /// From Arrow batches.
    pub write: [Duration; 2],
    /// To Arrow batches.
    pub read: [Duration; 2],
}

impl Threads {
    /// Measures them by the clock.
    ///
    /// # Errors
    ///
    /// If the table does not come back as it was.
    pub fn measure(table: &Table, repeats: usize) -> Result<Self> {
        let write = |threads| {
            let (mut file, options) = (Vec::new(), WriteOptions::new().with_threads(threads));
            let mut writer = options.writer(&mut file, table.batches[0].schema())?;
            table.batches.iter().try_for_each(|batch| writer.write_batch(batch))?;
            writer.finish()?;
            Ok(Bytes::from(file))
        };
        let open = |file, threads| ReadOptions::new().with_threads(threads).open_bytes(file);
        for threads in [1, 2] {
            let batches: Vec<_> =
                open(write(threads)?, threads)?.scan().batches()?.try_collect()?;
            ensure!(batches == table.batches, "{} came back changed", table.name);
        }
        let round_trip = |threads| {
            let (file, writing) = elapsed(|| write(threads))?;
            anyhow::Ok((writing, elapsed(|| count_rows(&open(file, threads)?))?.1))
        };
        let [a, b, c, d] = best_of(repeats, || {
            let (one, two) = (round_trip(1)?, round_trip(2)?);
            Ok([one.0, two.0, one.1, two.1])
        })?;
        Ok(Self { write: [a, b], read: [c, d] })
    }
}

/// What it takes to stream a shape into a file and out again, on one thread.
#[derive(Clone, Copy)]
pub struct Cost {
    /// The processor time, without that of making the rows.
    pub time: Duration,
    /// The most memory that the process has held, in KiB, where Linux tells.
    pub peak_kib: Option<u64>,
}

impl Cost {
    /// Measures it in this process, which should have done nothing else.
    ///
    /// # Errors
    ///
    /// If the file fails or loses rows.
    pub fn measure(shape: &Shape, rows: usize) -> Result<Self> {
        let file = NamedTempFile::new()?;
        let mut writer = WriteOptions::new().with_threads(1).writer(&file, shape.schema())?;
        let mut time = Duration::ZERO;
        for batch in shape.batches(rows) {
            time += busy(|| Ok(writer.write_batch(&batch)?))?.1;
        }
        let (read, rest) = busy(|| {
            writer.finish()?;
            count_rows(&ReadOptions::new().with_threads(1).open(&file)?)
        })?;
        ensure!(read == rows, "{read} of {rows} rows came back");
        Ok(Self { time: time + rest, peak_kib: peak_kib() })
    }

    fn in_new_process(rows: usize) -> Result<Self> {
        let mut harness = Command::new(std::env::current_exe()?);
        harness.args(["--cost-only", "--rows", &rows.to_string()]).stderr(Stdio::inherit());
        let line = String::from_utf8(harness.output()?.stdout)?;
        let mut numbers = line.split_whitespace().map(str::parse);
        let nanoseconds = numbers.next().context("the measuring process failed")??;
        Ok(Self { time: Duration::from_nanos(nanoseconds), peak_kib: numbers.next().transpose()? })
    }
}

/// The line that `--cost-only` prints.
impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.time.as_nanos(), self.peak_kib.iter().format(""))
    }
}

/// The costs of some rows, and of ten times as many.
pub struct Growth(pub [Cost; 2]);

impl Growth {
    /// Measures each in a process of its own, as peak memory never falls.
    ///
    /// # Errors
    ///
    /// If such a process fails.
    pub fn measure(rows: usize, repeats: usize) -> Result<Self> {
        let round = || anyhow::Ok([Cost::in_new_process(rows)?, Cost::in_new_process(10 * rows)?]);
        let mut best = round()?;
        for _ in 1..repeats {
            for (best, cost) in best.iter_mut().zip(round()?) {
                best.time = best.time.min(cost.time);
                best.peak_kib = best.peak_kib.max(cost.peak_kib);
            }
        }
        Ok(Self(best))
    }
}

fn peak_kib() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()
}
