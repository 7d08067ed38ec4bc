//! The bytes of a file, apart from its arrays.

pub(crate) mod checksums;
pub(crate) mod dtype;
pub(crate) mod edition;
#[rustfmt::skip]
#[allow(clippy::all, clippy::undocumented_unsafe_blocks, nonstandard_style, unsafe_code, unreachable_pub, unused)]
mod file_generated;
pub(crate) mod file_stats;
pub(crate) mod footer;
pub(crate) mod layout;
pub(crate) mod layout_ids;
pub(crate) mod layout_plan;
pub(crate) mod links;
pub(crate) mod orders;
pub(crate) mod schema;
pub(crate) mod tail;
pub(crate) mod zone_map;

use std::fmt::Display;

use flatbuffers::{
    FlatBufferBuilder, Follow, InvalidFlatbuffer, Verifiable, VerifierOptions, WIPOffset,
};
use vortex_array_core::{Error, ErrorKind, Limits, Result};

/// Verifies an untrusted FlatBuffer, and returns its root.
pub(crate) fn verified<'a, T>(bytes: &'a [u8], what: &str, limits: &Limits) -> Result<T::Inner>
where
    T: Follow<'a> + Verifiable + 'a,
{
    verified_sharing::<T>(bytes, what, limits, 0)
}

/// Like [`verified`], for a FlatBuffer that would be up to `shared_bytes` longer if none of its nodes
/// were shared.
fn verified_sharing<'a, T>(
    bytes: &'a [u8],
    what: &str,
    limits: &Limits,
    shared_bytes: usize,
) -> Result<T::Inner>
where
    T: Follow<'a> + Verifiable + 'a,
{
    let options = verifier_options(bytes.len().saturating_add(shared_bytes), limits);
    flatbuffers::root_with_opts::<T>(&options, bytes).map_err(|error| match error {
        InvalidFlatbuffer::DepthLimitReached => too_deep(what, limits),
        error => broken(what, &error),
    })
}

/// Nodes that are shared count each time, so work stays in proportion to the size.
fn verifier_options(size: usize, limits: &Limits) -> VerifierOptions {
    VerifierOptions {
        max_depth: limits.max_nesting.saturating_add(4).saturating_mul(2),
        max_tables: size / 4,
        max_apparent_size: size.saturating_mul(16),
        ignore_missing_null_terminator: false,
    }
}

fn broken(what: &str, error: &dyn Display) -> Error {
    let reason = error.to_string();
    let reason = reason.lines().next().unwrap_or_default();
    Error::invalid(format_args!("the {what} is broken: {reason}"))
}

fn too_deep(what: &str, limits: &Limits) -> Error {
    let message = format_args!("the {what} nests more than {} deep", limits.max_nesting);
    Error::new(ErrorKind::Limit, message)
}

pub(crate) fn finished<T>(mut builder: FlatBufferBuilder<'_>, root: WIPOffset<T>) -> Vec<u8> {
    builder.finish_minimal(root);
    builder.finished_data().to_vec()
}

/// A count in the width that the format gives it.
pub(crate) fn narrow<T: TryFrom<usize>>(count: usize, what: &str) -> Result<T> {
    let too_many =
        |_| Error::new(ErrorKind::Limit, format_args!("a file cannot have {count} {what}"));
    T::try_from(count).map_err(too_many)
}
