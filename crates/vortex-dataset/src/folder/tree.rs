//! One output for each file of a source, in a write that can be killed and run again.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use arrow_schema::{Field, SchemaRef};
use itertools::Itertools;
use parking_lot::Mutex;
use vortex_array_core::{Edition, Result, bail, ensure};

use super::claim::in_the_way;
use super::record::{self, Content, FileRecord};
use super::{FolderWrite, Request, WriteSource};
use crate::{Dataset, Entry, Location, Output, hive};

/// Saving the record takes as long as it is, so it is saved about this often at most. A kill costs
/// the files since the last time.
const MAX_SAVES: usize = 64;

/// The settings of a [`TreeWriter`].
#[derive(Clone, Debug, Default)]
pub struct TreeOptions {
    /// Whether all Vortex files of the folder are replaced, whatever their source.
    pub overwrite: bool,
    /// The edition, unless it is to be the one that the folder has.
    pub edition: Option<&'static Edition>,
    /// Any text that changes with whatever else decides the content of an output.
    pub settings: String,
    /// The types of partition columns that are not to be inferred. Other fields are ignored.
    pub key_types: Vec<Field>,
}

/// Keeps a folder in step with a source: one Vortex file for each of its files, and none for those
/// that are gone. The caller converts the [`pending`](Self::pending) ones, on any threads.
///
/// If it is dropped after a commit, readers refuse the folder until a rerun has done the rest.
pub struct TreeWriter {
    write: FolderWrite,
    files: Vec<Planned>,
    pending: Vec<usize>,
    key_types: Vec<Field>,
    progress: Mutex<Progress>,
    /// The number of outputs that the saved record knows. It is held while that is saved.
    saved: Mutex<usize>,
}

struct Planned {
    path: String,
    location: Location,
    /// Whether the input is the output, whose rows and source thus stay.
    is_in_place: bool,
    /// Its record when it is finished, but for its content.
    record: FileRecord,
}

#[derive(Default)]
struct Progress {
    records: BTreeMap<String, FileRecord>,
    described: usize,
    committed: HashSet<usize>,
}

impl TreeWriter {
    /// Plans the write. It takes each file of `source` with the path of its output below `folder`.
    ///
    /// # Errors
    ///
    /// If two files have one path, a path is taken by a file from another source, or the folder is a
    /// table, has other keys, or is in an older edition than the one given.
    pub fn begin(
        folder: Location,
        source: &Location,
        files: Vec<(Entry, String)>,
        options: &TreeOptions,
    ) -> Result<Self> {
        Self::plan(&folder, source, files, options).map_err(|error| error.context(&folder))
    }

    fn plan(
        folder: &Location,
        source: &Location,
        mut files: Vec<(Entry, String)>,
        options: &TreeOptions,
    ) -> Result<Self> {
        let mut inputs = HashMap::new();
        let mut in_place = Vec::new();
        for (input, path) in &files {
            ensure!(Dataset::is_vortex(path), "readers would not find a file called {path:?}");
            if let Some(other) = inputs.insert(path, input.location()) {
                bail!("both {other} and {} would become {path}", input.location());
            }
            in_place.push(input.location().canonical()? == folder.join(path)?.canonical()?);
        }
        let read = files.iter().zip(&in_place).filter(|(_, in_place)| !**in_place);
        let first_path = files.first().map(|(_, path)| path.clone()).unwrap_or_default();
        let mut write = FolderWrite::claim(Request {
            folder: folder.clone(),
            source: WriteSource::Located(source.clone(), first_path),
            inputs: read.map(|((input, _), _)| input.clone()).collect(),
            overwrite: options.overwrite,
            edition: options.edition,
        })?;
        write.source.inputs.clear();
        if !options.overwrite {
            adopt_unowned(&mut write, &files, &in_place)?;
        }
        if let ([(input, path)], [false]) = (&mut files[..], &in_place[..])
            && input.location() == source
        {
            *path = write.choose_file_name()?;
        }

        let paths = files.iter().map(|(_, path)| path.as_str()).zip(&in_place);
        let (rewritten, new): (Vec<_>, Vec<_>) = paths.partition(|(_, in_place)| **in_place);
        let rewritten: HashSet<_> = rewritten.into_iter().map(|(path, _)| path).collect();
        let new = new.into_iter().map(|(path, _)| path).collect_vec();
        let is_taken = |path: &str| write.present.contains_key(path) || write.owner(path).is_some();
        if let Some(path) =
            new.iter().find(|path| is_taken(path) && !write.replaced.contains(**path))
        {
            return Err(write.taken(path));
        }
        write.replaced.retain(|path| !rewritten.contains(path.as_str()));
        write.survey(&rewritten)?;
        write.check_paths(&new, &options.key_types)?;

        let settings =
            format!("{} {:?} {}", write.edition().name(), options.key_types, options.settings);
        let settings = Some(record::digest(&settings));
        let (mut planned, mut pending, mut progress) =
            (Vec::new(), Vec::new(), Progress::default());
        for ((input, path), is_in_place) in files.into_iter().zip(in_place) {
            let old = write.before.files.get(&path);
            let mut record = write.describe(None)?;
            if !is_in_place {
                record.input = Some(record::location_text(input.location())?);
                record.input_version = Some(record::version_text(&input));
            } else if let Some(old) = old {
                record = old.clone();
            }
            (record.settings, record.content) = (settings.clone(), None);
            let is_done = |old: &&FileRecord| {
                write.intact.contains(&path)
                    && (&old.settings, &old.input_version)
                        == (&record.settings, &record.input_version)
            };
            let content = old.filter(is_done).and_then(|old| old.content);
            pending.extend(content.is_none().then_some(planned.len()));
            let current = match content {
                None if is_in_place => old.cloned(),
                _ => Some(FileRecord { content, ..record.clone() }),
            };
            progress.records.extend(current.map(|current| (path.clone(), current)));
            planned.push(Planned { location: folder.join(&path)?, path, is_in_place, record });
        }
        let key_types = options.key_types.clone();
        Ok(Self {
            write,
            files: planned,
            pending,
            key_types,
            progress: progress.into(),
            saved: 0.into(),
        })
    }

