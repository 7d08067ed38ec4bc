//! Small synthetic tables, and their rows as text.

use std::fs;
use std::sync::Arc;

use arrow_array::{ArrayRef, Decimal128Array, Int64Array, RecordBatch, StringArray};
use arrow_cast::display::array_value_to_string;
use arrow_schema::Field;
use itertools::Itertools;
use tempfile::TempDir;
use vortex_array_core::Result;
use vortex_arrow::text::ValueFormatter;
use vortex_dataset::{Batches, Dataset, DatasetOptions, Location};
use vortex_file::WriteOptions;

pub(crate) fn table<const N: usize>(columns: [(&str, ArrayRef); N]) -> RecordBatch {
    RecordBatch::try_from_iter(columns).unwrap()
}

pub(crate) fn ints(values: impl IntoIterator<Item = i64>) -> ArrayRef {
    Arc::new(Int64Array::from_iter_values(values))
}

pub(crate) fn text<T: AsRef<str>>(values: impl IntoIterator<Item = Option<T>>) -> ArrayRef {
    Arc::new(StringArray::from_iter(values))
}

pub(crate) fn decimals(values: Vec<i128>, precision: u8, scale: i8) -> ArrayRef {
    Arc::new(Decimal128Array::from(values).with_precision_and_scale(precision, scale).unwrap())
}

/// A scratch folder.
pub(crate) struct Lake(TempDir);

impl Lake {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub(crate) fn at(&self, path: &str) -> Location {
        self.0.path().join(path).into()
    }

    pub(crate) fn put(&self, path: &str, bytes: impl AsRef<[u8]>) -> &Self {
        let path = self.0.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
        self
    }

    pub(crate) fn write(&self, path: &str, rows: &RecordBatch) -> &Self {
        self.write_chunks(path, rows, 1 << 16)
    }

    pub(crate) fn write_chunks(&self, path: &str, rows: &RecordBatch, chunk_rows: usize) -> &Self {
        let (options, mut bytes) = (WriteOptions::new().with_chunk_rows(chunk_rows), Vec::new());
        let mut writer = options.writer(&mut bytes, rows.schema()).unwrap();
        writer.write_batch(rows).unwrap();
        writer.finish().unwrap();
        self.put(path, bytes)
    }

    pub(crate) fn open(&self, sources: &[&str]) -> Result<Dataset> {
        DatasetOptions::new().open(sources.iter().map(|source| self.at(source)))
    }

    pub(crate) fn dataset(&self) -> Dataset {
        self.open(&[""]).unwrap()
    }

    /// The message of an error, with paths from this folder on.
    pub(crate) fn message<T>(&self, outcome: Result<T>) -> String {
        outcome.err().unwrap().to_string().replace(&self.at("").to_string(), "")
    }
}

/// The header and the rows that pass a filter, on one line.
pub(crate) fn rows_where(dataset: &Dataset, filter: &str) -> String {
    let predicate = filter.parse().unwrap();
    let scan = dataset.narrowed(&predicate).unwrap().scan().with_predicate(predicate);
    let rows = lines(scan.batches().unwrap());
    assert_eq!(scan.count().unwrap() as usize, rows.len() - 1);
    rows.join(" ")
}

pub(crate) fn all_rows(dataset: &Dataset) -> String {
    lines(dataset.scan().batches().unwrap()).join(" ")
}

pub(crate) fn types(dataset: &Dataset) -> String {
    dataset.schema().unwrap().fields().iter().map(|field| vortex_arrow::type_name(field)).join(" ")
}

/// The header and the rows, with commas between their cells.
pub(crate) fn lines(batches: Batches) -> Vec<String> {
    let schema = batches.schema();
    let mut lines = vec![schema.fields().iter().map(|field| field.name()).join(",")];
    for batch in batches.map(Result::unwrap) {
        assert_eq!(batch.schema(), schema);
        let columns = batch.columns().iter().zip(schema.fields());
        let columns = columns.map(|(values, field)| cells(values, field)).collect_vec();
        lines.extend((0..batch.num_rows()).map(|row| columns.iter().map(|c| &c[row]).join(",")));
    }
    lines
}

pub(crate) fn cells(values: &ArrayRef, field: &Field) -> Vec<String> {
    let (nulls, formatter) = (values.logical_nulls(), ValueFormatter::new(values, field));
    let cell = |row| match &formatter {
        _ if nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) => "null".to_owned(),
        Ok(formatter) if !field.data_type().is_nested() => {
            let mut text = String::new();
            formatter.push(row, &mut text).unwrap();
            text
        }
        _ => array_value_to_string(values, row).unwrap(),
    };
    (0..values.len()).map(cell).collect()
}
