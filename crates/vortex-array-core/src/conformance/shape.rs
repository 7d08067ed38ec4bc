//! The ways in which the values of a column relate to each other.

use super::dice::Dice;
use crate::{BLOCK, i256};

/// How the values of a [`Column`](super::Column) are distributed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Shape {
    /// Any values.
    Uniform,
    /// Values of a third of the bits, none of them negative.
    Small,
    /// One value.
    Constant,
    /// Values that ascend by three.
    Sequence,
    /// Values close to each other, and rare outliers.
    Clustered,
    /// Tiny values, and some of any size.
    HeavyTailed,
    /// Each value is close to the one before it.
    Drifting,
    /// Runs of equal values.
    Runs,
    /// Seven values.
    FewDistinct,
    /// One value in most rows.
    Dominant,
    /// Multiples of one factor, plus one.
    Multiples,
    /// The same with rare exceptions.
    MultiplesWithExceptions,
    /// Round numbers among others.
    RoundOrNot,
    /// The smallest and the largest value, zero and minus one.
    Extremes,
    /// Two to four of the values at and beside both ends and zero.
    FewExtremes,
    /// Tiny values, with an extreme one on either side of each block border.
    BlockBorders,
    /// Equal steps, up or down, over most of the range.
    Ramp,
}

impl Shape {
    /// Every shape.
    pub const ALL: &[Self] = &[
        Self::Uniform,
        Self::Small,
        Self::Constant,
        Self::Sequence,
        Self::Clustered,
        Self::HeavyTailed,
        Self::Drifting,
        Self::Runs,
        Self::FewDistinct,
        Self::Dominant,
        Self::Multiples,
        Self::MultiplesWithExceptions,
        Self::RoundOrNot,
        Self::Extremes,
        Self::FewExtremes,
        Self::BlockBorders,
        Self::Ramp,
    ];

    /// Signed values of `bits` bits.
    pub(super) fn values(self, bits: u32, len: usize, dice: &mut Dice) -> Vec<i256> {
        let spare_bits = 256 - bits;
        let (min, max) = (i256::MIN >> spare_bits, i256::MAX >> spare_bits);
        let extremes = [min, max, i256::ZERO, -i256::ONE, min + 1, max - 1, i256::ONE];
        let few_extremes: Vec<_> = (0..2 + dice.below(3)).map(|_| dice.pick(&extremes)).collect();
        let few: [i256; 7] = std::array::from_fn(|_| dice.signed(bits));
        let (base, factor) = (few[0] >> 1_u32, dice.signed(bits * 2 / 3) | 1);
        let (run_length, direction) = (dice.pick(&[4, 60]), dice.pick(&[1, -1]));
        let ramp_step = (max / (len as i128 / 2 + 1)).max(i256::ONE) * direction;
        let mut current = base;
        let next = |row: usize| match self {
            Self::Uniform => dice.signed(bits),
            Self::Small => dice.signed(bits / 3).abs(),
            Self::Constant => base,
            Self::Sequence => base + row as i128 * 3,
            Self::Clustered if dice.below(200) == 0 => dice.signed(bits),
            Self::Clustered => base + dice.signed(bits / 3),
            Self::HeavyTailed if dice.below(40) == 0 => dice.up_to(bits),
            Self::HeavyTailed => dice.signed(3),
            Self::Drifting => {
                current = current.wrapping_add(dice.signed(bits / 3));
                current
            }
            Self::Runs => {
                current = if dice.below(run_length) == 0 { dice.signed(bits) } else { current };
                current
            }
            Self::FewDistinct => dice.pick(&few),
            Self::Dominant if dice.below(10) == 0 => dice.up_to(bits),
            Self::Dominant => base,
            Self::MultiplesWithExceptions if dice.below(150) == 0 => dice.signed(bits),
            Self::Multiples | Self::MultiplesWithExceptions => dice.signed(bits / 4) * factor + 1,
            Self::RoundOrNot if dice.below(3) == 0 => dice.up_to(bits),
            Self::RoundOrNot => dice.signed(7) * i256::new(10).pow(bits / 6 + dice.below(4) as u32),
            Self::Extremes => dice.pick(&extremes[..4]),
            Self::FewExtremes => dice.pick(&few_extremes),
            Self::BlockBorders if (row + 1) % BLOCK < 2 || row + 1 == len => dice.pick(&extremes),
            Self::BlockBorders => dice.signed(3),
            Self::Ramp => ramp_step * (row as i128 - len as i128 / 2),
        };
        (0..len).map(next).map(|value| value << spare_bits >> spare_bits).collect()
    }
}
