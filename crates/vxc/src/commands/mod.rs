//! The subcommands, and the arguments that they share.

mod choices;
mod completions;
mod compress;
mod decompress;
mod editions;
mod inspect;
mod overwrite;
mod printing;
mod readers;
mod sql;
mod sum;
mod table;
mod totals;
mod verify;

use std::fmt::Display;

use anyhow::Result;
use clap::Subcommand;
use vortex_convert::InputOptions;
use vortex_dataset::Location;

pub(crate) use self::choices::help_with_choices;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Write a file or a folder of any format as Vortex files
    Compress(compress::Compress),
    /// Write some or all rows of Vortex files in any format
    Decompress(decompress::Decompress),
    /// Print the exact total of a column of decimals or integers
    Sum(sum::Sum),
    /// Print exact rows, sums, minima, maxima and means for each group
    Totals(totals::Totals),
    /// Run a SQL query whose sums are exact
    Sql(sql::Sql),
    /// Show each column's size and range, and who can read the files
    Inspect(inspect::Inspect),
    /// Check every byte, and prove the values equal to their source
    Verify(verify::Verify),
    /// Add rows to a table as one commit, or replace some; create the table if need be
    Append(table::Append),
    /// Delete the rows of a table for which a condition is true
    Delete(table::Delete),
    /// Merge a table's small files, and change how they are stored
    Optimize(table::Optimize),
    /// List a table's versions, and what each changed
    History(table::History),
    /// Remove a table's old versions, and the files that only they need
    Vacuum(table::Vacuum),
    /// List the editions that files can be written for
    Editions(editions::Editions),
    /// Print a completion script for a shell
    Completions(completions::Completions),
}

impl Command {
    pub(crate) fn run(self) -> Result<()> {
        match self {
            Self::Compress(command) => command.run(),
            Self::Decompress(command) => command.run(),
            Self::Sum(command) => command.run(),
            Self::Totals(command) => command.run(),
            Self::Sql(command) => command.run(),
            Self::Inspect(command) => command.run(),
            Self::Verify(command) => command.run(),
            Self::Append(command) => command.run(),
            Self::Delete(command) => command.run(),
            Self::Optimize(command) => command.run(),
            Self::History(command) => command.run(),
            Self::Vacuum(command) => command.run(),
            Self::Editions(command) => command.run(),
            Self::Completions(command) => command.run(),
        }
    }
}

/// Arguments that do not go together, in a way that their parser cannot see.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct WrongUsage(String);

impl WrongUsage {
    fn new(message: impl Display) -> Self {
        Self(format!("{message:#}"))
    }
}

/// A file on disk or a pipe must tell its format, by its name or by `--format`.
fn check_format(input: &Location, options: &InputOptions) -> Result<(), WrongUsage> {
    let may_be_many = input.ends_with_slash() || input.to_string().contains(['*', '?', '[']);
    let is_file = !may_be_many && input.as_path().is_some_and(|path| !path.is_dir());
    match options.file_type(input) {
        Err(error) if is_file => Err(WrongUsage::new(error)),
        _ => Ok(()),
    }
}
