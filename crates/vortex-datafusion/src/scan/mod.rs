//! A scan as a node of a plan.

mod dynamic;
mod top;

use std::any::Any;
use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

use datafusion::arrow::array::{RecordBatch, RecordBatchOptions};
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::Statistics;
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::{TreeNodeIterator, TreeNodeRecursion};
use datafusion::config::ConfigOptions;
use datafusion::datasource::source::{DataSource, OpenArgs};
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_expr::projection::ProjectionExprs;
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExpr, PhysicalSortExpr};
use datafusion::physical_plan::filter_pushdown::{FilterPushdownPropagation, PushedDown};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayFormatType, Partitioning, SortOrderPushdownResult};
use futures::lock::Mutex;
use futures::stream::BoxStream;
use futures::{Stream, StreamExt, TryStreamExt, future, stream};
use itertools::Itertools;
use vortex_dataset::Dataset;
use vortex_file::Predicate;

use self::top::{Part, SortKey};
use crate::blocking::{external, unblock};
use crate::snapshot::Snapshot;

/// The files of a store that each partition opens ahead. A small one is then read already.
const REMOTE_FILES_AHEAD: usize = 8;
/// One row in so many is taken to pass a predicate, as by DataFusion's own filter.
const ROWS_PER_MATCH: usize = 5;
/// So many parts of a top-N scan are read one by one, unless its filter has a value before.
const PARTS_IN_TURN: usize = 3;

/// Some columns of the rows that pass a predicate, in partitions of about equal rows.
#[derive(Clone)]
pub(crate) struct VortexScan {
    schema: SchemaRef,
    predicate: Predicate,
    /// It holds for each file, and DataFusion applies it to them together.
    limit: Option<usize>,
    /// One for each partition, or none.
    splits: Arc<[Dataset]>,
    statistics: Arc<Statistics>,
    /// Each is asked as a file starts. DataFusion checks the rows again.
    dynamic_filters: Vec<Arc<dyn PhysicalExpr>>,
    sort_key: Option<SortKey>,
}

/// What the partitions of a top-N scan have left to read.
#[derive(Default)]
struct Queue {
    parts: Option<VecDeque<Part>>,
    taken: usize,
}

impl VortexScan {
    pub(crate) fn plan(
        snapshot: &Snapshot,
        schema: SchemaRef,
        predicate: Predicate,
        limit: Option<usize>,
        target_partitions: usize,
    ) -> vortex_array_core::Result<Self> {
        let keeps_all = predicate.as_constant() == Some(true);
        let count = if keeps_all && limit.is_some() { 1 } else { target_partitions };
        let splits = snapshot.dataset.narrowed(&predicate)?.splits(count)?;
        let rows =
            splits.iter().map(Dataset::rows).sum::<vortex_array_core::Result<u64>>()? as usize;
        let mut statistics = match (keeps_all, limit) {
            (true, None) => snapshot.statistics(&schema)?,
            (true, Some(limit)) => {
                Statistics::new_unknown(&schema).with_num_rows(Precision::Inexact(rows.min(limit)))
            }
            (false, _) => {
                let estimate = Precision::Inexact(rows.div_ceil(ROWS_PER_MATCH));
                Statistics::new_unknown(&schema).with_num_rows(estimate)
            }
        };
        statistics.calculate_total_byte_size(&schema);
        Ok(Self {
            schema,
            predicate,
            limit,
            splits: splits.into(),
            statistics: statistics.into(),
            dynamic_filters: Vec::new(),
            sort_key: None,
        })
    }

    fn dynamic_predicate(&self) -> Predicate {
        Predicate::all(self.dynamic_filters.iter().map(|it| dynamic::current(it, &self.schema)))
    }

    /// Opens some rows of a file. They are decoded by the task that polls them.
    async fn read(self: Arc<Self>, (file, rows): Part) -> Result<Batches> {
        let (predicate, limit) = (self.predicate.clone().and(self.dynamic_predicate()), self.limit);
        let opened = unblock(move || {
            let columns = self.schema.fields().iter().map(|field| field.name());
            let scan = file.scan().with_columns(columns).with_ranges([rows]);
            let scan = limit.into_iter().fold(scan, |scan, rows| scan.with_limit(rows as u64));
            let parts = scan.with_predicate(predicate).plan()?.into_iter();
            parts.map(|part| Ok((part.entry().clone(), part.splits()?))).try_collect()
        });
        let opened: Vec<_> = opened.await?;
        let batches = stream::iter(opened).flat_map(|(entry, splits)| {
            entry.stream(splits).map_err(move |error| external(error.context(entry.location())))
        });
        Ok(batches.boxed())
    }

    /// The files of one partition.
    fn in_order(self: Arc<Self>, partition: usize) -> impl Stream<Item = Result<Batches>> {
        let split = self.splits.get(partition).cloned();
        let mut files = split.iter().flat_map(Dataset::files);
        let is_remote = files.any(|file| file.location().as_path().is_none());
        drop(files);
        let files = unblock(move || {
            let files = split.map_or(Ok(Vec::new()), |split| split.split_by_file())?.into_iter();
            files.map(|file| file.rows().map(|rows| (file, 0..rows))).try_collect()
        });
        let files = stream::once(files).map_ok(|files: Vec<_>| stream::iter(files).map(Ok));
        let opening = files.try_flatten().map_ok(move |file| self.clone().read(file));
        opening.try_buffered(if is_remote { REMOTE_FILES_AHEAD } else { 1 })
    }

