//! An open file.

use std::fmt;
use std::fs::File;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use arrow_schema::SchemaRef;
use bytes::Bytes;
use vortex_array_core::serde::ArrayNode;
use vortex_array_core::{Array, DType, Error, Field, Result, Session, bail};

use crate::format::checksums::damaged;
use crate::format::footer::Footer;
use crate::format::layout::{Layout, Layouts, Place, Role};
use crate::format::tail::{self, Checksums};
use crate::format::{dtype, file_stats, schema};
use crate::pipeline::Workers;
use crate::source::read_exactly;
use crate::stats::Stats;
use crate::{Scan, Source};

/// The settings of a [`VortexFile`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ReadOptions {
    session: Option<Session>,
    skip_checksums: bool,
    threads: usize,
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
        Self { threads, ..self }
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
        let mut inner = self.read_tail(Box::new(bytes.into()))?;
        inner.checked = inner.footer.segments.iter().map(|_| AtomicBool::new(false)).collect();
        Ok(VortexFile(inner.into()))
    }

    /// Opens a file behind any source of byte ranges.
    ///
    /// # Errors
    ///
    /// As [`open`](Self::open).
    pub fn open_source(self, source: impl Source) -> Result<VortexFile> {
        Ok(VortexFile(self.read_tail(Box::new(source))?.into()))
    }

    fn read_tail(self, source: Box<dyn Source>) -> Result<OpenFile> {
        let session = self.session.unwrap_or_else(vortex_btrblocks::session);
        let (size, limits) = (source.size()?, session.limits());
        let (parts, checksums) = tail::read(&*source, size, !self.skip_checksums, limits)?;
        let dtype = dtype::decode(&parts.dtype, limits)?;
        let footer = Footer::decode(&parts.footer, size, limits)?;
        if checksums.as_ref().is_some_and(|sums| sums.segments.len() != footer.segments.len()) {
            return Err(damaged("the checksums are not one for each segment"));
        }
        let columns = schema::columns_of(&dtype);
        let stats = parts.statistics.map(|bytes| file_stats::decode(&bytes, &columns, limits));
        Ok(OpenFile {
            layouts: Layouts::decode(&parts.layout, &dtype, &footer, limits)?,
            stats: stats.transpose()?.unwrap_or_default(),
            arrow_schema: parts.arrow_schema,
            workers: Workers::new(self.threads)?,
            checked: Vec::new(),
            source,
            size,
            session,
            dtype,
            columns,
            footer,
            checksums,
        })
    }
}

/// An open file. Clones share it, and any number of scans may run at once.
#[derive(Clone)]
pub struct VortexFile(pub(crate) Arc<OpenFile>);

impl VortexFile {
    /// [`ReadOptions::open`] with the defaults.
    ///
    /// # Errors
    ///
    /// If reading fails, or the tail is malformed, damaged, unsupported or past the limits.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        ReadOptions::new().open(path)
    }

    /// The number of rows.
    pub fn rows(&self) -> u64 {
        self.0.layouts.root.rows
    }

    /// The size of the file in bytes.
    pub fn size(&self) -> u64 {
        self.0.size
    }

    /// The dtype that the file stores.
    pub fn dtype(&self) -> &DType {
        &self.0.dtype
    }

    /// The columns: the fields of a struct, or else one column named `value`. Where a row of the
    /// struct is null, all its columns are.
    pub fn columns(&self) -> &[Field] {
        &self.0.columns
    }

    /// The Arrow schema that the file was written with, or else the one that its columns imply.
    ///
    /// # Errors
    ///
    /// If the kept schema is malformed, or a column has no Arrow type.
    pub fn schema(&self) -> Result<SchemaRef> {
        let dtype = schema::table_dtype(self.0.columns.clone());
        let schema = match &self.0.arrow_schema {
            Some(bytes) => schema::decode(bytes, &dtype, self.0.session.limits()),
            None => vortex_arrow::schema_from_dtype(&dtype),
        };
        schema.map(Arc::new)
    }

    /// Whether reading checks the bytes against checksums.
    pub fn has_checksums(&self) -> bool {
        self.0.checksums.is_some()
    }

    /// A scan of all rows and columns, which can then be narrowed.
    pub fn scan(&self) -> Scan {
        Scan::new(self.clone())
    }
}

