//! Reading some columns of some rows.

mod batches;
mod dictionary;
mod driver;
mod indexes;
mod loader;
mod memoized;
mod query;
mod reordered;
mod row_group;
mod selected;
mod sequential;
mod split;
mod walk;

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use vortex_array_core::{DType, Error, Result, Sum, compute, ensure};
use vortex_arrow::{Batches, ColumnIndex, UInt256, pandas};

pub use self::batches::Arrays;
pub use self::driver::Results;
use self::indexes::Indexes;
use self::query::{Query, Stop};
pub use self::selected::Selected;
use self::split::Finish;
pub use self::split::{Split, Splits, Step};
use crate::format::schema::table_dtype;
use crate::open_file::OpenFile;
use crate::pipeline::Workers;
use crate::predicate::{Filter, Predicate, Verdict};

/// A choice of columns and rows of a file. Nothing is read until it is run, with
/// [`batches`](Self::batches), [`arrays`](Self::arrays), [`sum`](Self::sum) or
/// [`count`](Self::count), which block, or by a driver of its [`splits`](Self::splits).
#[derive(Clone)]
#[must_use]
pub struct Scan {
    file: Arc<OpenFile>,
    workers: Workers,
    columns: Columns,
    predicate: Option<Predicate>,
    rows: Option<Vec<Range<u64>>>,
    within: Range<u64>,
    limit: Option<u64>,
    stop: Option<Stop>,
}

#[derive(Clone, Debug)]
enum Columns {
    All,
    Named(Vec<String>),
    At(Vec<usize>),
}

impl Scan {
    pub(crate) fn new(file: Arc<OpenFile>, workers: Workers) -> Self {
        let (columns, within) = (Columns::All, 0..u64::MAX);
        Self {
            file,
            workers,
            columns,
            predicate: None,
            rows: None,
            within,
            limit: None,
            stop: None,
        }
    }

    /// Yields only these columns, in this order.
    pub fn with_columns(self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { columns: Columns::Named(names.into_iter().map(Into::into).collect()), ..self }
    }

    /// [`with_columns`](Self::with_columns) by their positions in the file.
    pub fn with_column_indices(self, indices: impl IntoIterator<Item = usize>) -> Self {
        Self { columns: Columns::At(indices.into_iter().collect()), ..self }
    }

    /// Keeps only the rows for which a predicate is true. It may test any column of the file.
    pub fn with_predicate(self, predicate: Predicate) -> Self {
        Self { predicate: Some(predicate), ..self }
    }

    /// Looks only at these rows of the file, counted from zero, in this order and with repeats.
    pub fn with_ranges(self, ranges: impl IntoIterator<Item = Range<u64>>) -> Self {
        Self { rows: Some(ranges.into_iter().collect()), ..self }
    }

    /// [`with_ranges`](Self::with_ranges) for single rows.
    pub fn with_indices(self, indices: impl IntoIterator<Item = u64>) -> Self {
        self.with_ranges(indices.into_iter().map(|row| row..row.saturating_add(1)))
    }

    /// Looks only at those of the chosen rows that lie in a range, such as [`Split::rows`].
    pub fn within(self, rows: Range<u64>) -> Self {
        Self { within: rows, ..self }
    }

    /// Yields only the first so many of the rows that pass, and stops reading once it has them.
    pub fn with_limit(self, rows: u64) -> Self {
        Self { limit: Some(rows), ..self }
    }

    /// Ends the scan once `stop` returns true, with an error of the I/O kind `Interrupted`. It is
    /// asked for each chunk, whether or not a row passes, on the caller's thread and on others.
    pub fn with_stop(self, stop: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self { stop: Some(Arc::new(stop)), ..self }
    }

    /// The schema of the batches.
    ///
    /// # Errors
    ///
    /// If a column does not exist, or has no Arrow type.
    pub fn schema(&self) -> Result<SchemaRef> {
        let columns = self.column_indices()?;
        let schema = self.file.schema()?.project(&columns).map_err(Error::invalid)?;
        let is_chosen = self.rows.is_some() || self.predicate.is_some();
        Ok(Arc::new(if is_chosen { pandas::without_row_labels(schema) } else { schema }))
    }

    /// The rows as Arrow batches.
    ///
    /// # Errors
    ///
    /// If a column or a row does not exist, a constant does not suit its column, or a column has
    /// no Arrow type.
    pub fn batches(&self) -> Result<Batches> {
        Ok(Batches::new(self.schema()?, self.splits()?.run()))
    }

    /// The rows as struct arrays with a field for each column. The fields are still compressed
    /// wherever all rows of a chunk are kept.
    ///
    /// # Errors
    ///
    /// If a column or a row does not exist, or a constant does not suit its column.
    pub fn arrays(&self) -> Result<Arrays> {
        let splits = self.decoding(batches::to_struct)?;
        Ok(Arrays { dtype: splits.query.dtype.clone(), results: splits.run() })
    }

    /// The splits that give the [`batches`](Self::batches), for a driver of your own.
    ///
    /// # Errors
    ///
    /// As [`batches`](Self::batches).
    pub fn splits(&self) -> Result<Splits<RecordBatch>> {
        let schema = self.schema()?;
        self.decoding(move |selected| batches::to_batch(selected, &schema))
    }

    /// Splits that give whatever `finish` makes of the kept rows while they are still compressed,
    /// such as partial totals. It is called once for any row, on the thread that steps the split.
    ///
    /// # Errors
    ///
    /// As [`arrays`](Self::arrays).
    pub fn splits_with<T>(
        &self,
        finish: impl Fn(&Selected) -> Result<T> + Send + Sync + 'static,
    ) -> Result<Splits<T>> {
        self.plan(self.query()?, Arc::new(finish))
    }

