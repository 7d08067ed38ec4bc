//! Finds the files that folders and globs stand for.

mod inputs;
mod kinds;
mod logs;
mod pattern;
mod recorded;
mod walk;

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;
use std::{fmt, io};

use itertools::Itertools;
use vortex_array_core::{Error, ErrorKind, Result, bail};
use vortex_file::{ReadOptions, Source, VortexFile};

use self::pattern::Glob;
use self::recorded::{Candidates, RecordedFolder};
pub(crate) use self::walk::{Walk, without_repeats};
use crate::folder::record;
use crate::hive::{self, Pair};
use crate::{Entry, Found, Location};

/// The files of some sources, each once, with the partitions that their folders name.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Listing {
    /// In the order of the sources, and by path within each.
    pub files: Vec<ListedFile>,
    /// The visible files that hold no rows, such as a README, which a user may want to hear of.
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
    /// Files with the same number have the same schema, as their folder's record tells.
    pub(crate) schema_id: Option<u64>,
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
        Self { partition: hive::pairs_of(&path).collect(), path, ..Self::unpartitioned(entry) }
    }

    /// A file whose folders give it no columns.
    pub(crate) fn unpartitioned(entry: Entry) -> Self {
        let path = entry.relative_path().to_owned();
        Self { entry, path, partition: Vec::new(), supplied: None, schema_id: None }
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
    /// whose names pass `is_table` count. A Vortex file that was made from another file of the
    /// folder counts only if that one does not.
    ///
    /// # Errors
    ///
    /// If a source does not exist, cannot be listed or has no such file. If it has another file
    /// that may hold rows, lacks one that is on record, or a write to it has not finished. If it is
    /// a table with a log, or a part of one other than a lone file.
    pub fn new(
        sources: impl IntoIterator<Item = Location>,
        is_table: impl Fn(&str) -> bool,
    ) -> Result<Self> {
        let sources = sources.into_iter().collect_vec();
        Self::of(&sources, sources.len() == 1, &is_table)
    }

    /// [`new`](Self::new), in which one source gets the partition columns that it would among many.
    ///
    /// # Errors
    ///
    /// As [`new`](Self::new).
    pub fn of_list(
        sources: impl IntoIterator<Item = Location>,
        is_table: impl Fn(&str) -> bool,
    ) -> Result<Self> {
        Self::of(&sources.into_iter().collect_vec(), false, &is_table)
    }

    /// Whether a file or a folder is neither hidden nor a marker, such as `_SUCCESS`.
    pub fn is_visible(name: &str) -> bool {
        !name.starts_with('.') && (!name.starts_with('_') || name.contains('='))
    }

    fn of(sources: &[Location], is_lone: bool, is_table: &dyn Fn(&str) -> bool) -> Result<Self> {
        let (mut listing, mut checked) = (Self::default(), HashSet::new());
        for source in sources {
            let added = source.find().and_then(|found| match found {
                Found::File(entry) => listing.add_file(entry, is_lone, &mut checked),
                Found::Folder => listing.add_folder(source, None, is_lone, is_table),
                Found::Nothing => match Glob::of(source)? {
                    Some(glob) => listing.add_folder(&glob.base, Some(&glob), false, is_table),
                    None => Err(not_found("there is no such file or folder")),
                },
            });
            added.map_err(|error| error.context(source))?;
        }
        listing.files = without_repeats(listing.files, ListedFile::entry)?;
        Ok(listing)
    }

    /// `checked` has the folders that are known to be no tables.
    fn add_file(
        &mut self,
        entry: Entry,
        is_lone: bool,
        checked: &mut HashSet<Location>,
    ) -> Result<()> {
        let (mut path, file) = (entry.relative_path().to_owned(), entry.location());
        self.is_lone_file = is_lone;
        if let Some(folder) = file.parent().filter(|_| !is_lone) {
            logs::check(&folder, &path)?;
            let above = folder.canonical()?.ancestors();
            check_ancestors(above.take_while(|folder| checked.insert(folder.clone())))?;
            path.insert_str(0, &partition_of(&folder));
        }
        if is_lone || !kinds::is_empty_text(&path, &entry) {
            self.files.push(ListedFile::new(entry, path));
        }
        Ok(())
    }

    fn add_folder(
        &mut self,
        base: &Location,
        glob: Option<&Glob>,
        is_lone: bool,
        is_table: &dyn Fn(&str) -> bool,
    ) -> Result<()> {
        let is_readable = |path: &str| glob.is_some_and(|glob| glob.names(path)) || is_table(path);
        let is_asked = |path: &str| glob.is_none_or(|glob| glob.matches(path));
        let Candidates { files, schema_ids, .. } = candidates(base, glob, &is_asked, &is_readable)?;
        let (mut tables, others): (Vec<_>, Vec<_>) =
            files.into_iter().partition(|(path, _)| is_readable(path));
        tables.retain(|(path, entry)| !kinds::is_empty_text(path, entry));
        let unread = others.iter().find(|(path, entry)| kinds::may_hold_rows(path, entry));
        match (tables.is_empty(), unread, others.first()) {
            (false, None, _) => {}
            (false, Some((path, _)), _) => bail!(
                "{path} may hold rows too, but is of another kind; convert it, choose files with \
                 a glob, or hide it by starting its name with _"
            ),
            (true, Some((path, _)), _) | (true, _, Some((path, _))) => {
                bail!("it has only files of other kinds, such as {path}")
            }
            (true, ..) => return Err(not_found("it has no files")),
        }
        let outer = if is_lone { String::new() } else { partition_of(base) };
        self.skipped.extend(others.into_iter().map(|(_, entry)| entry));
        self.files.extend(tables.into_iter().map(|(path, entry)| ListedFile {
            schema_id: schema_ids.get(&path).copied(),
            ..ListedFile::new(entry, format!("{outer}{path}"))
        }));
        Ok(())
    }

    /// Refuses a folder for a new table if it lies within a table, or is another system's.
    pub(crate) fn check_outside_tables(folder: &Location) -> Result<()> {
        let above = folder.canonical()?.ancestors().skip(1);
        check_ancestors(above).and_then(|()| logs::check_others(folder))
    }

    /// Whether a file, if there were one, would be listed among those of a folder or a glob.
    pub(crate) fn would_include(source: &Location, file: &Location) -> Result<bool> {
        let glob = Glob::of(source)?;
        let base = glob.as_ref().map_or(source, |glob| &glob.base).canonical()?;
        let path = path_below(&base, &file.canonical()?).filter(|path| !path.is_empty());
        Ok(path.is_some_and(|path| {
            path.split('/').all(Self::is_visible) && glob.is_none_or(|glob| glob.matches(&path))
        }))
    }
}

