//! Opening a file.

use std::fmt;
use std::fs::File;
use std::path::Path;
use std::sync::{Arc, LazyLock, OnceLock};

use arrow_schema::SchemaRef;
use bytes::Bytes;
use rayon::ThreadPool;
use vortex_array_core::{DType, Field, Result, Session, ensure};

use crate::cache::Cache;
use crate::format::tail::{self, Checksums, Parts, Tail};
use crate::open_file::OpenFile;
use crate::pipeline::Workers;
use crate::scan::Scan;
use crate::source::{Source, read_exactly};
use crate::stats::ColumnStatistics;

const DEFAULT_CACHE_BYTES: u64 = 256 << 20;

/// The settings of a [`VortexFile`]. Files that are opened with clones of them share their threads.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ReadOptions {
    session: Option<Session>,
    skip_checksums: bool,
    threads: usize,
    /// The threads, once a file has needed them.
    workers: Arc<OnceLock<Result<Workers>>>,
    cache_bytes: Option<u64>,
}

/// What [`ReadOptions::open_tail`] made of the last bytes of a file.
#[derive(Clone, Debug)]
pub enum Opening {
    /// They were enough.
    Open(VortexFile),
    /// It must be called again, with the bytes from this offset to the end.
    NeedsFrom(u64),
}

impl ReadOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The plugins and limits. The default has all built-in encodings.
    pub fn with_session(self, session: Session) -> Self {
        Self { session: Some(session), ..self }
    }

    /// Whether bytes are checked as they are read, which they are by default. Without that, the
    /// file is read as if it had no checksums.
    pub fn with_checksums(self, checksums: bool) -> Self {
        Self { skip_checksums: !checksums, ..self }
    }

    /// The threads that read and decode. One is the caller's alone, and zero, the default, is the
    /// ambient rayon pool.
    pub fn with_threads(self, threads: usize) -> Self {
        Self { threads, workers: Arc::default(), ..self }
    }

    /// Reads and decodes on this pool, in place of [`with_threads`](Self::with_threads).
    pub fn with_pool(self, pool: Arc<ThreadPool>) -> Self {
        Self { workers: Arc::new(Ok(pool.into()).into()), ..self }
    }

    /// How many bytes of checked and parsed segments a file keeps, by default 256 MiB. Only scans
    /// that pick a few rows from a segment add it.
    pub fn with_cache_bytes(self, bytes: u64) -> Self {
        Self { cache_bytes: Some(bytes), ..self }
    }

    /// Opens the file at a path, and reads its tail.
    ///
    /// # Errors
    ///
    /// If reading fails, or the tail is malformed, damaged, unsupported or past the limits.
    pub fn open(self, path: impl AsRef<Path>) -> Result<VortexFile> {
        self.open_source(File::open(path)?)
    }

    /// Opens a file in memory. Arrays share that memory, and as it cannot change, each segment is
    /// checked only the first time that it is read.
    ///
    /// # Errors
    ///
    /// As [`open`](Self::open).
    pub fn open_bytes(self, bytes: impl Into<Bytes>) -> Result<VortexFile> {
        let bytes = bytes.into();
        match self.open_tail(bytes.len() as u64, bytes.clone(), bytes)? {
            Opening::Open(file) => Ok(file),
            Opening::NeedsFrom(_) => unreachable!("no bytes come before the first"),
        }
    }

    /// Opens a file behind any source of byte ranges.
    ///
    /// # Errors
    ///
    /// As [`open`](Self::open).
    pub fn open_source(self, source: impl Source) -> Result<VortexFile> {
        let (session, size, mut last) = (self.session(), source.size()?, Bytes::new());
        loop {
            match tail::decode(&last, size, !self.skip_checksums, session.limits())? {
                Tail::NeedsFrom(start) => {
                    let before = read_exactly(&source, start..size - last.len() as u64)?;
                    last = [&before[..], &last].concat().into();
                }
                Tail::Whole(parts, checksums) => {
                    return self.assemble(source, size, (*parts, checksums), Bytes::new(), session);
                }
            }
        }
    }

    /// Opens a file of `size` bytes from its last ones, without any I/O. The file keeps `tail`, and
    /// never asks for a segment that lies within it. `source` is called only by what blocks, such as
    /// [`Scan::batches`] and [`VortexFile::verify`].
    ///
    /// # Errors
    ///
    /// If the tail is longer than the file, malformed, damaged, unsupported or past the limits.
    pub fn open_tail(&self, size: u64, tail: Bytes, source: impl Source) -> Result<Opening> {
        ensure!(tail.len() as u64 <= size, "{} bytes are the tail of {size}", tail.len());
        let session = self.session();
        Ok(match tail::decode(&tail, size, !self.skip_checksums, session.limits())? {
            Tail::NeedsFrom(start) => Opening::NeedsFrom(start),
            Tail::Whole(parts, checksums) => {
                Opening::Open(self.assemble(source, size, (*parts, checksums), tail, session)?)
            }
        })
    }

    fn session(&self) -> Session {
        static BUILT_IN: LazyLock<Session> = LazyLock::new(vortex_btrblocks::session);
        self.session.as_ref().unwrap_or_else(|| &BUILT_IN).clone()
    }

    fn assemble(
        &self,
        source: impl Source,
        size: u64,
        tail: (Parts<Bytes>, Option<Checksums>),
        resident: Bytes,
        session: Session,
    ) -> Result<VortexFile> {
        let cache = Cache::new(self.cache_bytes.unwrap_or(DEFAULT_CACHE_BYTES), source.is_local());
        let inner = OpenFile::new(Box::new(source), size, tail, resident, session, cache)?.into();
        let workers = match self.threads {
            // Which pool is ambient depends on the caller, so that choice is not remembered.
            0 => self.workers.get().cloned().unwrap_or_else(|| Workers::new(0)),
            threads => self.workers.get_or_init(|| Workers::new(threads)).clone(),
        };
        Ok(VortexFile { inner, workers: workers? })
    }
}

