//! Many Vortex files as one table.

mod manifest;
mod narrow;
mod options;
mod split;
mod statistics;
mod table;

use std::fmt;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use arrow_schema::{Field, SchemaRef};
use vortex_array_core::{Result, ensure};
use vortex_file::{Source, VortexFile};

pub use self::options::DatasetOptions;
pub use self::statistics::ColumnStatistics;
pub(crate) use self::table::Table;
use crate::listing::Supplied;
use crate::schema::Partitions;
use crate::{Entry, ListedFile, Listing, Location, parallel};

/// The files in a store that are read at once. They spend their time waiting.
const REMOTE_FILES_AT_ONCE: usize = 16;
/// The files that stay open. One on disk holds a descriptor, and one in a store its last bytes.
const KEPT_OPEN_LOCAL: usize = 8;
const KEPT_OPEN_REMOTE: usize = 512;

/// Vortex files as one table, whose rows are those of each file in turn. Clones share it.
///
/// Opening only lists the files. Their tails are read when the schema is first needed.
#[derive(Clone)]
pub struct Dataset(Arc<Members>);

struct Members {
    options: DatasetOptions,
    files: Arc<[ListedFile]>,
    /// One for each of the first few files.
    kept_open: Vec<OnceLock<VortexFile>>,
    /// The keys of the partitions, with the types that they have unless the files declare others.
    keys: Vec<Field>,
    table: OnceLock<Arc<Table>>,
}

impl DatasetOptions {
    /// Lists files, folders and globs as one dataset.
    ///
    /// # Errors
    ///
    /// As [`Listing::new`], or if there is no source.
    pub fn open(self, sources: impl IntoIterator<Item = Location>) -> Result<Dataset> {
        self.open_listed(Listing::new(sources, Dataset::is_vortex)?.files)
    }

    /// A dataset of one file that has no location, such as one in memory. Errors call it `name`,
    /// and [`Dataset::to_bytes`] refuses it.
    ///
    /// # Errors
    ///
    /// If the source cannot tell its size.
    pub fn open_source(self, name: &str, source: impl Source) -> Result<Dataset> {
        let entry = Entry::new(Path::new(name).into(), String::new(), source.size()?, None);
        let mut file = ListedFile::new(entry, String::new());
        file.supplied = Some(Supplied(Arc::new(source)));
        self.open_listed(vec![file])
    }

    /// A dataset of files that have been listed.
    ///
    /// # Errors
    ///
    /// If there are none.
    pub fn open_listed(self, files: Vec<ListedFile>) -> Result<Dataset> {
        ensure!(!files.is_empty(), "a dataset needs at least one file");
        let keys = Partitions::infer(&files);
        Ok(Dataset(Members::new(self, files.into(), keys).into()))
    }
}

impl Members {
    fn new(options: DatasetOptions, files: Arc<[ListedFile]>, keys: Vec<Field>) -> Self {
        let kept = files.iter().enumerate().take_while(|(index, file)| {
            *index < if is_local(file) { KEPT_OPEN_LOCAL } else { KEPT_OPEN_REMOTE }
        });
        let kept_open = kept.map(|_| OnceLock::new()).collect();
        Self { options, files, kept_open, keys, table: OnceLock::new() }
    }
}

impl Dataset {
    /// [`DatasetOptions::open`] for one source, with the defaults.
    ///
    /// # Errors
    ///
    /// As [`Listing::new`].
    pub fn open(source: impl Into<Location>) -> Result<Self> {
        DatasetOptions::new().open([source.into()])
    }

    /// Whether a name ends in `.vortex`, as those do that a folder gives to a dataset.
    pub fn is_vortex(name: &str) -> bool {
        Path::new(name)
            .extension()
            .is_some_and(|extension| extension.eq_ignore_ascii_case("vortex"))
    }

    /// The same dataset with other settings. It shares no open file and no thread with this one, so
    /// it also serves a process that was forked.
    #[must_use]
    pub fn with_options(&self, options: DatasetOptions) -> Self {
        let members = Members::new(options, self.0.files.clone(), self.0.keys.clone());
        Self(Members { table: self.0.table.clone(), ..members }.into())
    }

