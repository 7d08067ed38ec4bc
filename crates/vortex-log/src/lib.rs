#![doc = include_str!("../README.md")]

mod action;
mod checkpoint;
mod checksum;
mod commit;
mod data_file;
mod folder;
mod lease;
mod log;
mod metadata;
mod schema;
mod snapshot;
mod transaction;
mod vacuum;

pub use crate::commit::Commit;
pub use crate::data_file::{ColumnSummary, DataFile, WriteId};
pub use crate::log::{AsOf, Log};
pub use crate::metadata::Metadata;
pub use crate::snapshot::Snapshot;
pub use crate::transaction::{Change, Transaction};
pub use crate::vacuum::Vacuumed;
