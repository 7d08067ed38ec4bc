//! The commands that change a table, and tell its history.

mod append;
mod history;

use std::time::Duration;

use anyhow::Result;
use clap::Args;
use indicatif::{HumanBytes, HumanCount};
use vortex_array_core::Result as VortexResult;
use vortex_convert::{Converter, column_names};
use vortex_dataset::{Commit, Location, Table, parse_duration};
use vortex_file::Predicate;

pub(super) use self::append::Append;
pub(super) use self::history::History;
use crate::flags::{StorageFlags, Threads, location};
use crate::terminal::figures::counted;
use crate::terminal::{self, escaped};

/// What each change takes.
#[derive(Args)]
struct Change {
    /// The table's folder
    #[arg(value_name = "TABLE", value_parser = location())]
    table: Location,
    #[command(flatten)]
    threads: Threads,
    /// Print no progress and no summary, but only warnings and errors
    #[arg(long, short)]
    quiet: bool,
}

impl Change {
    fn converter(&self) -> Converter {
        self.threads.converter(!self.quiet)
    }

    fn commit(&self, change: impl FnOnce(&Table) -> VortexResult<Commit>) -> Result<()> {
        self.report(&self.converter().change_table(&self.table, change)?);
        Ok(())
    }

    fn report(&self, commit: &Commit) {
        let version = commit.version;
        match &commit.id {
            _ if self.quiet => {}
            _ if commit.committed => terminal::report(facts(commit)),
            Some(id) => terminal::report(escaped(format_args!(
                "nothing to do: version {version} has the ID {id:?} already"
            ))),
            None => terminal::report(format_args!("nothing to do: it stays at version {version}")),
        }
    }
}

fn facts(commit: &Commit) -> terminal::Table<2> {
    let change =
        |added, removed| format!("{} added, {} removed", HumanCount(added), HumanCount(removed));
    let mut facts = terminal::Table::of_facts();
    facts.push([&"version", &commit.version]);
    facts.push([&"rows", &change(commit.rows_added, commit.rows_removed)]);
    facts.push([&"files", &change(commit.files_added, commit.files_removed)]);
    if let Some(totals) = history::changes_in_totals(commit) {
        facts.push([&"totals", &totals]);
    }
    facts
}

#[derive(Args)]
#[command(after_help = "\
Only the files that hold such rows are rewritten. Earlier versions keep the rows until they are \
vacuumed.

Example:
  vxc delete ledger/ --where \"client = 'alice'\" && vxc vacuum ledger/ --keep 0s")]
pub(crate) struct Delete {
    /// Delete the rows for which this SQL condition is true
    #[arg(long = "where", value_name = "EXPR", allow_hyphen_values = true)]
    predicate: Predicate,
    #[command(flatten)]
    change: Change,
}

impl Delete {
    pub(super) fn run(self) -> Result<()> {
        self.change.commit(|table| table.delete(&self.predicate))
    }
}

#[derive(Args)]
#[command(after_help = "\
No row changes. The table remembers the storage flags for later writes.

Examples:
  vxc optimize ledger/
  vxc optimize ledger/ --sort-by account --index tx_hash --compact")]
pub(crate) struct Optimize {
    #[command(flatten)]
    change: Change,
    #[command(flatten)]
    storage: StorageFlags,
}

impl Optimize {
    pub(super) fn run(self) -> Result<()> {
        self.change.commit(|table| {
            let (mut storage, schema) = (self.storage.of_table(), table.schema()?);
            let fields = schema.iter().flat_map(|schema| schema.fields());
            let known: Vec<_> = fields.map(|field| field.name()).collect();
            for names in [&mut storage.sort_by, &mut storage.index].into_iter().flatten() {
                *names = column_names(names, &known);
            }
            table.optimize(&storage)
        })
    }
}

#[derive(Args)]
#[command(after_help = "\
The files of writes in progress always stay.

Examples:
  vxc vacuum ledger/
  vxc vacuum ledger/ --keep 0s")]
pub(crate) struct Vacuum {
    /// Keep the versions of this last period, such as 30d or 12h; 0s keeps only the newest
    #[arg(long, value_name = "DURATION", default_value = "7d", value_parser = parse_duration)]
    keep: Duration,
    #[command(flatten)]
    change: Change,
}

impl Vacuum {
    pub(super) fn run(self) -> Result<()> {
        let Change { table, quiet, .. } = &self.change;
        let done = self.change.converter().change_table(table, |table| table.vacuum(self.keep))?;
        if done.pending_writes > 0 {
            let writes = counted(done.pending_writes, "write");
            terminal::warning(format_args!("left the files of {writes} that may be in progress"));
        }
        if !quiet {
            let removed = format!("{}, {}", counted(done.files, "file"), HumanBytes(done.bytes));
            let mut facts = terminal::Table::of_facts();
            facts.push([&"removed", &removed]);
            facts.push([&"oldest version", &done.oldest_version]);
            terminal::report(facts);
        }
        Ok(())
    }
}
