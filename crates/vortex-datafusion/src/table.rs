//! A file or a dataset as a table.

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::{not_impl_err, plan_err};
use datafusion::datasource::sink::DataSinkExec;
use datafusion::datasource::source::DataSourceExec;
use datafusion::error::Result;
use datafusion::logical_expr::dml::InsertOp;
use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::empty::EmptyExec;
use datafusion::physical_plan::filter::FilterExecBuilder;
use vortex_array_core::ensure;
use vortex_dataset::{AsOf, Dataset, DatasetOptions, DatasetWriter, Found, Location};
use vortex_file::{Predicate, WriteOptions};

use crate::blocking::unblock;
use crate::delete::Delete;
use crate::filter::Pushed;
use crate::insert::{Insert, Target};
use crate::scan::VortexScan;
use crate::snapshot::Files;

/// Vortex files as a table, on disk or in an object store.
///
/// It has the files or the version that it found when it was opened, and looks again after each
/// change that it makes.
#[derive(Debug)]
pub struct VortexTable {
    schema: SchemaRef,
    files: Arc<Files>,
    /// Only a folder and the newest version of a table take changes.
    target: Option<Target>,
}

impl VortexTable {
    /// Opens a file, a folder, a glob, or the newest version of a table with a log.
    ///
    /// # Errors
    ///
    /// If there is no file, one cannot be read, or their types cannot be reconciled.
    pub async fn open(location: impl Into<Location>) -> Result<Self> {
        let location = location.into();
        unblock(move || {
            let dataset = Files::options().open([location.clone()])?;
            let is_file = dataset.files().any(|file| *file.location() == location);
            let target = match dataset.table() {
                // A change has all threads, as DataFusion waits for it.
                Some(table) => {
                    Some(Target::Table(table.with_options(DatasetOptions::new()).into()))
                }
                None if is_file || !matches!(location.find(), Ok(Found::Folder)) => None,
                None => Some(folder(location.clone(), dataset.partition_columns())),
            };
            let schema = dataset.schema()?;
            Ok(Self { schema, files: Files::new(location, Some(dataset)).into(), target })
        })
        .await
    }

    /// Opens an earlier version of a table with a log, which can only be read.
    ///
    /// # Errors
    ///
    /// If it is no such table, or the version does not exist or has been vacuumed.
    pub async fn open_as_of(location: impl Into<Location>, as_of: AsOf) -> Result<Self> {
        let location = location.into();
        unblock(move || {
            let dataset = Files::options().with_as_of(as_of).open([location.clone()])?;
            let schema = dataset.schema()?;
            Ok(Self { schema, files: Files::new(location, Some(dataset)).into(), target: None })
        })
        .await
    }

    /// An empty folder, to be filled by `INSERT INTO`. Nothing is written before that.
    ///
    /// # Errors
    ///
    /// If the folder holds Vortex files already, or the schema cannot be written in these partitions.
    pub async fn create(
        location: impl Into<Location>,
        schema: SchemaRef,
        partition_by: impl IntoIterator<Item: Into<String>>,
    ) -> Result<Self> {
        let location = location.into();
        let partition_by: Vec<_> = partition_by.into_iter().map(Into::into).collect();
        unblock(move || {
            DatasetWriter::new(location.clone(), schema.clone(), &partition_by, WriteOptions::new)?;
            check_is_unused(&location).map_err(|error| error.context(&location))?;
            let target = Some(folder(location.clone(), partition_by));
            Ok(Self { schema, files: Files::new(location, None).into(), target })
        })
        .await
    }

    /// How `INSERT INTO` writes to a folder. `options` is called for each file. Unless it names an
    /// edition, the folder keeps its own. A table with a log has its settings there.
    #[must_use]
    pub fn with_write_options(
        mut self,
        options: impl Fn() -> WriteOptions + Send + Sync + 'static,
    ) -> Self {
        if let Some(Target::Folder { options: own, .. }) = &mut self.target {
            *own = Arc::new(options);
        }
        self
    }

