//! Holds the files of a listing against the records of their folders.
//!
//! Records are read after the listing, so they know of every write whose files were seen.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io;
use std::path::Path;

use itertools::Itertools;
use vortex_array_core::{Error, ErrorKind, Result, bail, ensure};

use super::inputs::{Input, Inputs};
use crate::folder::record::{self, FileRecord, Record};
use crate::{Entry, Found, Location, parallel};

/// The files below one folder, by their paths.
pub(super) struct Candidates<'a> {
    pub(super) base: &'a Location,
    pub(super) files: BTreeMap<String, Entry>,
    /// Whether a path is one that the source asks for, and whether a file there can be read.
    pub(super) is_asked: &'a dyn Fn(&str) -> bool,
    pub(super) is_readable: &'a dyn Fn(&str) -> bool,
    pub(super) schema_ids: HashMap<String, u64>,
}

/// A folder that may have a record. Its path `outer + x` is the candidates' path `inner + x`.
pub(super) struct RecordedFolder {
    pub(super) location: Location,
    pub(super) outer: String,
    pub(super) inner: String,
}

/// What the records say of files that were converted into the folder that holds them.
#[derive(Default)]
struct Conversions<'a> {
    /// The inputs that have an output.
    converted: HashSet<&'a str>,
    /// One of each input and its output.
    repeats: HashSet<String>,
    /// Outputs beside which the input is gone.
    orphans: Vec<(String, &'a FileRecord, &'a Location)>,
}

