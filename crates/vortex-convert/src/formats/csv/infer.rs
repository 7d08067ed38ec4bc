//! Decides how each column is read, once all of its cells have been seen.

use arrow_schema::{DataType, Field};
use itertools::Itertools;

use super::options::CsvInput;
use super::profile::{Numbers, Profile};
use super::text::holds_numbers;
use crate::error::{Result, bail, ensure};
use crate::formats::spelling::{DateOrder, DecimalMark, Tally, Verdict};

/// How the cells of one column become values.
pub(super) struct Reading {
    pub(super) field: Field,
    pub(super) is_declared: bool,
    pub(super) mark: DecimalMark,
    pub(super) order: DateOrder,
}

/// What the flags and the file as a whole say about spellings that one column leaves open.
pub(super) struct Conventions<'a> {
    options: &'a CsvInput,
    separator: u8,
    /// The marks and orders that some column cannot be read without.
    marks: Vec<DecimalMark>,
    orders: Vec<DateOrder>,
}

impl<'a> Conventions<'a> {
    pub(super) fn new(profiles: &[&Profile], separator: u8, options: &'a CsvInput) -> Self {
        let marks = shown(DecimalMark::BOTH, profiles, number_misfits);
        let orders = shown(DateOrder::BOTH, profiles, moment_misfits);
        Self { options, separator, marks, orders }
    }

    /// How to read a column, with a warning if the user may expect another reading.
    pub(super) fn reading(
        &self,
        name: &str,
        profile: &Profile,
        declared: Option<&Field>,
        is_quoted_text: bool,
    ) -> Result<(Reading, Option<String>)> {
        let (mark, order) = (self.mark(profile), self.order(profile));
        let likely_mark = mark.unwrap_or(DecimalMark::Point);
        let likely_order = order.unwrap_or(DateOrder::Dmy);
        let verdict = match self.infer(name, profile, likely_mark, likely_order) {
            Ok(inferred) if is_quoted_text && inferred != DataType::Utf8 => {
                Err("the file quotes its values as text; --type reads them otherwise".into())
            }
            verdict => verdict,
        };
        let warning = match (&verdict, &profile.codes.first) {
            _ if declared.is_some() => None,
            (Err(reason), _) => Some(format!("stays text: {reason}")),
            (Ok(inferred), Some(cell)) if inferred.is_numeric() => Some(format!(
                "holds numbers, but {cell} may be a code; --type {name}=text keeps it as it is"
            )),
            (Ok(_), _) => None,
        };
        let inferred = || Field::new(name, verdict.unwrap_or(DataType::Utf8), true);
        let field = declared.cloned().unwrap_or_else(inferred);

        if let [Some(one), Some(other)] = profile.currencies.each_ref().map(|cells| &cells.first) {
            bail!("{one} and {other} are in different currencies; --type {name}=text keeps both");
        }
        if let (None, Some(cell)) = (mark, &profile.ambiguous_numbers.first)
            && holds_numbers(&field)
        {
            bail!(
                "{cell} may have a fraction or a thousands separator; \
                 pass --decimal-mark point or --decimal-mark comma"
            );
        }
        if let (None, Some(cell)) = (order, &profile.ambiguous_moments.first)
            && field.data_type().is_temporal()
        {
            ensure!(
                !profile.may_start_with_year,
                "{cell} may have the day, the month or the year first; \
                 pass --date-order dmy, --date-order mdy or --date-order ymd"
            );
            bail!(
                "{cell} may have the day or the month first; \
                 pass --date-order dmy or --date-order mdy"
            );
        }
        let is_declared = declared.is_some();
        Ok((Reading { field, is_declared, mark: likely_mark, order: likely_order }, warning))
    }

    fn mark(&self, profile: &Profile) -> Option<DecimalMark> {
        let by_column = fewer_misfits(DecimalMark::BOTH, number_misfits(profile));
        self.options.decimal_mark.or(by_column).or_else(|| {
            // Decimal commas go with semicolons. Elsewhere `1.234` is what a program would print.
            let has_fractions = profile.numbers[DecimalMark::Point as usize].digits.scale > 0;
            let has_commas = profile.numbers[DecimalMark::Comma as usize].digits.scale > 0;
            match (&self.marks[..], self.separator) {
                ([DecimalMark::Comma], b',') => None,
                ([only], _) => Some(*only),
                ([], b';') => None,
                ([], _) if has_fractions && !has_commas => Some(DecimalMark::Point),
                _ => None,
            }
        })
    }

