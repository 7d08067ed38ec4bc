//! CSV and TSV, exactly.
//!
//! Input takes two passes. The first shows every cell to its column's [`profile`], so that a late
//! row counts as much as an early one. The second builds the batches.

mod builder;
mod infer;
mod layout;
mod options;
mod profile;
mod read;
mod records;
mod survey;
#[cfg(test)]
mod tests;
mod text;
mod totals;
mod write;

pub use options::{CsvInput, CsvOutput};
pub(super) use read::open;
pub(super) use write::{CsvSink, speller};
