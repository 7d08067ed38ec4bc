//! Runs the command as a user would, on synthetic tables.

mod compress;
mod decimals;
mod folder;
mod pipes;
mod query;
mod reports;
mod safety;
#[cfg(target_os = "linux")]
mod system;
mod usage;
