//! Ctrl-C and SIGTERM.
//!
//! They end the process at once, unless it holds something that would be left behind. Then they
//! end the command by the path of an error, which discards its unfinished output.

use std::ffi::c_int;
use std::io;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, low_level};

/// The signal that arrived, or zero.
static RECEIVED: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);
/// Whether the next signal ends the process.
static FATAL: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
/// The number of [`Deferral`]s, or `None` before the handlers are installed.
static DEFERRALS: Mutex<Option<usize>> = Mutex::new(None);

/// While one exists, the first signal only sets [`is_pending`]. A second one ends the process.
#[must_use]
pub(crate) struct Deferral(());

pub(crate) fn defer() -> io::Result<Deferral> {
    let mut deferrals = DEFERRALS.lock();
    if deferrals.is_none() {
        for signal in [SIGINT, SIGTERM].into_iter().filter(|&signal| !is_ignored(signal)) {
            flag::register_conditional_default(signal, FATAL.clone())?;
            flag::register(signal, FATAL.clone())?;
            flag::register_usize(signal, RECEIVED.clone(), signal as usize)?;
        }
    }
    *deferrals.get_or_insert(0) += 1;
    FATAL.store(is_pending(), Ordering::SeqCst);
    Ok(Deferral(()))
}

impl Drop for Deferral {
    fn drop(&mut self) {
        let mut deferrals = DEFERRALS.lock();
        *deferrals = deferrals.map(|count| count - 1);
        FATAL.fetch_or(*deferrals == Some(0), Ordering::SeqCst);
    }
}

/// Whether a deferred signal has arrived. Scans take this as their reason to stop.
pub(crate) fn is_pending() -> bool {
    RECEIVED.load(Ordering::Relaxed) != 0
}

/// Dies of the deferred signal, if there is one, so that a shell script stops too.
pub(crate) fn resume() {
    if let signal @ 1.. = RECEIVED.load(Ordering::Relaxed) {
        // If this fails, the command still exits with its error.
        let _ = low_level::emulate_default_handler(signal as c_int);
    }
}

/// A shell starts background jobs with SIGINT ignored, so that Ctrl-C spares them.
#[cfg(unix)]
#[allow(unsafe_code)]
fn is_ignored(signal: c_int) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and without a new action the call only fills it in.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut current) == 0
            && current.sa_sigaction == libc::SIG_IGN
    }
}

#[cfg(not(unix))]
fn is_ignored(_: c_int) -> bool {
    false
}
