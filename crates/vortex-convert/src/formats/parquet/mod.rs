//! Parquet, in and out.

mod int96;
mod read;
mod schema;
#[cfg(test)]
mod tests;
mod write;

pub(super) use int96::PARQUET_UNIT;
pub(super) use read::open;
pub(super) use write::ParquetSink;

/// Each open column has buffers and a codec, of some hundred kilobytes together. Tables with more
/// columns than this are read and written in ways that save memory.
const MANY_COLUMNS: usize = 1000;
