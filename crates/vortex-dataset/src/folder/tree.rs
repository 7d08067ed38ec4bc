//! One output for each file of a source, in a write that can be killed and run again.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use arrow_schema::{Field, SchemaRef};
use itertools::Itertools;
use parking_lot::Mutex;
use vortex_array_core::{Edition, Error, Result, bail, ensure};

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
    input: Entry,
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
        let file = |(input, path): (Entry, String)| {
            ensure!(Dataset::is_vortex(&path), "readers would not find a file called {path:?}");
            let location = folder.join(&path)?;
            let is_in_place = input.location().canonical()? == location.canonical()?;
            Ok(Planned { input, path, location, is_in_place, record: FileRecord::default() })
        };
        let tree = files.into_iter().map(file).collect::<Result<Vec<_>>>().and_then(|mut files| {
            let write = plan(&folder, source, &mut files, options)?;
            Self::new(write, files, options)
        });
        tree.map_err(|error| error.context(&folder))
    }

    /// Finds the files that are up to date.
    fn new(write: FolderWrite, mut files: Vec<Planned>, options: &TreeOptions) -> Result<Self> {
        let TreeOptions { key_types, settings, .. } = options.clone();
        let settings = format!("{} {key_types:?} {settings}", write.edition().name());
        let (mut pending, mut progress) = (Vec::new(), Progress::default());
        for (index, file) in files.iter_mut().enumerate() {
            let old = write.before.files.get(&file.path);
            file.record = file.describe(&write, old, &settings)?;
            let is_done = |old: &&FileRecord| {
                write.intact.contains(&file.path)
                    && old.settings == file.record.settings
                    && (file.is_in_place || old.input_version == file.record.input_version)
            };
            let current = match old.filter(is_done) {
                Some(old) => Some(FileRecord { content: old.content, ..file.record.clone() }),
                None => {
                    pending.push(index);
                    if file.is_in_place { old.cloned() } else { Some(file.record.clone()) }
                }
            };
            progress.records.extend(current.map(|current| (file.path.clone(), current)));
        }
        Ok(Self { write, files, pending, key_types, progress: progress.into(), saved: 0.into() })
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
        hive::declare_nulls(&mut schema, &self.files[index].path);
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
        let Planned { path, location, is_in_place, record, .. } = &self.files[index];
        let (content, shape) =
            Content::of_output(&output).map_err(|error| error.context(location))?;
        let in_folder = |error: Error| error.context(&self.write.request.folder);
        if let Some(shape) = shape.filter(|_| !is_in_place) {
            self.write.remaining.check_columns(&shape, location).map_err(in_folder)?;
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
        let finished = match is_recorded && progress.described == 0 {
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

impl Planned {
    fn describe(
        &self,
        write: &FolderWrite,
        old: Option<&FileRecord>,
        settings: &str,
    ) -> Result<FileRecord> {
        let mut new = write.describe(None)?;
        if !self.is_in_place {
            new.input = Some(record::location_text(self.input.location())?);
            new.input_version = Some(record::version_text(&self.input));
        } else if let Some(old) = old.filter(|old| old.owner != new.owner) {
            new = old.clone();
        }
        Ok(FileRecord { settings: Some(record::digest(settings)), content: None, ..new })
    }
}

/// Checks the folder. It renames the output of a lone file if another source has that name.
fn plan(
    folder: &Location,
    source: &Location,
    files: &mut [Planned],
    options: &TreeOptions,
) -> Result<FolderWrite> {
    let mut inputs = HashMap::new();
    for Planned { input, path, .. } in &*files {
        if let Some(other) = inputs.insert(path, input.location()) {
            bail!("both {other} and {} would become {path}", input.location());
        }
    }
    let name = files.first().map(|file| file.path.clone()).unwrap_or_default();
    let mut write = FolderWrite::claim(Request {
        folder: folder.clone(),
        source: WriteSource::Located(source.clone(), name),
        inputs: files.iter().filter(|it| !it.is_in_place).map(|it| it.input.clone()).collect(),
        overwrite: options.overwrite,
        edition: options.edition,
    })?;
    // The record of each output names its own input.
    write.source.inputs.clear();
    if !options.overwrite {
        adopt_unowned(&mut write, files)?;
    }
    if let [only @ Planned { is_in_place: false, .. }] = files
        && only.input.location() == source
    {
        only.path = write.choose_file_name()?;
        only.location = folder.join(&only.path)?;
    }

    let paths =
        |in_place| files.iter().filter(move |it| it.is_in_place == in_place).map(|it| &*it.path);
    let (rewritten, new) = (paths(true).collect::<HashSet<_>>(), paths(false).collect_vec());
    let is_taken = |path: &str| {
        (write.present.contains_key(path) || write.owner(path).is_some())
            && !write.replaced.contains(path)
    };
    if let Some(path) = new.iter().find(|path| is_taken(path)) {
        return Err(write.taken(path));
    }
    write.replaced.retain(|path| !rewritten.contains(path.as_str()));
    write.survey(&rewritten)?;
    write.remaining.check_paths(folder, &new, &options.key_types).map(|()| write)
}

/// The first release recorded the size and the time of each input, but not its location. Its files
/// are this source's if one was made from an input as that is now.
fn adopt_unowned(write: &mut FolderWrite, files: &[Planned]) -> Result<()> {
    let unowned = write.before.files.iter().filter(|(_, file)| file.owner.is_none());
    let unowned: BTreeMap<_, _> = unowned.collect();
    let is_known = |file: &Planned| {
        unowned.get(&file.path).is_some_and(|old| record::was_made_from(old, &file.input))
    };
    if !files.iter().any(|file| !file.is_in_place && is_known(file)) {
        return Ok(());
    }
    let paths: HashSet<_> = files.iter().map(|file| &file.path).collect();
    for path in unowned.into_keys() {
        if write.present.contains_key(path) && !paths.contains(path) {
            return Err(in_the_way(format_args!(
                "an earlier release wrote its file {path} without recording from where, so it may \
                 be stale; if it is, delete it"
            )));
        }
        write.replaced.insert(path.clone());
    }
    Ok(())
}
