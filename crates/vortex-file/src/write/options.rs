//! How a file is to be written.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use arrow_schema::{Schema, SchemaRef};
use rayon::ThreadPool;
use vortex_array_core::{DType, Edition, Result, Session};
use vortex_btrblocks::BtrBlocksCompressorBuilder;

use super::Writer;
use crate::AtomicFile;
use crate::pipeline::CHUNK_ROWS;

/// The type of the rows of a file to write: a [`DType`], or an Arrow schema, which the file keeps.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum TableType {
    /// An Arrow schema.
    Arrow(SchemaRef),
    /// Any dtype. The fields of a struct are the columns.
    DType(DType),
}

impl From<SchemaRef> for TableType {
    fn from(schema: SchemaRef) -> Self {
        Self::Arrow(schema)
    }
}

impl From<Schema> for TableType {
    fn from(schema: Schema) -> Self {
        Self::Arrow(schema.into())
    }
}

impl From<DType> for TableType {
    fn from(dtype: DType) -> Self {
        Self::DType(dtype)
    }
}

/// The settings of a [`Writer`].
#[derive(Clone, Debug)]
#[must_use]
pub struct WriteOptions {
    pub(super) edition: Option<&'static Edition>,
    pub(super) compressor: BtrBlocksCompressorBuilder,
    pub(super) session: Option<Session>,
    pub(super) checksums: bool,
    pub(super) prediction: bool,
    pub(super) sort_by: Vec<String>,
    pub(super) index: Vec<String>,
    pub(super) unused_categories: bool,
    pub(super) chunk_rows: usize,
    pub(super) threads: usize,
    pub(super) pool: Option<Arc<ThreadPool>>,
}

impl Default for WriteOptions {
    fn default() -> Self {
        Self {
            edition: None,
            compressor: BtrBlocksCompressorBuilder::default(),
            session: None,
            checksums: true,
            prediction: true,
            sort_by: Vec::new(),
            index: Vec::new(),
            unused_categories: true,
            chunk_rows: CHUNK_ROWS,
            threads: 0,
            pool: None,
        }
    }
}

impl WriteOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The edition whose readers must open the file. The default is `preview2026.11.0`.
    pub fn with_edition(self, edition: &'static Edition) -> Self {
        Self { edition: Some(edition), ..self }
    }

    /// The edition that was chosen with [`with_edition`](Self::with_edition), if any.
    pub fn edition(&self) -> Option<&'static Edition> {
        self.edition
    }

    /// The schemes to compress with. Those that the edition does not permit are left out.
    pub fn with_compressor(self, compressor: BtrBlocksCompressorBuilder) -> Self {
        Self { compressor, ..self }
    }

    /// The plugins and limits. The default has all built-in encodings.
    pub fn with_session(self, session: Session) -> Self {
        Self { session: Some(session), ..self }
    }

    /// Whether the file gets checksums, as it does by default.
    pub fn with_checksums(self, checksums: bool) -> Self {
        Self { checksums, ..self }
    }

    /// Whether a column may be stored as what is left after predicting it from others, as it is by
    /// default where the edition permits. Such a column is smaller, but is read with those others.
    pub fn with_prediction(self, prediction: bool) -> Self {
        Self { prediction, ..self }
    }

    /// Sorts the rows by these columns: ascending, with nulls last, and ties in the order in which
    /// they came. Rows that do not fit in memory wait in temporary files.
    pub fn with_sort_by(self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { sort_by: columns.into_iter().map(Into::into).collect(), ..self }
    }

    /// Gives each of these columns an index, with which `=` and `in` read only the chunks that may
    /// hold their values. It needs the edition `vxc2027.01.0` or a later one.
    pub fn with_index(self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { index: columns.into_iter().map(Into::into).collect(), ..self }
    }

    /// Whether an ordered dictionary keeps the values that no row has, as it does by default. Turn
    /// it off for rows that were chosen among others, whose values would otherwise be in the file.
    pub fn with_unused_categories(self, unused_categories: bool) -> Self {
        Self { unused_categories, ..self }
    }

    /// The rows in a chunk, which is the unit of reading and of skipping. The default is 65,536.
    /// A chunk has fewer if they would take more than 64 MiB.
    pub fn with_chunk_rows(self, chunk_rows: usize) -> Self {
        Self { chunk_rows, ..self }
    }

    /// The threads that compress. One is the caller's alone, and zero, the default, is the ambient
    /// rayon pool. The bytes of the file do not depend on it.
    pub fn with_threads(self, threads: usize) -> Self {
        Self { threads, pool: None, ..self }
    }

    /// Compresses on a pool, which many writers may share, rather than on threads of their own.
    pub fn with_pool(self, pool: Arc<ThreadPool>) -> Self {
        Self { pool: Some(pool), ..self }
    }

    /// Starts a file that [`Writer::finish`] puts at `path`, all at once. Until then the path
    /// stays as it is.
    ///
    /// # Errors
    ///
    /// Those of [`AtomicFile::create`] and of [`writer`](Self::writer).
    pub fn create(
        self,
        path: impl AsRef<Path>,
        table: impl Into<TableType>,
    ) -> Result<Writer<AtomicFile>> {
        Writer::new(self, table.into(), AtomicFile::create(path)?, AtomicFile::commit)
    }

    /// Starts a file that is streamed to `out`. Pass a reference to get `out` back.
    ///
    /// # Errors
    ///
    /// If a column has a type that files or the edition cannot hold, or the settings are invalid.
    /// Nothing has been written then.
    pub fn writer<W: Write>(self, out: W, table: impl Into<TableType>) -> Result<Writer<W>> {
        Writer::new(self, table.into(), out, |mut out| out.flush())
    }
}
