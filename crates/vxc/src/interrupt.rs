//! Lets Ctrl-C end a command by the path of an error, which discards its unfinished output.

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use anyhow::{Result, ensure};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, low_level};

/// The signal that arrived, or zero.
static RECEIVED: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// From now on, the first signal only makes [`check`] fail. A second one ends the process.
pub(crate) fn defer() -> Result<()> {
    let repeated = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        flag::register_conditional_default(signal, repeated.clone())?;
        flag::register(signal, repeated.clone())?;
        flag::register_usize(signal, RECEIVED.clone(), signal as usize)?;
    }
    Ok(())
}

pub(crate) fn check() -> Result<()> {
    ensure!(RECEIVED.load(Ordering::Relaxed) == 0, "interrupted");
    Ok(())
}

/// Dies of the deferred signal, if there is one, so that a shell script stops too.
pub(crate) fn resume() {
    if let signal @ 1.. = RECEIVED.load(Ordering::Relaxed) {
        // If this fails, the command still exits with its error.
        let _ = low_level::emulate_default_handler(signal as c_int);
    }
}
