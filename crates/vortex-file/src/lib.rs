#![doc = include_str!("../README.md")]

mod atomic;
mod file;
mod format;
mod inspect;
mod pipeline;
mod predicate;
mod requirement;
mod scan;
mod source;
mod stats;
mod verify;
mod write;

pub use crate::atomic::AtomicFile;
pub use crate::file::{ReadOptions, VortexFile};
pub use crate::format::layout::Role;
pub use crate::inspect::{ColumnInfo, Inspection, SegmentInfo};
pub use crate::predicate::{Literal, Predicate};
pub use crate::requirement::Requirement;
pub use crate::scan::{Arrays, Batches, Scan};
pub use crate::source::Source;
pub use crate::verify::{Fault, Verification};
pub use crate::write::{TableType, WriteOptions, WriteSummary, Writer};
