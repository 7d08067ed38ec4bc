//! Holds the files of a listing against the records of their folders.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io;
use std::path::Path;

use itertools::Itertools;
use vortex_array_core::{Error, ErrorKind, Result, ensure};

use super::walk::split;
use crate::folder::record::{self, FileRecord, Record, SourceRecord};
use crate::{Dataset, Entry, Found, Location};

/// The files below one folder, by their paths.
pub(super) struct Candidates<'a> {
    pub(super) base: &'a Location,
    pub(super) files: BTreeMap<String, Entry>,
    /// Whether a path is one that the source asks for, and whether a file there can be read.
    pub(super) is_asked: &'a dyn Fn(&str) -> bool,
    pub(super) is_readable: &'a dyn Fn(&str) -> bool,
    pub(super) schema_ids: HashMap<String, u64>,
}

/// A folder with a record. Its path `outer + x` is the candidates' path `inner + x`.
pub(super) struct RecordedFolder {
    pub(super) location: Location,
    pub(super) outer: String,
    pub(super) inner: String,
}

impl Candidates<'_> {
    /// Leaves out the files that no job has committed, and one of each input and its output.
    ///
    /// The record is read after the listing, so it knows of every write whose files were seen.
    pub(super) fn apply(&mut self, folder: &RecordedFolder) -> Result<()> {
        let record = Record::read(&folder.location)?;
        self.files.retain(|path, _| {
            let below = path.strip_prefix(&folder.inner);
            !below.is_some_and(|below| record.is_uncommitted(&format!("{}{below}", folder.outer)))
        });
        let asked = record.files.iter().filter_map(|(path, file)| {
            let path = format!("{}{}", folder.inner, path.strip_prefix(&folder.outer)?);
            ((self.is_asked)(&path) && (self.is_readable)(&path)).then_some((path, file))
        });
        let by_owner = asked.into_group_map_by(|(_, file)| file.owner.as_deref());
        let inputs = Inputs::among(self, &record, folder)?;
        let mut counted_otherwise = HashSet::new();
        for (owner, files) in by_owner.into_iter().sorted_by_key(|(owner, _)| *owner) {
            let source = owner.and_then(|owner| record.sources.get(owner));
            let shared = source.into_iter().flat_map(|source| &source.inputs);
            let shared = shared.filter_map(|(input, version)| inputs.find(source, input, version));
            let shared = shared.collect_vec();
            let is_rerun = owner.is_some_and(|owner| inputs.includes_files_of(source, owner));
            let shared_is_read = shared.iter().any(|input| (self.is_readable)(input.path));
            counted_otherwise.extend(shared.iter().filter_map(|input| self.converted(input)));
            for (path, file) in files {
                let input = inputs.of_file(&path, file, source);
                counted_otherwise.extend(input.as_ref().and_then(|input| self.converted(input)));
                if let Some(input) = input.filter(|input| (self.is_readable)(input.path)) {
                    ensure!(
                        input.is_current || owner.is_some() || !self.files.contains_key(&path),
                        "{path} may or may not have been made from {}; delete it if it was",
                        input.path
                    );
                    counted_otherwise.insert(path);
                } else if shared_is_read {
                    counted_otherwise.insert(path);
                } else if let (Some(owner), Some(SourceRecord { finished: false, .. })) =
                    (owner, source)
                {
                    ensure!(is_rerun, "{}", unfinished(owner, &folder.location));
                } else {
                    self.require(path, file, &folder.location)?;
                }
            }
        }
        self.files.retain(|path, _| !counted_otherwise.contains(path));
        Ok(())
    }

    /// The path of an input that cannot be read here, and whose rows its output has.
    fn converted(&self, input: &Input<'_>) -> Option<String> {
        (input.is_current && !(self.is_readable)(input.path)).then(|| input.path.to_owned())
    }

    fn require(&mut self, path: String, file: &FileRecord, folder: &Location) -> Result<()> {
        let entry = match self.files.get(&path) {
            Some(entry) => entry,
            // Its write may have finished since the listing.
            None => match self.base.join(&path)?.find()? {
                Found::File(entry) => self.files.entry(path.clone()).or_insert(entry),
                _ => {
                    let message = format!(
                        "{path} is on record, but missing. Write its source again, or delete {} \
                         to take the files as they are",
                        folder.join(record::FILE_NAME)?
                    );
                    return Err(Error::new(ErrorKind::Io(io::ErrorKind::InvalidData), message));
                }
            },
        };
        self.schema_ids.extend(file.schema_id(entry).map(|id| (path, id)));
        Ok(())
    }
}