    fn order(&self, profile: &Profile) -> Option<DateOrder> {
        let by_column = fewer_misfits(DateOrder::BOTH, moment_misfits(profile));
        let shown = by_column.or(self.orders.iter().copied().exactly_one().ok());
        self.options.date_order.or(shown.filter(|_| !profile.may_start_with_year))
    }

    fn infer(&self, name: &str, profile: &Profile, mark: DecimalMark, order: DateOrder) -> Verdict {
        let numbers = &profile.numbers[mark as usize];
        let moments = &profile.moments[usize::from(order == DateOrder::Mdy)];
        if profile.values == 0 || numbers.has_leading_zeros && numbers.digits.scale == 0 {
            return Ok(DataType::Utf8);
        }
        let kinds = [
            ("true or false", &profile.non_booleans),
            ("a number", &numbers.misfits),
            ("a date", &moments.misfits),
        ];
        match kinds.map(|(_, misfits)| misfits.count) {
            [0, _, _] => Ok(DataType::Boolean),
            [_, 0, _] => self.number_type(name, numbers, mark),
            [_, _, 0] => moments.data_type(),
            _ => explain_text(name, profile, kinds),
        }
    }

    fn number_type(&self, name: &str, numbers: &Numbers, mark: DecimalMark) -> Verdict {
        let Some(widest) = &numbers.digits.widest else { return Ok(DataType::Int64) };
        if numbers.has_leading_zeros {
            return Err(
                "its numbers have leading zeros, as identifiers do; --type reads them".into()
            );
        }
        let data_type = numbers.digits.data_type(name)?;
        let is_guess = self.options.decimal_mark.is_none();
        if is_guess && mark == DecimalMark::Comma && self.separator == b',' {
            Err(format!("{widest} is a number only with --decimal-mark comma"))
        } else if let (Some(cell), 0) = (&numbers.decorated.first, numbers.digits.scale) {
            Err(format!("{cell} may be a code or a phone number; --type reads it as a number"))
        } else {
            Ok(data_type)
        }
    }
}

/// Names the cell that spoils a column of which at least half would have a type.
fn explain_text(name: &str, profile: &Profile, kinds: [(&str, &Tally); 3]) -> Verdict {
    for (kind, misfits) in kinds {
        if let Some(cell) = misfits.first.as_ref().filter(|_| misfits.count * 2 <= profile.values) {
            return Err(format!(
                "{cell} is not {kind} like the others; if it marks a missing value, pass it to --null"
            ));
        }
    }
    let is_usual = |cells: &Tally| cells.count * 2 >= profile.values;
    match (&profile.units.first, &profile.short_years.first) {
        (Some(cell), _) if is_usual(&profile.units) => Err(format!(
            "{cell} has a unit; --type {name}='decimal(18,2)' reads amounts in one currency"
        )),
        (_, Some(cell)) if is_usual(&profile.short_years) => Err(format!(
            "{cell} has a two-digit year; --type {name}=date or =timestamp reads it as 1969 to 2068"
        )),
        _ => Ok(DataType::Utf8),
    }
}

fn number_misfits(profile: &Profile) -> [u64; 2] {
    profile.numbers.each_ref().map(|numbers| numbers.misfits.count)
}

fn moment_misfits(profile: &Profile) -> [u64; 2] {
    profile.moments.each_ref().map(|moments| moments.misfits.count)
}

fn fewer_misfits<T: Copy>(choices: [T; 2], misfits: [u64; 2]) -> Option<T> {
    (misfits[0] != misfits[1]).then(|| choices[usize::from(misfits[1] < misfits[0])])
}

/// The choices that fit the whole of some column which the other choice does not.
fn shown<T: Copy>(
    choices: [T; 2],
    profiles: &[&Profile],
    misfits: fn(&Profile) -> [u64; 2],
) -> Vec<T> {
    let is_shown = |&index: &usize| {
        profiles.iter().map(|profile| misfits(profile)).any(|m| m[index] == 0 && m[1 - index] > 0)
    };
    (0..2).filter(is_shown).map(|index| choices[index]).collect()
}
