//! One reading for all the files of a folder.
//!
//! `2.500` has a fraction when it stands alone, but not beside a file with `1.234,56`.

use std::collections::HashMap;

use itertools::Itertools;
use vortex_arrow::text::{DateOrder, DecimalMark};
use vortex_dataset::Location;

use super::infer::{shown_marks, shown_orders};
use super::layout::Layout;
use super::options::CsvInput;
use super::profile::Profile;
use super::survey::Profiles;
use crate::error::{Result, bail};
use crate::formats::inference::Example;
use crate::formats::input::TextFile;
use crate::formats::source::Warnings;
use crate::formats::types::ColumnTypes;

/// What one file shows of its conventions, and what it leaves open.
#[derive(Default)]
pub(in crate::formats) struct Evidence {
    marks: Vec<DecimalMark>,
    orders: Vec<DateOrder>,
    /// A cell that reads both ways, in a column that does not show which is meant.
    open_number: Option<Example>,
    open_date: Option<Example>,
    /// Whether commas separate its cells, so that they are hardly its decimal mark.
    has_commas: bool,
    /// The currency of each column that has one.
    currencies: Vec<(String, String)>,
}

impl Evidence {
    pub(in crate::formats) fn of(
        file: &TextFile,
        separator: u8,
        options: &CsvInput,
        types: &ColumnTypes,
    ) -> Result<Self> {
        let Some(layout) = Layout::detect(file, separator, options, &Warnings::default())? else {
            return Ok(Self::default());
        };
        Ok(Profiles::take(file, &layout, options, types)?.evidence(&layout))
    }

    /// The evidence of a file of JSON, which shows nothing but currencies.
    pub(in crate::formats) fn of_currencies(currencies: Vec<(String, String)>) -> Self {
        Self { currencies, ..Self::default() }
    }

    pub(super) fn new(columns: Vec<(&str, &Profile)>, separator: u8) -> Self {
        let profiles = columns.iter().map(|(_, profile)| *profile).collect_vec();
        let open_number = |profile: &&Profile| {
            let fits_both = profile.numbers.iter().all(|numbers| numbers.misfits.count == 0);
            profile.ambiguous_numbers.first.clone().filter(|_| fits_both)
        };
        let open_date = |profile: &&Profile| {
            let fits_both = profile.moments.iter().all(|moments| moments.misfits.count == 0);
            profile.ambiguous_moments.first.clone().filter(|_| fits_both)
        };
        let currency = |(name, profile): &(&str, &Profile)| {
            Some((name.to_string(), profile.currencies.only(name).ok()??))
        };
        // A date such as `24-01-15` is settled by no other.
        let is_settled_by_others = !profiles.iter().any(|profile| profile.may_start_with_year);
        Self {
            marks: shown_marks(&profiles),
            orders: if is_settled_by_others {
                shown_orders(&profiles)
            } else {
                DateOrder::BOTH.into()
            },
            open_number: profiles.iter().find_map(open_number),
            open_date: profiles.iter().find_map(open_date),
            has_commas: separator == b',',
            currencies: columns.iter().filter_map(currency).collect(),
        }
    }
}

/// The options, with the decimal mark and the date order that some files need and others show.
pub(in crate::formats) fn for_folder(
    options: &CsvInput,
    files: &[(&Location, Evidence)],
) -> Result<CsvInput> {
    let mut options = options.clone();
    let open_numbers =
        files.iter().filter_map(|(at, file)| Some((at, file, file.open_number.as_ref()?)));
    let marks = files.iter().flat_map(|(_, file)| &file.marks).unique().collect_vec();
    for (location, file, cell) in
        open_numbers.filter(|_| options.decimal_mark.is_none()).collect_vec()
    {
        match marks[..] {
            [] => {}
            [&mark] if mark == DecimalMark::Point || !file.has_commas => {
                options.decimal_mark = Some(mark)
            }
            _ => bail!(
                "{location}: {cell} may have a fraction or a thousands separator, as the folder has \
                 decimal commas; pass --decimal-mark point or --decimal-mark comma"
            ),
        }
    }
    let open_date = files.iter().find_map(|(at, file)| Some((at, file.open_date.as_ref()?)));
    if let (Some((location, cell)), None) = (open_date, options.date_order) {
        match files.iter().flat_map(|(_, file)| &file.orders).unique().at_most_one() {
            Ok(order) => options.date_order = order.copied(),
            Err(_) => bail!(
                "{location}: the folder does not show the order of {cell}; \
                 pass --date-order dmy, --date-order mdy or --date-order ymd"
            ),
        }
    }
    check_currencies(files)?;
    Ok(options)
}

fn check_currencies(files: &[(&Location, Evidence)]) -> Result<()> {
    let mut seen = HashMap::new();
    for (location, file) in files {
        for (column, currency) in &file.currencies {
            let (first, first_location) = *seen.entry(column).or_insert((currency, location));
            if first != currency {
                bail!(
                    "column {column:?} is in {first} in {first_location}, and in {currency} in \
                     {location}; --type {column}=text keeps both"
                );
            }
        }
    }
    Ok(())
}
