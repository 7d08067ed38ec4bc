//! `DELETE`, which is one commit to a table.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::plan_err;
use datafusion::datasource::sink::DataSink;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::Expr;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType};
use itertools::Itertools;
use vortex_dataset::Table;
use vortex_file::Predicate;

use crate::blocking::unblock;
use crate::filter::Pushed;
use crate::snapshot::Files;

/// A sink that takes no rows, so that nothing is deleted until the plan is run.
#[derive(Debug)]
pub(crate) struct Delete {
    table: Arc<Table>,
    predicate: Predicate,
    schema: SchemaRef,
    files: Arc<Files>,
}

impl Delete {
    /// Fails unless a predicate is true for just the rows that pass the filters.
    pub(crate) fn new(
        table: Arc<Table>,
        filters: &[Expr],
        schema: SchemaRef,
        files: Arc<Files>,
    ) -> Result<Self> {
        let exact = |filter| match Pushed::new(filter, &schema) {
            Some(Pushed::Exact(term)) => Ok(term),
            _ => plan_err!(
                "DELETE compares columns with constants, and cannot delete where {}",
                Expr::human_display(filter)
            ),
        };
        let predicate = filters.iter().map(exact).process_results(|terms| Predicate::all(terms))?;
        Ok(Self { table, predicate, schema, files })
    }
}

#[async_trait]
impl DataSink for Delete {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    async fn write_all(&self, _: SendableRecordBatchStream, _: &Arc<TaskContext>) -> Result<u64> {
        let (table, predicate, files) =
            (self.table.clone(), self.predicate.clone(), self.files.clone());
        let commit =
            unblock(move || table.delete(&predicate).inspect(|_| files.mark_stale())).await?;
        Ok(commit.rows_removed)
    }
}

impl DisplayAs for Delete {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Vortex({}), delete={}", self.table.location(), self.predicate)
    }
}