    /// The parts that one partition takes from the queue of all. Until the sort has enough rows to
    /// set a filter, it holds the queue while it reads, so that the others read nothing in vain.
    fn best_first(
        self: Arc<Self>,
        key: SortKey,
        queue: Arc<Mutex<Queue>>,
    ) -> impl Stream<Item = Result<Batches>> {
        stream::try_unfold((), move |()| {
            let (scan, key, queue) = (self.clone(), key.clone(), queue.clone());
            async move {
                let mut queue = queue.lock_owned().await;
                if queue.parts.is_none() {
                    let splits = scan.splits.clone();
                    queue.parts = Some(unblock(move || top::best_first(&splits, &key)).await?);
                }
                let Some(part) = queue.parts.as_mut().and_then(VecDeque::pop_front) else {
                    return Ok(None);
                };
                queue.taken += 1;
                let keeps_all = scan.dynamic_predicate().as_constant() == Some(true);
                let turn = (keeps_all && queue.taken <= PARTS_IN_TURN).then_some(queue);
                let batches = scan.read(part).await?.inspect(move |_| _ = &turn);
                Ok(Some((batches.boxed(), ())))
            }
        })
    }
}

type Batches = BoxStream<'static, Result<RecordBatch>>;

impl DataSource for VortexScan {
    fn open(&self, partition: usize, task: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        self.open_with_args(OpenArgs::new(partition, task))
    }

    fn create_sibling_state(&self, config: &ConfigOptions) -> Option<Arc<dyn Any + Send + Sync>> {
        let is_top_n = self.sort_key.is_some() && !self.dynamic_filters.is_empty();
        let may_share = config.execution.enable_file_stream_work_stealing;
        (is_top_n && may_share).then(|| Arc::new(Mutex::new(Queue::default())) as _)
    }

    fn open_with_args(&self, arguments: OpenArgs) -> Result<SendableRecordBatchStream> {
        let (scan, schema) = (Arc::new(self.clone()), self.schema.clone());
        let queue = arguments.sibling_state.and_then(|state| state.downcast().ok());
        let parts = match self.sort_key.clone().zip(queue) {
            Some((key, queue)) => scan.best_first(key, queue).boxed(),
            None => scan.in_order(arguments.partition).boxed(),
        };
        // Files that others have added since the table was opened may have changed a type.
        let checked = parts.try_flatten().and_then(move |batch| {
            let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
            let batch =
                RecordBatch::try_new_with_options(schema.clone(), batch.into_parts().1, &options);
            future::ready(batch.map_err(Into::into))
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema.clone(), checked)))
    }

    fn try_pushdown_filters(
        &self,
        filters: Vec<Arc<dyn PhysicalExpr>>,
        _: &ConfigOptions,
    ) -> Result<FilterPushdownPropagation<Arc<dyn DataSource>>> {
        let answer = vec![PushedDown::No; filters.len()];
        let answer = FilterPushdownPropagation::with_parent_pushdown_result(answer);
        let dynamic = filters.into_iter().filter(dynamic::is_dynamic).collect_vec();
        // A limit counts rows before these filters.
        if dynamic.is_empty() || self.limit.is_some() {
            return Ok(answer);
        }
        let mut scan = self.clone();
        scan.dynamic_filters.extend(dynamic);
        scan.statistics = Statistics::clone(&self.statistics).to_inexact().into();
        Ok(answer.with_updated_node(Arc::new(scan)))
    }

    fn try_pushdown_sort(
        &self,
        order: &[PhysicalSortExpr],
    ) -> Result<SortOrderPushdownResult<Arc<dyn DataSource>>> {
        let sort_key = order.first().and_then(|first| {
            let column = self.schema.field(first.expr.downcast_ref::<Column>()?.index());
            Some(SortKey { column: column.name().clone(), descending: first.options.descending })
        });
        Ok(match sort_key {
            Some(_) if self.limit.is_none() => SortOrderPushdownResult::Inexact {
                inner: Arc::new(Self { sort_key, ..self.clone() }),
            },
            _ => SortOrderPushdownResult::Unsupported,
        })
    }

    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let files = self.splits.iter().flat_map(Dataset::files).map(|file| file.location());
        let columns = self.schema.fields().iter().map(|field| field.name()).join(", ");
        write!(f, "format=vortex, files={}, projection=[{columns}]", files.dedup().count())?;
        if self.predicate.as_constant() != Some(true) {
            write!(f, ", predicate={}", self.predicate)?;
        }
        if !self.dynamic_filters.is_empty() {
            write!(f, ", dynamic=[{}]", self.dynamic_filters.iter().join(", "))?;
        }
        self.limit.map_or(Ok(()), |limit| write!(f, ", limit={limit}"))
    }

    fn output_partitioning(&self) -> Partitioning {
        Partitioning::UnknownPartitioning(self.splits.len().max(1))
    }

    fn eq_properties(&self) -> EquivalenceProperties {
        EquivalenceProperties::new(self.schema.clone())
    }

    fn partition_statistics(&self, partition: Option<usize>) -> Result<Arc<Statistics>> {
        Ok(match partition {
            Some(_) if self.splits.len() > 1 => Statistics::new_unknown(&self.schema).into(),
            _ => self.statistics.clone(),
        })
    }

    fn with_fetch(&self, _: Option<usize>) -> Option<Arc<dyn DataSource>> {
        None
    }

    fn fetch(&self) -> Option<usize> {
        None
    }

    fn try_swapping_with_projection(
        &self,
        _: &ProjectionExprs,
    ) -> Result<Option<Arc<dyn DataSource>>> {
        Ok(None)
    }

    fn apply_expressions(
        &self,
        visit: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        self.dynamic_filters.iter().apply_until_stop(visit)
    }
}

impl fmt::Debug for VortexScan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.fmt_as(DisplayFormatType::Default, f)
    }
}
