//! One write to a folder, from its checks to its record.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;
use std::{fs, process};

use arrow_schema::Field;
use itertools::Itertools;
use vortex_array_core::{Edition, Error, ErrorKind, Result, bail, edition};
use vortex_file::{AtomicFile, ReadOptions};

use super::WriteSource;
use super::claim::{self, Claimant, in_the_way};
use super::fit::{self, Remaining};
use super::record::{self, Content, FileRecord, Record, SourceRecord};
use crate::listing::{self, Listing, Walk};
use crate::schema::Shape;
use crate::{Dataset, Entry, Found, ListedFile, Location, Output, hive, parallel};

/// The files that are looked at or removed at once. They spend their time waiting.
const FILES_AT_ONCE: usize = 16;

/// What a caller asks of a folder.
#[derive(Clone)]
pub(crate) struct Request {
    pub(crate) folder: Location,
    pub(crate) source: WriteSource,
    /// The files that the rows are read from, but for those that are rewritten in place.
    pub(crate) inputs: Vec<Entry>,
    pub(crate) overwrite: bool,
    pub(crate) edition: Option<&'static Edition>,
}

pub(crate) struct FolderWrite {
    pub(super) request: Request,
    pub(super) id: String,
    /// The record of this write, as long as it is unfinished.
    pub(super) source: SourceRecord,
    /// The record and the Vortex files that it found.
    pub(super) before: Record,
    pub(super) present: BTreeMap<String, Entry>,
    /// The paths, present or on record, that it replaces or removes.
    pub(super) replaced: BTreeSet<String>,
    /// Those of them whose files are still as their record says.
    pub(super) intact: HashSet<String>,
    /// Records of folders within, and temporary files.
    hidden: Vec<Entry>,
    remaining: Remaining,
    edition: &'static Edition,
    /// The edition of the folder afterwards, which may be newer than that of this write.
    folder_edition: &'static Edition,
    is_on_record: AtomicBool,
}

/// Planning, which changes nothing.
impl FolderWrite {
    /// Lists the folder, and finds the source's earlier output.
    pub(crate) fn claim(request: Request) -> Result<Self> {
        let folder = &request.folder;
        let canonical = folder.canonical()?;
        listing::check_ancestors(canonical.ancestors().skip(1))?;
        let walk = match folder.find()? {
            Found::Folder => Walk::of(folder, &|_| true)?,
            Found::File(_) => bail!("it is a file, and not a folder"),
            Found::Nothing => Walk::default(),
        };
        walk.check_logs(folder, |_| true)?;
        let before = match Record::read(folder) {
            Err(error) if request.overwrite && error.kind() == ErrorKind::Damaged => {
                Record::default()
            }
            record => record?,
        };
        let mut files = walk.files;
        files.retain(|file| Dataset::is_vortex(file.relative_path()));
        let files = listing::without_repeats(files, |file| file)?;
        let inputs = request.inputs.iter().map(|input| {
            Ok((record::location_text(input.location())?, record::version_text(input)))
        });
        let (id, inputs) = (request.source.id()?, inputs.collect::<Result<_>>()?);
        let run =
            if let WriteSource::Job(job, _) = &request.source { job.clone() } else { random_id() };
        let mut write = Self {
            source: SourceRecord { run, finished: false, folder: canonical.to_string(), inputs },
            present: files
                .into_iter()
                .map(|file| (file.relative_path().to_owned(), file))
                .collect(),
            replaced: BTreeSet::new(),
            intact: HashSet::new(),
            hidden: walk.hidden,
            remaining: Remaining::default(),
            edition: &edition::PREVIEW_2026_11_0,
            folder_edition: &edition::PREVIEW_2026_11_0,
            is_on_record: false.into(),
            request,
            id,
            before,
        };
        write.check_inputs()?;
        if !matches!(write.request.source, WriteSource::Located(..)) {
            // Its name says which source it is, so other rows may come from the same files.
            write.source.inputs.clear();
        }
        write.replaced = write.own_files()?;
        Ok(write)
    }

