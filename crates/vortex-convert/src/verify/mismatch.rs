//! The first difference between a table and its source, in words and for scripts.

use std::fmt;

use serde_json::{Value, json};
use vortex_dataset::{Cell, Location};

use crate::error::Result;
use crate::formats::cells;

/// The first difference between Vortex files and their source. It displays as a sentence.
#[derive(Clone, Debug)]
pub struct Mismatch {
    pub(super) kind: Kind,
    pub(super) column: Option<String>,
    pub(super) new: Side,
    pub(super) source: Side,
}

/// What is missing or extra is so in the new table.
#[derive(Clone, Copy, Debug)]
pub(super) enum Kind {
    Value,
    MissingRow,
    ExtraRow,
    MissingColumn,
    ExtraColumn,
    MissingFile,
    ExtraFile,
}

/// A file, or else the whole input.
#[derive(Clone, Debug)]
pub(super) struct Side {
    file: Location,
    row: Option<u64>,
    /// Its text, unless it is null.
    value: Option<String>,
    type_name: Option<String>,
}

impl Side {
    pub(super) fn of(file: &Location) -> Self {
        Self { file: file.clone(), row: None, value: None, type_name: None }
    }

    pub(super) fn at(file: &Location, row: u64) -> Self {
        Self { row: Some(row), ..Self::of(file) }
    }

    pub(super) fn with(self, Cell { field, value }: &Cell) -> Result<Self> {
        let (value, type_name) =
            (cells(value, field)?.remove(0), Some(vortex_arrow::type_name(field)));
        Ok(Self { value, type_name, ..self })
    }

    fn describe(&self, with_type: bool) -> String {
        let type_name = self.type_name.as_deref().unwrap_or_default();
        let value = match &self.value {
            None => "null".to_owned(),
            Some(text) if type_name == "text" => format!("{text:?}"),
            Some(other) => other.clone(),
        };
        let type_name = if with_type { format!(" ({type_name})") } else { String::new() };
        format!("{value}{type_name} in {self}")
    }
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.row.iter().try_for_each(|row| write!(f, "row {row} of "))?;
        self.file.fmt(f)
    }
}

impl Mismatch {
    /// Values are text, as a JSON number might be read as a float.
    pub(super) fn to_json(&self) -> Value {
        let kind = match self.kind {
            Kind::Value => "value",
            Kind::MissingRow => "missing_row",
            Kind::ExtraRow => "extra_row",
            Kind::MissingColumn => "missing_column",
            Kind::ExtraColumn => "extra_column",
            Kind::MissingFile => "missing_file",
            Kind::ExtraFile => "extra_file",
        };
        json!({
            "kind": kind,
            "column": self.column,
            "file": self.new.file.to_string(),
            "row": self.new.row,
            "value": self.new.value,
            "source_file": self.source.file.to_string(),
            "source_row": self.source.row,
            "source_value": self.source.value,
        })
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self { new, source, .. }, column) = (self, self.column.as_deref().unwrap_or_default());
        match self.kind {
            Kind::Value => {
                let [new, source] =
                    [new, source].map(|side| side.describe(new.type_name != source.type_name));
                write!(f, "column {column:?} is {new}, but {source}")
            }
            Kind::MissingRow | Kind::MissingFile => write!(f, "{source} is not in {new}"),
            Kind::ExtraRow | Kind::ExtraFile => write!(f, "{new} is not in {source}"),
            Kind::MissingColumn => write!(f, "column {column:?} of {source} is not in {new}"),
            Kind::ExtraColumn => write!(f, "column {column:?} of {new} is not in {source}"),
        }
    }
}
