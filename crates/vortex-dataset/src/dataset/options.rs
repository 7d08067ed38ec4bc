//! How a dataset is read.

use std::num::NonZero;
use std::thread;

use vortex_file::ReadOptions;

use crate::stop::Stop;

/// The settings of a [`Dataset`](crate::Dataset).
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct DatasetOptions {
    pub(super) read: ReadOptions,
    threads: usize,
    pub(crate) stop: Stop,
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

    /// Ends any work once `stop` returns true, with an error of the I/O kind `Interrupted`. It is
    /// asked for each file and each chunk, on the caller's thread and on others.
    pub fn with_stop(self, stop: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self { stop: Stop::new(stop), ..self }
    }

    pub(crate) fn threads(&self) -> usize {
        let threads = NonZero::new(self.threads).or_else(|| thread::available_parallelism().ok());
        threads.map_or(1, NonZero::get)
    }
}