    /// The same dataset and open files with another [`DatasetOptions::with_stop`], so that one piece
    /// of work can be ended while others go on.
    #[must_use]
    pub fn with_stop(&self, stop: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        let Members { options, files, kept_open, keys, table } = &*self.0;
        Self(Arc::new(Members {
            options: options.clone().with_stop(stop),
            files: files.clone(),
            kept_open: kept_open.clone(),
            keys: keys.clone(),
            table: table.clone(),
        }))
    }

    /// The files, in the order of their rows.
    pub fn files(&self) -> impl ExactSizeIterator<Item = &Entry> {
        self.0.files.iter().map(ListedFile::entry)
    }

    /// The names of the columns that folders give values to.
    pub fn partition_columns(&self) -> impl ExactSizeIterator<Item = &str> {
        self.0.keys.iter().map(|key| key.name().as_str())
    }

    /// Every column of any file, in a type that holds it for all, and then the partition columns.
    ///
    /// # Errors
    ///
    /// If a file cannot be opened, or no type holds a column of two files. The message names them.
    pub fn schema(&self) -> Result<SchemaRef> {
        Ok(self.table()?.common.schema())
    }

    /// The name that selects each column. It is the schema's, unless several columns have that.
    ///
    /// # Errors
    ///
    /// As [`schema`](Self::schema).
    pub fn column_names(&self) -> Result<&[String]> {
        Ok(&self.table()?.common.shape.names)
    }

    /// The number of rows.
    ///
    /// # Errors
    ///
    /// As [`schema`](Self::schema).
    pub fn rows(&self) -> Result<u64> {
        Ok(self.table()?.rows())
    }

    /// The bytes of the files. Of a file that a split has a part of, that share counts.
    pub fn size(&self) -> u64 {
        let pieces = self.0.table.get().map(|table| &table.pieces);
        let share = |(index, file): (usize, &Entry)| {
            pieces.map_or(file.size(), |pieces| pieces[index].share_of(file.size()))
        };
        self.files().enumerate().map(share).sum()
    }

    /// Calls `job` with the position of each file and the file, for several at once.
    ///
    /// # Errors
    ///
    /// That of the first file that cannot be opened or that `job` fails for, with its name.
    pub fn map_files<T: Send>(
        &self,
        job: impl Fn(usize, &VortexFile) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        parallel::try_map(self.files_at_once(), self.0.files.len(), |index| {
            self.with_file(index, |file| job(index, file))
        })
    }

    pub(crate) fn options(&self) -> &DatasetOptions {
        &self.0.options
    }

    pub(crate) fn entry(&self, index: usize) -> &Entry {
        &self.0.files[index].entry
    }

    pub(crate) fn files_at_once(&self) -> usize {
        let is_local = self.0.files.first().is_none_or(is_local);
        self.0.options.threads().max(if is_local { 1 } else { REMOTE_FILES_AT_ONCE })
    }

    /// Calls `job` with the file at an index, and names the file in front of any error.
    pub(crate) fn with_file<T>(
        &self,
        index: usize,
        job: impl FnOnce(&VortexFile) -> Result<T>,
    ) -> Result<T> {
        self.0.options.stop.check()?;
        let (entry, kept) = (self.entry(index), self.0.kept_open.get(index));
        let open =
            || self.0.files[index].open(&self.0.options.read_options(self.0.kept_open.len()));
        let outcome = match kept.and_then(OnceLock::get) {
            Some(file) => job(file),
            None => open().and_then(|file| match kept {
                Some(kept) => job(kept.get_or_init(|| file)),
                None => job(&file),
            }),
        };
        outcome.map_err(|error| error.context(entry.location()))
    }

    /// A failure is not remembered, as a store may answer the next time.
    pub(crate) fn table(&self) -> Result<&Arc<Table>> {
        match self.0.table.get() {
            Some(table) => Ok(table),
            None => self.survey().map(|table| self.0.table.get_or_init(|| table.into())),
        }
    }

    /// The members for some of the files, which stay open if they are.
    fn some_members(&self, indices: &[usize], keys: Vec<Field>) -> Members {
        let files = indices.iter().map(|&index| self.0.files[index].clone()).collect();
        let mut members = Members::new(self.0.options.clone(), files, keys);
        for (kept, &index) in members.kept_open.iter_mut().zip(indices) {
            *kept = self.0.kept_open.get(index).cloned().unwrap_or_default();
        }
        members
    }
}

impl fmt::Debug for Dataset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Dataset({} files)", self.0.files.len())
    }
}

fn is_local(file: &ListedFile) -> bool {
    file.entry.location().as_path().is_some()
}
