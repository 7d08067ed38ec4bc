//! `vxc history`

use anstyle::Style;
use anyhow::Result;
use clap::Args;
use indicatif::HumanCount;
use itertools::Itertools;
use jiff::Timestamp;
use serde_json::{Value, json};
use vortex_dataset::{Commit, Location, Table};

use crate::flags::location;
use crate::terminal::{self, Align};

#[derive(Args)]
#[command(after_help = "\
Each commit has its version and its time, either of which --as-of takes, and the exact change in \
the total of each amount column.

Examples:
  vxc history ledger/
  vxc history ledger/ --json | jq -r '.[-1].totals.amount'")]
pub(crate) struct History {
    /// The table's folder
    #[arg(value_name = "TABLE", value_parser = location())]
    table: Location,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl History {
    pub(in crate::commands) fn run(self) -> Result<()> {
        let commits = Table::new(self.table).history()?;
        if self.json {
            return terminal::print_json(&commits.iter().map(to_json).try_collect()?);
        }
        let left = |title| (title, Align::Left, Style::new());
        let right = |title| (title, Align::Right, Style::new());
        let mut table = terminal::Table::new([
            right("version"),
            left("time"),
            left("operation"),
            right("added"),
            right("removed"),
            left("id"),
            left("totals"),
        ]);
        for commit in &commits {
            table.push([
                &commit.version,
                &time(commit)?,
                &commit.operation,
                &HumanCount(commit.rows_added),
                &HumanCount(commit.rows_removed),
                &commit.id.as_deref().unwrap_or_default(),
                &changes_in_totals(commit).unwrap_or_default(),
            ]);
        }
        terminal::print(table)
    }
}

/// As in `amount +12.50, fee -0.25`, if any total has changed.
pub(super) fn changes_in_totals(commit: &Commit) -> Option<String> {
    let is_zero = |digits: &str| digits.chars().all(|digit| matches!(digit, '0' | '.'));
    let mut changes =
        commit.totals.iter().filter(|(_, change)| !is_zero(change)).map(|(column, change)| {
            format!("{column} {}{change}", if change.starts_with('-') { "" } else { "+" })
        });
    Some(changes.join(", ")).filter(|changes| !changes.is_empty())
}

fn time(commit: &Commit) -> Result<String> {
    Ok(format!("{:.3}", Timestamp::try_from(commit.time)?))
}

/// Keys may be added, but none is removed or changes its meaning. Totals are text, as a JSON number
/// might be read as a float.
fn to_json(commit: &Commit) -> Result<Value> {
    Ok(json!({
        "version": commit.version,
        "time": time(commit)?,
        "operation": commit.operation,
        "id": commit.id,
        "rows_added": commit.rows_added,
        "rows_removed": commit.rows_removed,
        "files_added": commit.files_added,
        "files_removed": commit.files_removed,
        "totals": Value::from_iter(commit.totals.iter().cloned()),
    }))
}
