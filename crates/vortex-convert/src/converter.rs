//! What all jobs share: threads, and the way to the user.

use std::any::Any;
use std::sync::Arc;
use std::{fmt, io};

use vortex_array_core::{Error, ErrorKind};
use vortex_dataset::{AsOf, DatasetOptions};

use crate::error::Result;

/// Warnings may come from each of thousands of files.
const WARNINGS_AT_ONCE: usize = 10;

/// Hears how a job goes, and can stop it. It is called from any thread.
#[allow(unused_variables)]
pub trait Monitor: Send + Sync {
    /// Something that the user should know.
    fn warn(&self, message: &str) {}

    /// One file of a tree has failed. The others go on, and the job ends with an error.
    fn fail(&self, error: &Error) {
        self.warn(&error.to_string());
    }

    /// Work begins.
    fn start(&self, work: Work) {}

    /// So many more rows, or bytes of [`Work::Files`], are done.
    fn advance(&self, amount: u64) {}

    /// The work has ended, in any way.
    fn finish(&self) {}

    /// Whether to end with an error of the I/O kind `Interrupted`, and discard unfinished output.
    fn should_stop(&self) -> bool {
        false
    }

    /// A guard that the job holds while the death of the process would leave something behind.
    fn defer_exit(&self) -> io::Result<Box<dyn Any + Send>> {
        Ok(Box::new(()))
    }
}

/// The size of a piece of work.
#[derive(Clone, Copy, Debug)]
pub enum Work {
    /// A stream, with its number of rows if that is known.
    Rows(Option<u64>),
    /// Files, whose progress is measured in bytes.
    Files {
        /// How many there are.
        count: usize,
        /// Their size together.
        bytes: u64,
    },
}

struct Silent;

impl Monitor for Silent {}

/// Reads, writes, converts and verifies tables of any format. Its calls block.
#[derive(Clone)]
#[must_use]
pub struct Converter {
    pub(crate) threads: usize,
    pub(crate) as_of: Option<AsOf>,
    pub(crate) monitor: Arc<dyn Monitor>,
}

impl Default for Converter {
    fn default() -> Self {
        Self { threads: 0, as_of: None, monitor: Arc::new(Silent) }
    }
}

impl fmt::Debug for Converter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Converter").field("threads", &self.threads).finish_non_exhaustive()
    }
}

impl Converter {
    /// The defaults: a thread for each core, and nobody to warn.
    pub fn new() -> Self {
        Self::default()
    }

    /// The number of threads, where zero is one for each core. No output depends on it.
    pub fn with_threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// The version in which a table is read, and not its newest. Any other source is then refused.
    pub fn with_as_of(self, as_of: Option<AsOf>) -> Self {
        Self { as_of, ..self }
    }

    /// Who hears of warnings and progress.
    pub fn with_monitor(self, monitor: impl Monitor + 'static) -> Self {
        Self { monitor: Arc::new(monitor), ..self }
    }

    /// A job reads each segment once, and so caches none.
    pub(crate) fn dataset_options(&self) -> DatasetOptions {
        DatasetOptions::new().with_threads(self.threads).with_cache_bytes(0).with_stop(self.stop())
    }

    pub(crate) fn stop(&self) -> impl Fn() -> bool + Send + Sync + use<> {
        let monitor = self.monitor.clone();
        move || monitor.should_stop()
    }

    pub(crate) fn check_stop(&self) -> Result<()> {
        match self.monitor.should_stop() {
            true => Err(Error::new(ErrorKind::Io(io::ErrorKind::Interrupted), "interrupted")),
            false => Ok(()),
        }
    }

    /// Passes on the first few, and counts the rest.
    pub(crate) fn warn(&self, warnings: impl IntoIterator<Item: ToString>) {
        let mut warnings = warnings.into_iter();
        for warning in warnings.by_ref().take(WARNINGS_AT_ONCE) {
            self.monitor.warn(&warning.to_string());
        }
        if let more @ 1.. = warnings.count() {
            self.monitor.warn(&format!("left out {}", counted(more as u64, "more warning")));
        }
    }

    pub(crate) fn start(&self, work: Work) -> Progress<'_> {
        self.monitor.start(work);
        Progress(&*self.monitor)
    }
}

/// Work that is under way, until this is dropped.
pub(crate) struct Progress<'a>(&'a dyn Monitor);

impl Progress<'_> {
    pub(crate) fn advance(&self, amount: u64) {
        self.0.advance(amount);
    }
}

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        self.0.finish();
    }
}

pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
