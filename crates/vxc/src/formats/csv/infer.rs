//! Decides how each column is read, once all of its cells have been seen.

use anyhow::{Result, bail};
use arrow_schema::{DECIMAL256_MAX_PRECISION, DataType, TimeUnit};
use itertools::Itertools;

use super::moment::DateOrder;
use super::number::DecimalMark;
use super::options::{CsvInput, decimal_type};
use super::profile::{Moments, Numbers, Profile, Tally};

/// How the cells of one column become values.
pub(super) struct Reading {
    pub(super) data_type: DataType,
    pub(super) mark: DecimalMark,
    pub(super) order: DateOrder,
}

/// A type or, for a column that seems to be more than text, the reason why it has none.
type Verdict = std::result::Result<DataType, String>;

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

    /// How to read a column, with a warning if it unexpectedly stays text.
    pub(super) fn reading(
        &self,
        profile: &Profile,
        declared: Option<&DataType>,
        is_quoted_text: bool,
    ) -> Result<(Reading, Option<String>)> {
        let (mark, order) = (self.mark(profile), self.order(profile));
        let likely_mark = mark.unwrap_or(DecimalMark::Point);
        let likely_order = order.unwrap_or(DateOrder::Dmy);
        let verdict = match (declared, self.infer(profile, likely_mark, likely_order)) {
            (Some(declared), _) => Ok(declared.clone()),
            (None, Ok(inferred)) if is_quoted_text && inferred != DataType::Utf8 => {
                Err("the file quotes its values as text; --type reads them otherwise".into())
            }
            (None, verdict) => verdict,
        };
        let warning = verdict.as_ref().err().cloned();
        let data_type = verdict.unwrap_or(DataType::Utf8);

        if let (None, Some(cell)) = (mark, &profile.ambiguous_numbers.first)
            && data_type.is_numeric()
        {
            bail!(
                "{cell} may have a fraction or a thousands separator; \
                 pass --decimal-mark point or --decimal-mark comma"
            );
        }
        if let (None, Some(cell)) = (order, &profile.ambiguous_moments.first)
            && data_type.is_temporal()
        {
            bail!(
                "{cell} may have the day or the month first; \
                 pass --date-order dmy or --date-order mdy"
            );
        }
        Ok((Reading { data_type, mark: likely_mark, order: likely_order }, warning))
    }

    fn mark(&self, profile: &Profile) -> Option<DecimalMark> {
        let by_column = fewer_misfits(DecimalMark::BOTH, number_misfits(profile));
        self.options.decimal_mark.or(by_column).or_else(|| {
            // Decimal commas go with semicolons. Elsewhere `1.234` is what a program would print.
            let has_fractions = profile.numbers[DecimalMark::Point as usize].scale > 0;
            let has_commas = profile.numbers[DecimalMark::Comma as usize].scale > 0;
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
        self.options.date_order.or(by_column).or(self.orders.iter().copied().exactly_one().ok())
    }

    fn infer(&self, profile: &Profile, mark: DecimalMark, order: DateOrder) -> Verdict {
        let numbers = &profile.numbers[mark as usize];
        let moments = &profile.moments[order as usize];
        if profile.values == 0 || numbers.has_leading_zeros && numbers.scale == 0 {
            return Ok(DataType::Utf8);
        }
        let kinds = [
            ("true or false", &profile.non_booleans),
            ("a number", &numbers.misfits),
            ("a date", &moments.misfits),
        ];
        match kinds.map(|(_, misfits)| misfits.count) {
            [0, _, _] => Ok(DataType::Boolean),
            [_, 0, _] => self.number_type(numbers, mark),
            [_, _, 0] => moment_type(moments),
            _ => explain_text(profile, kinds),
        }
    }

    fn number_type(&self, numbers: &Numbers, mark: DecimalMark) -> Verdict {
        let precision = (numbers.whole_digits + numbers.scale).max(1);
        let Some(widest) = &numbers.widest else { return Ok(DataType::Int64) };
        let is_guess = self.options.decimal_mark.is_none();
        if numbers.has_leading_zeros {
            Err("its numbers have leading zeros, as identifiers do; --type reads them".into())
        } else if precision > DECIMAL256_MAX_PRECISION.into() {
            Err(format!("with {widest} it needs {precision} digits, and a decimal holds 76"))
        } else if is_guess && mark == DecimalMark::Comma && self.separator == b',' {
            Err(format!("{widest} is a number only with --decimal-mark comma"))
        } else if let (Some(cell), 0) = (&numbers.decorated.first, numbers.scale) {
            Err(format!("{cell} may be a code or a phone number; --type reads it as a number"))
        } else if numbers.scale == 0 && !numbers.exceeds_i64 {
            Ok(DataType::Int64)
        } else {
            Ok(decimal_type(precision as u8, numbers.scale as i8))
        }
    }
}

fn moment_type(moments: &Moments) -> Verdict {
    if !moments.has_time {
        return Ok(DataType::Date32);
    }
    if let (Some(zoned), Some(local)) = (&moments.zoned.first, &moments.local.first) {
        return Err(format!(
            "{zoned} has a time zone and {local} has none; \
             with the --type timestamp(us,UTC), such times are taken as UTC"
        ));
    }
    let unit = match (moments.fraction_digits, &moments.beyond_nanoseconds.first) {
        (0, _) => TimeUnit::Second,
        (1..=3, _) => TimeUnit::Millisecond,
        (4..=6, _) => TimeUnit::Microsecond,
        (_, None) => TimeUnit::Nanosecond,
        (_, Some(cell)) => return Err(format!("{cell} is out of range for nanoseconds")),
    };
    Ok(DataType::Timestamp(unit, (moments.zoned.count > 0).then(|| "UTC".into())))
}

/// Names the cell that spoils a column of which at least half would have a type.
fn explain_text(profile: &Profile, kinds: [(&str, &Tally); 3]) -> Verdict {
    for (kind, misfits) in kinds {
        if let Some(cell) = misfits.first.as_ref().filter(|_| misfits.count * 2 <= profile.values) {
            return Err(format!(
                "{cell} is not {kind} like the others; if it marks a missing value, pass it to --null"
            ));
        }
    }
    match &profile.near_misses.first {
        Some(cell) if profile.near_misses.count * 2 >= profile.values => Err(format!(
            "{cell} has a unit or a two-digit year; export plain numbers and four-digit years"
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
