//! An input that is a file, a folder or a glob.

use anyhow::{Result, anyhow};
use vortex_array_core::Error;
use vortex_convert::Format;
use vortex_dataset::{Dataset, DatasetOptions, ListedFile, Listing, Location};

use super::Threads;
use crate::terminal::figures::counted;
use crate::{interrupt, terminal};

/// Vortex files as one table.
pub(super) struct Tables {
    pub(super) source: Location,
    pub(super) files: Vec<ListedFile>,
    pub(super) is_lone_file: bool,
    pub(super) dataset: Dataset,
}

impl Tables {
    pub(super) fn open(source: &Location, threads: Threads) -> Result<Self> {
        let Listing { files, is_lone_file, .. } = list(source, Dataset::is_vortex)?;
        let dataset = dataset_of(&files, threads)?;
        Ok(Self { source: source.clone(), files, is_lone_file, dataset })
    }

    /// Says what could not be done with the input, in front of an error.
    pub(super) fn cannot(&self, verb: &'static str) -> impl Fn(Error) -> anyhow::Error + use<> {
        let source = self.source.clone();
        let is_foreign =
            self.is_lone_file && Format::of(&source).is_ok_and(|of| of != Format::Vortex);
        let hint = if is_foreign { " as a Vortex file (`vxc compress` makes one)" } else { "" };
        move |error| explained(error, &source, format!("cannot {verb} {source}{hint}"))
    }
}

/// A command reads each segment once, and so keeps none.
pub(super) fn dataset_options(threads: Threads) -> DatasetOptions {
    let options = DatasetOptions::new().with_threads(threads.count()).with_cache_bytes(0);
    options.with_stop(interrupt::is_pending)
}

pub(super) fn dataset_of(files: &[ListedFile], threads: Threads) -> Result<Dataset> {
    Ok(dataset_options(threads).open_listed(files.to_vec())?)
}

/// Lists an input, and warns of the files in it that are no such tables.
pub(super) fn list(source: &Location, is_table: impl Fn(&str) -> bool) -> Result<Listing> {
    let listing = Listing::new([source.clone()], is_table);
    let listing =
        listing.map_err(|error| explained(error, source, format!("cannot read {source}")))?;
    if let Some(first) = listing.skipped.first() {
        let (files, name) = (counted(listing.skipped.len() as u64, "file"), first.location());
        terminal::warning(format_args!("left out {files} of another kind, such as {name}"));
    }
    Ok(listing)
}

/// The library names a file in front of its errors, which need not be said twice.
fn explained(error: Error, source: &Location, context: String) -> anyhow::Error {
    match error.to_string().strip_prefix(&format!("{source}: ")) {
        Some(cause) => anyhow!("{context}: {cause}"),
        None => anyhow::Error::from(error).context(context),
    }
}
