//! What a write asks for, and how that meets what the table remembers.

use std::collections::HashMap;

use arrow_array::{RecordBatch, RecordBatchOptions, new_empty_array, new_null_array};
use arrow_schema::{DataType, Field, Schema};
use itertools::Itertools;
use vortex_array_core::{Edition, Error, Result, bail, ensure};
use vortex_arrow::fields::without_dictionary;
use vortex_arrow::{ColumnIndex, cast, pandas};
use vortex_file::Predicate;
use vortex_log::Metadata;

/// How a table's files are written. The table remembers it, so `None` leaves a setting as it is.
#[derive(Clone, Debug, Default)]
pub struct Storage {
    /// The order of the rows in each file.
    pub sort_by: Option<Vec<String>>,
    /// The columns that each file has an index of.
    pub index: Option<Vec<String>>,
    /// The edition. That of a new table is the newest of this release.
    pub edition: Option<&'static Edition>,
    /// Whether files are compressed with more effort.
    pub compact: Option<bool>,
}

/// The settings of [`Table::append`](crate::Table::append).
#[derive(Clone, Debug, Default)]
pub struct AppendOptions {
    /// The columns that have one value in each file. They cannot change once the table exists.
    pub partition_by: Option<Vec<String>>,
    /// How the new files are written.
    pub storage: Storage,
    /// Which of the table's rows make way for the new ones.
    pub mode: AppendMode,
    /// Names the job. If the table has a commit with this ID, the append does nothing.
    pub id: Option<String>,
    /// Whether columns that the table lacks are added to it. They are null in earlier rows.
    pub add_columns: bool,
}

/// Which rows an append removes.
#[derive(Clone, Debug, Default)]
pub enum AppendMode {
    /// None.
    #[default]
    Add,
    /// Those for which this is true, as it must be for every new row.
    ReplaceWhere(Predicate),
    /// Those that equal a new row in these columns. No new row may share its key, or lack one.
    Upsert(Vec<String>),
}

impl Storage {
    pub(super) fn applied_to(&self, before: &Metadata) -> Metadata {
        let mut after = before.clone();
        after.sort_by = self.sort_by.clone().unwrap_or(after.sort_by);
        after.index = self.index.clone().unwrap_or(after.index);
        after.edition = self.edition.unwrap_or(after.edition);
        after.compact = self.compact.unwrap_or(after.compact);
        after
    }
}

impl AppendOptions {
    /// The metadata that new rows of a schema are written for.
    pub(super) fn metadata(&self, table: Option<&Metadata>, rows: &Schema) -> Result<Metadata> {
        let mut metadata = self.storage.applied_to(&match table {
            Some(table) => table.clone(),
            None => self.new_table(rows)?,
        });
        if let Some(keys) = self.partition_by.as_ref().filter(|by| **by != metadata.partition_by) {
            bail!("it is partitioned by {:?}, which cannot become {keys:?}", metadata.partition_by);
        }
        if self.add_columns {
            metadata.schema = with_new_columns(&metadata.schema, rows)?.into();
        }
        check_names(&metadata.schema)?;
        let empty = rows.fields().iter().map(|field| new_empty_array(field.data_type()));
        let options = RecordBatchOptions::new().with_row_count(Some(0));
        let empty =
            RecordBatch::try_new_with_options(rows.clone().into(), empty.collect(), &options);
        let empty = conform(&empty.map_err(Error::invalid)?, &metadata, 0)?;
        match &self.mode {
            AppendMode::Add => {}
            AppendMode::ReplaceWhere(predicate) => drop(predicate.evaluate(&empty)?),
            AppendMode::Upsert(key) => {
                ensure!(!key.is_empty(), "a key needs at least one column");
                positions(&metadata.schema, key)?;
            }
        }
        Ok(metadata)
    }

