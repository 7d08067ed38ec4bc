//! The files of a table, and what its log tells of them without opening any.

use std::sync::Arc;

use arrow_array::{ArrayRef, StringArray, new_null_array};
use arrow_schema::{DataType, Field, Schema};
use itertools::Itertools;
use vortex_array_core::{Error, Result};
use vortex_arrow::cast;
use vortex_file::{Bounds, Predicate};
use vortex_log::{AsOf, ColumnSummary, DataFile, Log, Metadata};
use vortex_totals::Total;

use super::inventory::FileSlice;
use super::{Dataset, DatasetOptions, Members};
use crate::fields::compares_alike;
use crate::schema::Shape;
use crate::{Entry, ListedFile, Location, Table};

#[derive(Clone)]
pub(crate) struct Logged {
    pub(super) table: Arc<LoggedTable>,
    /// One for each file of the dataset.
    pub(crate) files: Arc<[DataFile]>,
}

pub(super) struct LoggedTable {
    pub(super) folder: Location,
    /// Files that are being written have none.
    pub(super) version: Option<u64>,
    pub(super) metadata: Metadata,
}

impl DatasetOptions {
    pub(crate) fn open_table(self, log: &Log, as_of: Option<AsOf>) -> Result<Dataset> {
        let opened = log.snapshot(as_of).and_then(|snapshot| {
            let (version, files) = (snapshot.version(), snapshot.files().cloned().collect());
            self.open_logged(log.location(), Some(version), snapshot.metadata(), files)
        });
        opened.map_err(|error| error.context(log.location()))
    }

    pub(crate) fn open_logged(
        self,
        folder: &Location,
        version: Option<u64>,
        metadata: &Metadata,
        files: Vec<DataFile>,
    ) -> Result<Dataset> {
        // Without its folders in the path, as the files hold the partition columns.
        let listed = |file: &DataFile| {
            let entry =
                Entry::new(folder.join(file.path())?, file.path().into(), file.size(), None);
            Ok(ListedFile::unpartitioned(entry))
        };
        let listed = files.iter().map(listed).collect::<Result<_>>()?;
        let slices = files.iter().map(|file| FileSlice::whole(file.rows())).collect();
        self.check_types(&metadata.schema)?;
        let shape = Arc::new(self.retyped(&Shape::of_schema(metadata.schema.clone())));
        let table = LoggedTable { folder: folder.absolute()?, version, metadata: metadata.clone() };
        let logged = Some(Logged { table: table.into(), files: files.into() });
        Dataset::with_shape(Members::new(self, listed, Vec::new(), logged), &shape, slices)
    }
}

impl Dataset {
    /// The version, if these are the rows of a table.
    pub fn version(&self) -> Option<u64> {
        self.0.logged.as_ref()?.table.version
    }

    /// The table, if these are the rows of one.
    pub fn table(&self) -> Option<Table> {
        let folder = self.0.logged.as_ref()?.table.folder.clone();
        Some(Table::new(folder).with_options(self.0.options.clone()))
    }

    /// The schema and the settings, if these are the rows of a table.
    pub fn table_metadata(&self) -> Option<&Metadata> {
        Some(&self.0.logged.as_ref()?.table.metadata)
    }

    pub(crate) fn logged(&self) -> Option<&Logged> {
        self.0.logged.as_ref()
    }

    /// Of a table, the log's entry for each file.
    pub(crate) fn logged_files(&self) -> &[DataFile] {
        self.0.logged.as_ref().map_or(&[], |logged| &logged.files)
    }
}

impl Logged {
    pub(super) fn some(&self, indices: &[usize]) -> Self {
        let files = indices.iter().map(|&index| self.files[index].clone()).collect();
        Self { table: self.table.clone(), files }
    }

    /// A column in the type that the table stores.
    pub(crate) fn field(&self, column: usize) -> &Field {
        self.table.metadata.schema.field(column)
    }

    /// The bounds of a column in each file.
    pub(crate) fn bounds(&self, column: usize) -> Result<Bounds> {
        let field = self.field(column).clone().with_nullable(true);
        let summaries: Vec<_> =
            self.files.iter().map(|file| summary(file, column)).try_collect()?;
        let parsed = |end: fn(&ColumnSummary) -> Option<&str>| {
            let text: StringArray = summaries.iter().map(|summary| end((*summary)?)).collect();
            if text.iter().all(|value| value.is_none()) {
                return Ok(new_null_array(field.data_type(), summaries.len()));
            }
            let text: ArrayRef = Arc::new(text);
            cast::column(&text, &Field::new(field.name(), DataType::Utf8, true), &field, 0)
        };
        let nulls = summaries.iter().zip(self.files.iter());
        Ok(Bounds {
            min: parsed(|summary| summary.min.as_deref())?,
            max: parsed(|summary| summary.max.as_deref())?,
            nulls: nulls.map(|(own, file)| own.map_or(file.rows(), |own| own.nulls)).collect(),
        })
    }

    /// For each file, whether all or none of its rows pass, if the log tells. The predicate is for
    /// the columns as they are read, which may be in other types.
    pub(super) fn check_bounds(
        &self,
        predicate: &Predicate,
        read_as: &Schema,
    ) -> Result<Vec<Option<bool>>> {
        let is_alike = |column: usize| compares_alike(self.field(column), read_as.field(column));
        let field = |at| if is_alike(at) { self.field(at) } else { read_as.field(at) }.clone();
        let schema = Schema::new((0..read_as.fields().len()).map(field).collect_vec());
        let rows = self.files.iter().map(DataFile::rows).collect_vec();
        predicate.check_bounds(&schema, &rows, |column| {
            let bounds = self.bounds(column)?;
            let unknown = || new_null_array(schema.field(column).data_type(), rows.len());
            Ok(if is_alike(column) {
                bounds
            } else {
                Bounds { min: unknown(), max: unknown(), ..bounds }
            })
        })
    }
}

/// A file has none for a column that was added after it, which is null there.
fn summary(file: &DataFile, column: usize) -> Result<Option<&ColumnSummary>> {
    Ok(file.columns()?.get(column))
}

/// Whether a column has the same value, or null, in every row of a file.
pub(crate) fn is_constant(file: &DataFile, column: usize) -> Result<bool> {
    Ok(summary(file, column)?.is_none_or(|ColumnSummary { min, max, nulls, .. }| {
        *nulls == file.rows() || *nulls == 0 && min.is_some() && min == max
    }))
}

/// The total of an amount column in a file.
pub(crate) fn logged_total(file: &DataFile, column: usize, scale: i8) -> Result<Total> {
    let Some(summary) = summary(file, column)? else { return Ok(Total::default()) };
    let missing = || Error::invalid(format_args!("the log lacks a sum of {}", file.path()));
    Total::from_digits(
        summary.sum.as_deref().ok_or_else(missing)?,
        scale,
        file.rows() - summary.nulls,
    )
}
