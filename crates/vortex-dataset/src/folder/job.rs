//! New rows from many processes, which readers see all at once.

use std::collections::BTreeMap;

use itertools::Itertools;
use vortex_array_core::{Edition, Error, Result, ensure};

use super::plan::open;
use super::record::{Content, FileRecord};
use super::{FolderWrite, Request, WriteSource};
use crate::schema::Shape;
use crate::{Location, hive, parallel};

/// Adds the files of many tasks to a folder. Readers see none of them before the commit.
///
/// One process [begins](Self::begin) and [commits](Self::commit) it. The tasks write with
/// [`DatasetWriter::with_job`](crate::DatasetWriter::with_job), and may die or run twice.
#[derive(Clone, Debug)]
pub struct FolderJob {
    folder: Location,
    pub(crate) id: String,
}

impl FolderJob {
    /// The job of an ID that no other has, such as the digits of a UUID. It does no I/O, so each
    /// process makes its own.
    ///
    /// # Errors
    ///
    /// If the ID has anything but ASCII letters and digits.
    pub fn new(folder: Location, id: &str) -> Result<Self> {
        let is_plain = !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_alphanumeric());
        ensure!(is_plain, "the ID of a job is made of letters and digits, unlike {id:?}");
        Ok(Self { folder, id: id.to_owned() })
    }

    /// Checks the folder, before any task runs, and returns the edition that the tasks write.
    ///
    /// # Errors
    ///
    /// If the folder is a table, has other keys, or is in an older edition than the one given.
    pub fn begin(
        &self,
        partition_by: &[String],
        edition: Option<&'static Edition>,
    ) -> Result<&'static Edition> {
        self.with_write(edition, |write| {
            write.survey(&Default::default())?;
            write.remaining.check_keys(&partition_by.iter().unique().cloned().collect_vec())?;
            write.start(&BTreeMap::new()).map(|()| write.edition())
        })
    }

    /// Shows the files at these [paths](crate::WrittenFile::path), and removes the job's others.
    ///
    /// # Errors
    ///
    /// If a file is missing, or its types do not suit the others. None is shown then.
    pub fn commit(&self, paths: impl IntoIterator<Item = String>) -> Result<()> {
        let paths = paths.into_iter().sorted().dedup().collect_vec();
        self.with_write(None, |write| {
            write.survey(&Default::default())?;
            let files = parallel::map_requests(&paths, |path| {
                let entry = write.present.get(path).filter(|_| self.wrote(path));
                let entry = entry
                    .ok_or_else(|| Error::invalid(format_args!("the job has no file {path}")))?;
                let shape = Shape::of_file(&open(entry)?)?;
                let content = Some(Content::of_entry(entry, Some(&shape))?);
                Ok((FileRecord { content, ..write.describe(None)? }, shape))
            })?;
            // Each shape must suit those of the other tasks too.
            let by_shape = files.iter().map(|(_, shape)| shape).zip(&paths).into_group_map();
            for (shape, alike) in by_shape.into_iter().sorted_by_key(|(_, alike)| alike[0]) {
                let keys = hive::keys_of(alike[0]);
                let keys = keys.iter().filter_map(|key| hive::declared(&shape.schema, key));
                let alike = alike.into_iter().map(String::as_str).collect_vec();
                let location = write.present[alike[0]].location().clone();
                write.remaining.check_paths(&self.folder, &alike, &keys.collect_vec())?;
                write.remaining.check_columns(shape, &location)?;
                let listed = alike.iter().map(|path| write.listed(path)).collect_vec();
                write.remaining.files.extend(listed);
                write.remaining.shapes.push((shape.clone(), location));
            }
            let is_lost_attempt =
                |path: &&str| paths.binary_search_by(|it| it.as_str().cmp(path)).is_err();
            write.remove(&self.files(write).filter(is_lost_attempt).collect_vec())?;
            let records = files.into_iter().map(|(record, _)| record);
            write.finish(&paths.iter().cloned().zip(records).collect()).map(drop)
        })
    }

    /// Removes the files of a job that was not committed. Any that a task writes later stay hidden.
    ///
    /// # Errors
    ///
    /// If the disk or the store fails.
    pub fn abort(&self) -> Result<()> {
        self.with_write(None, |write| {
            let is_uncommitted = |path: &&str| write.before.is_uncommitted(path);
            write.remove(&self.files(write).filter(is_uncommitted).collect_vec())
        })
    }

    fn with_write<T>(
        &self,
        edition: Option<&'static Edition>,
        work: impl FnOnce(&mut FolderWrite) -> Result<T>,
    ) -> Result<T> {
        let (folder, source) =
            (self.folder.clone(), WriteSource::Job(self.id.clone(), String::new()));
        let request = Request { folder, source, inputs: Vec::new(), overwrite: false, edition };
        let outcome = FolderWrite::claim(request).and_then(|mut write| work(&mut write));
        outcome.map_err(|error| error.context(&self.folder))
    }

    fn wrote(&self, path: &str) -> bool {
        source_of(path) == Some(source_id(&self.id))
    }

    fn files<'a>(&'a self, write: &'a FolderWrite) -> impl Iterator<Item = &'a str> {
        write.present.keys().map(String::as_str).filter(|path| self.wrote(path))
    }
}

const SOURCE_PREFIX: &str = "job:";

pub(super) fn source_id(job: &str) -> String {
    format!("{SOURCE_PREFIX}{job}")
}

pub(super) fn is_job(source_id: &str) -> bool {
    source_id.starts_with(SOURCE_PREFIX)
}

pub(super) fn file_name(job: &str, task: &str) -> String {
    format!("part-{job}-{task}.vortex")
}

/// The source that a file has if a job named it.
pub(super) fn source_of(path: &str) -> Option<String> {
    let (job, _) = path.rsplit('/').next()?.strip_prefix("part-")?.split_once('-')?;
    Some(source_id(job))
}
