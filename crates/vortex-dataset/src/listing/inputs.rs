//! Finds the inputs that a record names among the files of a listing.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use vortex_array_core::Result;

use super::walk::split;
use crate::folder::record::{self, FileRecord, SourceRecord};
use crate::{Dataset, Entry, Location};

pub(super) struct Inputs {
    files: Vec<File>,
    /// Positions in `files`, by the locations under which a record knows them.
    by_location: HashMap<String, usize>,
    /// The same for the readable files that are not Vortex.
    readable: BTreeMap<PathBuf, usize>,
    /// The files that are not Vortex, by their paths up to the first dot of their names.
    by_stem: HashMap<String, Vec<usize>>,
}

struct File {
    path: String,
    entry: Entry,
    is_readable: bool,
}

pub(super) struct Input<'a> {
    pub(super) path: &'a str,
    pub(super) is_readable: bool,
    /// Whether it is still as it was when it was converted.
    pub(super) is_current: bool,
}

impl Inputs {
    pub(super) fn new(
        base: &Location,
        files: &BTreeMap<String, Entry>,
        is_readable: &dyn Fn(&str) -> bool,
    ) -> Result<Self> {
        let (by_location, readable, by_stem) = Default::default();
        let mut inputs = Self { files: Vec::new(), by_location, readable, by_stem };
        let base = base.canonical()?;
        for (index, (path, entry)) in files.iter().enumerate() {
            let is_readable = is_readable(path);
            inputs.files.push(File { path: path.clone(), entry: entry.clone(), is_readable });
            if Dataset::is_vortex(path) {
                // Every query of a folder comes here, and resolving links would ask the disk.
                inputs.by_location.insert(base.join(path)?.to_string(), index);
                continue;
            }
            let location = record::location_text(entry.location())?;
            inputs.readable.extend(is_readable.then(|| (location.clone().into(), index)));
            inputs.by_stem.entry(stem(path).to_owned()).or_default().push(index);
            inputs.by_location.insert(location, index);
        }
        Ok(inputs)
    }

    /// The paths of the readable files that are not Vortex.
    pub(super) fn readable(&self) -> impl Iterator<Item = &str> {
        self.readable.values().map(|&index| self.files[index].path.as_str())
    }

    /// Whether any of those is at a canonical location, or within it.
    pub(super) fn has_readable_within(&self, location: &str) -> bool {
        let next = self.readable.range(PathBuf::from(location)..).next();
        next.is_some_and(|(file, _)| file.starts_with(location))
    }

    /// An input of a source whose record is now in the canonical folder `here`.
    pub(super) fn find(
        &self,
        input: &str,
        version: &str,
        source: &SourceRecord,
        here: &str,
    ) -> Option<Input<'_>> {
        if let Some(&index) = self.by_location.get(input) {
            let file = &self.files[index];
            return Some(file.as_input(record::version_text(&file.entry) == version));
        }
        let moved = source.relocated(input, here)?;
        let file = &self.files[*self.by_location.get(&moved)?];
        // A copy has another time of writing. Only what lies within the folder surely came along.
        let has_size = version.starts_with(&format!("{} bytes", file.entry.size()));
        (has_size || Path::new(&moved).starts_with(here)).then(|| file.as_input(has_size))
    }

    /// The file whose name differs from that of an output only in its extensions.
    pub(super) fn named_like(&self, output: &str, record: &FileRecord) -> Option<Input<'_>> {
        let (start, _) = output.rsplit_once('.').filter(|_| record.input_version.is_some())?;
        let mut alike = self.by_stem.get(stem(output))?.iter().map(|&index| &self.files[index]);
        let file = alike.find(|file| file.path.starts_with(&output[..=start.len()]))?;
        Some(file.as_input(record::was_made_from(record, &file.entry)))
    }
}

impl File {
    fn as_input(&self, is_current: bool) -> Input<'_> {
        Input { path: &self.path, is_readable: self.is_readable, is_current }
    }
}

fn stem(path: &str) -> &str {
    let (folders, name) = split(path);
    &path[..folders.len() + name.find('.').unwrap_or(name.len())]
}
