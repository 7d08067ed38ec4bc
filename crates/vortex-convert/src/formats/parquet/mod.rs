//! Parquet, in and out.

mod engines;
mod int96;
mod read;
mod schema;
mod spark;
mod write;

pub(super) use read::open;
pub(super) use write::ParquetSink;

/// Each open column has buffers and a codec, of some hundred kilobytes together. Tables with more
/// columns than this are read and written in ways that save memory.
const MANY_COLUMNS: usize = 1000;
