//! What the tail of a file says, which all its scans share.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use arrow_schema::SchemaRef;
use bytes::Bytes;
use vortex_array_core::serde::ArrayNode;
use vortex_array_core::{Array, DType, Error, ErrorKind, Field, Result, Session};

use crate::cache::Cache;
use crate::format::checksums::damaged;
use crate::format::footer::Footer;
use crate::format::layout::{Layout, Layouts, Place, Role};
use crate::format::links::link_predictions;
use crate::format::orders::{self, Order};
use crate::format::tail::{Checksums, Parts};
use crate::format::{dtype, file_stats, schema};
use crate::segment::{Segment, part_of};
use crate::source::{Source, read_exactly};
use crate::stats::Stats;

pub(crate) struct OpenFile {
    /// Only drivers call it. Planning and decoding never do.
    pub(crate) source: Box<dyn Source>,
    pub(crate) size: u64,
    pub(crate) session: Session,
    pub(crate) dtype: DType,
    pub(crate) columns: Vec<Field>,
    pub(crate) footer: Footer,
    pub(crate) layouts: Layouts,
    /// One for each column, or none.
    pub(crate) stats: Vec<Stats>,
    pub(crate) checksums: Option<Checksums>,
    pub(crate) cache: Cache,
    /// The name of the edition that the file was written under, if it records one.
    pub(crate) edition: Option<Bytes>,
    /// The last bytes of the file, or all of it, if they stay in memory.
    resident: Bytes,
    /// Whether each resident segment has passed its check.
    checked: Vec<AtomicBool>,
    arrow_schema: Option<Bytes>,
    schema: OnceLock<Result<SchemaRef>>,
    order_record: Option<Bytes>,
    orders: OnceLock<Result<Vec<Vec<Order>>>>,
}

impl OpenFile {
    pub(crate) fn new(
        source: Box<dyn Source>,
        size: u64,
        (parts, checksums): (Parts<Bytes>, Option<Checksums>),
        resident: Bytes,
        session: Session,
        cache: Cache,
    ) -> Result<Self> {
        let limits = session.limits();
        let dtype = dtype::decode(&parts.dtype, limits)?;
        let footer = Footer::decode(&parts.footer, size, limits)?;
        if checksums.as_ref().is_some_and(|sums| sums.segments.len() != footer.segments.len()) {
            return Err(damaged("the checksums are not one for each segment"));
        }
        let columns = schema::columns_of(&dtype);
        let stats = parts.statistics.map(|bytes| file_stats::decode(&bytes, &columns, limits));
        let layouts = Layouts::decode(&parts.layout, &dtype, &footer, limits)?;
        link_predictions(&layouts)?;
        Ok(Self {
            layouts,
            // The statistics of a field know nothing of the nulls of the struct around it.
            stats: stats.transpose()?.filter(|_| !has_null_rows(&dtype)).unwrap_or_default(),
            checked: footer.segments.iter().map(|_| AtomicBool::new(false)).collect(),
            edition: parts.edition,
            arrow_schema: parts.arrow_schema,
            schema: OnceLock::new(),
            order_record: parts.orders,
            orders: OnceLock::new(),
            source,
            size,
            session,
            dtype,
            columns,
            footer,
            checksums,
            cache,
            resident,
        })
    }

    pub(crate) fn rows(&self) -> u64 {
        self.layouts.root.rows
    }

    pub(crate) fn schema(&self) -> Result<SchemaRef> {
        let decode = || {
            let dtype = schema::table_dtype(self.columns.clone());
            match &self.arrow_schema {
                Some(bytes) => schema::decode(bytes, &dtype, self.session.limits()),
                None => vortex_arrow::schema_from_dtype(&dtype),
            }
        };
        self.schema.get_or_init(|| decode().map(Arc::new)).clone()
    }

    /// The Arrow schema, if it says more than the dtype.
    pub(crate) fn kept_schema(&self) -> Result<Option<SchemaRef>> {
        self.arrow_schema.as_ref().map(|_| self.schema()).transpose()
    }

