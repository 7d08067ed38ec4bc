//! Which files of a folder a write may replace.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;

use itertools::Itertools;
use vortex_array_core::{Error, ErrorKind, Result};

use super::record::{self, FileRecord, Record, SourceRecord};
use crate::Location;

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

/// A source, as far as it decides what is its own.
pub(super) struct Claimant<'a> {
    pub(super) id: &'a str,
    pub(super) folder: &'a str,
    pub(super) inputs: &'a BTreeMap<String, String>,
}

impl Claimant<'_> {
    /// The files on record that came from this source, or only from files that it reads.
    pub(super) fn own_files(&self, record: &Record) -> Result<BTreeSet<String>> {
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
        let page = |id: &'_ str| {
            id.split_once('?').filter(|_| id.starts_with("http")).map(|it| it.0.to_owned())
        };
        let has_moved = source.relocated(owner, self.folder).is_some_and(|now| now == self.id);
        if owner == self.id || has_moved && Path::new(self.id).starts_with(self.folder) {
            Ok(true)
        } else if has_moved {
            Err(in_the_way(format_args!(
                "it was moved or copied, and has rows from {owner}, which may or may not be these"
            )))
        } else if let Some(page) = page(owner).filter(|of| Some(of) == page(self.id).as_ref()) {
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

/// Refuses a write because of what the folder holds, and names the ways forward.
pub(super) fn in_the_way(reason: impl std::fmt::Display) -> Error {
    refusal(format_args!(
        "{reason}. Replace all its Vortex files with --overwrite (overwrite=True), or write to \
         another folder"
    ))
}

pub(super) fn unnamed_rows(example: &str) -> Error {
    refusal(format_args!(
        "it has files already, such as {example}, and rows from a pipe or from memory could be a \
         rerun as well as new ones. Replace all its Vortex files with --overwrite (overwrite=True). \
         Or add the rows: from a file, under a name of their own (file_name=), or to a table with \
         `append`"
    ))
}

fn refusal(message: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Io(io::ErrorKind::AlreadyExists), message)
}
