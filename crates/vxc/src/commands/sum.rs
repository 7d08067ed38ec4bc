//! `vxc sum`

use anyhow::Result;
use arrow_schema::DataType;
use clap::Args;
use vortex_dataset::Location;

use super::tables::Tables;
use super::{Threads, location};
use crate::query::Selection;
use crate::terminal;

#[derive(Args)]
#[command(after_help = "\
The total has the column's scale, and is `null` if there is no value to add.

Examples:
  vxc sum ledger.vortex amount
  vxc sum lake/ amount --where \"day between '2024-01-01' and '2024-03-31'\"")]
pub(crate) struct Sum {
    /// A Vortex file, a folder or a quoted glob
    #[arg(value_name = "IN", value_parser = location())]
    input: Location,
    /// The column to add up
    column: String,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    threads: Threads,
}

impl Sum {
    pub(super) fn run(self) -> Result<()> {
        let tables = Tables::open(&self.input, self.threads)?;
        let dataset = self.selection.narrow(&tables.dataset, [&self.column]);
        let scan = dataset.and_then(|dataset| self.selection.scan(&dataset));
        let scan = scan.map_err(tables.cannot("read"))?.with_columns([&self.column]);
        let total = scan.sum(&self.column).map_err(tables.cannot("sum"))?;
        let scale = scale_of(scan.schema()?.field(0).data_type());
        terminal::print(total.map_or("null".to_owned(), |total| total.to_decimal_string(scale)))
    }
}

fn scale_of(data_type: &DataType) -> i8 {
    use DataType::*;
    match data_type {
        Decimal32(_, scale) | Decimal64(_, scale) | Decimal128(_, scale) | Decimal256(_, scale) => {
            *scale
        }
        Dictionary(_, values) => scale_of(values),
        _ => 0,
    }
}
