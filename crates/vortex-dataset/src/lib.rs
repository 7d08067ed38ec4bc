#![doc = include_str!("../README.md")]

mod batches;
pub mod cast;
mod compare;
mod dataset;
mod fields;
mod groups;
mod hive;
mod listing;
mod location;
mod parallel;
mod scan;
mod schema;
mod sortable;
mod stop;
mod totals;
mod write;

pub use crate::batches::Batches;
pub use crate::compare::{Cell, Difference, Place};
pub use crate::dataset::{ColumnStatistics, Dataset, DatasetOptions};
pub use crate::listing::{ListedFile, Listing};
pub use crate::location::{Entry, Found, Location, Output, StoreOptions};
pub use crate::scan::{DatasetScan, FileScan};
pub use crate::schema::CommonSchema;
pub use crate::totals::{GroupSums, Total, Totals, TotalsQuery};
pub use crate::write::{DatasetWriter, WrittenFile};
