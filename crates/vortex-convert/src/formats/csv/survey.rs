//! The first pass, which counts the rows and finds how each column is read.

use arrow_schema::{DataType, Field};
use itertools::Itertools;
use vortex_arrow::fields::{is_number, value_type};
use vortex_arrow::in_column;

use super::folder::Evidence;
use super::infer::{Conventions, Reading};
use super::layout::Layout;
use super::options::CsvInput;
use super::profile::{Declared, Profile};
use super::records::{Cell, Record};
use super::text::{labels_totals, needs_guard};
use crate::error::{Result, bail};
use crate::formats::inference::Example;
use crate::formats::input::TextFile;
use crate::formats::source::Warnings;
use crate::formats::types::ColumnTypes;

/// What the second pass needs to know.
pub(super) struct Survey {
    pub(super) columns: Vec<Reading>,
    pub(super) rows: u64,
    /// Whether a row of empty cells is a row of nulls, and not a gap in the table.
    pub(super) keeps_blank_rows: bool,
    /// Whether the file quotes even its numbers, and so has only `""` to write for null.
    pub(super) quotes_everything: bool,
    /// Whether an apostrophe in front of a formula is a guard, and no part of the text.
    pub(super) guards_formulas: bool,
}

/// The trimmed text of a cell, unless it stands for null in a column that is not text.
pub(super) fn typed_text<'a>(cell: Cell<'a>, options: &CsvInput) -> Option<&'a str> {
    let text = cell.text.trim();
    (!text.is_empty() && !options.nulls.iter().any(|null| null == text)).then_some(text)
}

struct Column {
    name: String,
    name_is_quoted: bool,
    declared: Option<Field>,
    profile: Profile,
    /// Whether a cell is `""` or spaces, which only text can hold.
    has_blank_text: bool,
    /// Whether a cell is like `-5 adj`, which a writer that guards formulas would have guarded.
    has_bare_formula: bool,
}

/// All that the first pass has seen.
#[derive(Default)]
pub(super) struct Profiles {
    columns: Vec<Column>,
    filled_rows: u64,
    /// The blank rows that are as wide as the table: all of them, and those above a filled row.
    blank_rows: u64,
    inner_blank_rows: u64,
    has_unquoted_cell: bool,
    has_unquoted_value: bool,
    /// The label of the last row, if that row seems to hold sums.
    totals: Option<Example>,
}

impl Profiles {
    pub(super) fn take(
        file: &TextFile,
        layout: &Layout,
        options: &CsvInput,
        types: &ColumnTypes,
    ) -> Result<Self> {
        let mut seen = Self { columns: named_columns(layout, options, types)?, ..Self::default() };
        let row_limit = match options.skip_footer {
            None | Some(0) => u64::MAX,
            Some(footer) => count_filled_rows(file, layout, options)?.saturating_sub(footer),
        };
        let (mut records, mut record) = (layout.records(file, options)?, Record::default());
        while seen.filled_rows < row_limit && records.read(&mut record)? {
            if record.is_blank() {
                seen.blank_rows += u64::from(record.width() == layout.width());
            } else {
                layout.check(&record, options)?;
                seen.observe(&record, layout.dialect.separator, options);
            }
        }
        while seen.columns.len() > layout.required_width()
            && seen.columns.pop_if(|last| last.profile.values == 0).is_some()
        {}
        Ok(seen)
    }

    fn observe(&mut self, record: &Record, separator: u8, options: &CsvInput) {
        self.filled_rows += 1;
        self.inner_blank_rows = self.blank_rows;
        let label = record.cells().find(|cell| !cell.is_blank());
        let label = label.filter(|cell| !cell.quoted || self.columns[0].name_is_quoted);
        self.totals = label
            .filter(|cell| labels_totals(cell.text))
            .map(|cell| Example::new(record.line, cell.text));

        for (cell, column) in record.cells().zip(&mut self.columns) {
            self.has_unquoted_cell |= !cell.quoted;
            let Some(text) = typed_text(cell, options) else {
                column.has_blank_text |=
                    cell.text.trim().is_empty() && (cell.quoted || !cell.text.is_empty());
                continue;
            };
            self.has_unquoted_value |= !cell.quoted;
            column.has_bare_formula |= !text.starts_with('\'') && needs_guard(text);
            let needlessly_quoted = cell.quoted && !text.as_bytes().contains(&separator);
            column.profile.observe(text, record.line, needlessly_quoted);
        }
    }

