//! The one rule of writing to a folder: a write adds files, or replaces its own source's earlier
//! output. Anything else is refused before the folder changes.
//!
//! A [`FolderWrite`] finds what it may replace ([`claim`]) and whether it suits the rest ([`fit`]).
//! Before its first file appears it puts itself on [record](record) as unfinished, and it takes
//! that back once its stale files are gone. Readers go by the record, so a write that is killed in
//! between never gives them a partial or a doubled total.

mod change;
mod claim;
mod fit;
mod job;
mod plan;
pub(crate) mod record;
mod tree;

use vortex_array_core::{Edition, Error, Result, edition, ensure};

pub(crate) use self::claim::WriteSource;
pub use self::job::FolderJob;
pub(crate) use self::plan::{FolderWrite, Request, random_id};
pub use self::tree::{TreeOptions, TreeWriter};
use crate::Location;
use crate::listing::{self, Listing};

/// That of a new folder, as of a single file.
pub(crate) static DEFAULT_EDITION: &Edition = &edition::PREVIEW_2026_11_0;

/// Checks that one file may be written at a location, from the rows of some sources.
///
/// # Errors
///
/// If it would lie within a table, or become a part of a folder or a glob that it is made from,
/// which would then have its rows twice.
pub fn check_output(output: &Location, sources: &[Location]) -> Result<()> {
    let checked = output.canonical().and_then(|file| {
        listing::check_ancestors(file.ancestors().skip(1))?;
        sources.iter().try_for_each(|source| {
            ensure!(
                !Listing::would_include(source, &file)?,
                "it would be a part of {source}, which would then have its rows twice; write it \
                 somewhere else"
            );
            Ok(())
        })
    });
    checked.map_err(|error: Error| error.context(output))
}
