#![doc = include_str!("../README.md")]

mod compare;
mod dataset;
mod fields;
mod folder;
mod hive;
mod listing;
mod parallel;
mod scan;
mod schema;
mod stop;
mod table;
mod write;

pub use vortex_arrow::{Batches, cast};
pub use vortex_log::{AsOf, Commit, Metadata as TableMetadata, Vacuumed};
pub use vortex_store::{Entry, Found, Location, Output, StoreOptions};
pub use vortex_totals::{GroupSums, TooManyGroups, Total, Totals, TotalsQuery};

pub use crate::compare::{Cell, Difference, Place};
pub use crate::dataset::{ColumnStatistics, Dataset, DatasetOptions};
pub use crate::folder::{FolderJob, TreeOptions, TreeWriter, check_output};
pub use crate::listing::{ListedFile, Listing};
pub use crate::parallel::try_map;
pub use crate::scan::{DatasetScan, FileScan};
pub use crate::schema::CommonSchema;
pub use crate::table::{
    Append, AppendMode, AppendOptions, AppendWriter, DEFAULT_KEEP, StagedFiles, Storage, Table,
    parse_duration,
};
pub use crate::write::{DatasetWriter, WrittenFile};
