//! CSV and TSV, exactly.
//!
//! Input takes two passes. The first shows every cell to its column's [`profile`], so that a late
//! row counts as much as an early one. The second casts the cells to their types.

mod folder;
mod infer;
mod layout;
mod options;
mod profile;
mod read;
mod records;
mod survey;
mod text;
mod totals;
mod write;

pub(super) use folder::{Evidence, for_folder};
pub use options::{CsvInput, CsvOutput};
pub(super) use read::open;
pub(super) use write::{CsvSink, cell_encoder};
