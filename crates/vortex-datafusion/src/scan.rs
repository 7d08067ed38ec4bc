//! A scan as a node of a plan.

use std::fmt;
use std::sync::Arc;

use datafusion::arrow::array::{RecordBatch, RecordBatchOptions};
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::Statistics;
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::datasource::source::DataSource;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::projection::ProjectionExprs;
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExpr};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayFormatType, Partitioning};
use futures::{Stream, StreamExt, TryStreamExt, future, stream};
use itertools::Itertools;
use vortex_dataset::FileScan;
use vortex_file::Predicate;

use crate::blocking::{external, unblock};
use crate::snapshot::Snapshot;

/// The files of a store that each partition opens ahead. A small one is then read already.
const REMOTE_FILES_AHEAD: usize = 8;
/// One row in so many is taken to pass a predicate, as by DataFusion's own filter.
const ROWS_PER_MATCH: usize = 5;

/// Some columns of the rows that pass a predicate, in partitions of about equal rows.
pub(crate) struct VortexScan {
    schema: SchemaRef,
    predicate: Predicate,
    /// It holds for each file, and DataFusion applies it to them together.
    limit: Option<usize>,
    partitions: Vec<Vec<FileScan>>,
    statistics: Arc<Statistics>,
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
        let mut partitions = Vec::new();
        for split in snapshot.dataset.narrowed(&predicate, &[])?.splits(count)? {
            let scan = split.scan().with_columns(schema.fields().iter().map(|field| field.name()));
            let scan = scan.with_predicate(predicate.clone());
            partitions
                .push(limit.iter().fold(scan, |scan, &rows| scan.with_limit(rows as u64)).plan()?);
        }
        partitions.resize_with(partitions.len().max(1), Vec::new);

        let rows = partitions.iter().flatten().map(FileScan::rows).sum::<u64>() as usize;
        let mut statistics = match (keeps_all, limit) {
            (true, None) => snapshot.statistics(&schema)?,
            (true, Some(_)) => {
                Statistics::new_unknown(&schema).with_num_rows(Precision::Exact(rows))
            }
            (false, _) => {
                let estimate = Precision::Inexact(rows.div_ceil(ROWS_PER_MATCH));
                Statistics::new_unknown(&schema).with_num_rows(estimate)
            }
        };
        statistics.calculate_total_byte_size(&schema);
        Ok(Self { schema, predicate, limit, partitions, statistics: statistics.into() })
    }
}

/// The batches of a file, decoded by the task that polls them.
async fn open(file: FileScan) -> Result<impl Stream<Item = Result<RecordBatch>>> {
    let entry = file.entry().clone();
    let batches = entry.stream(unblock(move || file.splits()).await?);
    Ok(batches.map_err(move |error| external(error.context(entry.location()))))
}

impl DataSource for VortexScan {
    fn open(&self, partition: usize, _: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let (files, schema) = (self.partitions[partition].clone(), self.schema.clone());
        let is_remote = files.iter().any(|file| file.entry().location().as_path().is_none());
        let ahead = if is_remote { REMOTE_FILES_AHEAD } else { 1 };
        let batches = stream::iter(files).map(open).buffered(ahead).try_flatten();
        // Files that others have added since the table was opened may have changed a type.
        let checked = batches.and_then(move |batch| {
            let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
            let batch =
                RecordBatch::try_new_with_options(schema.clone(), batch.into_parts().1, &options);
            future::ready(batch.map_err(Into::into))
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema.clone(), checked)))
    }

    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let files =
            self.partitions.iter().flatten().map(|file| file.entry().location()).dedup().count();
        let columns = self.schema.fields().iter().map(|field| field.name()).join(", ");
        write!(f, "format=vortex, files={files}, projection=[{columns}]")?;
        if self.predicate.as_constant() != Some(true) {
            write!(f, ", predicate={}", self.predicate)?;
        }
        self.limit.map_or(Ok(()), |limit| write!(f, ", limit={limit}"))
    }

    fn output_partitioning(&self) -> Partitioning {
        Partitioning::UnknownPartitioning(self.partitions.len())
    }

    fn eq_properties(&self) -> EquivalenceProperties {
        EquivalenceProperties::new(self.schema.clone())
    }

    fn partition_statistics(&self, partition: Option<usize>) -> Result<Arc<Statistics>> {
        Ok(match partition {
            Some(_) if self.partitions.len() > 1 => Statistics::new_unknown(&self.schema).into(),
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
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }
}

impl fmt::Debug for VortexScan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.fmt_as(DisplayFormatType::Default, f)
    }
}