    fn check_inputs(&self) -> Result<()> {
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

    fn own_files(&self) -> Result<BTreeSet<String>> {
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
            return Err(claim::unnamed_rows(path));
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
                // Releases without a record went by the name, and declared the keys in each file.
                for path in unknown {
                    let file = self.present.get(&path).map(open).transpose()?;
                    let schema = file.map(|file| file.schema()).transpose()?;
                    let declares = |schema: arrow_schema::SchemaRef| {
                        schema.metadata().keys().any(|key| hive::is_declaration(key))
                    };
                    if path != name && !schema.is_none_or(declares) {
                        return Err(self.taken(&path));
                    }
                    self.replaced.insert(path);
                }
                Ok(name)
            }
            (_, _, Some(path)) | (_, Some(path), _) => Err(self.taken(path)),
        }
    }

    pub(super) fn taken(&self, path: &str) -> Error {
        match self.owner(path) {
            Some(owner) => in_the_way(format_args!("its file {path} came from {owner}")),
            None => in_the_way(format_args!(
                "its file {path} is not on record as made from this source"
            )),
        }
    }

    /// Looks at the files, once it is settled which are replaced. `rewritten` are not checked
    /// against their record, since their rows stay.
    pub(crate) fn survey(&mut self, rewritten: &HashSet<&str>) -> Result<()> {
        self.intact = self.intact_files(rewritten)?;
        let stays =
            |path: &&String| !self.replaced.contains(*path) && !rewritten.contains(path.as_str());
        let files = self.visible().filter(stays).map(|path| self.listed(path)).collect_vec();
        let samples = files.iter().unique_by(|file| file.schema_id.ok_or(file.path()));
        let shapes = for_each(&samples.collect_vec(), |file| {
            let shape = open(file.entry()).and_then(|opened| Shape::of_file(&opened));
            let location = file.entry().location();
            Ok((shape.map_err(|error| error.context(location))?, location.clone()))
        })?;
        let shapes = shapes.into_iter().unique_by(|(shape, _)| shape.clone()).collect();
        self.remaining = Remaining { files, shapes };

        let chosen = self.request.edition;
        let is_alone = self.remaining.files.is_empty();
        let kept = if is_alone && chosen.is_some() { chosen } else { self.former_edition()? };
        self.folder_edition = kept.or(chosen).unwrap_or(self.edition);
        self.edition = chosen.unwrap_or(self.folder_edition);
        fit::check_edition(self.edition, self.folder_edition)
    }

    /// A file that another has put in the place of ours is not ours to replace, unless it is damaged.
    fn intact_files(&self, rewritten: &HashSet<&str>) -> Result<HashSet<String>> {
        let paths = self.replaced.iter().map(String::as_str).chain(rewritten.iter().copied());
        let checked = paths.filter_map(|path| {
            let file = self.before.files.get(path).filter(|_| !self.request.overwrite)?;
            Some((path, file, file.content?, self.present.get(path)?))
        });
        let intact = for_each(&checked.collect_vec(), |&(path, file, content, entry)| {
            if content.describes(entry).map_err(|error| error.context(entry.location()))? {
                return Ok(Some(path.to_owned()));
            }
            let is_finished = self.before.source_of(file).is_some_and(|source| source.finished);
            let is_damaged = || match open(entry) {
                Err(error) if matches!(error.kind(), ErrorKind::Io(_)) => Err(error),
                opened => Ok(opened.is_err()),
            };
            if is_finished && !rewritten.contains(path) && !is_damaged()? {
                return Err(in_the_way(format_args!("another write has replaced its file {path}")));
            }
            Ok(None)
        })?;
        Ok(intact.into_iter().flatten().collect())
    }

    /// The edition on record, or else the newest that a file has.
    fn former_edition(&self) -> Result<Option<&'static Edition>> {
        if self.visible().next().is_none() && self.before.sources.values().all(|it| it.finished) {
            return Ok(None);
        }
        if let Some(name) = &self.before.edition {
            return Edition::named(name).map(Some).map_err(Error::unsupported);
        }
        let editions = for_each(&self.present.values().collect_vec(), |entry| match open(entry) {
            Err(error) if matches!(error.kind(), ErrorKind::Io(_)) => Err(error),
            Err(_) => Ok(None),
            Ok(file) => file.edition(),
        })?;
        let editions = editions.into_iter().map(|own| own.unwrap_or(self.edition));
        Ok(editions.max_by_key(|edition| fit::age(edition)))
    }

    /// The edition to write.
    pub(crate) fn edition(&self) -> &'static Edition {
        self.edition
    }

    /// Whether the folder has no files but those that are replaced.
    pub(crate) fn is_alone(&self) -> bool {
        self.remaining.files.is_empty()
    }

    /// Whether it replaces or removes any file.
    pub(crate) fn replaces_files(&self) -> bool {
        self.replaced.iter().any(|path| self.present.contains_key(path))
    }

    pub(crate) fn check_keys(&self, keys: &[String]) -> Result<()> {
        self.remaining.check_keys(keys)
    }

    /// Checks the paths of new files, given the types that they declare for their keys.
    pub(crate) fn check_paths(&self, paths: &[&str], declared: &[Field]) -> Result<()> {
        if cfg!(any(target_os = "macos", windows)) && self.request.folder.as_path().is_some() {
            fit::check_letter_case(
                self.present.keys().map(String::as_str).chain(paths.iter().copied()),
            )?;
        }
        let file = |path: &&str| {
            let entry = Entry::new(self.request.folder.join(path)?, String::new(), 0, None);
            Ok(ListedFile::new(entry, (*path).to_owned()))
        };
        let files: Vec<_> = paths.iter().map(file).collect::<Result<_>>()?;
        let mut keys = paths.iter().map(|path| hive::keys_of(path)).unique();
        keys.try_for_each(|keys| self.check_keys(&keys))?;
        self.remaining.check_key_types(&files, declared)
    }

    pub(crate) fn check_columns(&self, shape: &Shape, location: &Location) -> Result<()> {
        self.remaining.check_columns(shape, location)
    }

    /// Counts present files of one shape among those that later ones must suit.
    pub(super) fn keep(&mut self, shape: &Shape, paths: &[&String]) {
        let files = paths.iter().map(|path| self.listed(path)).collect_vec();
        self.remaining.shapes.push((shape.clone(), files[0].entry().location().clone()));
        self.remaining.files.extend(files);
    }

    fn is_job(&self) -> bool {
        matches!(self.request.source, WriteSource::Job(..))
    }

    pub(super) fn owner(&self, path: &str) -> Option<&String> {
        self.before.files.get(path)?.owner.as_ref()
    }

    /// The paths of the files that readers count.
    fn visible(&self) -> impl Iterator<Item = &String> {
        self.present.keys().filter(|path| !self.before.is_uncommitted(path))
    }

    fn listed(&self, path: &str) -> ListedFile {
        let mut file = ListedFile::new(self.present[path].clone(), path.to_owned());
        file.schema_id = self.before.files.get(path).and_then(|it| it.schema_id(file.entry()));
        file
    }
}