    /// The edition to write.
    pub fn edition(&self) -> &'static Edition {
        self.write.edition()
    }

    /// The positions of the files to convert. The others are up to date.
    pub fn pending(&self) -> &[usize] {
        &self.pending
    }

    /// Where the output of the file at a position goes.
    pub fn location(&self, index: usize) -> &Location {
        &self.files[index].location
    }

    /// The schema to write that output with: the given one, with the declared types of its keys.
    pub fn declare_keys(&self, index: usize, mut schema: SchemaRef) -> SchemaRef {
        let keys = hive::keys_of(&self.files[index].path);
        for key in self.key_types.iter().filter(|key| keys.contains(key.name())) {
            hive::declare(Arc::make_mut(&mut schema), key);
        }
        schema
    }

    /// Starts that output.
    ///
    /// # Errors
    ///
    /// If the disk or the store fails.
    pub fn create(&self, index: usize) -> Result<Output> {
        FolderWrite::create(self.location(index))
            .map_err(|error| error.context(self.location(index)))
    }

    /// Shows an output that holds a whole Vortex file.
    ///
    /// # Errors
    ///
    /// If its types do not suit the files of other sources, or the disk or the store fails.
    pub fn commit(&self, index: usize, output: Output) -> Result<()> {
        let Planned { path, location, is_in_place, record } = &self.files[index];
        let (content, shape) =
            Content::of_output(&output).map_err(|error| error.context(location))?;
        let in_folder = |error: vortex_array_core::Error| error.context(&self.write.request.folder);
        if let Some(shape) = shape.filter(|_| !is_in_place) {
            self.write.check_columns(&shape, location).map_err(in_folder)?;
        }
        // The record comes first: a rerun can tell whether the file followed, but not the reverse.
        let described = {
            let mut progress = self.progress.lock();
            progress
                .records
                .insert(path.clone(), FileRecord { content: Some(content), ..record.clone() });
            progress.described += 1;
            progress.described
        };
        let mut saved = self.saved.lock();
        if *saved == 0 || described > *saved + self.files.len() / MAX_SAVES {
            *saved = self.save().map_err(in_folder)?;
        }
        drop(saved);
        output.commit().map_err(|error| error.context(location))?;
        self.progress.lock().committed.insert(index);
        Ok(())
    }

    /// Removes the outputs of files that are gone, and returns their number.
    ///
    /// # Errors
    ///
    /// If a pending file was not committed, or the disk or the store fails.
    pub fn finish(self) -> Result<usize> {
        let (write, progress) = (&self.write, std::mem::take(&mut *self.progress.lock()));
        if let Some(index) = self.pending.iter().find(|index| !progress.committed.contains(index)) {
            *self.progress.lock() = progress;
            bail!("{} has not been written", self.location(*index));
        }
        let is_recorded = write.before.sources.get(&write.id).is_some_and(|source| source.finished)
            && write.replaced.iter().all(|path| progress.records.contains_key(path))
            && progress
                .records
                .iter()
                .all(|(path, file)| write.before.files.get(path) == Some(file));
        let finished = match is_recorded && self.pending.is_empty() {
            true => write.remove_hidden().map(|()| 0),
            false => write.finish(&progress.records),
        };
        finished.map_err(|error| error.context(&write.request.folder))
    }

    /// Returns the number of outputs that the record now knows.
    fn save(&self) -> Result<usize> {
        let (records, described) = {
            let progress = self.progress.lock();
            (progress.records.clone(), progress.described)
        };
        // Files that are rewritten in place have the same rows at any moment.
        let is_whole =
            self.write.replaced.is_empty() && self.files.iter().all(|file| file.is_in_place);
        self.write.save(&records, is_whole).map(|()| described)
    }
}

impl Drop for TreeWriter {
    fn drop(&mut self) {
        let saved = *self.saved.get_mut();
        if saved > 0 && self.progress.get_mut().described > saved {
            // If this fails, a rerun only converts more.
            let _ = self.save();
        }
        let committed = &self.progress.get_mut().committed;
        for index in self.pending.iter().filter(|index| !committed.contains(index)) {
            self.write.remove_empty_folders(&self.files[*index].path);
        }
    }
}

/// The first release recorded the size and the time of each input, but not its location. Its files
/// are this source's if one was made from an input as that is now.
fn adopt_unowned(
    write: &mut FolderWrite,
    files: &[(Entry, String)],
    in_place: &[bool],
) -> Result<()> {
    let unowned = write.before.files.iter().filter(|(_, file)| file.owner.is_none());
    let unowned: BTreeMap<_, _> = unowned.collect();
    let is_made_from = |((input, path), in_place): (&(Entry, String), &bool)| {
        !in_place && unowned.get(path).is_some_and(|file| record::was_made_from(file, input))
    };
    let is_same_source = files.iter().zip(in_place).any(is_made_from);
    let paths: HashSet<_> = files.iter().map(|(_, path)| path).collect();
    for path in unowned.into_keys() {
        match (write.present.contains_key(path), paths.contains(path)) {
            (true, false) if is_same_source => {
                return Err(in_the_way(format_args!(
                    "an earlier release wrote its file {path} without recording from where, so it \
                     may be stale; if it is, delete it"
                )));
            }
            (_, true) | (false, _) if is_same_source => drop(write.replaced.insert(path.clone())),
            _ => {}
        }
    }
    Ok(())
}