    /// Whether the file quotes all of a column's values, though it leaves others bare.
    fn is_quoted_text(&self, column: &Column) -> bool {
        (self.has_unquoted_value || self.columns.len() == 1)
            && !column.name_is_quoted
            && !column.profile.has_bare_value
            && column.declared.is_none()
    }

    /// The names and profiles of the columns that may be more than text.
    fn typed_columns(&self) -> impl Iterator<Item = (&str, &Profile)> {
        let is_declared_text =
            |column: &Column| column.declared.iter().any(|it| value_type(it).is_string());
        let typed =
            self.columns.iter().filter(move |it| !self.is_quoted_text(it) && !is_declared_text(it));
        typed.map(|column| (&*column.name, &column.profile))
    }

    /// What the file shows of the conventions of its folder, and what it leaves open.
    pub(super) fn evidence(&self, layout: &Layout) -> Evidence {
        Evidence::new(self.typed_columns().collect(), layout.dialect.separator)
    }

    pub(super) fn infer(
        &self,
        layout: &Layout,
        options: &CsvInput,
        types: &ColumnTypes,
        warnings: &Warnings,
    ) -> Result<Survey> {
        let profiles = self.typed_columns().map(|(_, profile)| profile).collect_vec();
        let conventions = Conventions::new(&profiles, layout.dialect.separator, options);
        let reading = |column: &Column| {
            let Column { name, profile, declared, .. } = column;
            let reading =
                conventions.reading(name, profile, declared.as_ref(), self.is_quoted_text(column));
            let (reading, stays_text) = reading.map_err(in_column(name))?;
            if let Some(reason) = stays_text {
                warnings.push(format!("column {name:?} stays text: {reason}"));
            }
            Ok(reading)
        };
        let mut readings: Vec<_> = self.columns.iter().map(reading).collect::<Result<_>>()?;

        if let (Some(label), None, false) = (&self.totals, options.skip_footer, options.keep_totals)
            && readings.iter().any(|reading| is_number(&reading.field))
        {
            bail!(
                "{label} seems to start a row of totals; \
                 pass --skip-footer 1 to leave it out, or --skip-footer 0 to keep it"
            );
        }
        let is_text = |reading: &Reading| value_type(&reading.field).is_string();
        let mut texts = self.columns.iter().zip(&readings).filter(|(_, reading)| is_text(reading));
        let guards_formulas = !options.raw && !texts.any(|(column, _)| column.has_bare_formula);
        // A table of text alone has no way to write a row of nulls other than as a blank row.
        let all_text = readings.iter().all(is_text);
        let kept_blank_rows = match (all_text, readings.len()) {
            (true, _) => self.blank_rows,
            (false, 1) => self.inner_blank_rows,
            (false, _) => 0,
        };
        let quotes_everything = !all_text && !self.has_unquoted_cell;
        for (column, reading) in self.columns.iter().zip(&mut readings) {
            // Text would be a guess, which must not stand against what other files show.
            let is_empty =
                column.profile.values == 0 && (quotes_everything || !column.has_blank_text);
            if is_empty && column.declared.is_none() && types.is_for_many_files() {
                reading.field.set_data_type(DataType::Null);
            }
        }
        Ok(Survey {
            columns: readings,
            rows: self.filled_rows + kept_blank_rows,
            keeps_blank_rows: kept_blank_rows > 0,
            quotes_everything,
            guards_formulas,
        })
    }
}

fn named_columns(layout: &Layout, options: &CsvInput, types: &ColumnTypes) -> Result<Vec<Column>> {
    let names = layout.names(options);
    types.check_names(names.iter().map(|(name, _)| name.as_str()))?;
    let column = |(name, name_is_quoted): (String, bool)| {
        let declared = types.of(&name).cloned();
        let profile = Profile::new(match &declared {
            Some(field) if is_number(field) => Declared::Numbers,
            Some(field) if value_type(field).is_temporal() => Declared::Moments,
            _ => Declared::Nothing,
        });
        Column {
            name,
            name_is_quoted,
            declared,
            profile,
            has_blank_text: false,
            has_bare_formula: false,
        }
    };
    Ok(names.into_iter().map(column).collect())
}

fn count_filled_rows(file: &TextFile, layout: &Layout, options: &CsvInput) -> Result<u64> {
    let (mut records, mut record) = (layout.records(file, options)?, Record::default());
    let mut rows = 0;
    while records.read(&mut record)? {
        rows += u64::from(!record.is_blank());
    }
    Ok(rows)
}
