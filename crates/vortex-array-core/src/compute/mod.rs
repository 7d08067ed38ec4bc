//! Exact comparisons and aggregates of integers and decimals, on their compressed form.
//!
//! ```
//! use vortex_array_core::{DecimalType, Interval, Plain, Validity, compute, i256};
//!
//! let cents = vec![150_i32, -5, 2_147_483_647];
//! let array = Plain::decimal(cents, DecimalType::new(10, 2)?, Validity::ALL_VALID)?.into_array()?;
//!
//! let large = array.select(Interval::non_empty(i256::new(150), i256::MAX))?;
//! assert_eq!(large.count_ones(), 2);
//! assert_eq!(compute::sum(&array, None)?.unwrap().to_decimal_string(2), "21474837.92");
//! # Ok::<(), vortex_array_core::Error>(())
//! ```

mod interval;
mod kernels;
pub mod stream;
mod strings;
mod sum;

use std::ops::Range;

pub use self::interval::Interval;
pub use self::strings::StringTest;
pub use self::sum::{Sum, write_decimal};
use crate::{Array, Bitmap, Result, Validity, ensure};

/// How a row is compared with a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    /// `=`
    Equal,
    /// `<>`
    NotEqual,
    /// `<`
    Less,
    /// `<=`
    LessOrEqual,
    /// `>`
    Greater,
    /// `>=`
    GreaterOrEqual,
}

/// The exact sum of the valid rows, or of those among them that `mask` sets. Like SQL's, it is
/// `None` if there are no such rows.
///
/// # Errors
///
/// If the rows are neither integers nor decimals or fail to decode, or the mask has another length.
pub fn sum(array: &Array, mask: Option<&Bitmap>) -> Result<Option<Sum>> {
    let counted = counted_rows(array, mask)?;
    let total = array.sum_of(counted.bitmap())?;
    Ok((counted.null_count() < array.len()).then_some(total))
}

/// The smallest and the largest of the rows that [`sum()`] adds, with the same errors.
pub fn min_max(array: &Array, mask: Option<&Bitmap>) -> Result<Option<Interval>> {
    array.min_max_of(counted_rows(array, mask)?.bitmap())
}

fn counted_rows(array: &Array, mask: Option<&Bitmap>) -> Result<Validity> {
    array.check_mask(mask)?;
    Ok(array.validity()?.and(&mask.cloned().map(Validity::from).unwrap_or_default()))
}

/// The steps that a scan asks of an array, and an encoding of its children. They leave nulls to the caller, and fail if the
/// rows are neither integers nor decimals.
impl Array {
    /// The rows whose integer or unscaled value lies in `wanted`, where `None` is the empty
    /// interval. The bit of a null row is arbitrary.
    pub fn select(&self, wanted: Option<Interval>) -> Result<Bitmap> {
        self.select_rows(0..self.len(), wanted)
    }

    /// The sum of the rows that `mask` sets, or of all without one. Those rows must be valid.
    pub fn sum_of(&self, mask: Option<&Bitmap>) -> Result<Sum> {
        let sum = self.has_rows_in(mask)?.then(|| self.encoding().sum(self, 0..self.len(), mask));
        sum.unwrap_or(Ok(Sum::default()))
    }

    /// The smallest and the largest of the rows that [`sum_of`](Self::sum_of) adds.
    pub fn min_max_of(&self, mask: Option<&Bitmap>) -> Result<Option<Interval>> {
        let found =
            self.has_rows_in(mask)?.then(|| self.encoding().min_max(self, 0..self.len(), mask));
        found.unwrap_or(Ok(None))
    }

    pub(crate) fn select_rows(
        &self,
        rows: Range<usize>,
        wanted: Option<Interval>,
    ) -> Result<Bitmap> {
        self.check_exact()?;
        self.check_size(rows.len(), 1)?;
        match wanted.and_then(|wanted| wanted.intersect(self.bounds())) {
            Some(wanted) if wanted != self.bounds() && !rows.is_empty() => {
                self.encoding().select(self, rows, wanted)
            }
            settled => Ok(Bitmap::filled(settled.is_some(), rows.len())),
        }
    }

    fn has_rows_in(&self, mask: Option<&Bitmap>) -> Result<bool> {
        self.check_exact()?;
        self.check_mask(mask)?;
        self.check_size(self.len(), 1)?;
        Ok(mask.map_or(!self.is_empty(), |mask| mask.words().iter().any(|&word| word != 0)))
    }

    fn check_exact(&self) -> Result<()> {
        ensure!(self.is_exact(), "{} is neither an integer nor a decimal", self.dtype());
        Ok(())
    }
}
