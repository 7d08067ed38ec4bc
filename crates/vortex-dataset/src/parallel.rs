//! Works on several files at once.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::{panic, thread};

use vortex_array_core::Result;

/// Calls `job` with each index below `count`, on so many threads with the caller's. No job starts
/// once one has failed.
///
/// The jobs wait for disks, stores and rayon's workers, so they do not run on those workers.
///
/// # Errors
///
/// That of the first index whose job failed.
pub fn try_map<T: Send>(
    threads: usize,
    count: usize,
    job: impl Fn(usize) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let next = AtomicUsize::new(0);
    let work = || {
        let mut done = Vec::new();
        while let index = next.fetch_add(1, Ordering::Relaxed)
            && index < count
        {
            done.push((index, job(index).inspect_err(|_| next.store(count, Ordering::Relaxed))));
        }
        done
    };
    let mut done = thread::scope(|scope| {
        let helpers: Vec<_> = (1..threads.min(count)).map(|_| scope.spawn(work)).collect();
        let mut done = work();
        for helper in helpers {
            done.extend(helper.join().unwrap_or_else(|payload| panic::resume_unwind(payload)));
        }
        done
    });
    done.sort_unstable_by_key(|&(index, _)| index);
    done.into_iter().map(|(_, result)| result).collect()
}

/// [`try_map`] over items for which a job only waits for a disk or a store.
pub(crate) fn map_requests<T: Sync, U: Send>(
    items: &[T],
    job: impl Fn(&T) -> Result<U> + Sync,
) -> Result<Vec<U>> {
    const REQUESTS_AT_ONCE: usize = 16;
    try_map(REQUESTS_AT_ONCE, items.len(), |index| job(&items[index]))
}
