//! The sum and the count of some values.

use std::iter::repeat_n;
use std::num::NonZeroU64;
use std::ops::{Add, AddAssign, Sub};

use arrow_array::Array as ArrowArray;
use arrow_schema::{DataType, Field};
use vortex_array_core::{Array, DType, Error, Result, Sum, ensure, i256};
use vortex_arrow::UInt256;

use crate::scale_of_sum;
use crate::values::for_each_uint256;
use crate::values::import;

/// Any number of so many digits fits a [`Sum`].
const MAX_DIGITS: usize = 115;

/// The exact sum of some integers or unscaled decimals, and how many they are.
///
/// ```
/// use arrow_array::Int64Array;
/// use vortex_totals::Total;
///
/// let total = Total::of(&Int64Array::from(vec![Some(i64::MAX), None, Some(2)]))?;
/// assert_eq!(total.sum.to_string(), "9223372036854775809");
/// assert_eq!(total.mean(2).unwrap().to_decimal_string(2), "4611686018427387904.50");
/// # Ok::<(), vortex_array_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Total {
    /// The sum, which is zero if there are no values.
    pub sum: Sum,
    /// The number of values. Nulls do not count.
    pub count: u64,
}

impl Total {
    /// The size of [`to_bytes`](Self::to_bytes).
    pub const BYTES: usize = 8 * Self::WORDS;
    pub(crate) const WORDS: usize = 7;

    /// The total of integers, decimals, durations, or 32 bytes each that are read as `uint256`.
    ///
    /// # Errors
    ///
    /// If the array has another type.
    pub fn of(values: &dyn ArrowArray) -> Result<Self> {
        Self::of_array(&import_summable(values)?)
    }

    /// [`of`](Self::of) for an array that may be compressed, and is then added in that form.
    ///
    /// # Errors
    ///
    /// If the array has another type, or cannot be decoded.
    pub fn of_array(values: &Array) -> Result<Self> {
        let validity = values.validity()?;
        let count = (values.len() - validity.null_count()) as u64;
        if !matches!(values.dtype(), DType::Binary(_)) {
            return Ok(Self { sum: values.sum_of(validity.bitmap())?, count });
        }
        let mut sum = Sum::default();
        for_each_uint256(values, &validity, |_, value| sum += value)?;
        Ok(Self { sum, count })
    }

    /// The sum, unless there are no values, as in SQL.
    pub fn value(self) -> Option<Sum> {
        (self.count > 0).then_some(self.sum)
    }

    /// The unscaled mean with more decimal places than the values have, rounded half away from
    /// zero. There is none without values.
    ///
    /// # Panics
    ///
    /// If `more_places` is above 18.
    pub fn mean(self, more_places: u8) -> Option<Sum> {
        assert!(more_places <= 18, "a mean has at most 18 more places");
        let shift = Sum::from(i256::from(10_u64.pow(more_places.into())));
        NonZeroU64::new(self.count).map(|count| (shift * self.sum).div_rounded(count))
    }

    /// How much larger this sum is than another.
    pub fn minus(self, other: Self) -> Sum {
        self.sum + -other.sum
    }

    /// The sum as a plain number such as `-12.50`, for a column of this scale.
    pub fn to_digits(self, scale: i8) -> String {
        self.sum.to_decimal_string(scale)
    }

    /// The inverse of [`to_digits`](Self::to_digits). The scale may have grown since.
    ///
    /// # Errors
    ///
    /// If the text is not a plain number of this scale, or too long for any sum.
    pub fn from_digits(text: &str, scale: i8, count: u64) -> Result<Self> {
        let magnitude = text.strip_prefix('-').unwrap_or(text);
        let (whole, fraction) = magnitude.split_once('.').unwrap_or((magnitude, ""));
        let written = whole.len() + fraction.len();
        let length = whole.len().saturating_add_signed(scale.into());
        let digits = whole.bytes().chain(fraction.bytes());
        ensure!(
            !whole.is_empty()
                && digits.clone().all(|digit| digit.is_ascii_digit())
                && digits.clone().skip(length).all(|digit| digit == b'0')
                && length <= MAX_DIGITS,
            "{text:?} is not a sum with {scale} decimal places"
        );
        let padded = digits.chain(repeat_n(b'0', length.saturating_sub(written))).take(length);
        let sum = padded.fold(Sum::default(), |sum, digit| {
            sum * Sum::from(10) + Sum::from(usize::from(digit - b'0'))
        });
        Ok(Self { sum: if text.starts_with('-') { -sum } else { sum }, count })
    }

    /// The limbs of the sum and then the count, all little-endian.
    pub fn to_bytes(self) -> [u8; Self::BYTES] {
        let words = self.words().map(u64::to_le_bytes);
        std::array::from_fn(|at| words.as_flattened()[at])
    }

    /// The inverse of [`to_bytes`](Self::to_bytes).
    pub fn from_bytes(bytes: &[u8; Self::BYTES]) -> Self {
        Self::from_words(std::array::from_fn(|at| u64::from_le_bytes(bytes.as_chunks().0[at])))
    }

    pub(crate) fn words(self) -> [u64; Self::WORDS] {
        let [a, b, c, d, e, f] = self.sum.limbs();
        [a, b, c, d, e, f, self.count]
    }

    pub(crate) fn from_words([limbs @ .., count]: [u64; Self::WORDS]) -> Self {
        Self { sum: Sum::from_limbs(limbs), count }
    }
}

impl Add for Total {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { sum: self.sum + other.sum, count: self.count + other.count }
    }
}

impl AddAssign for Total {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Total {
    type Output = Self;

    /// Takes out values that were added, as a sliding window does.
    fn sub(self, other: Self) -> Self {
        Self { sum: self.minus(other), count: self.count - other.count }
    }
}

/// A bare array has no field to mark it, so any 32 bytes are taken for `uint256`.
pub(crate) fn import_summable(values: &dyn ArrowArray) -> Result<Array> {
    let field = match values.data_type() {
        &UInt256::STORAGE => UInt256::field("value", true),
        DataType::Duration(_) => {
            let ticks = arrow_cast::cast(values, &DataType::Int64).map_err(Error::invalid)?;
            return import_summable(&ticks);
        }
        other => Field::new("value", other.clone(), true),
    };
    scale_of_sum(&field)?;
    import(values, &field)
}
