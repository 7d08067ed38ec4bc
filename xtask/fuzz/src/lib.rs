//! What the fuzz targets and the maker of their seeds share.

mod allocator;
mod case;
mod family;
mod operations;
mod outline;

use std::sync::LazyLock;

use vortex_array_core::{Limits, Session};

pub use crate::case::{Case, DTYPES, Notation};
pub use crate::family::{BINNED, DECIMAL, Family, STRINGS};

const MAX_DECODED_BYTES: usize = 2 << 20;

/// Every encoding, with limits so low that code which ignores them stands out.
pub static SESSION: LazyLock<Session> = LazyLock::new(|| {
    let mut limits = Limits::default();
    limits.max_columns = 256;
    limits.max_decoded_bytes = MAX_DECODED_BYTES;
    vortex_btrblocks::session().with_limits(limits)
});
