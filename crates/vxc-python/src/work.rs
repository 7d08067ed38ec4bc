//! Work that holds no GIL, stops on Ctrl-C, and has threads in a forked child too.
//!
//! Only the caller's thread can run Python's signal handlers, so work that may take long runs on
//! another while the caller waits.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;
use std::{io, iter, process, thread};

use arrow_array::RecordBatch;
use itertools::Itertools;
use parking_lot::Mutex;
use pyo3::prelude::*;
use pyo3::types::PyIterator;
use rayon::{ThreadPool, ThreadPoolBuilder};
use vortex_array_core::Result;

use crate::batches::Batches;
use crate::error::{panic_to_exception, to_exception};

const BETWEEN_SIGNAL_CHECKS: Duration = Duration::from_millis(50);
/// Time for stopped work to remove its unfinished output. A silent store is not waited for.
const GRACE: Duration = Duration::from_secs(2);

/// Runs work that is short on the caller's thread.
pub(crate) fn detached<T: Send>(
    py: Python<'_>,
    work: impl FnOnce() -> Result<T> + Send,
) -> PyResult<T> {
    flatten(py.detach(|| panic::catch_unwind(AssertUnwindSafe(work))))
}

fn flatten<T>(outcome: thread::Result<Result<T>>) -> PyResult<T> {
    outcome.map_err(panic_to_exception)?.map_err(to_exception)
}

/// The rows that Python hands to a write.
pub(crate) type Input = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

/// What work tells the caller's thread.
enum Event<T> {
    /// It wants the batches of the input's next table, or `None` at the end.
    NeedsInput(mpsc::Sender<Option<Vec<RecordBatch>>>),
    Done(thread::Result<Result<T>>),
}

/// Tells work that Python has raised an exception.
#[derive(Clone, Default)]
pub(crate) struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    /// The argument for a `with_stop`.
    pub(crate) fn stop(&self) -> impl Fn() -> bool + Send + Sync + use<> {
        let raised = self.0.clone();
        move || raised.load(Ordering::Relaxed)
    }

    /// Runs work, and waits for its outcome or for a signal.
    pub(crate) fn watch<T: Send + 'static>(
        &self,
        py: Python<'_>,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> PyResult<T> {
        self.run(py, None, |_| work())
    }

    /// [`watch`](Self::watch) for work that takes the rows of an iterable of tables. That advances
    /// on the caller's thread, to which it may be tied, and its exceptions stay whole.
    pub(crate) fn feed<T: Send + 'static>(
        &self,
        tables: &Bound<'_, PyAny>,
        work: impl FnOnce(Input) -> Result<T> + Send + 'static,
    ) -> PyResult<T> {
        self.run(tables.py(), Some(tables.try_iter()?), work)
    }

    fn run<T: Send + 'static>(
        &self,
        py: Python<'_>,
        mut tables: Option<Bound<'_, PyIterator>>,
        work: impl FnOnce(Input) -> Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let (events, mut receiver) = mpsc::channel();
        let worker = Worker::take()?;
        worker.start(move || {
            let outcome = panic::catch_unwind(AssertUnwindSafe(|| work(input(events.clone()))));
            // Nobody listens once the grace has passed.
            let _ = events.send(Event::Done(outcome));
        });
        let mut wait = |time| {
            let receiver = &mut receiver;
            py.detach(move || receiver.recv_timeout(time).ok())
        };
        let raised = loop {
            let served = match wait(BETWEEN_SIGNAL_CHECKS) {
                Some(Event::Done(outcome)) => {
                    worker.release();
                    return flatten(outcome);
                }
                Some(Event::NeedsInput(reply)) => {
                    let table = tables.as_mut().and_then(Iterator::next);
                    let next = table.map(|table| Ok(Batches::import(&table?)?.batches)).transpose();
                    next.map(|batches| drop(reply.send(batches)))
                }
                None => Ok(()),
            };
            if let Err(raised) = served.and_then(|()| py.check_signals()) {
                break raised;
            }
        };
        self.0.store(true, Ordering::Relaxed);
        while let Some(Event::NeedsInput(_)) = wait(GRACE) {}
        Err(raised)
    }
}

/// A request without a reply is an error, so that a failed input never looks like a complete one.
fn input<T: Send + 'static>(events: mpsc::Sender<Event<T>>) -> Input {
    let tables = iter::from_fn(move || {
        let (reply, receiver) = mpsc::channel();
        let _ = events.send(Event::NeedsInput(reply));
        receiver.recv().map_err(|_| io::Error::from(io::ErrorKind::Interrupted).into()).transpose()
    });
    Box::new(tables.fuse().flatten_ok())
}

type Job = Box<dyn FnOnce() + Send>;

/// A thread that is kept for the next call, since a new one must fault in its stack and its heap.
struct Worker(mpsc::Sender<Job>);

/// By process, as a child of `fork` must not touch those of its parent. Like the pools, they are
/// locked only under the GIL, and so never while Python forks.
static IDLE_WORKERS: Mutex<BTreeMap<u32, Vec<Worker>>> = Mutex::new(BTreeMap::new());

impl Worker {
    fn take() -> io::Result<Self> {
        if let Some(idle) = IDLE_WORKERS.lock().get_mut(&process::id()).and_then(Vec::pop) {
            return Ok(idle);
        }
        let (sender, jobs) = mpsc::channel::<Job>();
        let run_jobs = || jobs.into_iter().for_each(|job| job());
        thread::Builder::new().name("vxc".to_owned()).spawn(run_jobs)?;
        Ok(Self(sender))
    }

    fn start(&self, job: impl FnOnce() + Send + 'static) {
        self.0.send(Box::new(job)).expect("jobs catch their panics, so the thread is alive");
    }

    fn release(self) {
        IDLE_WORKERS.lock().entry(process::id()).or_default().push(self);
    }
}

/// This process's pool, of as many threads as `pyarrow.cpu_count()`.
///
/// No pool is ever dropped, since a child of `fork` must not touch those of its parent.
pub(crate) fn pool(py: Python<'_>) -> PyResult<Arc<ThreadPool>> {
    static POOLS: Mutex<BTreeMap<(u32, usize), Arc<ThreadPool>>> = Mutex::new(BTreeMap::new());
    let threads = threads(py)?;
    match POOLS.lock().entry((process::id(), threads)) {
        Entry::Occupied(known) => Ok(known.get().clone()),
        Entry::Vacant(place) => {
            let pool = ThreadPoolBuilder::new().num_threads(threads).build();
            Ok(place.insert(pool.map_err(io::Error::other)?.into()).clone())
        }
    }
}

pub(crate) fn threads(py: Python<'_>) -> PyResult<usize> {
    py.import("pyarrow")?.call_method0("cpu_count")?.extract()
}
