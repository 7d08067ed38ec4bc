//! How a write changes a folder and its record.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::sync::atomic::Ordering;

use itertools::Itertools;
use vortex_array_core::{Error, ErrorKind, Result};
use vortex_file::AtomicFile;

use super::record::{self, Content, FileRecord, Record, SourceRecord};
use super::{FolderWrite, fit, random_id};
use crate::parallel::map_requests;
use crate::{Location, Output, hive, listing};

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
            !(self.replaced.contains(path) || is_own && self.is_job())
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
        map_requests(paths, |path| {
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
