#![doc = include_str!("../README.md")]

mod atomic;
mod cache;
mod file;
mod format;
mod index;
mod inspect;
mod names;
mod open_file;
mod parts;
mod pipeline;
mod predicate;
mod requirement;
mod scan;
mod segment;
mod sort;
mod source;
mod stats;
#[cfg(test)]
mod testing;
mod verify;
mod write;

pub use vortex_arrow::Batches;
pub use vortex_arrow::text::Number;

pub use crate::atomic::AtomicFile;
pub use crate::file::{Opening, ReadOptions, VortexFile};
pub use crate::format::layout::Role;
pub use crate::inspect::{ColumnInfo, Inspection, PredictionInfo, SegmentInfo};
pub use crate::predicate::{Bounds, Hex, Literal, Predicate};
pub use crate::requirement::{Caveat, Requirement};
pub use crate::scan::{Arrays, Results, Scan, Selected, Split, Splits, Step};
pub use crate::sort::Sorter;
pub use crate::source::Source;
pub use crate::stats::{ColumnStatistics, Extreme};
pub use crate::verify::{Fault, Verification};
pub use crate::write::{TableType, WriteOptions, WriteSummary, Writer};
