//! The subcommands, and the arguments that they share.

mod completions;
mod compress;
mod decompress;
mod each_file;
mod editions;
mod inspect;
mod overwrite;
mod printing;
mod readers;
mod sources;
mod sql;
mod sum;
mod tables;
mod totals;
mod verify;

use std::fmt;

use anyhow::Result;
use clap::builder::{OsStringValueParser, RangedU64ValueParser, TypedValueParser};
use clap::{Args, Subcommand};
use vortex_convert::is_standard_stream;
use vortex_dataset::Location;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Write a table or a folder of tables as Vortex files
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
            Self::Editions(command) => command.run(),
            Self::Completions(command) => command.run(),
        }
    }
}

#[derive(Args, Clone, Copy, Default)]
struct Threads {
    /// The number of threads [default: one for each core]
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::from(1..=1024))]
    threads: Option<usize>,
}

impl Threads {
    const ONE: Self = Self { threads: Some(1) };

    /// The count as the library takes it, where zero is every core.
    fn count(self) -> usize {
        self.threads.unwrap_or(0)
    }
}

/// Arguments that do not go together, in a way that their parser cannot see.
#[derive(Debug)]
pub(crate) struct WrongUsage(anyhow::Error);

impl fmt::Display for WrongUsage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#}", self.0)
    }
}

impl std::error::Error for WrongUsage {}

/// Accepts a path or a URL.
fn location() -> impl TypedValueParser<Value = Location> {
    OsStringValueParser::new().try_map(Location::parse)
}

fn cannot_write(location: &Location) -> String {
    if is_standard_stream(location) {
        return "cannot write to standard output".to_owned();
    }
    format!("cannot write {location}")
}
