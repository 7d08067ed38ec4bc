//! Finds out what a location holds, and opens it.

use std::collections::HashSet;
use std::path::Path;

use vortex_dataset::{Dataset, ListedFile, Listing, Location};

use crate::Converter;
use crate::converter::counted;
use crate::error::{Context, Result, ensure};
use crate::formats::{Format, InputOptions, Source, is_standard_stream};
use crate::names::{WILDCARDS, vortex_path};

/// What a source stands for.
pub(crate) enum Contents {
    /// A file or a pipe.
    One,
    /// The files of a folder or a glob.
    Files(Vec<ListedFile>),
}

/// Vortex files as one table.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct VortexFiles {
    /// The file, folder or glob.
    pub location: Location,
    /// Whether that is a file.
    pub is_lone_file: bool,
    /// The rows.
    pub dataset: Dataset,
    pub(crate) listed: Vec<ListedFile>,
}

impl Converter {
    /// Opens a file, a folder, a glob, a pipe or `-`, of any formats, as one stream. Folders named
    /// `key=value` become columns.
    ///
    /// # Errors
    ///
    /// If it cannot be read, or its files do not make one table.
    pub fn open(&self, source: &Location, options: &InputOptions) -> Result<Source> {
        self.open_contents(source, &self.list(source, options)?, options)
    }

    /// Opens a Vortex file, or a folder or a glob of them, for queries.
    ///
    /// # Errors
    ///
    /// If it cannot be listed, or is of another format.
    pub fn open_vortex(&self, source: &Location) -> Result<VortexFiles> {
        let Listing { files, is_lone_file, .. } = self.listing(source, Dataset::is_vortex)?;
        let dataset = self.dataset_options().open_listed(files.clone())?;
        if is_lone_file && Format::of(source).is_ok_and(|format| format != Format::Vortex) {
            dataset.schema().context("expected a Vortex file, which `vxc compress` makes")?;
        }
        Ok(VortexFiles { location: source.clone(), is_lone_file, dataset, listed: files })
    }

    /// Whether a source has only Vortex files, so that a [`Dataset`] can read it.
    ///
    /// # Errors
    ///
    /// If it cannot be listed.
    pub fn is_vortex(&self, source: &Location) -> Result<bool> {
        Ok(match Self::new().list(source, &InputOptions::default())? {
            Contents::One => Format::of(source).ok().is_none_or(|format| format == Format::Vortex),
            Contents::Files(files) => files.iter().all(|file| Dataset::is_vortex(file.path())),
        })
    }

    pub(crate) fn list(&self, source: &Location, options: &InputOptions) -> Result<Contents> {
        if !may_be_many(source) {
            return Ok(Contents::One);
        }
        let listing =
            self.listing(source, |name| options.file_type(&Path::new(name).into()).is_ok())?;
        if listing.is_lone_file {
            return Ok(Contents::One);
        }
        let mut files = listing.files;
        let foreign = files.iter().map(ListedFile::path).filter(|path| !Dataset::is_vortex(path));
        let made: HashSet<_> = foreign.map(vortex_path).collect();
        files.retain(|file| !made.contains(file.path()));
        Ok(Contents::Files(files))
    }

    pub(crate) fn open_contents(
        &self,
        source: &Location,
        contents: &Contents,
        options: &InputOptions,
    ) -> Result<Source> {
        match contents {
            Contents::One => Source::open(source, options, self.threads),
            // Declared types also reach partition columns, and those that only some files have.
            Contents::Files(files) => Source::open_all(files, options, self.threads)
                .and_then(|(rows, _)| options.types.apply(rows))
                .with_context(|| format!("cannot merge {source}")),
        }
    }

    fn listing(&self, source: &Location, is_table: impl Fn(&str) -> bool) -> Result<Listing> {
        let listing = Listing::new([source.clone()], is_table)?;
        if let Some(first) = listing.skipped.first() {
            let (files, name) = (counted(listing.skipped.len() as u64, "file"), first.location());
            self.warn([format!("left out {files} of another kind, such as {name}")]);
        }
        Ok(listing)
    }
}

impl Contents {
    /// Leaves out the files of a folder that lies within the source, and so is no part of it.
    pub(crate) fn apart_from(mut self, source: &Location, inner: &Location) -> Result<Self> {
        if let Self::Files(files) = &mut self
            && !source.is_within(inner)
        {
            files.retain(|file| !file.entry().location().is_within(inner));
            ensure!(!files.is_empty(), "{source} has no table outside {inner}");
        }
        Ok(self)
    }
}

/// A listing refuses a pipe.
fn may_be_many(source: &Location) -> bool {
    let is_pattern = source.to_string().contains(WILDCARDS) || source.ends_with_slash();
    let is_folder = |path: &Path| path.metadata().map_or(is_pattern, |found| found.is_dir());
    !is_standard_stream(source) && source.as_path().is_none_or(is_folder)
}
