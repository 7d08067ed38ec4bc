//! Opening files, folders, globs and tables.

use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;
use vortex_array_core::{Result, ensure};
use vortex_file::Source;
use vortex_log::Log;

use super::{Dataset, DatasetOptions, Members};
use crate::listing::Supplied;
use crate::schema::Partitions;
use crate::{Entry, ListedFile, Listing, Location};

impl DatasetOptions {
    /// Lists files, folders and globs as one dataset, or reads the log of one table.
    ///
    /// # Errors
    ///
    /// As [`Listing::new`] and [`Table::dataset`](crate::Table::dataset), or if there is no source.
    pub fn open(self, sources: impl IntoIterator<Item = Location>) -> Result<Dataset> {
        self.open_with(sources, |sources| Listing::new(sources, Dataset::is_vortex))
    }

    /// [`open`](Self::open), in which one source gets the partition columns that it would among many.
    ///
    /// # Errors
    ///
    /// As [`open`](Self::open).
    pub fn open_list(self, sources: impl IntoIterator<Item = Location>) -> Result<Dataset> {
        self.open_with(sources, |sources| Listing::of_list(sources, Dataset::is_vortex))
    }

    fn open_with(
        self,
        sources: impl IntoIterator<Item = Location>,
        list: impl FnOnce(Vec<Location>) -> Result<Listing>,
    ) -> Result<Dataset> {
        let (sources, as_of) = (sources.into_iter().collect_vec(), self.as_of);
        let log = sources.iter().exactly_one().ok().cloned().map(Log::new);
        // A file is spared the question. Any table that is missed here fails to be listed.
        let is_file =
            |log: &Log| log.location().file_name().is_some_and(|n| Dataset::is_vortex(&n));
        let is_hinted = |log: &&Log| !is_file(log) && log.has_hint().unwrap_or(false);
        if let Some(log) = log.as_ref().filter(is_hinted) {
            return self.open_table(log, as_of);
        }
        match (list(sources), log) {
            (Ok(listing), _) => self.open_listing(listing.files, listing.skipped),
            (Err(_), Some(log)) if log.exists().unwrap_or(false) => self.open_table(&log, as_of),
            (Err(error), _) => Err(error),
        }
    }

    /// A dataset of one file that has no location, such as one in memory. Errors call it `name`,
    /// and [`Dataset::to_bytes`] refuses it.
    ///
    /// # Errors
    ///
    /// If the source cannot tell its size.
    pub fn open_source(self, name: &str, source: impl Source) -> Result<Dataset> {
        let entry = Entry::new(Path::new(name).into(), String::new(), source.size()?, None);
        let mut file = ListedFile::new(entry, String::new());
        file.supplied = Some(Supplied(Arc::new(source)));
        self.open_listed(vec![file])
    }

    /// A dataset of files that have been listed.
    ///
    /// # Errors
    ///
    /// If there are none.
    pub fn open_listed(self, files: Vec<ListedFile>) -> Result<Dataset> {
        self.open_listing(files, Vec::new())
    }

    fn open_listing(self, files: Vec<ListedFile>, skipped: Vec<Entry>) -> Result<Dataset> {
        ensure!(!files.is_empty(), "a dataset needs at least one file");
        ensure!(self.as_of.is_none(), "only a table has versions to choose from, and this is none");
        let keys = Partitions::infer(&files);
        let members = Members::new(self, files.into(), keys, None);
        Ok(Dataset(Members { skipped: skipped.into(), ..members }.into()))
    }
}

impl Dataset {
    /// [`DatasetOptions::open`] for one source, with the defaults.
    ///
    /// # Errors
    ///
    /// As [`DatasetOptions::open`].
    pub fn open(source: impl Into<Location>) -> Result<Self> {
        DatasetOptions::new().open([source.into()])
    }

    /// Whether a name ends in `.vortex`, as those do that a folder gives to a dataset.
    pub fn is_vortex(name: &str) -> bool {
        Path::new(name)
            .extension()
            .is_some_and(|extension| extension.eq_ignore_ascii_case("vortex"))
    }
}
