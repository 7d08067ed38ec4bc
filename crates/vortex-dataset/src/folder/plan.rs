//! What a write finds in a folder. Nothing here changes it.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::process;
use std::sync::atomic::AtomicBool;
use std::time::SystemTime;

use itertools::Itertools;
use vortex_array_core::{Edition, Error, ErrorKind, Result, bail};
use vortex_file::{ReadOptions, VortexFile};

use super::fit::{self, Remaining};
use super::record::{self, Record, SourceRecord};
use super::{DEFAULT_EDITION, WriteSource};
use crate::listing::{self, Walk};
use crate::parallel::map_requests;
use crate::schema::Shape;
use crate::{Dataset, Entry, Found, ListedFile, Location};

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

/// One write to a folder: [`claim`](Self::claim), [`survey`](Self::survey), [`start`](Self::start),
/// its files, and [`finish`](Self::finish).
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
    pub(super) hidden: Vec<Entry>,
    pub(crate) remaining: Remaining,
    edition: &'static Edition,
    /// The edition of the folder afterwards, which may be newer than that of this write.
    pub(super) folder_edition: &'static Edition,
    pub(super) is_on_record: AtomicBool,
}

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
            edition: DEFAULT_EDITION,
            folder_edition: DEFAULT_EDITION,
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

    /// Looks at the files, once it is settled which are replaced. `rewritten` are not checked
    /// against their record, since their rows stay.
    pub(crate) fn survey(&mut self, rewritten: &HashSet<&str>) -> Result<()> {
        self.intact = self.intact_files(rewritten)?;
        let stays =
            |path: &&String| !self.replaced.contains(*path) && !rewritten.contains(path.as_str());
        let files = self.visible().filter(stays).map(|path| self.listed(path)).collect_vec();
        let samples = files.iter().unique_by(|file| file.schema_id.ok_or(file.path()));
        let shapes = map_requests(&samples.collect_vec(), |file| {
            Ok((Shape::of_file(&open(file.entry())?)?, file.entry().location().clone()))
        })?;
        let shapes = shapes.into_iter().unique_by(|(shape, _)| shape.clone()).collect();
        self.remaining = Remaining { files, shapes };

        let chosen = self.request.edition;
        let is_alone = self.remaining.is_empty();
        let kept = if is_alone && chosen.is_some() { chosen } else { self.former_edition()? };
        self.folder_edition = kept.or(chosen).unwrap_or(DEFAULT_EDITION);
        self.edition = chosen.unwrap_or(self.folder_edition);
        fit::check_edition(self.edition, self.folder_edition)
    }

    /// The edition on record, or else the newest that a file has.
    fn former_edition(&self) -> Result<Option<&'static Edition>> {
        if self.visible().next().is_none() && self.before.sources.values().all(|it| it.finished) {
            return Ok(None);
        }
        if let Some(name) = &self.before.edition {
            return Edition::named(name).map(Some).map_err(Error::unsupported);
        }
        let editions = map_requests(&self.present.values().collect_vec(), |entry| {
            open_unless_damaged(entry)?.map_or(Ok(None), |file| file.edition())
        })?;
        let editions = editions.into_iter().map(|own| own.unwrap_or(DEFAULT_EDITION));
        Ok(editions.max_by_key(|edition| fit::age(edition)))
    }

    /// The edition to write.
    pub(crate) fn edition(&self) -> &'static Edition {
        self.edition
    }

    /// Whether it replaces or removes any file.
    pub(crate) fn replaces_files(&self) -> bool {
        self.replaced.iter().any(|path| self.present.contains_key(path))
    }

    pub(super) fn is_job(&self) -> bool {
        matches!(self.request.source, WriteSource::Job(..))
    }

    pub(super) fn owner(&self, path: &str) -> Option<&String> {
        self.before.files.get(path)?.owner.as_ref()
    }

    /// The paths of the files that readers count.
    pub(super) fn visible(&self) -> impl Iterator<Item = &String> {
        self.present.keys().filter(|path| !self.before.is_uncommitted(path))
    }

    pub(super) fn listed(&self, path: &str) -> ListedFile {
        let mut file = ListedFile::new(self.present[path].clone(), path.to_owned());
        file.schema_id = self.before.files.get(path).and_then(|it| it.schema_id(file.entry()));
        file
    }
}

pub(super) fn open(entry: &Entry) -> Result<VortexFile> {
    entry.open(&ReadOptions::new().with_threads(1)).map_err(|error| error.context(entry.location()))
}

pub(super) fn open_unless_damaged(entry: &Entry) -> Result<Option<VortexFile>> {
    match open(entry) {
        Err(error) if !matches!(error.kind(), ErrorKind::Io(_)) => Ok(None),
        opened => opened.map(Some),
    }
}

/// Letters and digits that no other write has, and that sort after those of earlier ones.
pub(crate) fn random_id() -> String {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    format!("{}{:016x}", now.as_micros(), RandomState::new().hash_one((now, process::id())))
}
