//! Which files of a folder a write may replace.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fmt::Display;
use std::io;
use std::path::Path;

use itertools::Itertools;
use vortex_array_core::{Error, ErrorKind, Result, bail};

use super::FolderWrite;
use super::plan::{open, open_unless_damaged};
use super::record::{self, FileRecord, Record, SourceRecord};
use crate::parallel::map_requests;
use crate::{Dataset, Listing, Location, hive};

const UNNAMED: &str = "part-0.vortex";

/// Where the rows of a write come from.
#[derive(Clone, Debug)]
pub(crate) enum WriteSource {
    /// A pipe, or data in memory. A second write could be a rerun as well as new rows.
    Unnamed,
    /// The name of its files says which source it is.
    Named(String),
    /// A file, a folder or a glob, and the name that its files get unless that is taken.
    Located(Location, String),
    /// New rows, which are shown all at once: the ID of a job, and the name of one of its tasks.
    Job(String, String),
}

impl WriteSource {
    /// Its key in the record.
    pub(super) fn id(&self) -> Result<String> {
        match self {
            Self::Unnamed | Self::Named(_) => Ok(format!("name:{}", self.file_name())),
            Self::Located(location, _) => record::location_text(location),
            Self::Job(id, _) => Ok(super::job::source_id(id)),
        }
    }

    pub(crate) fn file_name(&self) -> String {
        match self {
            Self::Unnamed => UNNAMED.into(),
            Self::Named(name) | Self::Located(_, name) => name.clone(),
            Self::Job(id, task) => super::job::file_name(id, task),
        }
    }
}

impl FolderWrite {
    pub(super) fn check_inputs(&self) -> Result<()> {
        let is_inside = |input: &&String| {
            let below = Path::new(input).strip_prefix(&self.source.folder);
            below.is_ok_and(|below| {
                below.iter().all(|name| Listing::is_visible(&name.to_string_lossy()))
            })
        };
        let mut inputs = self.source.inputs.keys().filter(|input| Dataset::is_vortex(input));
        match inputs.find(is_inside) {
            Some(input) if !self.is_job() => {
                bail!("it holds the input {input}; write somewhere else")
            }
            _ => Ok(()),
        }
    }

    pub(super) fn own_files(&self) -> Result<BTreeSet<String>> {
        if self.request.overwrite {
            return Ok(self.present.keys().chain(self.before.files.keys()).cloned().collect());
        }
        let SourceRecord { folder, inputs, .. } = &self.source;
        let claimant = Claimant { id: &self.id, folder, inputs };
        let own = claimant.own_files(&self.before)?;
        let was_killed = self.before.sources.get(&self.id).is_some_and(|source| !source.finished);
        if let WriteSource::Unnamed = self.request.source
            && let Some(path) = self.visible().find(|path| !was_killed || !own.contains(*path))
        {
            return Err(unnamed_rows(path));
        }
        Ok(own)
    }

    /// The name for this write's file in each partition.
    pub(crate) fn choose_file_name(&mut self) -> Result<String> {
        let name = self.request.source.file_name();
        let known = self.present.keys().chain(self.before.files.keys());
        let has_name = |path: &&String| path.rsplit('/').next() == Some(&name);
        let taken = known.filter(has_name).filter(|path| !self.replaced.contains(*path));
        let (recorded, unknown): (Vec<_>, Vec<_>) =
            taken.unique().cloned().partition(|path| self.owner(path).is_some());
        match (&self.request.source, recorded.first(), unknown.first()) {
            (WriteSource::Job(..), ..) | (_, None, None) => Ok(name),
            (WriteSource::Located(..), Some(_), None) => {
                let stem = name.rsplit_once('.').map_or(&*name, |(stem, _)| stem);
                Ok(format!("{stem}-{}.vortex", record::digest(&self.id)))
            }
            (WriteSource::Named(_), None, Some(_)) => {
                for path in unknown {
                    if path != name && !self.was_partitioned_here(&path)? {
                        return Err(self.taken(&path));
                    }
                    self.replaced.insert(path);
                }
                Ok(name)
            }
            (_, _, Some(path)) | (_, Some(path), _) => Err(self.taken(path)),
        }
    }

    /// Whether a file that is not on record is one of ours, which declare their keys.
    fn was_partitioned_here(&self, path: &str) -> Result<bool> {
        let Some(entry) = self.present.get(path) else { return Ok(true) };
        Ok(open(entry)?.schema()?.metadata().keys().any(|key| hive::is_declaration(key)))
    }

    pub(super) fn taken(&self, path: &str) -> Error {
        match self.owner(path) {
            Some(owner) => in_the_way(format_args!("its file {path} came from {owner}")),
            None => in_the_way(format_args!(
                "its file {path} is not on record as made from this source"
            )),
        }
    }

