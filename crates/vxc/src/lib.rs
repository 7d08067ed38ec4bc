//! The `vxc` command as one function, so that the Python package can install it too.

mod commands;
mod flags;
mod interrupt;
mod terminal;

use std::cmp::Reverse;
use std::ffi::OsString;
use std::io;

use anstream::adapter::strip_str;
use clap::{Args, FromArgMatches, Parser};
use itertools::Itertools;
use vortex_array_core::Error;
use vortex_convert::InputOptions;

use crate::commands::{Command, WrongUsage, help_with_choices};
use crate::flags::InputFlags;

const SUCCESS: u8 = 0;
const FAILURE: u8 = 1;
const WRONG_USAGE: u8 = 2;

/// Compress tables with wide decimals into Vortex files, and query them exactly
#[derive(Parser)]
#[command(
    version,
    help_template = help_with_choices(),
    after_help = "\
Examples:
  vxc compress ledger.parquet ledger.vortex
  vxc inspect ledger.vortex
  vxc sum ledger.vortex amount --where \"day >= '2024-01-01'\"
  vxc decompress ledger.vortex - --rows ..10
  vxc compress lake/ out/
  vxc verify out/ --against lake/
  vxc totals out/ --by account --sum amount
  vxc append today.csv ledger/ --id 2024-01-31

Formats go by extension or --format: .parquet, .arrow, .csv, .tsv, .jsonl, .csv.gz, .vortex.
The exit code is 0 for success, 1 for a failure and 2 for wrong usage."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

/// Runs the command with these arguments, the first of which is its name, and returns its exit code.
///
/// It takes over the process's signals and standard streams, so call it as a program's last act.
///
/// ```
/// assert_eq!(vxc::run(vec!["vxc".into(), "--version".into()]), 0);
/// ```
pub fn run(arguments: Vec<OsString>) -> u8 {
    let cli = match Cli::try_parse_from(&arguments) {
        Ok(cli) => cli,
        Err(usage) => return explain_usage(&usage, &arguments),
    };
    let outcome = cli.command.run();
    interrupt::resume();
    match outcome {
        Ok(()) => SUCCESS,
        Err(error) if is_closed_pipe(&error) => SUCCESS,
        Err(error) => {
            // The libraries' errors have their causes in their messages.
            let causes = error.chain().take_while_inclusive(|cause| !cause.is::<Error>());
            terminal::error(causes.format(": "));
            if error.is::<WrongUsage>() { WRONG_USAGE } else { FAILURE }
        }
    }
}

/// Reads the flags that describe an input, for another front that takes the same ones.
///
/// # Errors
///
/// If a flag is unknown, or its value is wrong.
///
/// ```
/// assert!(vxc::input_options(["--no-header".to_owned()])?.csv.no_header);
/// # Ok::<(), clap::Error>(())
/// ```
pub fn input_options(flags: impl IntoIterator<Item = String>) -> Result<InputOptions, clap::Error> {
    let command = clap::Command::new("vxc").no_binary_name(true).disable_help_flag(true);
    let matches = InputFlags::augment_args(command).try_get_matches_from(flags)?;
    Ok(InputFlags::from_arg_matches(&matches)?.options())
}

/// Prints help, the version or a usage error. The last quotes arguments, which may hold anything.
fn explain_usage(usage: &clap::Error, arguments: &[OsString]) -> u8 {
    let has_controls = arguments
        .iter()
        .any(|argument| argument.to_string_lossy().contains(terminal::steers_terminal));
    let styled = without_secrets(usage.render().ansi().to_string(), arguments);
    if usage.use_stderr() && has_controls {
        strip_str(&styled).to_string().lines().map(terminal::escaped).for_each(terminal::report);
    } else if usage.use_stderr() {
        terminal::report(styled.trim_end());
    } else {
        // Help that nobody reads is no failure.
        let _ = terminal::print(styled.trim_end());
    }
    if usage.use_stderr() { WRONG_USAGE } else { SUCCESS }
}

/// A message without the credentials of any URL among the arguments.
fn without_secrets(message: String, arguments: &[OsString]) -> String {
    let arguments = arguments.iter().map(|argument| argument.to_string_lossy()).collect_vec();
    let urls = arguments.iter().filter_map(|argument| Some(&argument[argument.find("://")?..]));
    // One URL may be the start of another.
    let urls = urls.sorted_by_key(|url| Reverse(url.len()));
    urls.fold(message, |message, url| message.replace(url, &vortex_store::redact(url)))
}

/// A bare I/O error is one of printing, as the libraries have an error type of their own.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