impl Candidates<'_> {
    /// Leaves out the files that no job has committed, and one of each input and its output.
    pub(super) fn apply(&mut self, folders: &[RecordedFolder]) -> Result<()> {
        let records = parallel::map_requests(folders, RecordedFolder::read)?;
        if records.iter().all(|record| record.files.is_empty() && record.sources.is_empty()) {
            return Ok(());
        }
        for (folder, record) in folders.iter().zip(&records) {
            self.hide_uncommitted(folder, record);
        }
        let inputs = Inputs::new(self.base, &self.files, self.is_readable)?;
        let mut conversions = Conversions::default();
        for (folder, record) in folders.iter().zip(&records) {
            self.check(folder, record, &inputs, &mut conversions)?;
        }
        let new = inputs.readable().find(|path| !conversions.converted.contains(path));
        for (path, file, folder) in conversions.orphans {
            match new {
                Some(new) if self.files.contains_key(&path) => bail!(
                    "the file that {path} was made from is gone, and its rows may have moved to \
                     {new}. If so, delete {path}; if not, convert {new} by itself"
                ),
                Some(_) => {}
                None => self.require(path, file, folder)?,
            }
        }
        self.files.retain(|path, _| !conversions.repeats.contains(path));
        Ok(())
    }

    fn hide_uncommitted(&mut self, folder: &RecordedFolder, record: &Record) {
        let paths = self.files.range(folder.inner.clone()..).map(|(path, _)| path);
        let paths = paths.map_while(|path| Some((path, path.strip_prefix(&folder.inner)?)));
        let hidden =
            paths.filter(|(_, it)| record.is_uncommitted(&format!("{}{it}", folder.outer)));
        for path in hidden.map(|(path, _)| path.clone()).collect_vec() {
            self.files.remove(&path);
        }
    }

    fn check<'a>(
        &mut self,
        folder: &'a RecordedFolder,
        record: &'a Record,
        inputs: &'a Inputs,
        conversions: &mut Conversions<'a>,
    ) -> Result<()> {
        let asked = record.files.iter().filter_map(|(path, file)| {
            let path = format!("{}{}", folder.inner, path.strip_prefix(&folder.outer)?);
            ((self.is_asked)(&path) && (self.is_readable)(&path)).then_some((path, file))
        });
        let by_owner = asked.into_group_map_by(|(_, file)| file.owner.as_deref());
        let here = folder.location.canonical()?.to_string();
        for (owner, files) in by_owner.into_iter().sorted_by_key(|(owner, _)| *owner) {
            let Some((owner, source)) = owner.and_then(|id| record.sources.get_key_value(id))
            else {
                for (path, file) in files {
                    self.check_unowned(path, file, folder, inputs, conversions)?;
                }
                continue;
            };
            let find = |input, version| inputs.find(input, version, source, &here);
            let shared = source.inputs.iter().filter_map(|(input, version)| find(input, version));
            let has_shared_input = shared.filter(|input| conversions.note(input)).count() > 0;
            // The listing may read the source itself, as a rerun of a conversion in place does.
            let moved = source.relocated(owner, &here);
            let mut origins = [owner].into_iter().chain(&moved);
            let origin = origins.find(|origin| inputs.has_readable_within(origin));
            let is_copy = origin.is_some_and(|it| *it != here && Path::new(&here).starts_with(it));
            for (path, file) in files {
                let input = file.input.as_ref().zip(file.input_version.as_ref());
                let found = input.and_then(|(input, version)| find(input, version));
                if found.is_some_and(|it| conversions.note(&it)) || has_shared_input || is_copy {
                    conversions.repeats.insert(path);
                } else if origin.is_none() && !source.finished {
                    return Err(unfinished(owner, &folder.location));
                } else if origin.is_none() || input.is_none() && source.finished {
                    self.require(path, file, &folder.location)?;
                } else if source.finished || self.files.contains_key(&path) {
                    conversions.orphans.push((path, file, &folder.location));
                }
            }
        }
        Ok(())
    }

    /// The first release recorded no locations, so only the name leads to the input.
    fn check_unowned<'a>(
        &mut self,
        path: String,
        file: &FileRecord,
        folder: &RecordedFolder,
        inputs: &'a Inputs,
        conversions: &mut Conversions<'a>,
    ) -> Result<()> {
        let Some(input) = inputs.named_like(&path, file).filter(|it| conversions.note(it)) else {
            return self.require(path, file, &folder.location);
        };
        ensure!(
            input.is_current || !self.files.contains_key(&path),
            "{path} may or may not have been made from {}; delete it if it was",
            input.path
        );
        conversions.repeats.insert(path);
        Ok(())
    }

    fn require(&mut self, path: String, file: &FileRecord, folder: &Location) -> Result<()> {
        let entry = match self.files.get(&path) {
            Some(entry) => entry,
            // Its write may have finished since the listing.
            None => match self.base.join(&path)?.find()? {
                Found::File(entry) => self.files.entry(path.clone()).or_insert(entry),
                _ => return Err(lost(&path, &folder.join(record::FILE_NAME)?)),
            },
        };
        self.schema_ids.extend(file.schema_id(entry).map(|id| (path, id)));
        Ok(())
    }
}

impl RecordedFolder {
    /// A grant often ends at the folder that it names, so a record above that may be unreadable.
    fn read(&self) -> Result<Record> {
        Record::read(&self.location).or_else(|error| match error.kind() {
            ErrorKind::Io(io::ErrorKind::PermissionDenied) if !self.outer.is_empty() => {
                Ok(Record::default())
            }
            _ => Err(error),
        })
    }
}

impl<'a> Conversions<'a> {
    /// Notes an input of some output, and tells whether it is read in place of that output.
    fn note(&mut self, input: &Input<'a>) -> bool {
        self.converted.insert(input.path);
        if input.is_current && !input.is_readable {
            self.repeats.insert(input.path.to_owned());
        }
        input.is_readable
    }
}

fn unfinished(owner: &str, folder: &Location) -> Error {
    let source = owner.strip_prefix("name:").unwrap_or(owner);
    Error::invalid(format_args!(
        "the write of {source} to {folder} has not finished, so rows may be missing or doubled. If \
         it has stopped, run it again, or replace the folder with --overwrite (overwrite=True)"
    ))
}

fn lost(path: &str, record: &Location) -> Error {
    let message = format_args!(
        "{path} is on record, but missing. Write its source again, or delete {record} to take the \
         files as they are"
    );
    Error::new(ErrorKind::Damaged, message)
}
