//! Shares the threads out among files.

use std::cmp::Reverse;
use std::num::NonZero;
use std::thread;

use anyhow::Result;
use itertools::Itertools;
use rayon::ThreadPoolBuilder;
use rayon::prelude::*;
use vortex_dataset::Entry;

use super::Threads;

/// Files in a store spend most of their time waiting, so more of them run than there are cores.
const REMOTE_FILES_AT_ONCE: usize = 8;

/// Calls `job` with the position of each file and the threads that it may use, and gives the
/// results in the order of the files.
///
/// Small files run side by side. One that would keep a thread busy long after the others are done
/// runs alone, with all of them.
pub(super) fn map_files<T: Send>(
    files: &[&Entry],
    threads: Threads,
    job: impl Fn(usize, Threads) -> T + Sync,
) -> Result<Vec<T>> {
    let is_remote = files.iter().any(|file| file.location().as_path().is_none());
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    let count =
        threads.threads.unwrap_or(if is_remote { cores.max(REMOTE_FILES_AT_ONCE) } else { cores });

    let share = files.iter().map(|file| file.size()).sum::<u64>() / (4 * count.min(cores) as u64);
    let order = (0..files.len()).sorted_by_key(|&index| Reverse(files[index].size())).collect_vec();
    let (large, small) =
        order.split_at(order.partition_point(|&index| files[index].size() > share));
    let mut results = large.iter().map(|&index| (index, job(index, threads))).collect_vec();
    if !small.is_empty() {
        let pool = ThreadPoolBuilder::new().num_threads(count).build()?;
        let small = small.iter().par_bridge().map(|&index| (index, job(index, Threads::ONE)));
        results.extend(pool.install(|| small.collect::<Vec<_>>()));
    }
    results.sort_unstable_by_key(|&(index, _)| index);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}
