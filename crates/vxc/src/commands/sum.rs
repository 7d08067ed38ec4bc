//! `vxc sum`

use anyhow::Result;
use clap::Args;
use vortex_arrow::fields::exact_scale;
use vortex_dataset::Location;

use crate::flags::{Selection, Threads, Version, location};
use crate::terminal;

#[derive(Args)]
#[command(after_help = "\
The total has the column's scale, and is `null` if there is no value to add.

Examples:
  vxc sum ledger.vortex amount
  vxc sum lake/ amount --where \"day between '2024-01-01' and '2024-03-31'\"")]
pub(crate) struct Sum {
    /// A Vortex file, a folder, a quoted glob or a table
    #[arg(value_name = "IN", value_parser = location())]
    input: Location,
    /// The column to add up
    column: String,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    version: Version,
    #[command(flatten)]
    threads: Threads,
}

impl Sum {
    pub(super) fn run(self) -> Result<()> {
        let dataset = self
            .threads
            .converter(false)
            .with_as_of(self.version.as_of)
            .open_vortex(&self.input)?;
        let dataset = self.selection.narrow(&dataset)?;
        let scan = self.selection.scan(&dataset)?.with_columns([&self.column]);
        let total = scan.sum(&self.column)?;
        let scale = exact_scale(scan.schema()?.field(0)).unwrap_or(0);
        terminal::print(total.map_or("null".to_owned(), |total| total.to_decimal_string(scale)))
    }
}
