//! Exact comparisons and aggregates of integers and decimals, on their compressed form.
//!
//! ```
//! use vortex_array_core::compute::{self, Comparison};
//! use vortex_array_core::{DecimalType, Plain, Validity};
//!
//! let cents = vec![150_i32, -5, 2_147_483_647];
//! let array = Plain::decimal(cents, DecimalType::new(10, 2)?, Validity::ALL_VALID)?.into_array()?;
//!
//! let large = compute::compare(&array, Comparison::Greater, &"1.499".parse()?)?;
//! assert_eq!(large.bits()?.count_ones(), 2);
//! assert_eq!(compute::sum(&array, None)?.unwrap().to_decimal_string(2), "21474837.92");
//! # Ok::<(), vortex_array_core::Error>(())
//! ```

mod interval;
mod kernels;
mod number;
pub mod stream;
mod strings;
mod sum;

use std::ops::{Bound, Range};

pub use self::interval::Interval;
pub use self::number::Number;
pub use self::strings::StringTest;
pub use self::sum::{Sum, write_decimal};
use crate::{Array, Bitmap, DType, Plain, Result, Validity, Values, ensure};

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

/// Compares each row with a constant, as the number that it is, whatever the column's scale and
/// range. The result is booleans, null where the row is.
///
/// # Errors
///
/// If the rows are neither integers nor decimals, or fail to decode.
pub fn compare(array: &Array, comparison: Comparison, constant: &Number) -> Result<Plain> {
    use Bound::{Excluded, Included, Unbounded};
    let matches = match comparison {
        Comparison::Equal => within(array, Included(constant), Included(constant))?,
        Comparison::NotEqual => !&within(array, Included(constant), Included(constant))?,
        Comparison::Less => within(array, Unbounded, Excluded(constant))?,
        Comparison::LessOrEqual => within(array, Unbounded, Included(constant))?,
        Comparison::Greater => within(array, Excluded(constant), Unbounded)?,
        Comparison::GreaterOrEqual => within(array, Included(constant), Unbounded)?,
    };
    with_nulls_of(array, matches)
}

/// Whether each row is at least `low` and at most `high`. Otherwise like [`compare`].
pub fn between(array: &Array, low: &Number, high: &Number) -> Result<Plain> {
    with_nulls_of(array, within(array, Bound::Included(low), Bound::Included(high))?)
}

/// The exact sum of the valid rows, or of those among them that `mask` sets. Like SQL's, it is
/// `None` if there are no such rows.
///
/// # Errors
///
/// As [`compare`], or if the mask has another length.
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

fn within(array: &Array, low: Bound<&Number>, high: Bound<&Number>) -> Result<Bitmap> {
    let scale = array.dtype().decimal().map_or(0, |decimal| decimal.scale());
    array.select(Interval::between(low, high, scale))
}

fn with_nulls_of(array: &Array, matches: Bitmap) -> Result<Plain> {
    let dtype = DType::Bool(array.dtype().nullability());
    Plain::new(dtype, array.len(), Values::Bool(matches), array.validity()?)
}

/// The steps that an encoding asks of its children. They leave nulls to the caller, and fail if the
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
