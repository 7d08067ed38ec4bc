//! How a dataset is read.

use std::num::NonZero;
use std::thread;

use vortex_file::ReadOptions;

use crate::stop::Stop;

const DEFAULT_CACHE_BYTES: u64 = 256 << 20;

/// The settings of a [`Dataset`](crate::Dataset).
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct DatasetOptions {
    read: ReadOptions,
    cache_bytes: Option<u64>,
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

    /// How one of so many files that stay open is opened.
    pub(super) fn read_options(&self, kept_open: usize) -> ReadOptions {
        let share = self.cache_bytes.unwrap_or(DEFAULT_CACHE_BYTES) / kept_open.max(1) as u64;
        self.read.clone().with_cache_bytes(share)
    }

    pub(crate) fn threads(&self) -> usize {
        let threads = NonZero::new(self.threads).or_else(|| thread::available_parallelism().ok());
        threads.map_or(1, NonZero::get)
    }
}
