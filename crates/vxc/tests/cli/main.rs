//! Runs the command as a user would, on synthetic tables.

mod compress;
mod decimals;
mod estimate;
mod folder;
mod lake;
mod listing;
mod manual;
#[allow(dead_code)]
#[path = "../../../vortex-dataset/tests/dataset/minio.rs"]
mod minio;
mod pipes;
mod proof;
mod query;
mod reports;
mod safety;
mod sql;
#[cfg(target_os = "linux")]
mod system;
mod table;
#[cfg(target_os = "linux")]
mod terminal;
mod totals;
mod usage;
mod writing;
