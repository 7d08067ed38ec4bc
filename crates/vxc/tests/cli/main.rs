//! Runs the command as a user would, on synthetic tables.

mod compress;
mod decimals;
mod folder;
mod lake;
mod pipes;
mod proof;
mod query;
mod reports;
mod safety;
mod sql;
#[cfg(target_os = "linux")]
mod system;
#[cfg(target_os = "linux")]
mod terminal;
mod totals;
mod usage;
