//! Figures that need whole files.

mod scaling;
mod seeking;

use std::time::{Duration, Instant};

use anyhow::Result;
use cpu_time::ThreadTime;
use vortex_file::VortexFile;

pub use self::scaling::{Cost, Growth, Threads};
pub use self::seeking::Lookup;

/// A job's output, and this thread's processor time for it.
fn busy<T>(job: impl FnOnce() -> Result<T>) -> Result<(T, Duration)> {
    let start = ThreadTime::now();
    Ok((job()?, start.elapsed()))
}

/// A job's output, and the time that it took by the clock.
fn elapsed<T>(job: impl FnOnce() -> Result<T>) -> Result<(T, Duration)> {
    let start = Instant::now();
    Ok((job()?, start.elapsed()))
}

fn count_rows(file: &VortexFile) -> Result<usize> {
    file.scan().batches()?.map(|batch| Ok(batch?.num_rows())).sum()
}

/// The shortest of each time over several rounds.
fn best_of<const N: usize>(
    repeats: usize,
    mut round: impl FnMut() -> Result<[Duration; N]>,
) -> Result<[Duration; N]> {
    (0..repeats).try_fold([Duration::MAX; N], |best, _| {
        let times = round()?;
        Ok(std::array::from_fn(|index| best[index].min(times[index])))
    })
}
