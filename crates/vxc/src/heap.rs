//! Keeps the memory of one chunk for the next.

const LARGEST_FROM_HEAP: libc::c_int = 16 << 20;
const KEPT_WHEN_FREE: libc::c_int = 64 << 20;

/// Left to itself, glibc returns a chunk's buffers to the kernel, and each page faults in again.
#[allow(unsafe_code)]
pub(crate) fn keep_freed_memory() {
    // SAFETY: these calls only set thresholds, and a refusal leaves the defaults.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, LARGEST_FROM_HEAP);
        libc::mallopt(libc::M_TRIM_THRESHOLD, KEPT_WHEN_FREE);
    }
}
