//! `vxc sum`

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;

use super::{Threads, open_vortex};
use crate::query::Selection;
use crate::terminal;

#[derive(Args)]
#[command(after_help = "\
The total has the column's scale, and is `null` if there is no value to add.

Examples:
  vxc sum ledger.vortex amount
  vxc sum ledger.vortex amount --where \"day between '2024-01-01' and '2024-03-31'\"")]
pub(crate) struct Sum {
    /// A Vortex file
    file: PathBuf,
    /// The column to add up
    column: String,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    threads: Threads,
}

impl Sum {
    pub(super) fn run(self) -> Result<()> {
        let file = open_vortex(&self.file, self.threads)?;
        let total = self.selection.scan(&file).sum(&self.column);
        let total = total.with_context(|| format!("cannot sum {}", self.file.display()))?;
        let column = file.columns().iter().find(|column| *column.name == self.column);
        let decimal = column.and_then(|column| column.dtype.decimal());
        let scale = decimal.map_or(0, |decimal| decimal.scale());
        terminal::print(total.map_or("null".to_owned(), |total| total.to_decimal_string(scale)))
    }
}
