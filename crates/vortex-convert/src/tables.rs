//! Changes tables.

use std::collections::HashSet;

use arrow_schema::{DECIMAL128_MAX_PRECISION, DECIMAL256_MAX_PRECISION, DataType, Field};
use vortex_dataset::{AppendMode, AppendOptions, Commit, Location, Table};

use crate::error::Result;
use crate::formats::{ColumnTypes, InputOptions, Source};
use crate::names::field_names;
use crate::sources::Contents;
use crate::{Converter, Work};

impl Converter {
    /// Adds the rows of whatever [`open`](Self::open) reads to a table, or creates it.
    ///
    /// The table's columns are read in its types, so `007` stays text where the column is text. A
    /// new column of decimals from CSV or JSON gets 38 digits, or else 76, for the rows to come.
    ///
    /// # Errors
    ///
    /// As [`open`](Self::open) and [`Table::append`].
    pub fn append(
        &self,
        source: &Location,
        table: &Location,
        input: &InputOptions,
        options: &AppendOptions,
    ) -> Result<Commit> {
        let rows = self.open_for_table(source, table, input)?;
        self.warn(rows.warnings.take());
        let mut options = options.clone();
        let key = match &mut options.mode {
            AppendMode::Upsert(key) => Some(key),
            _ => None,
        };
        let storage = &mut options.storage;
        let lists =
            [options.partition_by.as_mut(), storage.sort_by.as_mut(), storage.index.as_mut()];
        for names in lists.into_iter().chain([key]).flatten() {
            *names = field_names(names, &rows.schema);
        }
        let append = |table: &Table| {
            self.read_ahead(rows.batches, |batches| table.append(rows.schema, batches, &options))
        };
        let commit = self.run_on_table(table, rows.rows, append)?;
        self.warn(rows.warnings.take());
        Ok(commit)
    }

    /// Runs `change` on a table that has this converter's threads, and reports to its monitor.
    ///
    /// # Errors
    ///
    /// Those of `change`.
    pub fn change_table<T>(
        &self,
        table: &Location,
        change: impl FnOnce(&Table) -> Result<T>,
    ) -> Result<T> {
        self.run_on_table(table, None, change)
    }

    fn run_on_table<T>(
        &self,
        table: &Location,
        rows: Option<u64>,
        job: impl FnOnce(&Table) -> Result<T>,
    ) -> Result<T> {
        let (_guard, _progress) = (self.monitor.defer_exit()?, self.start(Work::Rows(rows)));
        let monitor = self.monitor.clone();
        let table = Table::new(table.clone()).with_options(self.dataset_options());
        job(&table.with_progress(move |rows| monitor.advance(rows)))
    }

    fn open_for_table(
        &self,
        source: &Location,
        table: &Location,
        input: &InputOptions,
    ) -> Result<Source> {
        let known = Table::new(table.clone()).schema()?;
        let known = known.iter().flat_map(|schema| schema.fields()).map(AsRef::as_ref);
        // The table itself casts what is nested, which no cell of text could spell.
        let known = known.filter(|field: &&Field| !field.data_type().is_nested());
        let types: ColumnTypes = known.chain(input.types.fields()).cloned().collect();
        let options = InputOptions { types, ..input.clone() }.for_files(&[], self.threads)?;

        let contents = self.list(source, input)?;
        let rows = self.open_contents(source, &contents, &options)?;
        input.types.check_names(rows.schema.fields().iter().map(|field| field.name().as_str()))?;
        let is_text = |file| input.file_type(file).is_ok_and(|own| own.format.is_text());
        let is_inferred = match &contents {
            Contents::Pipe => is_text(source),
            other => other.entries().iter().any(|file| is_text(file.location())),
        };
        if is_inferred { with_room_to_grow(rows, &options.types) } else { Ok(rows) }
    }
}

/// Gives each column whose type was inferred one that later rows will fit too.
fn with_room_to_grow(rows: Source, declared: &ColumnTypes) -> Result<Source> {
    let declared: HashSet<_> = declared.fields().iter().map(Field::name).collect();
    let inferred = rows.schema.fields().iter().filter(|field| !declared.contains(field.name()));
    let widened = inferred.filter_map(|field| {
        let name = field.name();
        let data_type = match *field.data_type() {
            DataType::Decimal128(_, scale) => DataType::Decimal128(DECIMAL128_MAX_PRECISION, scale),
            DataType::Decimal256(_, scale) => DataType::Decimal256(DECIMAL256_MAX_PRECISION, scale),
            DataType::Null => {
                let advice = "--type gives a new column another type";
                rows.warnings
                    .push(format!("column {name:?} has no values, so it is text; {advice}"));
                DataType::Utf8
            }
            _ => return None,
        };
        Some(Field::new(name, data_type, true))
    });
    widened.collect::<ColumnTypes>().apply(rows)
}
