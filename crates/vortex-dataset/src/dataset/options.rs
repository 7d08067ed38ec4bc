//! How a dataset is read.

use std::num::NonZero;
use std::thread;

use arrow_schema::{Field, Schema};
use itertools::Itertools;
use vortex_array_core::Result;
use vortex_arrow::{ColumnIndex, cast, pandas};
use vortex_file::ReadOptions;
use vortex_log::AsOf;

use crate::Location;
use crate::schema::Shape;
use crate::stop::Stop;

/// The files in a store that are worked on at once. They spend their time waiting.
const REMOTE_FILES_AT_ONCE: usize = 16;
const DEFAULT_CACHE_BYTES: u64 = 256 << 20;

/// The settings of a [`Dataset`](crate::Dataset).
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct DatasetOptions {
    read: ReadOptions,
    cache_bytes: Option<u64>,
    threads: usize,
    pub(crate) stop: Stop,
    pub(super) as_of: Option<AsOf>,
    pub(super) types: Vec<Field>,
}

impl DatasetOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// How each file is opened. This replaces the decoding threads of
    /// [`with_threads`](Self::with_threads), so call it last to give a pool of your own.
    pub fn with_read_options(self, read: ReadOptions) -> Self {
        Self { read, ..self }
    }

    /// The threads that decode, and the files on disk that are read at once. One is the caller's
    /// thread alone, and zero, the default, is one for each core.
    pub fn with_threads(self, threads: usize) -> Self {
        Self { read: self.read.with_threads(threads), threads, ..self }
    }

    /// The bytes of segments that are kept after a look-up of a few rows, for all files together.
    /// The default is 256 MiB. It replaces the setting of the read options.
    pub fn with_cache_bytes(self, bytes: u64) -> Self {
        Self { cache_bytes: Some(bytes), ..self }
    }

    /// Ends any work once `stop` returns true, with an error of the I/O kind `Interrupted`. It is
    /// asked for each file and each chunk, on the caller's thread and on others.
    pub fn with_stop(self, stop: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self { stop: Stop::new(stop), ..self }
    }

    /// Opens this version of a table rather than the newest. Anything but a table is then an error.
    pub fn with_as_of(self, as_of: AsOf) -> Self {
        Self { as_of: Some(as_of), ..self }
    }

    /// Casts the columns of these names to these types as they are read. A value that does not fit
    /// exactly is an error.
    pub fn with_types(self, types: impl IntoIterator<Item = Field>) -> Self {
        Self { types: types.into_iter().collect(), ..self }
    }

    /// How many files are worked on at once, of those in the same place as this one.
    pub fn files_at_once(&self, location: &Location) -> usize {
        self.threads().max(if location.as_path().is_some() { 1 } else { REMOTE_FILES_AT_ONCE })
    }

    /// The options that read the newest version in its own types.
    pub(crate) fn for_changes(self) -> Self {
        Self { as_of: None, types: Vec::new(), ..self }
    }

    /// A file's columns in the types that they are read as.
    pub(super) fn retyped(&self, stored: &Shape) -> Shape {
        let mut shape = stored.clone();
        if !self.types.is_empty() {
            let fields = stored.schema.fields().iter().zip(&stored.names).map(|(field, name)| {
                let wanted = self.types.iter().find(|wanted| wanted.name() == name);
                wanted.map_or(field.clone(), |wanted| cast::retyped(field, wanted).into())
            });
            let metadata = stored.schema.metadata().clone();
            let schema = Schema::new_with_metadata(fields.collect_vec(), metadata);
            shape.schema = pandas::after_cast(&stored.schema, schema).into();
        }
        shape
    }

    /// Fails if a type is given for a column that the schema lacks.
    pub(super) fn check_types(&self, schema: &Schema) -> Result<()> {
        if self.types.is_empty() {
            return Ok(());
        }
        let columns = ColumnIndex::new(schema.fields().iter().map(|field| field.name().as_str()));
        self.types.iter().try_for_each(|field| columns.position(field.name()).map(drop))
    }

    /// Read options, with the cache split among the open files.
    pub(super) fn read_options(&self, kept_open: usize) -> ReadOptions {
        let share = self.cache_bytes.unwrap_or(DEFAULT_CACHE_BYTES) / kept_open.max(1) as u64;
        self.read.clone().with_cache_bytes(share)
    }

    /// The threads as they were asked for, where zero stands for the shared pool.
    pub(crate) fn requested_threads(&self) -> usize {
        self.threads
    }

    pub(crate) fn threads(&self) -> usize {
        let threads = NonZero::new(self.threads).or_else(|| thread::available_parallelism().ok());
        threads.map_or(1, NonZero::get)
    }
}