impl fmt::Debug for VortexFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "VortexFile({} rows of {})", self.rows(), self.dtype())
    }
}

pub(crate) struct OpenFile {
    pub(crate) source: Box<dyn Source>,
    pub(crate) size: u64,
    pub(crate) session: Session,
    pub(crate) workers: Workers,
    pub(crate) dtype: DType,
    pub(crate) columns: Vec<Field>,
    pub(crate) footer: Footer,
    pub(crate) layouts: Layouts,
    /// One for each column, or none.
    pub(crate) stats: Vec<Stats>,
    pub(crate) checksums: Option<Checksums>,
    /// Whether each segment has passed its check. It is empty if the source may change.
    checked: Vec<AtomicBool>,
    arrow_schema: Option<Bytes>,
}

impl OpenFile {
    /// Reads and checks a segment.
    pub(crate) fn tree(&self, segment: usize) -> Result<ArrayNode> {
        let range = self.footer.segments[segment].range();
        let bytes = read_exactly(&*self.source, range.clone())?;
        let checked = self.checked.get(segment);
        if let Some(sums) = &self.checksums
            && !checked.is_some_and(|checked| checked.load(Ordering::Relaxed))
        {
            if crc32fast::hash(&bytes) != sums.segments[segment] {
                return Err(damaged(format_args!("bytes {range:?} do not match their checksum")));
            }
            checked.inspect(|checked| checked.store(true, Ordering::Relaxed));
        }
        ArrayNode::from_message(&bytes, &self.footer.array_ids, self.session.limits())
    }

    /// The array of a flat layout.
    pub(crate) fn array(&self, segment: usize, layout: &Layout) -> Result<Array> {
        self.session.deserialize(&self.tree(segment)?, &layout.dtype, length(layout.rows))
    }

    /// Each segment that is in use, with its flat layout.
    pub(crate) fn segments(&self) -> impl Iterator<Item = (usize, &Arc<Layout>)> {
        let layouts = self.layouts.by_segment.iter().enumerate();
        layouts.filter_map(|(segment, layout)| Some((segment, layout.as_ref()?)))
    }

    /// The position of the only column with a name.
    pub(crate) fn column_named(&self, name: &str) -> Result<usize> {
        let names = self.columns.iter().map(|column| &*column.name);
        let mut found = names.clone().enumerate().filter(|(_, known)| *known == name);
        match (found.next(), found.next()) {
            (Some((index, _)), None) => Ok(index),
            (Some(_), Some(_)) => bail!("several columns are named {name:?}"),
            (None, _) => {
                let wanted = name.to_lowercase();
                match names.min_by_key(|known| strsim::osa_distance(&known.to_lowercase(), &wanted))
                {
                    Some(nearest) => {
                        bail!("there is no column {name:?}; the nearest is {nearest:?}")
                    }
                    None => bail!("there is no column {name:?}"),
                }
            }
        }
    }

    /// Names the column and the rows of a place in front of an error.
    pub(crate) fn locate(&self, error: Error, place: &Place) -> Error {
        let what = match place.role {
            Role::Dictionary => "the dictionary of ",
            Role::ZoneMap => "the zone map of ",
            _ => "",
        };
        let error = error.context(format_args!("{what}rows {:?}", place.rows));
        match place.column {
            Some(column) => error.context(format_args!("column {:?}", self.columns[column].name)),
            None => error,
        }
    }
}

/// A count of rows as the length of an array. One too large for that is refused further on.
pub(crate) fn length(rows: u64) -> usize {
    usize::try_from(rows).unwrap_or(usize::MAX)
}
