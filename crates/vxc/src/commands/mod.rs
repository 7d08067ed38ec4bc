//! The subcommands, and the arguments that they share.

mod completions;
mod compress;
mod decompress;
mod editions;
mod inspect;
mod overwrite;
mod sum;
mod verify;

use std::fmt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use clap::builder::{OsStringValueParser, RangedU64ValueParser, TypedValueParser};
use clap::{Args, Subcommand};
use vortex_dataset::Location;
use vortex_file::{ReadOptions, Requirement, VortexFile};

use crate::formats::{Format, is_standard_stream};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Write a table as a Vortex file, or rewrite one for another edition
    Compress(compress::Compress),
    /// Write the rows of a Vortex file in another format, or some of them as a new one
    Decompress(decompress::Decompress),
    /// Print the exact total of a column of decimals or integers
    Sum(sum::Sum),
    /// Show the size and the encodings of each column, and who can read the file
    Inspect(inspect::Inspect),
    /// Check and decode all of a file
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

fn open_vortex(path: &Path, threads: Threads) -> Result<VortexFile> {
    let open = || {
        ensure!(path.metadata()?.is_file(), "it is not a regular file");
        Ok(ReadOptions::new().with_threads(threads.count()).open(path)?)
    };
    open().with_context(|| match Format::of(&path.into()) {
        Ok(Format::Vortex) | Err(_) => cannot_read(path),
        Ok(_) => format!("{} as a Vortex file (`vxc compress` makes one)", cannot_read(path)),
    })
}

fn cannot_read(path: &Path) -> String {
    format!("cannot read {}", path.display())
}

fn cannot_write(location: &Location) -> String {
    if is_standard_stream(location) {
        return "cannot write to standard output".to_owned();
    }
    format!("cannot write {location}")
}

/// Who reads a file, and what keeps older readers out.
fn oldest_reader(requirement: &Requirement) -> String {
    let reader = match (requirement.release, requirement.edition) {
        (Some(release), _) => format!("Vortex {release}"),
        (None, Some(_)) => "vxc, and no Vortex release".to_owned(),
        (None, None) => "unknown".to_owned(),
    };
    match (&requirement.id, &requirement.column) {
        (Some(id), Some(column)) => format!("{reader} (set by {id} in column {column:?})"),
        (Some(id), None) => format!("{reader} (set by {id})"),
        (None, _) => reader,
    }
}
