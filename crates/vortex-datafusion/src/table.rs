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
use vortex_dataset::{Dataset, Found, Location};
use vortex_file::{Predicate, WriteOptions};

use crate::blocking::unblock;
use crate::filter::Pushed;
use crate::insert::Inserter;
use crate::scan::VortexScan;
use crate::snapshot::Files;

/// Vortex files as a table, on disk or in an object store.
///
/// It has the files that were there when it was opened, and lists them again after each insert.
#[derive(Debug)]
pub struct VortexTable {
    schema: SchemaRef,
    files: Arc<Files>,
    /// Only a folder has one.
    inserter: Option<Inserter>,
}

impl VortexTable {
    /// Opens a file, a folder or a glob, and reads the tail of each file for the schema.
    ///
    /// # Errors
    ///
    /// If there is no file, one cannot be read, or their types cannot be reconciled.
    pub async fn open(location: impl Into<Location>) -> Result<Self> {
        let location = location.into();
        unblock(move || {
            let dataset = Files::list(location.clone())?;
            let schema = dataset.schema()?;
            let is_file = dataset.files().any(|file| *file.location() == location);
            if is_file || !matches!(location.find(), Ok(Found::Folder)) {
                return Ok(Self::read_only(schema, dataset));
            }
            let partition_by = dataset.partition_columns().map(String::from).collect();
            Ok(Self::of_folder(location, schema, partition_by, Some(dataset)))
        })
        .await
    }

    /// A table that only reads a dataset. DataFusion has a task for each partition, so the dataset
    /// is best opened with [`ReadOptions::with_threads(1)`](vortex_file::ReadOptions::with_threads).
    ///
    /// # Errors
    ///
    /// As [`Dataset::schema`].
    pub async fn from_dataset(dataset: Dataset) -> Result<Self> {
        unblock(move || Ok(Self::read_only(dataset.schema()?, dataset))).await
    }

    /// An empty table, to be filled by `INSERT INTO`. Nothing is written before that.
    ///
    /// # Errors
    ///
    /// If the folder holds Vortex files already, or the schema cannot be written in these partitions.
    pub async fn create(
        folder: impl Into<Location>,
        schema: SchemaRef,
        partition_by: impl IntoIterator<Item: Into<String>>,
    ) -> Result<Self> {
        let folder = folder.into();
        let partition_by = partition_by.into_iter().map(Into::into).collect();
        let table = Self::of_folder(folder.clone(), schema, partition_by, None);
        table.inserter.as_ref().map(Inserter::writer).transpose()?;
        unblock(move || check_is_unused(&folder).map_err(|error| error.context(&folder))).await?;
        Ok(table)
    }

    /// How `INSERT INTO` writes. `options` is called for each file.
    #[must_use]
    pub fn with_write_options(
        mut self,
        options: impl Fn() -> WriteOptions + Send + Sync + 'static,
    ) -> Self {
        if let Some(inserter) = &mut self.inserter {
            inserter.options = Arc::new(options);
        }
        self
    }

    fn read_only(schema: SchemaRef, dataset: Dataset) -> Self {
        Self { schema, files: Files::new(None, Some(dataset)).into(), inserter: None }
    }

    fn of_folder(
        folder: Location,
        schema: SchemaRef,
        partition_by: Vec<String>,
        dataset: Option<Dataset>,
    ) -> Self {
        let files = Arc::new(Files::new(Some(folder.clone()), dataset));
        let options = Arc::new(WriteOptions::new);
        let inserter = Inserter {
            folder,
            schema: schema.clone(),
            partition_by,
            options,
            files: files.clone(),
        };
        Self { schema, files, inserter: Some(inserter) }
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
        let Some(inserter) = self.inserter.clone() else {
            return plan_err!("rows can be inserted only into a table that is a folder");
        };
        if operation != InsertOp::Append {
            return not_impl_err!("{operation}: rows can only be added to a Vortex table");
        }
        Ok(Arc::new(DataSinkExec::new(input, Arc::new(inserter), None)))
    }
}
