//! Maintenance tasks: fixtures, generated code, interoperability and benchmarks.

mod bench;
mod fixtures;
mod flatbuffers;
mod interop;
mod release;
mod synthetic;
mod tables;

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use itertools::Itertools;

/// Maintenance tasks of this workspace.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Measure vxc beside upstream Vortex, Parquet and a plain copy
    #[command(disable_help_flag = true)]
    Bench {
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Write the fixtures that are missing, and check the others, which are frozen
    Fixtures {
        /// Write nothing, and fail if a fixture is missing
        #[arg(long)]
        check: bool,
    },
    /// Regenerate the code of the FlatBuffers schemas, with the flatc on PATH or in $FLATC
    Flatbuffers {
        /// Write nothing, and fail if the code differs
        #[arg(long)]
        check: bool,
    },
    /// Exchange files with real Vortex releases, which pip installs into the user's cache
    Interop {
        /// Seeded random tables to write under each edition
        #[arg(long, default_value_t = 200, value_name = "COUNT")]
        random_tables: usize,
        /// Leave out the fixed tables
        #[arg(long)]
        only_random: bool,
    },
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Bench { arguments } => bench::run(&arguments),
        Task::Fixtures { check } => fixtures::run(check),
        Task::Flatbuffers { check } => flatbuffers::run(check),
        Task::Interop { random_tables, only_random } => interop::run(random_tables, only_random),
    }
}

fn workspace_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace")
}

/// Runs a command, and returns what it printed. A failure carries the end of its standard error.
fn output_of(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command.output().with_context(|| format!("cannot run {program}"))?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    let complaint = complaint.lines().tail(20).join("\n");
    ensure!(output.status.success(), "{program} failed ({}):\n{complaint}", output.status);
    Ok(String::from_utf8(output.stdout)?)
}
