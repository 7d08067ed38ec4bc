//! Declared types of columns.

use std::iter;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{Field, FieldRef, Schema};
use itertools::Itertools;
use vortex_arrow::{cast, pandas, parse_type};

use super::source::Source;
use crate::error::{Context, Result, ensure};

/// The types that the user has declared, each as a field with its column's name.
#[derive(Clone, Debug, Default)]
pub struct ColumnTypes {
    types: Vec<Field>,
    /// Whether they are for each of many files, which may lack a declared column, or have none at all.
    is_for_many_files: bool,
}

impl FromIterator<Field> for ColumnTypes {
    fn from_iter<I: IntoIterator<Item = Field>>(fields: I) -> Self {
        Self { types: fields.into_iter().collect(), is_for_many_files: false }
    }
}

impl ColumnTypes {
    /// Reads one declaration, such as `amount=decimal(38,18)`.
    pub fn parse_one(text: &str) -> Result<Field> {
        // The name of a column may have an `=`, and so may that of a field within the type.
        let readings =
            text.rmatch_indices('=').map(|(at, _)| parse_type(&text[..at], &text[at + 1..]));
        readings.find_or_first(Result::is_ok).context("expected COLUMN=TYPE")?
    }

    /// Each declared type, with the name of its column.
    pub fn fields(&self) -> &[Field] {
        &self.types
    }

    /// Whether no type is declared.
    pub fn is_empty(&self) -> bool {
        self.types.is_empty()
    }

    pub(super) fn of(&self, column: &str) -> Option<&Field> {
        self.types.iter().rfind(|field| field.name() == column)
    }

    pub(super) fn for_many_files(self) -> Self {
        Self { is_for_many_files: true, ..self }
    }

    pub(super) fn is_for_many_files(&self) -> bool {
        self.is_for_many_files
    }

    /// What a file of text without any row stands for.
    pub(super) fn table_without_columns(&self) -> Result<Source> {
        ensure!(self.is_for_many_files, "the file is empty: it has no rows, and names no columns");
        Ok(Source::new(Schema::empty().into(), Some(0), iter::empty()))
    }

    /// Fails if a declared column is not among these.
    pub fn check_names<'a>(&self, names: impl Iterator<Item = &'a str> + Clone) -> Result<()> {
        for declared in self.types.iter().map(Field::name).filter(|_| !self.is_for_many_files) {
            ensure!(
                names.clone().contains(declared.as_str()),
                "--type names the column {declared:?}, but the columns are {:?}",
                names.format(", ")
            );
        }
        Ok(())
    }

    /// Casts the declared columns. Types that do not go together are refused at once.
    pub fn apply(&self, source: Source) -> Result<Source> {
        if self.is_empty() {
            return Ok(source);
        }
        let fields = source.schema.fields();
        self.check_names(fields.iter().map(|field| field.name().as_str()))?;
        let retyped = |field: &FieldRef| match self.of(field.name()) {
            Some(declared) => Arc::new(cast::retyped(field, declared)),
            None => field.clone(),
        };
        let schema = Schema::new(fields.iter().map(retyped).collect_vec());
        let schema = schema.with_metadata(source.schema.metadata().clone());
        let schema = Arc::new(without_foreign_schemas(pandas::after_cast(&source.schema, schema)));
        cast::batch(&RecordBatch::new_empty(source.schema), &schema, 0)?;

        let (target, mut first_row) = (schema.clone(), 0);
        let batches = source.batches.map(move |batch| {
            let batch = cast::batch(&batch?, &target, first_row)?;
            first_row += batch.num_rows() as u64;
            Ok(batch)
        });
        Ok(Source { schema, batches: Box::new(batches), ..source })
    }
}

/// Drops the copies of the schema that Spark and Avro keep in the metadata. They trust those over
/// the columns, so the copies must go when columns are cast or left out.
pub fn without_foreign_schemas(mut schema: Schema) -> Schema {
    for key in ["org.apache.spark.sql.parquet.row.metadata", "parquet.avro.schema", "avro.schema"] {
        schema.metadata.remove(key);
    }
    schema
}