    fn new_table(&self, rows: &Schema) -> Result<Metadata> {
        ensure!(!rows.fields().is_empty(), "a table needs at least one column");
        // The keys of one file's dictionary could not number the values of merged files.
        let fields = rows.fields().iter().map(|field| without_dictionary(field)).collect_vec();
        // Of the schema's own metadata, only the types of pandas still hold for later rows.
        let schema = pandas::without_row_labels(pandas::after_union(&[rows], Schema::new(fields)));
        let newest = Edition::all().last().expect("there are editions");
        let mut metadata = Metadata::new(schema.into(), newest);
        metadata.partition_by = self.partition_by.clone().unwrap_or_default();
        ensure!(metadata.partition_by.iter().all_unique(), "a partition column is named twice");
        for key in positions(&metadata.schema, &metadata.partition_by)? {
            let key = metadata.schema.field(key);
            let is_leaf = !key.data_type().is_nested() && *key.data_type() != DataType::Null;
            ensure!(is_leaf, "column {:?} has no values that could name partitions", key.name());
        }
        Ok(metadata)
    }
}

/// Whether the first edition has all that the second has.
pub(super) fn includes(edition: &Edition, other: &Edition) -> bool {
    let age =
        |edition: &Edition| Edition::all().iter().position(|own| own.name() == edition.name());
    age(edition) >= age(other)
}

pub(super) fn positions(schema: &Schema, names: &[String]) -> Result<Vec<usize>> {
    let index = ColumnIndex::new(schema.fields().iter().map(|field| field.name().as_str()));
    names.iter().map(|name| index.position(name)).collect()
}

fn with_new_columns(table: &Schema, rows: &Schema) -> Result<Schema> {
    let known = by_name(table)?;
    let new = rows.fields().iter().filter(|field| !known.contains_key(field.name().as_str()));
    let new = new.map(|field| without_dictionary(field).with_nullable(true).into());
    let fields = table.fields().iter().cloned().chain(new).collect_vec();
    Ok(pandas::without_row_labels(pandas::after_union(&[table, rows], Schema::new(fields))))
}

/// The Delta protocol asks for this, and `Amount` beside `amount` would split a total.
fn check_names(schema: &Schema) -> Result<()> {
    let mut seen = HashMap::new();
    for name in schema.fields().iter().map(|field| field.name()) {
        if let Some(first) = seen.insert(name.to_lowercase(), name) {
            bail!("a table cannot have both of the columns {first:?} and {name:?}");
        }
    }
    Ok(())
}

fn by_name(schema: &Schema) -> Result<HashMap<&str, usize>> {
    let mut positions = HashMap::new();
    for (position, field) in schema.fields().iter().enumerate() {
        let is_new = positions.insert(field.name().as_str(), position).is_none();
        ensure!(is_new, "two columns are named {:?}", field.name());
    }
    Ok(positions)
}

/// The rows in the table's schema. Columns match by name, and each value must cast exactly.
pub(super) fn conform(rows: &RecordBatch, table: &Metadata, first_row: u64) -> Result<RecordBatch> {
    let (schema, fields) = (rows.schema_ref(), table.schema.fields());
    let mut unused = by_name(schema)?;
    let found = fields.iter().map(|field| unused.remove(field.name().as_str())).collect_vec();
    if let Some(extra) = unused.into_values().min().map(|at| schema.field(at).name()) {
        match fields.iter().find(|field| field.name().to_lowercase() == extra.to_lowercase()) {
            Some(own) => bail!("it has no column {extra:?}, but {:?}: case counts", own.name()),
            None => {
                bail!("it has no column {extra:?}, which --add-columns (add_columns) would add")
            }
        }
    }
    let column = |(position, (field, found)): (usize, (&Field, Option<usize>))| match found {
        Some(at) => {
            let values = cast::column(rows.column(at), schema.field(at), field, first_row)?;
            let fits = field.is_nullable() || values.logical_null_count() == 0;
            ensure!(fits, "column {:?} cannot hold a null in this table", field.name());
            Ok(values)
        }
        None if position < table.required_columns => {
            bail!("the new rows lack its column {:?}", field.name())
        }
        None => Ok(new_null_array(field.data_type(), rows.num_rows())),
    };
    let columns = fields.iter().map(|field| &**field).zip(found).enumerate().map(column);
    RecordBatch::try_new(table.schema.clone(), columns.try_collect()?).map_err(Error::invalid)
}
