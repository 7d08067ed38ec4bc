//! Runs the command as a user would, on synthetic tables.

mod compress;
mod decimals;
mod folder;
mod query;
mod reports;
mod safety;
mod usage;
