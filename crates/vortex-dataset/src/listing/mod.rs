//! Finds the files that folders and globs stand for.

mod pattern;

use std::cell::Cell;
use std::collections::HashSet;
use std::iter::successors;
use std::sync::Arc;
use std::{fmt, io};

use itertools::Itertools;
use vortex_array_core::{Error, ErrorKind, Result, bail};
use vortex_file::{ReadOptions, Source, VortexFile};

use self::pattern::Glob;
use crate::hive::{self, Pair};
use crate::{Entry, Found, Location};

/// Folders of table formats whose log says which files count.
const TABLE_LOGS: [&str; 2] = ["_delta_log", ".hoodie"];

/// The files of some sources, each once, with the partitions that their folders name.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Listing {
    /// In the order of the sources, and by path within each.
    pub files: Vec<ListedFile>,
    /// The files that are neither tables nor hidden, which a user may want to hear of.
    pub skipped: Vec<Entry>,
    /// Whether the only source is a file, and no folder or glob.
    pub is_lone_file: bool,
}

/// A file of a [`Listing`].
#[derive(Clone, Debug)]
pub struct ListedFile {
    pub(crate) entry: Entry,
    path: String,
    pub(crate) partition: Vec<Pair>,
    /// The file's bytes, if they are not at the entry's location.
    pub(crate) supplied: Option<Supplied>,
}

#[derive(Clone)]
pub(crate) struct Supplied(pub(crate) Arc<dyn Source>);

impl fmt::Debug for Supplied {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Supplied")
    }
}

impl ListedFile {
    pub(crate) fn new(entry: Entry, path: String) -> Self {
        let partition = path.split('/').dropping_back(1).filter_map(hive::parse).collect();
        Self { entry, path, partition, supplied: None }
    }

    pub(crate) fn open(&self, options: &ReadOptions) -> Result<VortexFile> {
        match &self.supplied {
            Some(Supplied(source)) => options.clone().open_source(source.clone()),
            None => self.entry.open(options),
        }
    }

    /// Its names, separated by `/`, below the folder that was listed. For a glob or one of several
    /// sources, any `key=value` folders right above that come first.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// The file.
    pub fn entry(&self) -> &Entry {
        &self.entry
    }

    pub(crate) fn has_partition(&self, key: &str) -> bool {
        self.partition.iter().any(|(known, _)| known == key)
    }

    /// The text of a partition value, unless it is null or the file has no such folder.
    pub(crate) fn partition_value(&self, key: &str) -> Option<&str> {
        self.partition.iter().rfind(|(known, _)| known == key)?.1.as_deref()
    }
}

impl Listing {
    /// Lists files, folders and globs, without opening any file. Of what a folder holds, the files
    /// whose names pass `is_table` count.
    ///
    /// # Errors
    ///
    /// If a source does not exist, cannot be listed or has no table.
    pub fn new(
        sources: impl IntoIterator<Item = Location>,
        is_table: impl Fn(&str) -> bool,
    ) -> Result<Self> {
        let (sources, mut listing) = (sources.into_iter().collect_vec(), Self::default());
        for source in &sources {
            let added = listing.add(source, sources.len() == 1, &is_table);
            added.map_err(|error| error.context(source))?;
        }
        let mut seen = HashSet::new();
        listing.files.retain(|file| seen.insert(file.entry.location().clone()));
        Ok(listing)
    }

    /// Whether a file or a folder is neither hidden nor a marker, such as `_SUCCESS`.
    pub fn is_visible(name: &str) -> bool {
        !name.starts_with('.') && (!name.starts_with('_') || name.contains('='))
    }

    fn add(
        &mut self,
        source: &Location,
        is_lone: bool,
        is_table: &dyn Fn(&str) -> bool,
    ) -> Result<()> {
        let (above, entries, takes_all) = match source.find()? {
            Found::File(entry) => {
                self.is_lone_file = is_lone;
                (source.parent().filter(|_| !is_lone), vec![entry], true)
            }
            Found::Folder => ((!is_lone).then(|| source.clone()), list(source, &|_| true)?, false),
            Found::Nothing => {
                let Some(glob) = Glob::of(source)? else {
                    return Err(not_found("there is no such file or folder"));
                };
                let mut entries = list(&glob.base, &|name| glob.may_lead_to_match(name))?;
                entries.retain(|entry| glob.matches(entry.relative_path()));
                (Some(glob.base.clone()), entries, glob.names_extension())
            }
        };
        let (tables, others): (Vec<_>, Vec<_>) =
            entries.into_iter().partition(|entry| takes_all || is_table(entry.relative_path()));
        match others.first() {
            _ if !tables.is_empty() => {}
            Some(other) => {
                bail!("it has only files of other kinds, such as {}", other.relative_path())
            }
            None => return Err(not_found("it has no files")),
        }
        let outer = above.map(|folder| partition_of(&folder)).unwrap_or_default();
        self.skipped.extend(others);
        self.files.extend(tables.into_iter().map(|entry| {
            let path = format!("{outer}{}", entry.relative_path());
            ListedFile::new(entry, path)
        }));
        Ok(())
    }
}

fn not_found(message: &str) -> Error {
    Error::new(ErrorKind::Io(io::ErrorKind::NotFound), message)
}

fn list(folder: &Location, keep: &dyn Fn(&str) -> bool) -> Result<Vec<Entry>> {
    let log = Cell::new(None);
    let entries = folder.list(|name| {
        log.set(log.get().or(TABLE_LOGS.into_iter().find(|log| *log == name)));
        Listing::is_visible(name) && keep(name)
    })?;
    match log.get() {
        None => Ok(entries),
        Some(log) => Err(Error::unsupported(format_args!(
            "it has a {log} folder, so some of its files may hold rows that were deleted or replaced"
        ))),
    }
}

/// The names of a folder and of those right above it, as far as they are partitions.
fn partition_of(folder: &Location) -> String {
    let folders = successors(Some(folder.clone()), Location::parent);
    let names = folders.map_while(|folder| Some(folder.file_name()?.into_owned()));
    let names = names.take_while(|name| hive::parse(name).is_some()).collect_vec();
    names.into_iter().rev().map(|name| name + "/").collect()
}
