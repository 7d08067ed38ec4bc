//! Memory maps of input files.

#![allow(unsafe_code)]

use std::fs::File;
use std::sync::Arc;

use memmap2::Mmap;

use crate::error::Result;

/// A shared, read-only memory map of a file.
#[derive(Clone)]
pub(super) struct Mapping(Arc<Mmap>);

impl Mapping {
    pub(super) fn new(file: &File) -> Result<Self> {
        #[cfg(unix)]
        fail_on_bus_error();
        // SAFETY: the map is only read. Like every reader of mapped files, we rely on no other
        // process changing the input meanwhile; our own output replaces files by renaming.
        Ok(Self(Arc::new(unsafe { Mmap::map(file) }?)))
    }

    /// Keeps resident memory flat for large files.
    pub(super) fn release_pages(&self) {
        #[cfg(unix)]
        if self.0.len() > crate::formats::batching::BATCH_BYTES {
            // SAFETY: the pages are clean and backed by the file, so a batch that still points at
            // them faults the same bytes back in. A refusal only leaves them resident.
            let _ = unsafe { self.0.unchecked_advise(memmap2::UncheckedAdvice::DontNeed) };
        }
    }
}

impl AsRef<[u8]> for Mapping {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

/// Reading a page that a file has lost raises SIGBUS, from which there is no way back. This makes
/// it an ordinary failure. No output has been committed that depends on the page.
#[cfg(unix)]
fn fail_on_bus_error() {
    extern "C" fn fail(_: libc::c_int) {
        const MESSAGE: &str = "error: the Arrow input changed while it was being read\n";
        // SAFETY: both calls are safe in a signal handler, and the message is static.
        unsafe {
            libc::write(libc::STDERR_FILENO, MESSAGE.as_ptr().cast(), MESSAGE.len());
            libc::_exit(1)
        }
    }
    // SAFETY: the handler has the signature that `signal` expects, and never returns.
    unsafe { libc::signal(libc::SIGBUS, fail as *const () as libc::sighandler_t) };
}