    async fn plan(
        &self,
        state: &dyn Session,
        columns: &[usize],
        predicate: Predicate,
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let schema = Arc::new(self.schema.project(columns)?);
        let (files, partitions) = (self.files.clone(), state.config().target_partitions());
        unblock(move || {
            let Some(snapshot) = files.snapshot()? else {
                return Ok(Arc::new(EmptyExec::new(schema)) as Arc<dyn ExecutionPlan>);
            };
            let scan = VortexScan::plan(&snapshot, schema, predicate, limit, partitions)?;
            Ok(DataSourceExec::from_data_source(scan))
        })
        .await
    }
}

fn folder(location: Location, keys: impl IntoIterator<Item: Into<String>>) -> Target {
    let partition_by = keys.into_iter().map(Into::into).collect();
    Target::Folder { location, partition_by, options: Arc::new(WriteOptions::new) }
}

fn check_is_unused(folder: &Location) -> vortex_array_core::Result<()> {
    let is_unused = match folder.find()? {
        Found::Nothing => true,
        Found::Folder => {
            !folder.list(|_| true)?.iter().any(|it| Dataset::is_vortex(it.relative_path()))
        }
        Found::File(_) => false,
    };
    ensure!(is_unused, "a new table needs a folder without Vortex files");
    Ok(())
}

#[async_trait]
impl TableProvider for VortexTable {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn supports_filters_pushdown(
        &self,
        filters: &[&Expr],
    ) -> Result<Vec<TableProviderFilterPushDown>> {
        let support = |filter: &&Expr| match Pushed::new(filter, &self.schema) {
            Some(Pushed::Exact(_)) => TableProviderFilterPushDown::Exact,
            Some(Pushed::Superset(_)) => TableProviderFilterPushDown::Inexact,
            None => TableProviderFilterPushDown::Unsupported,
        };
        Ok(filters.iter().map(support).collect())
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&[usize]>,
        filters: &[Expr],
        mut limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let (mut predicate, mut remainder) = (Predicate::constant(true), Vec::new());
        for filter in filters {
            match Pushed::new(filter, &self.schema) {
                Some(Pushed::Exact(term)) => predicate = predicate.and(term),
                Some(Pushed::Superset(term)) => (predicate, limit) = (predicate.and(term), None),
                // DataFusion rewrites a filter after pushing it, and does not apply it again.
                None => remainder.push(filter.clone()),
            }
        }
        let all = || (0..self.schema.fields().len()).collect();
        let mut columns = projection.map_or_else(all, <[usize]>::to_vec);
        let Some(remainder) = conjunction(remainder) else {
            return self.plan(state, &columns, predicate, limit).await;
        };
        let wanted = (0..columns.len()).collect();
        for column in remainder.column_refs() {
            let index = self.schema.index_of(&column.name)?;
            if !columns.contains(&index) {
                columns.push(index);
            }
        }
        let scan = self.plan(state, &columns, predicate, None).await?;
        let test = state.create_physical_expr(remainder, &scan.schema().try_into()?)?;
        Ok(Arc::new(FilterExecBuilder::new(test, scan).apply_projection(Some(wanted))?.build()?))
    }

    async fn insert_into(
        &self,
        _: &dyn Session,
        input: Arc<dyn ExecutionPlan>,
        operation: InsertOp,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let Some(target) = self.target.clone() else {
            return plan_err!(
                "rows can be inserted only into a folder, or a table's newest version"
            );
        };
        if operation != InsertOp::Append {
            return not_impl_err!("{operation}: rows can only be added to a Vortex table");
        }
        let insert = Insert { target, schema: self.schema(), files: self.files.clone() };
        Ok(Arc::new(DataSinkExec::new(input, Arc::new(insert), None)))
    }

    async fn delete_from(
        &self,
        _: &dyn Session,
        filters: Vec<Expr>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let Some(Target::Table(table)) = self.target.clone() else {
            return plan_err!(
                "rows can be deleted only from the newest version of a table, which `vxc append` makes"
            );
        };
        let delete = Delete::new(table, &filters, self.schema(), self.files.clone())?;
        let no_rows = Arc::new(EmptyExec::new(self.schema()));
        Ok(Arc::new(DataSinkExec::new(no_rows, Arc::new(delete), None)))
    }
}