fn unfinished(owner: &str, folder: &Location) -> String {
    let source = owner.strip_prefix("name:").unwrap_or(owner);
    format!(
        "the write of {source} to {folder} has not finished, so rows may be missing or doubled. If \
         it has stopped, run it again, or replace the folder with --overwrite (overwrite=True)"
    )
}

/// The candidates, by the locations under which a record would know them as inputs.
struct Inputs {
    by_location: HashMap<String, (String, Entry)>,
    /// Those of other formats, by their paths up to the first dot of their names.
    by_stem: HashMap<String, Vec<(String, Entry)>>,
    /// The canonical locations of the record's folder, and of the readable files of other formats.
    folder: String,
    sources: Vec<String>,
}

struct Input<'a> {
    path: &'a str,
    is_current: bool,
}

impl Inputs {
    fn among(
        candidates: &Candidates<'_>,
        record: &Record,
        folder: &RecordedFolder,
    ) -> Result<Self> {
        let (folder, base) =
            (folder.location.canonical()?.to_string(), candidates.base.canonical()?);
        let mut inputs = Self {
            by_location: HashMap::new(),
            by_stem: HashMap::new(),
            folder,
            sources: Vec::new(),
        };
        for (path, entry) in candidates.files.iter().filter(|_| !record.files.is_empty()) {
            let file = (path.clone(), entry.clone());
            if Dataset::is_vortex(path) {
                inputs.by_location.insert(base.join(path)?.to_string(), file);
                continue;
            }
            let location = record::location_text(entry.location())?;
            inputs.sources.extend((candidates.is_readable)(path).then(|| location.clone()));
            inputs.by_stem.entry(stem(path).to_owned()).or_default().push(file.clone());
            inputs.by_location.insert(location, file);
        }
        Ok(inputs)
    }

    fn find(&self, source: Option<&SourceRecord>, input: &str, version: &str) -> Option<Input<'_>> {
        let moved = || self.by_location.get(&source?.relocated(input, &self.folder)?);
        let Some((path, entry)) = self.by_location.get(input) else {
            // A copy has another time of writing.
            let size = |entry: &Entry| format!("{} bytes", entry.size());
            return moved().map(|(path, entry)| Input {
                path,
                is_current: version.starts_with(&size(entry)),
            });
        };
        Some(Input { path, is_current: record::version_text(entry) == version })
    }

    fn of_file(
        &self,
        path: &str,
        file: &FileRecord,
        source: Option<&SourceRecord>,
    ) -> Option<Input<'_>> {
        let version = file.input_version.as_ref()?;
        if let Some(input) = &file.input {
            return self.find(source, input, version);
        }
        let start = &path[..path.len() - "vortex".len()];
        let (path, entry) =
            self.by_stem.get(stem(path))?.iter().find(|it| it.0.starts_with(start))?;
        Some(Input { path, is_current: record::was_made_from(file, entry) })
    }

    /// Whether the listing reads the source itself, as a rerun of a conversion in place does.
    fn includes_files_of(&self, source: Option<&SourceRecord>, owner: &str) -> bool {
        let moved = source.and_then(|source| source.relocated(owner, &self.folder));
        let owners = [Some(owner), moved.as_deref()].into_iter().flatten();
        owners
            .cartesian_product(&self.sources)
            .any(|(owner, file)| Path::new(file).starts_with(owner))
    }
}

fn stem(path: &str) -> &str {
    let (folders, name) = split(path);
    &path[..folders.len() + name.find('.').unwrap_or(name.len())]
}