/// Changing the folder.
impl FolderWrite {
    /// Starts a file, which keeps enough of its end for [`describe`](Self::describe).
    pub(crate) fn create(location: &Location) -> Result<Output> {
        Ok(location.create_with_folders()?.with_tail(record::FOOTER_BYTES))
    }

    /// The record of one of this write's files, which is unfinished without an output.
    pub(crate) fn describe(&self, output: Option<&Output>) -> Result<FileRecord> {
        let content = output.map(Content::of_output).transpose()?.map(|(content, _)| content);
        Ok(FileRecord { owner: Some(self.id.clone()), content, ..FileRecord::default() })
    }

    /// Puts the write on record as unfinished, with these files. It comes before any of them appears.
    pub(crate) fn start(&self, files: &BTreeMap<String, FileRecord>) -> Result<()> {
        // The names of a job's files are enough to hide them.
        self.save(if self.is_job() { const { &BTreeMap::new() } } else { files }, false)
    }

    /// Removes what these files do not replace, and puts the write on record as finished. It
    /// returns the number of files that it removed.
    pub(crate) fn finish(&self, files: &BTreeMap<String, FileRecord>) -> Result<usize> {
        let is_stale =
            |path: &&String| !files.contains_key(*path) && self.present.contains_key(*path);
        let stale = self.replaced.iter().filter(is_stale).map(String::as_str).collect_vec();
        if !stale.is_empty() {
            self.start(files)?;
            self.remove(&stale)?;
        }
        self.remove_hidden()?;
        if self.request.overwrite {
            self.leave_outer_records()?;
        }
        self.save(files, true).map(|()| stale.len())
    }