    /// A file that another has put in the place of ours is not ours to replace, unless it is damaged.
    pub(super) fn intact_files(&self, rewritten: &HashSet<&str>) -> Result<HashSet<String>> {
        let paths = self.replaced.iter().map(String::as_str).chain(rewritten.iter().copied());
        let checked = paths.filter_map(|path| {
            let file = self.before.files.get(path).filter(|_| !self.request.overwrite)?;
            Some((path, file, file.content?, self.present.get(path)?))
        });
        let intact = map_requests(&checked.collect_vec(), |&(path, file, content, entry)| {
            if content.describes(entry).map_err(|error| error.context(entry.location()))? {
                return Ok(Some(path.to_owned()));
            }
            let is_finished = self.before.source_of(file).is_some_and(|source| source.finished);
            if is_finished && !rewritten.contains(path) && open_unless_damaged(entry)?.is_some() {
                return Err(in_the_way(format_args!("another write has replaced its file {path}")));
            }
            Ok(None)
        })?;
        Ok(intact.into_iter().flatten().collect())
    }
}

/// A source, as far as it decides what is its own.
struct Claimant<'a> {
    id: &'a str,
    folder: &'a str,
    inputs: &'a BTreeMap<String, String>,
}

impl Claimant<'_> {
    /// The files on record that came from this source, or only from files that it reads.
    fn own_files(&self, record: &Record) -> Result<BTreeSet<String>> {
        let by_owner = record.files.iter().into_group_map_by(|(_, file)| file.owner.as_ref());
        let mut own = BTreeSet::new();
        for (owner, files) in by_owner.into_iter().sorted_by_key(|(owner, _)| *owner) {
            let Some((owner, source)) = owner.and_then(|id| record.sources.get_key_value(id))
            else {
                continue;
            };
            let is_own = self.is(owner, source)? || self.reads_all(source.inputs.keys())?;
            for (path, FileRecord { input, .. }) in files {
                if is_own || self.reads_all(input.iter())? {
                    own.insert(path.clone());
                }
            }
        }
        Ok(own)
    }

    fn is(&self, owner: &str, source: &SourceRecord) -> Result<bool> {
        let has_moved = source.relocated(owner, self.folder).is_some_and(|now| now == self.id);
        if owner == self.id || has_moved && Path::new(self.id).starts_with(self.folder) {
            Ok(true)
        } else if has_moved {
            Err(in_the_way(format_args!(
                "it was moved or copied, and has rows from {owner}, which may or may not be these"
            )))
        } else if let Some(page) = page(owner).filter(|of| Some(*of) == page(self.id)) {
            Err(in_the_way(format_args!(
                "it has rows from {page} with another query, which may or may not be these"
            )))
        } else {
            Ok(false)
        }
    }

    /// Whether this write reads all the inputs of another source's file. Anything between all and
    /// none would double some rows or lose others.
    fn reads_all<'a>(&self, inputs: impl Iterator<Item = &'a String>) -> Result<bool> {
        let (read, unread): (Vec<_>, Vec<_>) = inputs.partition(|it| self.inputs.contains_key(*it));
        match (read.first(), unread.iter().find(|input| Path::new(input).starts_with(self.id))) {
            (Some(_), _) if unread.is_empty() => Ok(true),
            (Some(read), _) => Err(in_the_way(format_args!(
                "it has the rows of {read} already, in one file with those of {}",
                unread[0]
            ))),
            (None, Some(gone)) => Err(in_the_way(format_args!(
                "it has the rows of {gone}, which may have moved to another file of {}",
                self.id
            ))),
            (None, None) => Ok(false),
        }
    }
}

/// A URL that has a query, without that.
fn page(id: &str) -> Option<&str> {
    id.split_once('?').filter(|_| id.starts_with("http")).map(|(page, _)| page)
}

/// Refuses a write because of what the folder holds, and names the ways forward.
pub(super) fn in_the_way(reason: impl Display) -> Error {
    refusal(format_args!(
        "{reason}. Replace all its Vortex files with --overwrite (overwrite=True), or write to \
         another folder"
    ))
}

fn unnamed_rows(example: &str) -> Error {
    refusal(format_args!(
        "it has files already, such as {example}, and rows from a pipe or from memory could be a \
         rerun as well as new ones. Replace all its Vortex files with --overwrite (overwrite=True). \
         Or add the rows: from a file, under a name of their own (file_name=), or to a table with \
         `append`"
    ))
}

fn refusal(message: impl Display) -> Error {
    Error::new(ErrorKind::Io(io::ErrorKind::AlreadyExists), message)
}