/// An open file. Clones share it, and any number of scans may run at once.
#[derive(Clone)]
pub struct VortexFile {
    pub(crate) inner: Arc<OpenFile>,
    pub(crate) workers: Workers,
}

impl VortexFile {
    /// [`ReadOptions::open`] with the defaults.
    ///
    /// # Errors
    ///
    /// If reading fails, or the tail is malformed, damaged, unsupported or past the limits.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        ReadOptions::new().open(path)
    }

    /// The same open file on other threads, as a forked process needs, whose old ones are gone.
    #[must_use]
    pub fn with_pool(&self, pool: Arc<ThreadPool>) -> Self {
        Self { inner: self.inner.clone(), workers: pool.into() }
    }

    /// The number of rows.
    pub fn rows(&self) -> u64 {
        self.inner.rows()
    }

    /// The size of the file in bytes.
    pub fn size(&self) -> u64 {
        self.inner.size
    }

    /// The dtype that the file stores.
    pub fn dtype(&self) -> &DType {
        &self.inner.dtype
    }

    /// The columns: the fields of a struct, or else one column named `value`. Where a row of the
    /// struct is null, all its columns are.
    pub fn columns(&self) -> &[Field] {
        &self.inner.columns
    }

    /// The Arrow schema that the file was written with, or else the one that its columns imply.
    ///
    /// # Errors
    ///
    /// If the kept schema is malformed, or a column has no Arrow type.
    pub fn schema(&self) -> Result<SchemaRef> {
        self.inner.schema()
    }

    /// What the tail says of each column. It reads nothing.
    pub fn statistics(&self) -> Vec<ColumnStatistics> {
        let of_column = |(index, column): (usize, &Field)| {
            ColumnStatistics::new(self.inner.stats.get(index), &column.dtype)
        };
        self.columns().iter().enumerate().map(of_column).collect()
    }

    /// Whether reading checks the bytes against checksums.
    pub fn has_checksums(&self) -> bool {
        self.inner.checksums.is_some()
    }

    /// A scan of all rows and columns, which can then be narrowed.
    pub fn scan(&self) -> Scan {
        Scan::new(self.inner.clone(), self.workers.clone())
    }
}

impl fmt::Debug for VortexFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "VortexFile({} rows of {})", self.rows(), self.dtype())
    }
}
