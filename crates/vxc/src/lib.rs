//! The `vxc` command as one function, so that the Python package can install it too.

mod ahead;
mod commands;
mod flags;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod heap;
mod interrupt;
mod query;
mod terminal;
mod whole_file;

use std::ffi::OsString;

use clap::Parser;

use crate::commands::{Command, WrongUsage};

const SUCCESS: u8 = 0;
const FAILURE: u8 = 1;
const WRONG_USAGE: u8 = 2;

/// Compress tables with wide decimals into Vortex files, and query them exactly
#[derive(Parser)]
#[command(
    version,
    after_help = "\
Examples:
  vxc compress ledger.parquet ledger.vortex
  vxc inspect ledger.vortex
  vxc sum ledger.vortex amount --where \"day >= '2024-01-01'\"
  vxc decompress ledger.vortex - --rows ..10
  vxc compress lake/ out/
  vxc verify out/ --against lake/
  vxc totals out/ --by account --sum amount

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
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    heap::keep_freed_memory();
    let cli = match Cli::try_parse_from(&arguments) {
        Ok(cli) => cli,
        Err(usage) => return explain_usage(&usage, &arguments),
    };
    let outcome = cli.command.run();
    interrupt::resume();
    match outcome {
        Ok(()) => SUCCESS,
        Err(error) if terminal::is_closed_stdout(&error) => SUCCESS,
        Err(error) => {
            terminal::error(format_args!("{}", with_causes(&error)));
            if error.is::<WrongUsage>() { WRONG_USAGE } else { FAILURE }
        }
    }
}

/// Prints help, the version or a usage error. The last quotes arguments, which may hold anything.
fn explain_usage(usage: &clap::Error, arguments: &[OsString]) -> u8 {
    let has_controls = arguments
        .iter()
        .any(|argument| argument.to_string_lossy().contains(terminal::steers_terminal));
    let styled = usage.render().ansi().to_string();
    if usage.use_stderr() && has_controls {
        usage.to_string().lines().map(terminal::escaped).for_each(terminal::report);
    } else if usage.use_stderr() {
        terminal::report(styled.trim_end());
    } else {
        // Help that nobody reads is no failure.
        let _ = terminal::print(styled.trim_end());
    }
    if usage.use_stderr() { WRONG_USAGE } else { SUCCESS }
}

/// The error and its causes, but for those that a message before them already gives.
fn with_causes(error: &anyhow::Error) -> String {
    let causes = error.chain().skip(1).map(ToString::to_string);
    causes.fold(error.to_string(), |said, cause| match said.ends_with(&cause) {
        true => said,
        false => format!("{said}: {cause}"),
    })
}
