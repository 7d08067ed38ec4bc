//! The formats that are compared.

mod codec;
pub(crate) mod copy;
mod ours;
pub(crate) mod parquet;
mod upstream;

use std::time::Duration;

use anyhow::Result;
use arrow_array::ArrayRef;
use vortex_array_core::edition::{PREVIEW_2026_11_0, VXC_2027_01_0};
use vortex_btrblocks::BtrBlocksCompressorBuilder;

use self::codec::Local;
use self::copy::PlainCopy;
use self::ours::Ours;
use self::parquet::Parquet;
pub use self::upstream::Upstream;
use crate::tables::Column;
use crate::work::Work;

pub(crate) const DEFAULT: &str = "default";
pub(crate) const NEWEST: &str = "vxc2027.01.0";
pub(crate) const NEWEST_COMPACT: &str = "vxc2027.01.0 compact";
pub(crate) const UPSTREAM: &str = "Vortex 0.90";
pub(crate) const PARQUET: &str = "Parquet zstd";
pub(crate) const COPY: &str = "plain copy";

/// A format that holds one column at a time.
pub trait Contestant {
    /// The name in the report.
    fn name(&self) -> &'static str;

    /// Compresses a column in place of the last one, and returns its size in bytes.
    ///
    /// # Errors
    ///
    /// If the format refuses the column.
    fn load(&mut self, column: &Column) -> Result<u64>;

    /// The output for each chunk. That of compressing is the chunk decoded again, and a sum is one
    /// string of its unscaled digits.
    ///
    /// # Errors
    ///
    /// If the format refuses the work.
    fn answers(&mut self, work: Work) -> Result<Vec<ArrayRef>>;

    /// Does the work once on every chunk, as [`time_each`](crate::work::time_each) does.
    ///
    /// # Errors
    ///
    /// If the format refuses the work.
    fn time(&mut self, work: Work) -> Result<Duration>;
}

/// Every contestant, in the order of the report.
///
/// # Errors
///
/// If a compressor cannot be built.
pub fn lineup(upstream: Option<Upstream>) -> Result<Vec<Box<dyn Contestant>>> {
    let fast = BtrBlocksCompressorBuilder::default;
    let mut all = vec![
        Local::boxed(DEFAULT, Ours::new(&PREVIEW_2026_11_0, fast())?),
        Local::boxed(NEWEST, Ours::new(&VXC_2027_01_0, fast())?),
        Local::boxed(NEWEST_COMPACT, Ours::new(&VXC_2027_01_0, fast().compact())?),
    ];
    all.extend(upstream.map(|upstream| Box::new(upstream) as _));
    all.extend([Local::boxed(PARQUET, Parquet::default()), Local::boxed(COPY, PlainCopy)]);
    Ok(all)
}
