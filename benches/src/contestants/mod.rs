//! The formats that are compared.

mod codec;
pub(crate) mod copy;
mod ours;
pub(crate) mod parquet;
mod upstream;

use std::time::Duration;

use anyhow::Result;
use arrow_array::ArrayRef;
use vortex_array_core::edition::{PREVIEW_2026_11_0, VXC_2026_12_0, VXC_2026_12_1};
use vortex_btrblocks::BtrBlocksCompressorBuilder;

use self::codec::Local;
use self::copy::PlainCopy;
use self::ours::{DecodeFirst, Ours};
use self::parquet::Parquet;
pub use self::upstream::Upstream;
use crate::tables::Column;
use crate::work::Work;

pub(crate) const DEFAULT: &str = "default";
pub(crate) const DEFAULT_COMPACT: &str = "default compact";
pub(crate) const PREVIOUS: &str = "vxc2026.12.0";
pub(crate) const PREVIOUS_COMPACT: &str = "vxc2026.12.0 compact";
pub(crate) const NEWEST: &str = "vxc2026.12.1";
pub(crate) const NEWEST_COMPACT: &str = "vxc2026.12.1 compact";
pub(crate) const DECODE_FIRST: &str = "default, decoded first";
pub(crate) const UPSTREAM: &str = "Vortex 0.90";
pub(crate) const PARQUET: &str = "Parquet zstd";
pub(crate) const COPY: &str = "plain copy";

/// A format that holds one column at a time.
pub trait Contestant {
    /// The name in the report.
    fn name(&self) -> &'static str;

    /// Whether it takes part in this work.
    fn enters(&self, _work: Work) -> bool {
        true
    }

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
        Local::boxed(PREVIOUS, Ours::new(&VXC_2026_12_0, fast())?),
        Local::boxed(NEWEST, Ours::new(&VXC_2026_12_1, fast())?),
        Local::boxed(DEFAULT_COMPACT, Ours::new(&PREVIEW_2026_11_0, fast().compact())?),
        Local::boxed(PREVIOUS_COMPACT, Ours::new(&VXC_2026_12_0, fast().compact())?),
        Local::boxed(NEWEST_COMPACT, Ours::new(&VXC_2026_12_1, fast().compact())?),
        Local::boxed(DECODE_FIRST, DecodeFirst(Ours::new(&PREVIEW_2026_11_0, fast())?)),
    ];
    all.extend(upstream.map(|upstream| Box::new(upstream) as _));
    all.extend([Local::boxed(PARQUET, Parquet::default()), Local::boxed(COPY, PlainCopy)]);
    Ok(all)
}
