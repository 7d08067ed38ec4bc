//! Notices the rows that add up the rows above them.
//!
//! A sum alone proves little, as 10, 20 and 30 show. So a row must also stand out: by a label such
//! as `Subtotal` or any word in place of a date, by lacking the first cell that all others have, or
//! by coming last, after enough rows to rule out chance.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Decimal256Type;
use arrow_array::{Array, ArrayRef, Decimal256Array, StringArray};
use arrow_buffer::i256;
use arrow_schema::{DECIMAL256_MAX_PRECISION, DataType, Field};
use itertools::Itertools;
use vortex_arrow::cast;
use vortex_arrow::fields::{exact_scale, is_number};

use super::infer::Reading;
use super::options::CsvInput;
use super::text::{looks_like_value, mentions_totals};
use crate::error::{Result, bail};

/// The most rows from a row of totals to the end of a file, such as notes and page numbers.
const LONGEST_FOOTER: u64 = 5;
const SHOWN_LINES: usize = 50;
/// The scale at which the text of floats is added up.
const FLOAT_SCALE: i8 = 30;

/// Follows the sums of a file's columns of numbers.
pub(super) struct TotalRows {
    columns: Vec<Sums>,
    /// The lines of the rows that add up and have a label, and of those that lack their first cell.
    labelled: Vec<u64>,
    unlabelled: Vec<u64>,
    has_other_row_without_first_cell: bool,
    /// The last row of totals, if no amounts follow it: its line, and the rows from there on.
    footer: Option<(u64, u64)>,
    /// The first cell of the last row of the previous batch.
    last_first_cell: String,
}

#[derive(Clone, Copy, Default)]
struct Sums {
    all: Sum,
    /// Of the rows since the last subtotal.
    section: Sum,
}

#[derive(Clone, Copy, Default)]
struct Sum {
    /// Wraps around, which leaves comparisons as good as exact.
    value: i256,
    nonzero_terms: u64,
}

impl Sum {
    fn add(&mut self, value: i256) {
        self.value = self.value.wrapping_add(value);
        self.nonzero_terms += u64::from(value != i256::ZERO);
    }

    /// How many terms that are not zero add up to `value`.
    fn terms_of(self, value: i256) -> u64 {
        if self.value == value { self.nonzero_terms } else { 0 }
    }
}

impl TotalRows {
    pub(super) fn new(columns: usize) -> Self {
        Self {
            columns: vec![Sums::default(); columns],
            labelled: Vec::new(),
            unlabelled: Vec::new(),
            has_other_row_without_first_cell: false,
            footer: None,
            last_first_cell: String::new(),
        }
    }

    /// Adds a batch: its `cells`, their `values`, and the line on which each row starts.
    pub(super) fn add(
        &mut self,
        readings: &[Reading],
        cells: &[StringArray],
        values: &[ArrayRef],
        lines: &[u64],
    ) {
        let numbers = (0..readings.len())
            .filter_map(|column| {
                Some((column, unscaled(&readings[column], &cells[column], &values[column])?))
            })
            .collect_vec();
        let row_of =
            |row| cells.iter().map(move |column| column.is_valid(row).then(|| column.value(row)));
        for (row, &line) in lines.iter().enumerate() {
            let valid = numbers.iter().filter(|(_, values)| values.is_valid(row));
            let amounts = valid.map(|(column, values)| (*column, values.value(row)));
            // The most rows above that some amount is the sum of.
            let (mut any_terms, mut telling_terms, mut grand_terms) = (0, 0, 0);
            for (column, amount) in amounts.clone() {
                let Sums { all, section } = self.columns[column];
                let terms = all.terms_of(amount).max(section.terms_of(amount));
                any_terms = any_terms.max(terms);
                // Rows that are numbered 1, 2, 3 add up too.
                if !(i256::ONE..=i256::from(3)).contains(&amount) {
                    telling_terms = telling_terms.max(terms);
                    grand_terms =
                        grand_terms.max(all.terms_of(amount) * u64::from(amount != i256::ZERO));
                }
            }
            let lacks_first_cell = cells[0].is_null(row);
            let lacks_first_value = || {
                let above = row.checked_sub(1).map(|above| cells[0].value(above));
                looks_like_value(above.unwrap_or(&self.last_first_cell))
                    && !looks_like_value(cells[0].value(row))
            };
            let is_labelled = any_terms > 0 && row_of(row).flatten().any(mentions_totals)
                || telling_terms >= 2 && !lacks_first_cell && lacks_first_value();
            let is_subtotal = is_labelled || telling_terms >= 2 && lacks_first_cell;
            let ends_table = is_labelled || grand_terms >= 3;
            self.footer = match self.footer {
                _ if ends_table => Some((line, 1)),
                Some((first, rows))
                    if rows < LONGEST_FOOTER && amounts.clone().next().is_none() =>
                {
                    Some((first, rows + 1))
                }
                _ => None,
            };
            if is_subtotal {
                if is_labelled { &mut self.labelled } else { &mut self.unlabelled }.push(line);
                self.columns.iter_mut().for_each(|sums| sums.section = Sum::default());
                continue;
            }
            for (column, amount) in amounts {
                self.has_other_row_without_first_cell |= lacks_first_cell;
                self.columns[column].all.add(amount);
                self.columns[column].section.add(amount);
            }
        }
        self.last_first_cell = cells[0].value(lines.len() - 1).to_owned();
    }

    /// Fails if the file has rows of totals that the options say nothing about.
    pub(super) fn check(&self, options: &CsvInput, last_line: u64) -> Result<()> {
        let unlabelled = self.unlabelled.iter().filter(|_| !self.has_other_row_without_first_cell);
        let lines = self.labelled.iter().chain(unlabelled).copied();
        let lines = lines.chain(self.footer.map(|(line, _)| line)).sorted().dedup().collect_vec();
        let footer = self.footer.unwrap_or((last_line, 1));
        match lines[..] {
            [] => Ok(()),
            [line] if line == footer.0 && options.skip_footer == Some(0) => Ok(()),
            [line] if line == footer.0 => bail!(
                "line {line} adds up the rows above it; pass --skip-footer {} if it is a row of \
                 totals, or {} if it is data",
                options.skip_footer.unwrap_or(0) + footer.1,
                if options.skip_footer.is_none() { "--skip-footer 0" } else { "--keep-totals" }
            ),
            _ => {
                let more = if lines.len() > SHOWN_LINES { ",..." } else { "" };
                let lines = lines.iter().take(SHOWN_LINES).join(",") + more;
                bail!(
                    "line(s) {lines} add up the rows above them; pass --drop-lines {lines} if they \
                     are rows of totals, or --keep-totals if they are data"
                )
            }
        }
    }
}

/// The values of a column of numbers, as integers of one scale.
fn unscaled(reading: &Reading, cells: &StringArray, values: &ArrayRef) -> Option<Decimal256Array> {
    let field = Some(&reading.field).filter(|field| is_number(field))?;
    let typed = |data_type| Field::new("", data_type, true);
    let (array, from, scale) = match exact_scale(field) {
        Some(scale) => (values.clone(), field.clone(), scale),
        None => (Arc::new(cells.clone()) as _, typed(DataType::Utf8), FLOAT_SCALE),
    };
    let to = typed(DataType::Decimal256(DECIMAL256_MAX_PRECISION, scale));
    let decimals = cast::with_notation(&array, &from, &to, &reading.notation).ok()?;
    Some(decimals.as_primitive::<Decimal256Type>().clone())
}