    /// Removes the files that a write has added, and takes it off the record. If it has replaced
    /// any, it stays unfinished.
    pub(crate) fn roll_back(
        &self,
        files: &BTreeMap<String, FileRecord>,
        attempted: &[&str],
    ) -> Result<()> {
        if attempted.iter().any(|path| self.present.contains_key(*path)) {
            return Ok(());
        }
        // The commit may have gone through although it seemed to fail.
        self.start(files)?;
        self.remove(attempted)?;
        Record::update(&self.request.folder, |record| {
            if record.sources.get(&self.id).is_none_or(|source| source.run != self.source.run) {
                return Ok(());
            }
            record.sources.remove(&self.id);
            record.files.retain(|_, file| file.owner.as_ref() != Some(&self.id));
            for (path, file) in
                self.before.files.iter().filter(|(path, _)| self.replaced.contains(*path))
            {
                record.files.insert(path.clone(), file.clone());
                let source =
                    file.owner.as_ref().and_then(|id| self.before.sources.get_key_value(id));
                if let Some((id, source)) = source {
                    record.sources.entry(id.clone()).or_insert_with(|| source.clone());
                }
            }
            if record.sources.keys().all(|id| self.before.sources.contains_key(id)) {
                record.edition = self.before.edition.clone();
            }
            Ok(())
        })
    }

    pub(super) fn save(&self, files: &BTreeMap<String, FileRecord>, finished: bool) -> Result<()> {
        let mut outcome = Ok(());
        Record::update(&self.request.folder, |record| {
            outcome = self.check_no_race(record, files);
            match &outcome {
                Ok(()) => self.enter(record, files, finished),
                Err(error) if !self.is_on_record.load(Ordering::Relaxed) => {
                    return Err(error.clone());
                }
                // Files of both writes may be there, so neither may finish.
                Err(_) => {
                    self.enter(record, files, false);
                    record.sources.entry(self.id.clone()).or_default().run = random_id();
                }
            }
            Ok(())
        })?;
        outcome.inspect(|()| self.is_on_record.store(true, Ordering::Relaxed))
    }

    fn enter(&self, record: &mut Record, files: &BTreeMap<String, FileRecord>, finished: bool) {
        record.files.retain(|path, file| {
            let is_own = file.owner.as_ref() == Some(&self.id);
            !self.replaced.contains(path) && !(is_own && self.is_job())
        });
        if !finished {
            let doomed = FileRecord { owner: Some(self.id.clone()), ..FileRecord::default() };
            record.files.extend(self.replaced.iter().map(|path| (path.clone(), doomed.clone())));
        }
        record.files.extend(files.clone());
        record.sources.insert(self.id.clone(), SourceRecord { finished, ..self.source.clone() });
        record.edition = Some(self.folder_edition.name().to_owned());
        let owners: HashSet<_> =
            record.files.values().filter_map(|file| file.owner.as_ref()).collect();
        record.sources.retain(|id, source| {
            *id == self.id || owners.contains(id) || !source.finished && super::job::is_job(id)
        });
    }

