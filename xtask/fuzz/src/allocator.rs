//! An allocator that refuses large requests, which aborts the program. libFuzzer's own
//! `-malloc_limit_mb` sees allocations only under a sanitizer.

use std::alloc::{GlobalAlloc, Layout, System};

use crate::MAX_DECODED_BYTES;

/// Leaves room for an index of eight bytes for each decoded byte, in a vector that doubles.
const MAX_ALLOCATION: usize = 16 * MAX_DECODED_BYTES;

struct Capped;

#[global_allocator]
static ALLOCATOR: Capped = Capped;

// SAFETY: each request either fails or goes to the system's allocator.
unsafe impl GlobalAlloc for Capped {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if layout.size() > MAX_ALLOCATION {
            return std::ptr::null_mut();
        }
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: `System` made this allocation.
        unsafe { System.dealloc(pointer, layout) }
    }
}
