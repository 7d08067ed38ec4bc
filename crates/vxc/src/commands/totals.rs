//! `vxc totals`

use anyhow::{Context, Result, bail};
use bytesize::ByteSize;
use clap::Args;
use vortex_convert::{Source, column_names};
use vortex_dataset::{Batches, Dataset, Location, TooManyGroups, TotalsQuery};

use super::printing::Printing;
use crate::flags::{Selection, Threads, Version, location};

#[derive(Args)]
#[command(after_help = "\
There is a row for each group, sorted by the keys. The columns are the keys, rows, and sum_C, \
min_C, max_C and mean_C. Sums are exact at any size. A mean has four more decimal places than its \
column, and is rounded half away from zero.

Examples:
  vxc totals lake/ --by account --sum amount,fee
  vxc totals lake/ --by day,asset --mean amount --where \"day >= '2024-01-01'\"")]
pub(crate) struct Totals {
    /// A Vortex file, a folder, a quoted glob or a table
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
    version: Version,
    #[command(flatten)]
    threads: Threads,
    #[command(flatten)]
    printing: Printing,
}

impl Totals {
    pub(super) fn run(self) -> Result<()> {
        let converter = self.threads.converter(false).with_as_of(self.version.as_of);
        let totals = match self.totals(&converter.open_vortex(&self.input)?) {
            Err(error) if TooManyGroups::caused(&error) => {
                bail!("{error}; raise --max-memory, or total a part with --where")
            }
            totals => totals?,
        };
        self.printing.print(&converter, Source::new(totals.schema(), None, totals))
    }

    fn totals(&self, dataset: &Dataset) -> vortex_array_core::Result<Batches> {
        let lists = [&self.by, &self.sum, &self.min, &self.max, &self.mean];
        let dataset = self.selection.narrow(dataset)?;
        let known = dataset.column_names()?;
        let [by, sum, min, max, mean] = lists.map(|lists| column_names(lists, known));
        let query = TotalsQuery::new().by(by).sum(sum).min(min).max(max).mean(mean);
        self.selection.scan(&dataset)?.totals(&query.with_memory_limit(self.max_memory))?.finish()
    }
}

fn parse_size(text: &str) -> Result<usize> {
    let size = text.parse::<ByteSize>().ok().and_then(|size| size.as_u64().try_into().ok());
    size.filter(|&size| size > 0).context("expected a size such as 500MB or 8GiB")
}
