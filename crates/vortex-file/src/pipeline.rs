//! Jobs that run ahead on other threads, and whose results come back in order.

use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, mpsc};
use std::thread;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder, Yield};
use vortex_array_core::{DType, Result};

/// The plain bytes that one chunk or batch of all columns should stay within.
pub(crate) const CHUNK_BYTES: usize = 64 << 20;
/// The rows in a chunk or a batch, unless they are very wide.
pub(crate) const CHUNK_ROWS: usize = 1 << 16;

/// At most `wanted` rows, and fewer if they are certain to exceed [`CHUNK_BYTES`].
pub(crate) fn rows_that_fit(dtype: &DType, wanted: usize) -> usize {
    match CHUNK_BYTES / dtype.min_row_bytes() {
        fit if fit >= wanted => wanted,
        fit => 1 << fit.max(1).ilog2(),
    }
}

/// The threads that do the work.
#[derive(Clone, Debug)]
pub(crate) enum Workers {
    Caller,
    Ambient,
    Pool(Arc<ThreadPool>),
}

impl Workers {
    /// So many threads, or for zero those of the ambient rayon pool.
    pub(crate) fn new(threads: usize) -> Result<Self> {
        Ok(match threads {
            0 if rayon::current_num_threads() > 1 => Self::Ambient,
            0 | 1 => Self::Caller,
            _ => {
                let pool = ThreadPoolBuilder::new().num_threads(threads).build();
                Self::Pool(pool.map_err(std::io::Error::other)?.into())
            }
        })
    }

    /// Calls `job` with each index below `count`. The error is that of the first index that fails.
    pub(crate) fn map<T: Send>(
        &self,
        count: usize,
        job: impl Fn(usize) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let in_parallel = || (0..count).into_par_iter().map(&job).collect::<Vec<_>>();
        match self {
            Self::Ambient if count > 1 => in_parallel().into_iter().collect(),
            Self::Pool(pool) if count > 1 => pool.install(in_parallel).into_iter().collect(),
            _ => (0..count).map(job).collect(),
        }
    }

    pub(crate) fn threads(&self) -> usize {
        match self {
            Self::Caller => 1,
            Self::Ambient => rayon::current_num_threads(),
            Self::Pool(pool) => pool.current_num_threads(),
        }
    }

    pub(crate) fn jobs_ahead(&self) -> usize {
        if matches!(self, Self::Caller) { 1 } else { 2 * self.threads() }
    }
}

impl From<Arc<ThreadPool>> for Workers {
    /// The caller would only wait for a pool's single thread, and so does the work itself.
    fn from(pool: Arc<ThreadPool>) -> Self {
        if pool.current_num_threads() > 1 { Self::Pool(pool) } else { Self::Caller }
    }
}

enum Job<T> {
    Done(T),
    Running(mpsc::Receiver<thread::Result<T>>),
}

/// A queue of jobs, bounded in their number and in their bytes.
pub(crate) struct Pipeline<T> {
    workers: Workers,
    jobs: VecDeque<(Job<T>, usize)>,
    bytes: usize,
}

impl<T: Send + 'static> Pipeline<T> {
    pub(crate) fn new(workers: Workers) -> Self {
        Self { workers, jobs: VecDeque::new(), bytes: 0 }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.jobs.is_empty()
    }

    /// Whether a result should be taken before another job starts.
    pub(crate) fn is_full(&self) -> bool {
        self.jobs.len() >= self.workers.jobs_ahead() || self.bytes >= CHUNK_BYTES
    }

    /// Whether there is a job for each thread, which is enough for a stage that another one follows.
    pub(crate) fn is_busy(&self) -> bool {
        self.jobs.len() >= self.workers.threads() || self.bytes >= CHUNK_BYTES
    }

    /// Queues a result behind those of the running jobs.
    pub(crate) fn push_done(&mut self, result: T) {
        self.jobs.push_back((Job::Done(result), 0));
    }

    /// Starts a job that holds about so many bytes.
    pub(crate) fn push(&mut self, bytes: usize, job: impl FnOnce() -> T + Send + 'static) {
        let bytes = bytes.min(CHUNK_BYTES);
        self.bytes += bytes;
        if matches!(self.workers, Workers::Caller) {
            return self.jobs.push_back((Job::Done(job()), bytes));
        }
        let (sender, receiver) = mpsc::sync_channel(1);
        // Sending fails only if the pipeline was dropped, and then nobody wants the result.
        let task = move || drop(sender.send(panic::catch_unwind(AssertUnwindSafe(job))));
        match &self.workers {
            Workers::Pool(pool) => pool.spawn_fifo(task),
            _ => rayon::spawn_fifo(task),
        }
        self.jobs.push_back((Job::Running(receiver), bytes));
    }

    /// The result of the oldest job.
    pub(crate) fn pop(&mut self) -> Option<T> {
        let (job, bytes) = self.jobs.pop_front()?;
        self.bytes -= bytes;
        Some(match job {
            Job::Done(result) => result,
            Job::Running(receiver) => wait(&receiver).unwrap_or_else(|p| panic::resume_unwind(p)),
        })
    }
}

fn wait<T>(receiver: &mpsc::Receiver<T>) -> T {
    loop {
        if let Ok(result) = receiver.try_recv() {
            return result;
        }
        // A caller inside a pool works while it waits, or a pool of such callers would stall.
        if rayon::yield_now() != Some(Yield::Executed) {
            return receiver.recv().expect("every job sends a result");
        }
    }
}
