//! Many Vortex files as one table.

mod inventory;
mod logged;
mod manifest;
mod open;
mod options;
mod split;
mod statistics;
mod survey;

use std::fmt;
use std::sync::{Arc, OnceLock};

use arrow_schema::{Field, SchemaRef};
use vortex_array_core::Result;
use vortex_file::VortexFile;

pub(crate) use self::inventory::Inventory;
pub(crate) use self::logged::{Logged, is_constant, logged_total};
pub use self::options::DatasetOptions;
pub use self::statistics::ColumnStatistics;
use crate::{Entry, ListedFile, parallel};

/// The files that stay open. One on disk holds a descriptor, and one in a store its last bytes.
const KEPT_OPEN_LOCAL: usize = 8;
const KEPT_OPEN_REMOTE: usize = 512;

/// Vortex files as one table, whose rows are those of each file in turn. Clones share it.
///
/// Opening a folder only lists the files, whose footers are read when the schema is first needed.
/// Opening a [`Table`](crate::Table) reads its log, and gives one version for as long as it is open.
#[derive(Clone)]
pub struct Dataset(Arc<Members>);

#[derive(Clone)]
struct Members {
    options: DatasetOptions,
    files: Arc<[ListedFile]>,
    /// One for each of the first few files.
    kept_open: Vec<OnceLock<VortexFile>>,
    /// The keys of the partitions, with the types that they have unless the files declare others.
    keys: Vec<Field>,
    logged: Option<Logged>,
    skipped: Arc<[Entry]>,
    inventory: OnceLock<Arc<Inventory>>,
}

impl Members {
    fn new(
        options: DatasetOptions,
        files: Arc<[ListedFile]>,
        keys: Vec<Field>,
        logged: Option<Logged>,
    ) -> Self {
        let kept = files.iter().enumerate().take_while(|(index, file)| {
            *index < if is_local(file) { KEPT_OPEN_LOCAL } else { KEPT_OPEN_REMOTE }
        });
        let kept_open = kept.map(|_| OnceLock::new()).collect();
        Self {
            options,
            files,
            kept_open,
            keys,
            logged,
            skipped: Arc::default(),
            inventory: OnceLock::new(),
        }
    }
}

impl Dataset {
    /// The same dataset with other settings. It shares no open file and no thread with this one, so
    /// it also serves a process that was forked. Its version and its types stay.
    #[must_use]
    pub fn with_options(&self, options: DatasetOptions) -> Self {
        let options = options.with_types(self.0.options.types.clone());
        let kept_open = vec![OnceLock::new(); self.0.kept_open.len()];
        Self(Members { options, kept_open, ..Members::clone(&self.0) }.into())
    }

    /// The same dataset and open files with another [`DatasetOptions::with_stop`], so that one piece
    /// of work can be ended while others go on.
    #[must_use]
    pub fn with_stop(&self, stop: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        let options = self.0.options.clone().with_stop(stop);
        Self(Members { options, ..Members::clone(&self.0) }.into())
    }

    /// The files that a folder holds beside its data, such as a README.
    pub fn skipped(&self) -> &[Entry] {
        &self.0.skipped
    }

    /// The files, in the order of their rows.
    pub fn files(&self) -> impl ExactSizeIterator<Item = &Entry> {
        self.0.files.iter().map(ListedFile::entry)
    }

    /// The same files, with their paths below what was listed.
    pub fn listed(&self) -> &[ListedFile] {
        &self.0.files
    }

    /// The names of the columns that have one value in each file, which its folders name.
    pub fn partition_columns(&self) -> impl ExactSizeIterator<Item = &str> {
        let names: Vec<_> = match self.table_metadata() {
            Some(table) => table.partition_by.iter().collect(),
            None => self.0.keys.iter().map(Field::name).collect(),
        };
        names.into_iter().map(String::as_str)
    }

    /// Every column of any file, in a type that holds it for all, and then the partition columns.
    ///
    /// # Errors
    ///
    /// If a file cannot be opened, or no type holds a column of two files. The message names them.
    pub fn schema(&self) -> Result<SchemaRef> {
        Ok(self.inventory()?.common.schema())
    }

    /// The name that selects each column. It is the schema's, unless several columns have that.
    ///
    /// # Errors
    ///
    /// As [`schema`](Self::schema).
    pub fn column_names(&self) -> Result<&[String]> {
        Ok(&self.inventory()?.common.shape.names)
    }

    /// The number of rows.
    ///
    /// # Errors
    ///
    /// As [`schema`](Self::schema).
    pub fn rows(&self) -> Result<u64> {
        Ok(self.inventory()?.rows())
    }

    /// The bytes of the files. Of a file that a split has a part of, that share counts.
    pub fn size(&self) -> u64 {
        let slices = self.0.inventory.get().map(|inventory| &inventory.slices);
        let share = |(index, file): (usize, &Entry)| {
            slices.map_or(file.size(), |slices| slices[index].share_of(file.size()))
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
        self.0.files.first().map_or(1, |file| self.0.options.files_at_once(file.entry.location()))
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
    pub(crate) fn inventory(&self) -> Result<&Arc<Inventory>> {
        match self.0.inventory.get() {
            Some(inventory) => Ok(inventory),
            None => self.survey().map(|found| self.0.inventory.get_or_init(|| found.into())),
        }
    }

    /// The members for some of the files, which stay open if they are.
    fn some_members(&self, indices: &[usize], keys: Vec<Field>) -> Members {
        let files = indices.iter().map(|&index| self.0.files[index].clone()).collect();
        let logged = self.0.logged.as_ref().map(|logged| logged.some(indices));
        let mut members = Members::new(self.0.options.clone(), files, keys, logged);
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
