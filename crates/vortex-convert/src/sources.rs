//! Finds out what a location holds, and opens it.

use std::path::Path;

use vortex_dataset::{Dataset, Entry, ListedFile, Listing, Location, Table};

use crate::Converter;
use crate::converter::counted;
use crate::error::{Context, Result, bail, ensure};
use crate::formats::{Format, InputOptions, Source, is_standard_stream};

/// What a source stands for.
pub(crate) enum Contents {
    Pipe,
    File(Entry),
    /// The files of a folder or a glob.
    Files(Vec<ListedFile>),
    Table(Dataset),
}

impl Converter {
    /// Opens a file, a folder, a glob, a table, a pipe or `-`, of any formats, as one stream.
    /// Folders named `key=value` become columns.
    ///
    /// # Errors
    ///
    /// If it cannot be read, or its files do not make one table.
    pub fn open(&self, source: &Location, options: &InputOptions) -> Result<Source> {
        self.open_contents(source, &self.list(source, options)?, options)
    }

    /// Opens a Vortex file, a folder or a glob of them, or a table, for queries.
    ///
    /// # Errors
    ///
    /// If it cannot be listed, or is of another format.
    pub fn open_vortex(&self, source: &Location) -> Result<Dataset> {
        let options = self.dataset_options();
        let options = self.as_of.into_iter().fold(options, |options, at| options.with_as_of(at));
        let dataset = options.open([source.clone()])?;
        self.warn_of_skipped(dataset.skipped());
        let is_foreign = Format::of(source).is_ok_and(|format| format != Format::Vortex);
        if is_foreign && is_lone_file(&dataset, source) {
            dataset.schema().context("expected a Vortex file, which `vxc compress` makes")?;
        }
        Ok(dataset)
    }

    /// Whether a source has only Vortex files, so that a [`Dataset`] can read it.
    ///
    /// # Errors
    ///
    /// If it cannot be listed.
    pub fn is_vortex(&self, source: &Location) -> Result<bool> {
        Ok(match Self::new().list(source, &InputOptions::default())? {
            Contents::Pipe => false,
            Contents::File(_) => Format::of(source).ok().is_none_or(|own| own == Format::Vortex),
            Contents::Files(files) => files.iter().all(|file| Dataset::is_vortex(file.path())),
            Contents::Table(_) => true,
        })
    }

    pub(crate) fn list(&self, source: &Location, options: &InputOptions) -> Result<Contents> {
        // Whatever keeps a table from being seen also fails the listing, which tells the cause.
        let is_table = || Table::exists(source).unwrap_or(false);
        let is_named_as_file = !source.ends_with_slash() && Format::of(source).is_ok();
        let is_readable = |path: &str| options.file_type(&Path::new(path).into()).is_ok();
        let contents = if is_pipe(source) {
            Contents::Pipe
        } else if !is_named_as_file && is_table() {
            return self.open_vortex(source).map(Contents::Table);
        } else {
            let mut listing = match Listing::new([source.clone()], is_readable) {
                Err(_) if is_table() => return self.open_vortex(source).map(Contents::Table),
                listing => listing?,
            };
            self.warn_of_skipped(&listing.skipped);
            match listing.files.pop_if(|_| listing.is_lone_file) {
                Some(file) => Contents::File(file.entry().clone()),
                None if options.format.is_some() => Contents::Files(listing.files),
                None => Contents::Files(refuse_stray_json(listing.files).context(source)?),
            }
        };
        ensure!(self.as_of.is_none(), "{source} is not a table, and so has no earlier versions");
        Ok(contents)
    }

    pub(crate) fn open_contents(
        &self,
        source: &Location,
        contents: &Contents,
        options: &InputOptions,
    ) -> Result<Source> {
        match contents {
            Contents::Pipe | Contents::File(_) => Source::open(source, options, self.threads),
            // Declared types also reach partition columns, and those that only some files have.
            Contents::Files(files) => Source::open_all(files, options, self.threads)
                .and_then(|(rows, _)| options.types.apply(rows))
                .with_context(|| format!("cannot merge {source}")),
            Contents::Table(dataset) => {
                let batches = dataset.scan().batches()?;
                let rows = Source::new(batches.schema(), Some(dataset.rows()?), batches);
                options.types.apply(Source { bytes: Some(dataset.size()), ..rows })
            }
        }
    }

    fn warn_of_skipped(&self, skipped: &[Entry]) {
        let (files, first) = (counted(skipped.len() as u64, "file"), skipped.first());
        let name = first.map(Entry::location);
        self.warn(name.map(|name| format!("left out {files} of another kind, such as {name}")));
    }
}

impl Contents {
    pub(crate) fn entries(&self) -> Vec<&Entry> {
        match self {
            Self::Pipe => Vec::new(),
            Self::File(entry) => vec![entry],
            Self::Files(files) => files.iter().map(ListedFile::entry).collect(),
            Self::Table(dataset) => dataset.files().collect(),
        }
    }

    /// Leaves out the Vortex files of a folder that lies within the source, and so is no part of it.
    pub(crate) fn apart_from(mut self, source: &Location, inner: &Location) -> Result<Self> {
        if let Self::Files(files) = &mut self
            && !source.is_within(inner)
        {
            files.retain(|file| {
                !Dataset::is_vortex(file.path()) || !file.entry().location().is_within(inner)
            });
            ensure!(!files.is_empty(), "{source} has no files outside {inner}");
        }
        Ok(self)
    }
}

/// Whether a dataset was opened from the name of its only file.
pub fn is_lone_file(dataset: &Dataset, source: &Location) -> bool {
    dataset.files().map(Entry::location).eq([source])
}

/// Beside files of other formats, a `.json` file is as likely to describe them as to hold rows.
fn refuse_stray_json(files: Vec<ListedFile>) -> Result<Vec<ListedFile>> {
    let is_json = |path: &&str| path.to_ascii_lowercase().ends_with(".json");
    let paths = files.iter().map(ListedFile::path);
    match paths.clone().find(is_json) {
        Some(json) if !paths.clone().all(|path| is_json(&path)) => bail!(
            "{json} may or may not hold rows; choose files with a glob, rename it to .jsonl, or \
             hide it by starting its name with _"
        ),
        _ => Ok(files),
    }
}

fn is_pipe(source: &Location) -> bool {
    let found = source.as_path().and_then(|path| path.metadata().ok());
    is_standard_stream(source) || found.is_some_and(|found| !found.is_file() && !found.is_dir())
}
