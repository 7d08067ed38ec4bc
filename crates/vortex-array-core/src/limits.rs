//! Bounds on what untrusted bytes may ask for.

use crate::{Error, ErrorKind, Result};

/// The largest structures that reading accepts. Anything beyond them is refused before the work is
/// done, with [`ErrorKind::Limit`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// How deep dtypes and layouts may nest. The default is 64.
    pub max_nesting: usize,
    /// How many encodings may be stacked on the same values. The default is 24.
    pub max_cascade: usize,
    /// How many fields a dtype may have, nested ones included. The default is 100,000.
    pub max_columns: usize,
    /// How many bytes one decoded array may take, and also its dictionaries, patches and other
    /// tables together. The default is 1 GiB.
    pub max_decoded_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { max_nesting: 64, max_cascade: 24, max_columns: 100_000, max_decoded_bytes: 1 << 30 }
    }
}

pub(crate) fn check_size(count: usize, bytes_each: usize, limit: usize) -> Result<()> {
    let bytes = count as u128 * bytes_each as u128;
    if bytes > limit as u128 {
        let message = format_args!("decoding needs {bytes} bytes, and the limit is {limit}");
        return Err(Error::new(ErrorKind::Limit, message));
    }
    Ok(())
}
