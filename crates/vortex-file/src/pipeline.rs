//! Jobs that run ahead on other threads, and whose results come back in order.

use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicUsize, Ordering};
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
pub(crate) struct Workers {
    pool: Pool,
    /// The jobs of pipelines that no thread has started on.
    backlog: Arc<AtomicUsize>,
}

#[derive(Clone, Debug)]
enum Pool {
    Caller,
    Ambient,
    Own(Arc<ThreadPool>),
}

impl Workers {
    /// So many threads, or for zero those of the ambient rayon pool.
    pub(crate) fn new(threads: usize) -> Result<Self> {
        let pool = match threads {
            0 if rayon::current_num_threads() > 1 => Pool::Ambient,
            0 | 1 => Pool::Caller,
            _ => {
                let pool = ThreadPoolBuilder::new().num_threads(threads).build();
                Pool::Own(pool.map_err(std::io::Error::other)?.into())
            }
        };
        Ok(Self { pool, backlog: Arc::default() })
    }

    /// Calls `job` with each index below `count`. The error is that of the first index that fails.
    pub(crate) fn map<T: Send>(
        &self,
        count: usize,
        job: impl Fn(usize) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        // While other threads have jobs of their own to start, sharing this one only delays it: its
        // thread would take up a later job as it waits for the shared part.
        let is_busy =
            rayon::current_thread_index().is_some() && self.backlog.load(Ordering::Relaxed) > 0;
        let in_parallel = || (0..count).into_par_iter().map(&job).collect::<Vec<_>>();
        match &self.pool {
            Pool::Ambient if count > 1 && !is_busy => in_parallel().into_iter().collect(),
            Pool::Own(pool) if count > 1 && !is_busy => {
                pool.install(in_parallel).into_iter().collect()
            }
            _ => (0..count).map(job).collect(),
        }
    }

    pub(crate) fn threads(&self) -> usize {
        match &self.pool {
            Pool::Caller => 1,
            Pool::Ambient => rayon::current_num_threads(),
            Pool::Own(pool) => pool.current_num_threads(),
        }
    }

    pub(crate) fn jobs_ahead(&self) -> usize {
        if matches!(self.pool, Pool::Caller) { 1 } else { 2 * self.threads() }
    }

    fn spawn(&self, job: impl FnOnce() + Send + 'static) {
        let backlog = self.backlog.clone();
        backlog.fetch_add(1, Ordering::Relaxed);
        let task = move || {
            backlog.fetch_sub(1, Ordering::Relaxed);
            job();
        };
        match &self.pool {
            Pool::Own(pool) => pool.spawn_fifo(task),
            _ => rayon::spawn_fifo(task),
        }
    }
}

impl From<Arc<ThreadPool>> for Workers {
    /// The caller would only wait for a pool's single thread, and so does the work itself.
    fn from(pool: Arc<ThreadPool>) -> Self {
        let pool = if pool.current_num_threads() > 1 { Pool::Own(pool) } else { Pool::Caller };
        Self { pool, backlog: Arc::default() }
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

    /// Whether the jobs are so short that the threads may finish them all before the caller, which
    /// competes with those for a core, gets its turn to start more.
    pub(crate) fn may_run_dry(&self) -> bool {
        const BYTES_PER_THREAD: usize = 8 << 20;
        let threads = self.workers.threads();
        let bytes = CHUNK_BYTES.min(BYTES_PER_THREAD * threads);
        threads > 1 && self.jobs.len() < 8 * threads && self.bytes < bytes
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
        if matches!(self.workers.pool, Pool::Caller) {
            return self.jobs.push_back((Job::Done(job()), bytes));
        }
        let (sender, receiver) = mpsc::sync_channel(1);
        // Sending fails only if the pipeline was dropped, and then nobody wants the result.
        self.workers.spawn(move || drop(sender.send(panic::catch_unwind(AssertUnwindSafe(job)))));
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
