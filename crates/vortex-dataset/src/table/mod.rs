//! Tables: folders whose log makes each change atomic.

mod append;
mod delete;
mod keys;
mod operation;
mod optimize;
mod removal;
mod settings;
mod summary;
mod verify;
mod writer;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use arrow_schema::SchemaRef;
use jiff::{SignedDuration, Span, SpanRelativeTo};
use vortex_array_core::{Error, Result};
use vortex_log::{AsOf, Commit, Log, Vacuumed};

pub use self::append::Append;
pub use self::settings::{AppendMode, AppendOptions, Storage};
pub use self::writer::{AppendWriter, StagedFiles};
use crate::{Dataset, DatasetOptions, Location};

/// How long [`Table::vacuum`] is usually asked to keep a version: seven days.
pub const DEFAULT_KEEP: Duration = Duration::from_secs(7 * 24 * 60 * 60);

/// Reads a length of time such as `7d`, `12h`, `1h 30m` or `0s`. A day has 24 hours.
///
/// # Errors
///
/// If it is negative, or has months or years.
pub fn parse_duration(text: &str) -> Result<Duration> {
    let span = text.parse::<Span>();
    let signed = span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    signed.and_then(SignedDuration::try_into).map_err(|_| {
        Error::invalid(format_args!("{text:?} is no length of time such as 7d, 12h or 0s"))
    })
}

/// A folder of Vortex files with a log. Each change is one commit, and makes a new version.
///
/// This is only a handle: each call works on the version that is then the newest. Errors name the
/// table.
#[derive(Clone)]
pub struct Table {
    log: Log,
    options: DatasetOptions,
    progress: Arc<dyn Fn(u64) + Send + Sync>,
}

impl Table {
    /// The table in a folder. It need not exist, as [`append`](Self::append) creates it.
    pub fn new(folder: Location) -> Self {
        Self { log: Log::new(folder), options: DatasetOptions::new(), progress: Arc::new(drop) }
    }

    /// Whether a folder is a table.
    ///
    /// # Errors
    ///
    /// If the disk or the store fails.
    pub fn exists(folder: &Location) -> Result<bool> {
        Log::new(folder.clone()).exists().map_err(|error| error.context(folder))
    }

    /// The threads of its work, and what stops that. A change that is stopped changes nothing.
    #[must_use]
    pub fn with_options(self, options: DatasetOptions) -> Self {
        Self { options: options.for_changes(), ..self }
    }

    /// Calls `progress`, on any thread, with each further number of rows that were written.
    #[must_use]
    pub fn with_progress(self, progress: impl Fn(u64) + Send + Sync + 'static) -> Self {
        Self { progress: Arc::new(progress), ..self }
    }

    /// Its folder.
    pub fn location(&self) -> &Location {
        self.log.location()
    }

    /// The rows of the newest version, or of the one that is chosen. No data file is opened.
    ///
    /// # Errors
    ///
    /// As [`Log::snapshot`].
    pub fn dataset(&self, as_of: Option<AsOf>) -> Result<Dataset> {
        self.options.clone().open_table(&self.log, as_of)
    }

    /// The columns of the newest version, unless there is none yet.
    ///
    /// # Errors
    ///
    /// As [`Log::snapshot`].
    pub fn schema(&self) -> Result<Option<SchemaRef>> {
        let newest =
            self.log.exists().and_then(|exists| exists.then(|| self.log.newest()).transpose());
        Ok(self.named(newest)?.flatten().map(|newest| newest.metadata().schema.clone()))
    }

    /// The commits of the versions that are kept, oldest first.
    ///
    /// # Errors
    ///
    /// As [`Log::history`].
    pub fn history(&self) -> Result<Vec<Commit>> {
        self.named(self.log.history())
    }

    /// Keeps the versions that were the newest at any time within `keep`, and removes all that only
    /// older ones need. No file of a write in progress is removed.
    ///
    /// # Errors
    ///
    /// As [`Log::vacuum`].
    pub fn vacuum(&self, keep: Duration) -> Result<Vacuumed> {
        self.named(self.check_exists().and_then(|()| self.log.vacuum(keep)))
    }

    /// Nothing may be written to a folder that turns out to be something else.
    fn check_exists(&self) -> Result<()> {
        match self.log.exists()? {
            true => Ok(()),
            false => Err(Error::invalid("it is not a table, which `append` creates")),
        }
    }

    fn named<T>(&self, result: Result<T>) -> Result<T> {
        result.map_err(|error| error.context(self.location()))
    }
}

impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Table").field(self.location()).finish()
    }
}
