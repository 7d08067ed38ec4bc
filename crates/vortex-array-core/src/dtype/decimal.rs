//! The precision and scale of decimals.

use std::fmt;

use crate::{Interval, Result, Width, ensure, i256};

/// Decimals whose value is an unscaled integer times `10^-scale`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DecimalType {
    precision: u8,
    scale: i8,
}

impl DecimalType {
    /// Integers with the most digits that a decimal can declare.
    pub const WIDEST_INTEGER: Self = Self { precision: 76, scale: 0 };

    /// Creates a decimal type.
    ///
    /// # Errors
    ///
    /// If the precision is not in `1..=76`, or the scale exceeds it.
    pub fn new(precision: u8, scale: i8) -> Result<Self> {
        ensure!((1..=76).contains(&precision), "decimal precision {precision} is not in 1..=76");
        ensure!(scale <= precision as i8, "decimal scale {scale} exceeds precision {precision}");
        Ok(Self { precision, scale })
    }

    /// The declared number of digits. Values may have more, and are kept exactly.
    pub fn precision(self) -> u8 {
        self.precision
    }

    /// The number of digits after the point.
    pub fn scale(self) -> i8 {
        self.scale
    }

    /// The narrowest storage that holds every value within the precision.
    pub fn natural_width(self) -> Width {
        match self.precision {
            ..=2 => Width::W8,
            3..=4 => Width::W16,
            5..=9 => Width::W32,
            10..=18 => Width::W64,
            19..=38 => Width::W128,
            _ => Width::W256,
        }
    }

    /// The unscaled values that lie within the precision.
    pub fn range(self) -> Interval {
        let max = i256::new(10).pow(self.precision.into()) - 1;
        Interval::new(-max, max)
    }
}

impl fmt::Display for DecimalType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "decimal({},{})", self.precision, self.scale)
    }
}
