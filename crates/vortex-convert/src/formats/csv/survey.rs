//! The first pass, which counts the rows and settles the columns.

use arrow_schema::{DataType, Field};
use itertools::Itertools;

use super::infer::{Conventions, Reading};
use super::layout::Layout;
use super::options::CsvInput;
use super::profile::{Declared, Profile};
use super::records::{Cell, Record};
use super::text::{holds_numbers, labels_totals};
use crate::error::{Context, Result, bail};
use crate::formats::in_column;
use crate::formats::input::TextFile;
use crate::formats::source::Warnings;
use crate::formats::spelling::Example;
use crate::formats::types::ColumnTypes;

/// What the second pass needs to know.
pub(super) struct Survey {
    pub(super) columns: Vec<Reading>,
    pub(super) rows: u64,
    /// Whether a row of empty cells is a row of nulls, and not a gap in the table.
    pub(super) keeps_blank_rows: bool,
    /// Whether the file quotes even its numbers, and so has only `""` to write for null.
    pub(super) quotes_everything: bool,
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
}

#[derive(Default)]
struct Counts {
    filled_rows: u64,
    /// The blank rows that are as wide as the table: all of them, and those above a filled row.
    blank_rows: u64,
    inner_blank_rows: u64,
    has_unquoted_cell: bool,
    has_unquoted_value: bool,
    /// The label of the last row, if that row seems to hold sums.
    totals: Option<Example>,
    /// The lines of the first record that may be several rows with stray quotes.
    joined_lines: Option<(u64, u64)>,
}

impl Survey {
    pub(super) fn take(
        file: &TextFile,
        layout: &Layout,
        options: &CsvInput,
        types: &ColumnTypes,
        warnings: &Warnings,
    ) -> Result<Self> {
        let mut columns = named_columns(layout, options, types)?;
        let counts = observe_rows(file, layout, options, &mut columns)?;
        if let Some((first, last)) = counts.joined_lines {
            warnings.push(format!(
                "a quote joins lines {first} to {last} into one row; if each of them is a row, \
                 pass --no-quotes"
            ));
        }
        while columns.len() > layout.required_width()
            && columns.pop_if(|last| last.profile.values == 0).is_some()
        {}
        let quotes_mark_text = counts.has_unquoted_value || columns.len() == 1;
        let columns = settle(columns, quotes_mark_text, layout, options, warnings)?;

        let types = || columns.iter().map(|reading| reading.field.data_type());
        if let (Some(label), None) = (&counts.totals, options.skip_footer)
            && types().any(DataType::is_numeric)
        {
            bail!(
                "{label} seems to start a row of totals; \
                 pass --skip-footer 1 to leave it out, or --skip-footer 0 to keep it"
            );
        }
        // A table of text alone has no way to write a row of nulls other than as a blank row.
        let all_text = types().all(|data_type| *data_type == DataType::Utf8);
        let kept_blank_rows = match (all_text, columns.len()) {
            (true, _) => counts.blank_rows,
            (false, 1) => counts.inner_blank_rows,
            (false, _) => 0,
        };
        Ok(Self {
            columns,
            rows: counts.filled_rows + kept_blank_rows,
            keeps_blank_rows: kept_blank_rows > 0,
            quotes_everything: !all_text && !counts.has_unquoted_cell,
        })
    }
}

fn named_columns(layout: &Layout, options: &CsvInput, types: &ColumnTypes) -> Result<Vec<Column>> {
    let names = layout.names(options);
    types.check_names(names.iter().map(|(name, _)| name.as_str()))?;
    let column = |(name, name_is_quoted): (String, bool)| {
        let declared = types.of(&name).cloned();
        let profile = Profile::new(match &declared {
            Some(field) if holds_numbers(field) => Declared::Numbers,
            Some(field) if field.data_type().is_temporal() => Declared::Moments,
            _ => Declared::Nothing,
        });
        Column { name, name_is_quoted, declared, profile }
    };
    Ok(names.into_iter().map(column).collect())
}

fn observe_rows(
    file: &TextFile,
    layout: &Layout,
    options: &CsvInput,
    columns: &mut [Column],
) -> Result<Counts> {
    let row_limit = match options.skip_footer {
        None | Some(0) => u64::MAX,
        Some(footer) => count_filled_rows(file, layout)?.saturating_sub(footer),
    };
    let separator = layout.dialect.separator;
    let (mut records, mut record) = (layout.records(file)?, Record::default());
    let mut counts = Counts::default();
    while counts.filled_rows < row_limit && records.read(&mut record)? {
        if record.is_blank() {
            counts.blank_rows += u64::from(record.width() == layout.width());
            continue;
        }
        layout.check_width(&record)?;
        if counts.joined_lines.is_none() && layout.may_be_several_rows(&record) {
            counts.joined_lines = Some((record.line, record.last_line));
        }
        counts.filled_rows += 1;
        counts.inner_blank_rows = counts.blank_rows;
        let label = record.cells().find(|cell| !cell.is_blank());
        let label = label.filter(|cell| !cell.quoted || columns[0].name_is_quoted);
        counts.totals = label
            .filter(|cell| labels_totals(cell.text))
            .map(|cell| Example::new(record.line, cell.text));

        for (cell, column) in record.cells().zip(&mut *columns) {
            counts.has_unquoted_cell |= !cell.quoted;
            if let Some(text) = typed_text(cell, options) {
                counts.has_unquoted_value |= !cell.quoted;
                let needlessly_quoted = cell.quoted && !text.as_bytes().contains(&separator);
                column.profile.observe(text, record.line, needlessly_quoted);
            }
        }
    }
    Ok(counts)
}

fn count_filled_rows(file: &TextFile, layout: &Layout) -> Result<u64> {
    let (mut records, mut record) = (layout.records(file)?, Record::default());
    let mut rows = 0;
    while records.read(&mut record)? {
        rows += u64::from(!record.is_blank());
    }
    Ok(rows)
}

fn settle(
    columns: Vec<Column>,
    quotes_mark_text: bool,
    layout: &Layout,
    options: &CsvInput,
    warnings: &Warnings,
) -> Result<Vec<Reading>> {
    let is_quoted_text = |column: &Column| {
        quotes_mark_text
            && !column.name_is_quoted
            && !column.profile.has_bare_value
            && column.declared.is_none()
    };
    let may_be_typed = |column: &&Column| {
        !is_quoted_text(column)
            && column.declared.as_ref().map(Field::data_type) != Some(&DataType::Utf8)
    };
    let profiles = columns.iter().filter(may_be_typed).map(|column| &column.profile).collect_vec();
    let conventions = Conventions::new(&profiles, layout.dialect.separator, options);

    let settle_column = |column: &Column| {
        let label = in_column(&column.name);
        let Column { name, profile, declared, .. } = column;
        let reading = conventions.reading(name, profile, declared.as_ref(), is_quoted_text(column));
        let (reading, warning) = reading.with_context(|| label.clone())?;
        if let Some(warning) = warning {
            warnings.push(format!("{label} {warning}"));
        }
        Ok(reading)
    };
    columns.iter().map(settle_column).collect()
}
