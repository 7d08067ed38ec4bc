//! Closed ranges of 256-bit integers.

use crate::{PType, Width, i256};

/// The integers from `min` to `max`, both included. It is never empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    min: i256,
    max: i256,
}

impl Interval {
    /// Every 256-bit integer.
    pub const ALL: Self = Self { min: i256::MIN, max: i256::MAX };

    /// The interval with these two ends, in either order.
    pub fn new(one: i256, other: i256) -> Self {
        Self { min: one.min(other), max: one.max(other) }
    }

    /// The interval from `min` to `max`, unless `min` is the larger.
    pub fn non_empty(min: i256, max: i256) -> Option<Self> {
        (min <= max).then_some(Self { min, max })
    }

    /// One value alone.
    pub fn point(value: i256) -> Self {
        Self { min: value, max: value }
    }

    /// The values of a signed word.
    pub fn of_width(width: Width) -> Self {
        let spare = 256 - width.bits();
        Self { min: i256::MIN >> spare, max: i256::MAX >> spare }
    }

    /// The values of an integer type, or the bits of a float read as a signed word.
    pub fn of_ptype(ptype: PType) -> Self {
        let signed = Self::of_width(ptype.width());
        if ptype.is_unsigned() { Self::new(i256::ZERO, signed.max - signed.min) } else { signed }
    }

    /// The smallest value.
    pub fn min(self) -> i256 {
        self.min
    }

    /// The largest value.
    pub fn max(self) -> i256 {
        self.max
    }

    /// Whether a value lies inside.
    pub fn contains(self, value: i256) -> bool {
        self.min <= value && value <= self.max
    }

    /// Whether all of another interval lies inside.
    pub fn covers(self, other: Self) -> bool {
        self.min <= other.min && other.max <= self.max
    }

    /// The values in both, if there are any.
    pub fn intersect(self, other: Self) -> Option<Self> {
        Self::non_empty(self.min.max(other.min), self.max.min(other.max))
    }

    /// The smallest interval that covers both.
    #[must_use]
    pub fn hull(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    /// The interval between the images of the ends, under a monotonic function that may overflow.
    pub fn map(self, monotonic: impl Fn(i256) -> Option<i256>) -> Option<Self> {
        Some(Self::new(monotonic(self.min)?, monotonic(self.max)?))
    }

    /// The bits that `max - min` needs.
    pub fn span_bits(self) -> u32 {
        256 - self.max.wrapping_sub(self.min).leading_zeros()
    }

    /// The bits that hold every value in two's complement, sign included.
    pub fn signed_bits(self) -> u32 {
        let magnitude = |value: i256| value ^ (value >> 255_u32);
        257 - (magnitude(self.min) | magnitude(self.max)).leading_zeros()
    }

    /// The narrowest signed word that holds every value.
    pub fn width(self) -> Width {
        let bits = self.signed_bits();
        Width::ALL.into_iter().find(|width| bits <= width.bits()).unwrap_or(Width::W256)
    }
}