    /// Checks that no other write has taken this one's source or paths, or brought other keys.
    fn check_no_race(&self, now: &Record, files: &BTreeMap<String, FileRecord>) -> Result<()> {
        let run = |record: &Record| record.sources.get(&self.id).map(|source| source.run.clone());
        let is_ours = run(now).as_ref() == Some(&self.source.run);
        let is_first = !self.is_on_record.load(Ordering::Relaxed);
        let is_taken = |path: &String| {
            let owner = now.files.get(path).and_then(|file| file.owner.as_ref());
            owner.is_some_and(|owner| *owner != self.id && Some(owner) != self.owner(path))
        };
        if !(is_ours || is_first && run(now) == run(&self.before))
            || files.keys().chain(&self.replaced).any(is_taken)
        {
            let message = "another write has changed the same files meanwhile; run this one again";
            return Err(Error::new(ErrorKind::Conflict, message));
        }
        let is_new = |path: &&String| {
            !self.before.files.contains_key(*path) && !self.present.contains_key(*path)
        };
        let newcomers = now.files.keys().filter(is_new).filter(|_| !is_ours);
        let newcomers = newcomers.map(|path| hive::keys_of(path));
        files.keys().next().map_or(Ok(()), |path| fit::check_keys(newcomers, &hive::keys_of(path)))
    }

    pub(super) fn remove(&self, paths: &[&str]) -> Result<()> {
        for_each(paths, |path| {
            let file = self.request.folder.join(path)?;
            file.remove().map_err(|error| error.context(&file))
        })?;
        paths.iter().for_each(|path| self.remove_empty_folders(path));
        Ok(())
    }

    /// Other engines take an empty partition for one that exists.
    pub(super) fn remove_empty_folders(&self, path: &str) {
        let folder = self.request.folder.absolute().ok();
        if let Some(folder) = folder.as_ref().and_then(Location::as_path) {
            let mut above = path.rmatch_indices('/').map(|(end, _)| folder.join(&path[..end]));
            // It fails for the first one that holds something.
            let _ = above.try_for_each(fs::remove_dir);
        }
    }

    /// Removes what killed writers left, and the records of files that were overwritten.
    pub(super) fn remove_hidden(&self) -> Result<()> {
        for entry in &self.hidden {
            let (file, path) = (entry.location().absolute()?, entry.relative_path());
            match file.as_path() {
                _ if path == record::FILE_NAME => continue,
                _ if path.ends_with(record::FILE_NAME) && self.request.overwrite => {
                    file.remove()?
                }
                // It may be gone by now, or another user's.
                Some(file) if !path.ends_with(record::FILE_NAME) => {
                    drop(AtomicFile::remove_if_abandoned(file))
                }
                _ => continue,
            }
            self.remove_empty_folders(path);
        }
        Ok(())
    }

    /// A folder above would take the files that were overwritten here for lost.
    fn leave_outer_records(&self) -> Result<()> {
        for (outer, prefix) in listing::outer_records(&self.request.folder.canonical()?)? {
            Record::update(&outer, |record| {
                record.files.retain(|path, _| !path.starts_with(&prefix));
                Ok(())
            })?;
        }
        Ok(())
    }
}

pub(super) fn open(entry: &Entry) -> Result<vortex_file::VortexFile> {
    entry.open(&ReadOptions::new().with_threads(1))
}

pub(super) fn for_each<T: Sync, U: Send>(
    items: &[T],
    job: impl Fn(&T) -> Result<U> + Sync,
) -> Result<Vec<U>> {
    parallel::try_map(FILES_AT_ONCE, items.len(), |index| job(&items[index]))
}

/// Letters and digits that no other write has, and that sort after those of earlier ones.
pub(crate) fn random_id() -> String {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    format!("{}{:016x}", now.as_micros(), RandomState::new().hash_one((now, process::id())))
}
