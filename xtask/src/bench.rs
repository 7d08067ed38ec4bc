//! Runs the benchmark harness, which needs a release build of its own.

use std::ffi::OsString;
use std::process::{Command, exit};

use anyhow::{Context, Result};

use crate::workspace_root;

/// Hands the arguments to the harness, and ends as it does.
pub(crate) fn run(arguments: &[OsString]) -> Result<()> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["run", "--release", "--package", "vxc-benches", "--manifest-path"]);
    cargo.arg(workspace_root().join("Cargo.toml")).arg("--").args(arguments);
    exit(cargo.status().context("cannot run cargo")?.code().unwrap_or(1))
}
