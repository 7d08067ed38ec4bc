//! Parquet, in and out.

mod read;
mod write;

pub(super) use read::open;
pub(super) use write::ParquetSink;
