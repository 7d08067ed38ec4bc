//! Work that holds no GIL, stops on Ctrl-C, and has threads in a forked child too.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::time::Duration;
use std::{io, process, thread};

use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use vortex_array_core::Result;

use crate::error::{panic_to_exception, to_exception};

const BETWEEN_SIGNAL_CHECKS: Duration = Duration::from_millis(50);
/// Time for stopped work to remove its unfinished output. A silent store is not waited for.
const GRACE: Duration = Duration::from_secs(2);

/// Runs work that is short, or calls back into Python, on the caller's thread.
pub(crate) fn detached<T: Send>(
    py: Python<'_>,
    work: impl FnOnce() -> Result<T> + Send,
) -> PyResult<T> {
    flatten(py.detach(|| panic::catch_unwind(AssertUnwindSafe(work))))
}

fn flatten<T>(outcome: thread::Result<Result<T>>) -> PyResult<T> {
    outcome.map_err(panic_to_exception)?.map_err(to_exception)
}

/// Tells work that a signal handler has raised an exception.
#[derive(Clone, Default)]
pub(crate) struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    /// The argument for a `with_stop`.
    pub(crate) fn stop(&self) -> impl Fn() -> bool + Send + Sync + use<> {
        let raised = self.0.clone();
        move || raised.load(Ordering::Relaxed)
    }

    /// Runs work on another thread, as only the caller's can run Python's signal handlers.
    pub(crate) fn watch<T: Send + 'static>(
        &self,
        py: Python<'_>,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let (sender, mut receiver) = mpsc::channel();
        thread::Builder::new().name("vxc".to_owned()).spawn(move || {
            // Nobody listens once the grace has passed.
            let _ = sender.send(panic::catch_unwind(AssertUnwindSafe(work)));
        })?;
        let mut wait = |time| {
            let receiver = &mut receiver;
            py.detach(move || receiver.recv_timeout(time).ok())
        };
        loop {
            if let Some(outcome) = wait(BETWEEN_SIGNAL_CHECKS) {
                return flatten(outcome);
            }
            if let Err(raised) = py.check_signals() {
                self.0.store(true, Ordering::Relaxed);
                wait(GRACE);
                return Err(raised);
            }
        }
    }
}

/// This process's pool, of as many threads as `pyarrow.cpu_count()`.
///
/// No pool is ever dropped, since a child of `fork` must not touch those of its parent.
pub(crate) fn pool(py: Python<'_>) -> PyResult<Arc<ThreadPool>> {
    // It is locked only under the GIL, and so never while Python forks.
    static POOLS: Mutex<BTreeMap<(u32, usize), Arc<ThreadPool>>> = Mutex::new(BTreeMap::new());
    let threads = py.import("pyarrow")?.call_method0("cpu_count")?.extract()?;
    match lock(&POOLS).entry((process::id(), threads)) {
        Entry::Occupied(known) => Ok(known.get().clone()),
        Entry::Vacant(place) => {
            let pool = ThreadPoolBuilder::new().num_threads(threads).build();
            Ok(place.insert(pool.map_err(io::Error::other)?.into()).clone())
        }
    }
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
