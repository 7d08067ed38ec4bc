//! `vxc totals`

use anyhow::{Context, Result, ensure};
use clap::Args;
use vortex_array_core::ErrorKind;
use vortex_dataset::{Batches, Dataset, Location, TotalsQuery};

use super::printing::Printing;
use super::tables::Tables;
use super::{Threads, location};
use crate::ahead::with_read_ahead;
use crate::query::{Selection, column_names};

#[derive(Args)]
#[command(after_help = "\
There is a row for each group, sorted by the keys. The columns are the keys, rows, and sum_C, \
min_C, max_C and mean_C. Sums are exact at any size. A mean has four more decimal places than its \
column, and is rounded half away from zero.

Examples:
  vxc totals lake/ --by account --sum amount,fee
  vxc totals lake/ --by day,asset --mean amount --where \"day >= '2024-01-01'\"")]
pub(crate) struct Totals {
    /// A Vortex file, a folder or a quoted glob
    #[arg(value_name = "IN", value_parser = location())]
    input: Location,
    /// Group the rows by these columns
    #[arg(long, value_name = "A,B")]
    by: Vec<String>,
    /// Add up these columns of decimals, integers or uint256
    #[arg(long, value_name = "C,D")]
    sum: Vec<String>,
    /// Find the smallest value of these columns
    #[arg(long, value_name = "C,D")]
    min: Vec<String>,
    /// Find the largest value of these columns
    #[arg(long, value_name = "C,D")]
    max: Vec<String>,
    /// Find the mean of these columns
    #[arg(long, value_name = "C,D")]
    mean: Vec<String>,
    #[command(flatten)]
    selection: Selection,
    /// Refuse groups that need more memory than this
    #[arg(long, value_name = "SIZE", default_value = "2GiB", value_parser = parse_size)]
    max_memory: usize,
    #[command(flatten)]
    threads: Threads,
    #[command(flatten)]
    printing: Printing,
}

impl Totals {
    pub(super) fn run(self) -> Result<()> {
        let tables = Tables::open(&self.input, self.threads)?;
        let totals = self.totals(&tables.dataset).map_err(|error| {
            let is_crowded =
                error.kind() == ErrorKind::Limit && error.to_string().contains("groups");
            let error = tables.cannot("total")(error);
            match is_crowded {
                true => {
                    anyhow::anyhow!("{error:#}; raise --max-memory, or total a part with --where")
                }
                false => error,
            }
        })?;
        let schema = totals.schema();
        with_read_ahead(self.threads.count(), totals, |totals| {
            self.printing.print(&schema, totals.map(|batch| batch.map_err(tables.cannot("total"))))
        })
    }

    fn totals(&self, dataset: &Dataset) -> vortex_array_core::Result<Batches> {
        let lists = [&self.by, &self.sum, &self.min, &self.max, &self.mean];
        let dataset = self.selection.narrow(dataset, lists.into_iter().flatten())?;
        let known = dataset.column_names()?;
        let [by, sum, min, max, mean] = lists.map(|lists| column_names(lists, known));
        let query = TotalsQuery::new().by(by).sum(sum).min(min).max(max).mean(mean);
        self.selection.scan(&dataset)?.totals(&query.with_memory_limit(self.max_memory))?.finish()
    }
}

/// Reads a whole number of bytes, or of a unit such as `MB` or `GiB`.
fn parse_size(text: &str) -> Result<usize> {
    const EXPECTED: &str = "expected a size such as 500MB or 8GiB";
    let unit = text.trim_start_matches(|character: char| character.is_ascii_digit());
    let count: usize = text[..text.len() - unit.len()].parse().ok().context(EXPECTED)?;
    let unit = unit.trim().to_ascii_lowercase();
    let unit = unit.strip_suffix('b').unwrap_or(&unit);
    let (prefix, base) = unit.strip_suffix('i').map_or((unit, 1000_usize), |prefix| (prefix, 1024));
    let power =
        ["", "k", "m", "g", "t"].iter().position(|known| *known == prefix).context(EXPECTED)?;
    ensure!(count > 0, EXPECTED);
    Ok(count.saturating_mul(base.saturating_pow(power as u32)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_have_decimal_or_binary_units() {
        let sizes = ["512", "5kB", "3 MiB", "1g", "2GiB"].map(|text| parse_size(text).unwrap());
        assert_eq!(sizes, [512, 5000, 3 << 20, 1_000_000_000, TotalsQuery::DEFAULT_MEMORY_LIMIT]);
        for text in ["", "0", "GiB", "1.5GB", "-1", "2 apples"] {
            assert!(parse_size(text).is_err(), "{text}");
        }
    }
}