    /// The number of rows that the scan yields. It reads no more than the predicate needs.
    ///
    /// # Errors
    ///
    /// As [`arrays`](Self::arrays), or if reading fails.
    pub fn count(&self) -> Result<u64> {
        let scan = self.clone().with_column_indices([]);
        if scan.query()?.filter.as_constant() == Some(true) {
            let lengths = scan.ranges()?.into_iter().map(|range| range.end - range.start);
            return Ok(lengths.fold(0, u64::saturating_add).min(self.limit.unwrap_or(u64::MAX)));
        }
        scan.splits_with(|selected| Ok(selected.count() as u64))?.run().sum()
    }

    /// The exact sum of a column of integers, uint256 or unscaled decimals over the chosen rows,
    /// computed on the compressed form. Like SQL's, it is `None` if there is no value to add.
    ///
    /// # Errors
    ///
    /// As [`arrays`](Self::arrays), if the column has another type, or if reading fails.
    pub fn sum(&self, column: &str) -> Result<Option<Sum>> {
        let index = self.names().position(column)?;
        let dtype = &self.file.columns[index].dtype;
        let is_uint256 = matches!(dtype, DType::Binary(_))
            && self.file.kept_schema()?.is_some_and(|schema| UInt256::marks(schema.field(index)));
        let exact = matches!(dtype, DType::Decimal(..))
            || matches!(dtype, DType::Primitive(..)) && dtype.is_integer();
        ensure!(
            exact || is_uint256,
            "column {column:?} is {}, and only integers and decimals have an exact sum",
            dtype.non_nullable()
        );
        let sums = self.clone().with_column_indices([index]).splits_with(move |selected| {
            let sum = match is_uint256 {
                true => UInt256::sum(&selected.decode(0)?),
                false => compute::sum(&selected.column(0)?, selected.mask()),
            };
            sum.map_err(|error| selected.locate(error, 0))
        })?;
        itertools::process_results(sums.run(), |sums| sums.flatten().reduce(|a, b| a + b))
    }

    /// Decodes the chosen rows, only to see whether they can be.
    pub(crate) fn decode_all(&self) -> Result<()> {
        let decode = |selected: &Selected| {
            selected.map_columns(|index| selected.decode(index).map(drop)).map(drop)
        };
        self.decoding(decode)?.run().collect()
    }

    /// Splits whose `finish` decodes the kept rows, and has no other effect.
    fn decoding<T>(
        &self,
        finish: impl Fn(&Selected) -> Result<T> + Send + Sync + 'static,
    ) -> Result<Splits<T>> {
        self.plan(Query { decodes: true, ..self.query()? }, Arc::new(finish))
    }

    fn plan<T>(&self, query: Query, finish: Finish<T>) -> Result<Splits<T>> {
        let (mut ranges, mut limit) = (self.ranges()?, self.limit);
        query.file.cache.note_scan();
        match (query.filter.as_constant(), limit) {
            (Some(false), _) | (_, Some(0)) => ranges.clear(),
            (Some(true), Some(mut left)) => {
                limit = None;
                ranges.retain_mut(|range| {
                    range.end = range.end.min(range.start.saturating_add(left));
                    left -= range.end - range.start;
                    !range.is_empty()
                });
            }
            _ => {}
        }
        Ok(Splits::new(query, ranges, limit, finish))
    }

    fn query(&self) -> Result<Query> {
        let (file, columns) = (self.file.clone(), self.column_indices()?);
        let dtype = table_dtype(columns.iter().map(|&column| file.columns[column].clone()));
        let filter = match &self.predicate {
            Some(predicate) => predicate.resolve(&file.columns, file.kept_schema()?.as_deref())?,
            None => Filter::constant(true),
        };
        let filter = filter.prune(&|condition| {
            let stats = file.stats.get(condition.column);
            Ok(stats.map_or(Verdict::Open, |stats| condition.verdict(stats, file.rows())))
        })?;
        Ok(Query {
            indexes: Indexes::new(&file, &filter).into(),
            workers: self.workers.clone(),
            decodes: false,
            stop: self.stop.clone(),
            read_ahead: sequential::READ_AHEAD_GROUPS,
            file,
            columns,
            dtype,
            filter,
        })
    }

    fn names(&self) -> ColumnIndex<'_> {
        ColumnIndex::new(self.file.columns.iter().map(|column| &*column.name))
    }

    fn column_indices(&self) -> Result<Vec<usize>> {
        let count = self.file.columns.len();
        match &self.columns {
            Columns::All => Ok((0..count).collect()),
            Columns::Named(all) => {
                let names = self.names();
                all.iter().map(|name| names.position(name)).collect()
            }
            Columns::At(indices) => {
                let last = indices.iter().copied().max().unwrap_or(0);
                let exist = indices.is_empty() || last < count;
                ensure!(exist, "there is no column {last}, as the file has {count} columns");
                Ok(indices.clone())
            }
        }
    }

    fn ranges(&self) -> Result<Vec<Range<u64>>> {
        let total = self.file.rows();
        let mut ranges = self.rows.clone().unwrap_or_else(|| std::iter::once(0..total).collect());
        for range in &mut ranges {
            ensure!(range.start <= range.end, "rows {range:?} end before they start");
            let missing = range.start.max(total);
            ensure!(range.end <= total, "there is no row {missing}, as the file has {total} rows");
            *range = range.start.max(self.within.start)..range.end.min(self.within.end);
        }
        ranges.retain(|range| !range.is_empty());
        Ok(ranges)
    }
}

impl fmt::Debug for Scan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scan")
            .field("columns", &self.columns)
            .field("predicate", &self.predicate)
            .field("rows", &self.rows)
            .field("within", &self.within)
            .field("limit", &self.limit)
            .finish_non_exhaustive()
    }
}
