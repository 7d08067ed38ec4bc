//! Which rows are not null.

use std::ops::Range;

use crate::Bitmap;

/// Which rows hold a value. An array without nulls needs no bitmap.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Validity(Option<Bitmap>);

impl Validity {
    /// No row is null.
    pub const ALL_VALID: Self = Self(None);

    /// `len` null rows.
    pub fn all_null(len: usize) -> Self {
        Bitmap::filled(false, len).into()
    }

    /// The valid rows, if at least one is null.
    #[inline]
    pub fn bitmap(&self) -> Option<&Bitmap> {
        self.0.as_ref()
    }

    /// The valid rows of an array of `len` rows.
    pub fn to_bitmap(&self, len: usize) -> Bitmap {
        self.0.clone().unwrap_or_else(|| Bitmap::filled(true, len))
    }

    /// Whether a row holds a value.
    #[inline]
    pub fn is_valid(&self, row: usize) -> bool {
        self.bitmap().is_none_or(|valid| valid.get(row))
    }

    /// The number of null rows.
    pub fn null_count(&self) -> usize {
        self.bitmap().map_or(0, |valid| valid.len() - valid.count_ones())
    }

    /// The rows that are valid in both.
    #[must_use]
    pub fn and(&self, other: &Self) -> Self {
        match (&self.0, &other.0) {
            (Some(left), Some(right)) => Self(Some(left & right)),
            (left, right) => Self(left.clone().or_else(|| right.clone())),
        }
    }

    /// The validity of a range of rows, which must be in bounds.
    #[must_use]
    pub fn slice(&self, rows: Range<usize>) -> Self {
        self.bitmap().map_or(Self::ALL_VALID, |valid| valid.slice(rows).into())
    }

    /// Gives each null row the value of the valid row before it, or else of the first valid one, so
    /// that it widens no range and ends no run.
    ///
    /// # Panics
    ///
    /// If there are fewer values than rows.
    pub fn fill_nulls<T: Copy + Default>(&self, values: &mut [T]) {
        let Some(valid) = self.bitmap() else { return };
        let first = valid.ones().next().map_or(T::default(), |row| values[row]);
        for null in (!valid).ones() {
            values[null] = null.checked_sub(1).map_or(first, |before| values[before]);
        }
    }

    /// The validity of the given rows.
    #[must_use]
    pub fn take(&self, indices: &[usize]) -> Self {
        self.bitmap().map_or(Self::ALL_VALID, |valid| valid.take(indices).into())
    }
}

impl From<Bitmap> for Validity {
    fn from(valid: Bitmap) -> Self {
        Self((valid.count_ones() < valid.len()).then_some(valid))
    }
}

impl FromIterator<bool> for Validity {
    fn from_iter<I: IntoIterator<Item = bool>>(valid: I) -> Self {
        Bitmap::from_iter(valid).into()
    }
}
