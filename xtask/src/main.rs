//! Maintenance tasks: fixtures, generated code, interoperability and benchmarks.

mod bench;

use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;
use clap::Parser;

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
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Bench { arguments } => bench::run(&arguments),
    }
}

fn workspace_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace")
}
