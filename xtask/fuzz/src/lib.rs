//! What the fuzz targets and the maker of their seeds share.

mod allocator;
mod case;
mod operations;
mod outline;

use std::sync::LazyLock;

// An instrumented program needs libFuzzer's hooks, even if it is no target.
use libfuzzer_sys as _;
use vortex_array_core::{Limits, Session};

pub use crate::case::{Case, DTYPES, Notation};

const MAX_DECODED_BYTES: usize = 2 << 20;

/// Every encoding, with limits so low that code which ignores them stands out.
pub static SESSION: LazyLock<Session> = LazyLock::new(|| {
    let mut limits = Limits::default();
    limits.max_columns = 256;
    limits.max_decoded_bytes = MAX_DECODED_BYTES;
    vortex_btrblocks::session().with_limits(limits)
});