/// The files below a folder that are asked for, as far as no log or record says otherwise.
fn candidates<'a>(
    base: &'a Location,
    glob: Option<&Glob>,
    is_asked: &'a dyn Fn(&str) -> bool,
    is_readable: &'a dyn Fn(&str) -> bool,
) -> Result<Candidates<'a>> {
    let mut walk = Walk::of(base, &|path| glob.is_none_or(|glob| glob.may_lead_to_match(path)))?;
    walk.files.retain(|entry| is_asked(entry.relative_path()));
    let has_match = |folder: &str| {
        let first = walk.files.partition_point(|entry| entry.relative_path() < folder);
        walk.files.get(first).is_some_and(|entry| entry.relative_path().starts_with(folder))
    };
    walk.check_logs(base, |folder| glob.is_none() || has_match(folder))?;

    let outer = outer_records(&base.canonical()?)?.into_iter();
    let outer =
        outer.map(|(location, outer)| Ok(RecordedFolder { location, outer, inner: String::new() }));
    // The folder's own record may have appeared since it was listed.
    let inner =
        walk.hidden.iter().filter_map(|file| file.relative_path().strip_suffix(record::FILE_NAME));
    let inner = [""].into_iter().chain(inner).unique().map(|inner| {
        let location = walk::within(base, inner)?;
        Ok(RecordedFolder { location, outer: String::new(), inner: inner.to_owned() })
    });
    let files = walk.files.iter().map(|entry| (entry.relative_path().to_owned(), entry.clone()));
    let mut candidates = Candidates {
        base,
        files: files.collect(),
        is_asked,
        is_readable,
        schema_ids: HashMap::new(),
    };
    candidates.apply(&outer.chain(inner).collect::<Result<Vec<_>>>()?)?;
    Ok(candidates)
}

/// Refuses the folders above a location if one of them is a table.
pub(crate) fn check_ancestors(folders: impl Iterator<Item = Location>) -> Result<()> {
    logs::check_each(folders, record::FILE_NAME).map(drop)
}

/// The folders above a canonical one that have a record, each with the path from there, which ends
/// in a slash. It refuses a table among them.
pub(crate) fn outer_records(folder: &Location) -> Result<Vec<(Location, String)>> {
    let holders = logs::check_each(folder.ancestors().skip(1), record::FILE_NAME)?;
    let with_path = |outer: Location| Some((path_below(&outer, folder)? + "/", outer));
    Ok(holders.into_iter().filter_map(with_path).map(|(path, outer)| (outer, path)).collect())
}

/// The names that lead from a canonical folder to a canonical location within it.
fn path_below(folder: &Location, inner: &Location) -> Option<String> {
    let inner = inner.to_string();
    let below = Path::new(&inner).strip_prefix(folder.to_string()).ok()?;
    Some(below.iter().map(|name| name.to_string_lossy()).join("/"))
}

fn not_found(message: &str) -> Error {
    Error::new(ErrorKind::Io(io::ErrorKind::NotFound), message)
}

/// The names of a folder and of those right above it, as far as they are partitions.
fn partition_of(folder: &Location) -> String {
    let names = folder.ancestors().map_while(|folder| Some(folder.file_name()?.into_owned()));
    let names = names.take_while(|name| hive::parse(name).is_some()).collect_vec();
    names.into_iter().rev().map(|name| name + "/").collect()
}
