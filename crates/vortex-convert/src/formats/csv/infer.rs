//! Decides how each column is read, once all of its cells have been seen.

use arrow_schema::{DataType, Field};
use itertools::Itertools;
use vortex_arrow::fields::{is_number, value_type};
use vortex_arrow::text::{DateOrder, DecimalMark, Notation};
use vortex_arrow::type_name;

use super::options::CsvInput;
use super::profile::{Numbers, Profile};
use crate::error::{Result, bail, ensure};
use crate::formats::inference::{Inferred, Tally};

/// How the cells of one column become values.
pub(super) struct Reading {
    pub(super) field: Field,
    pub(super) notation: Notation,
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
        Self { options, separator, marks: shown_marks(profiles), orders: shown_orders(profiles) }
    }

    /// How to read a column, and why it stays text if the user may expect another type.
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
        let inferred_type = match self.infer(name, profile, likely_mark, likely_order) {
            Ok(inferred) if is_quoted_text && inferred != DataType::Utf8 => {
                Err("the file quotes its values as text; --type reads them otherwise".into())
            }
            inferred_type => inferred_type,
        };
        let warning = inferred_type.clone().err().filter(|_| declared.is_none());
        let inferred = || Field::new(name, inferred_type.unwrap_or(DataType::Utf8), true);
        let field = declared.cloned().unwrap_or_else(inferred);

        let currency = profile.currencies.only(name)?;
        if declared.is_none() && is_number(&field) {
            self.check_codes(&field, profile)?;
        }
        if let (None, Some(cell)) = (mark, &profile.ambiguous_numbers.first)
            && is_number(&field)
        {
            bail!(
                "{cell} may have a fraction or a thousands separator; \
                 pass --decimal-mark point or --decimal-mark comma"
            );
        }
        if let (None, Some(cell)) = (order, &profile.ambiguous_moments.first)
            && value_type(&field).is_temporal()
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
        let (decimal_mark, date_order) = (Some(likely_mark), Some(likely_order));
        Ok((Reading { field, notation: Notation { decimal_mark, date_order, currency } }, warning))
    }

    /// Fails if numbers may as well be codes, which would lose their spelling.
    fn check_codes(&self, field: &Field, profile: &Profile) -> Result<()> {
        let is_comma_shown =
            self.options.decimal_mark.is_some() || self.marks.contains(&DecimalMark::Comma);
        let dotted = profile.dotted.first.as_ref().filter(|_| !is_comma_shown);
        let (name, number) = (field.name(), type_name(field));
        match (&profile.codes.first, dotted) {
            (Some(cell), _) => bail!(
                "{cell} may be a number or a code; pass --type {name}='{number}' or --type {name}=text"
            ),
            (None, Some(cell)) => bail!(
                "{cell} may be a number or a code; pass --decimal-mark comma or --type {name}=text"
            ),
            (None, None) => Ok(()),
        }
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

    fn infer(
        &self,
        name: &str,
        profile: &Profile,
        mark: DecimalMark,
        order: DateOrder,
    ) -> Inferred {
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
            [_, 0, _]
                if let Some(cell) = profile
                    .addresses
                    .first
                    .as_ref()
                    .filter(|_| profile.addresses.count == profile.values) =>
            {
                Err(format!("{cell} may be an IP address; --type reads it as a number"))
            }
            [_, 0, _] => self.number_type(name, numbers, mark),
            [_, _, 0] => moments.data_type(),
            _ => explain_text(name, profile, kinds),
        }
    }

    fn number_type(&self, name: &str, numbers: &Numbers, mark: DecimalMark) -> Inferred {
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
fn explain_text(name: &str, profile: &Profile, kinds: [(&str, &Tally); 3]) -> Inferred {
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

pub(super) fn shown_marks(profiles: &[&Profile]) -> Vec<DecimalMark> {
    // Versions and addresses have points too, so only a column with a comma shows a decimal comma.
    let is_only_dotted = |profile: &Profile| {
        profile.dotted.count == profile.numbers[DecimalMark::Point as usize].misfits.count
            && profile.dotted.count > 0
    };
    let profiles =
        profiles.iter().copied().filter(|profile| !is_only_dotted(profile)).collect_vec();
    shown(DecimalMark::BOTH, &profiles, number_misfits)
}

pub(super) fn shown_orders(profiles: &[&Profile]) -> Vec<DateOrder> {
    shown(DateOrder::BOTH, profiles, moment_misfits)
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
