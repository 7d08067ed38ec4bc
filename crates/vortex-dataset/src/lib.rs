#![doc = include_str!("../README.md")]

mod batches;
mod compare;
mod dataset;
mod fields;
mod groups;
mod hive;
mod listing;
mod parallel;
mod scan;
mod schema;
mod sortable;
mod stop;
mod totals;
mod write;

pub use vortex_arrow::cast;
pub use vortex_store::{Entry, Found, Location, Output, StoreOptions};

pub use crate::batches::Batches;
pub use crate::compare::{Cell, Difference, Place};
pub use crate::dataset::{ColumnStatistics, Dataset, DatasetOptions};
pub use crate::listing::{ListedFile, Listing};
pub use crate::scan::{DatasetScan, FileScan};
pub use crate::schema::CommonSchema;
pub use crate::totals::{GroupSums, Total, Totals, TotalsQuery};
pub use crate::write::{DatasetWriter, WrittenFile};