    /// The orders of the ordered dictionaries within a column, if the file keeps them.
    pub(crate) fn orders(&self, column: usize) -> Result<&[Order]> {
        let Some(record) = &self.order_record else { return Ok(&[]) };
        let orders = self.orders.get_or_init(|| orders::decode(record, &*self.schema()?));
        Ok(&orders.as_ref().map_err(Clone::clone)?[column])
    }

    /// The field of the root layout that is a column, unless the root is the only one.
    pub(crate) fn field_of(&self, column: usize) -> Option<usize> {
        matches!(self.dtype, DType::Struct(..)).then_some(column)
    }

    /// A segment, with its bytes if they are in memory already.
    pub(crate) fn segment(&self, index: usize) -> Arc<Segment> {
        self.cache.segment(index).unwrap_or_else(|| {
            let segment = Segment::new(index, self.footer.segments[index].range());
            if let Some(bytes) = self.resident_bytes(index) {
                segment.fill(|| Ok(bytes));
            }
            segment.into()
        })
    }

    fn resident_bytes(&self, segment: usize) -> Option<Bytes> {
        part_of(&self.resident, self.resident_start(), &self.footer.segments[segment].range())
    }

    fn resident_start(&self) -> u64 {
        self.size - self.resident.len() as u64
    }

    /// Reads a segment from the source, and checks it.
    pub(crate) fn read_tree(&self, segment: usize) -> Result<ArrayNode> {
        let read = || read_exactly(&*self.source, self.footer.segments[segment].range());
        self.tree(segment, &self.resident_bytes(segment).map_or_else(read, Ok)?)
    }

    /// Checks the bytes of a segment. Resident ones cannot change, and so are checked only once.
    pub(crate) fn tree(&self, segment: usize, bytes: &Bytes) -> Result<ArrayNode> {
        let range = self.footer.segments[segment].range();
        if let Some(sums) = &self.checksums
            && !self.checked[segment].load(Ordering::Relaxed)
        {
            if crc32fast::hash(bytes) != sums.segments[segment] {
                return Err(damaged(format_args!("bytes {range:?} do not match their checksum")));
            }
            self.checked[segment].store(range.start >= self.resident_start(), Ordering::Relaxed);
        }
        ArrayNode::from_message(bytes, &self.footer.array_ids, self.session.limits())
    }

    /// The array of a flat layout.
    pub(crate) fn array(&self, tree: &ArrayNode, layout: &Layout) -> Result<Array> {
        self.session.deserialize(tree, &layout.dtype, length(layout.rows))
    }

    /// Each segment that is in use, with its flat layout.
    pub(crate) fn segments(&self) -> impl Iterator<Item = (usize, &Arc<Layout>)> {
        let layouts = self.layouts.by_segment.iter().enumerate();
        layouts.filter_map(|(segment, layout)| Some((segment, layout.as_ref()?)))
    }

    /// Fails if so many bytes are more than may be decoded together.
    pub(crate) fn check_decoded(&self, bytes: usize) -> Result<()> {
        let limit = self.session.limits().max_decoded_bytes;
        if bytes > limit {
            let message = format_args!("decoding needs more than the limit of {limit} bytes");
            return Err(Error::new(ErrorKind::Limit, message));
        }
        Ok(())
    }

    /// Names the column and the rows of a place in front of an error.
    pub(crate) fn locate(&self, error: Error, place: &Place) -> Error {
        let what = match place.role {
            Role::Dictionary => "the dictionary of ",
            Role::ZoneMap => "the zone map of ",
            Role::Index => "the index of ",
            _ => "",
        };
        let error = error.context(format_args!("{what}rows {:?}", place.rows));
        match place.column {
            Some(column) => error.context(format_args!("column {:?}", self.columns[column].name)),
            None => error,
        }
    }
}

/// Whether the rows of a file are a nullable struct, whose nulls every column takes on.
pub(crate) fn has_null_rows(dtype: &DType) -> bool {
    matches!(dtype, DType::Struct(..)) && dtype.is_nullable()
}

/// A count of rows as the length of an array. One too large for that is refused further on.
pub(crate) fn length(rows: u64) -> usize {
    usize::try_from(rows).unwrap_or(usize::MAX)
}
