//! Seeded synthetic columns, in the shapes that lead the compressor to each of its schemes.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, RngSeed, TestRng};
use vortex_array_core::{
    DType, DecimalType, PType, Plain, Validity, Width, Word, Words, i256, with_word,
};

/// The same cases on every run, and no files left behind.
pub(crate) fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 32,
        ..Config::default()
    }
}

pub(crate) struct Dice(TestRng);

impl Dice {
    pub(crate) fn new(seed: u64) -> Self {
        Self(TestRng::from_seed(
            RngAlgorithm::XorShift,
            &(u128::from(seed) * 0x9e37_79b9_7f4a_7c15 + 1).to_le_bytes(),
        ))
    }

    pub(crate) fn below(&mut self, bound: usize) -> usize {
        (self.0.next_u64() % bound as u64) as usize
    }

    /// A signed value of at most `bits` bits.
    pub(crate) fn signed(&mut self, bits: u32) -> i256 {
        i256::from_limbs(std::array::from_fn(|_| self.0.next_u64())) >> (256 - bits.clamp(1, 256))
    }

    fn up_to(&mut self, bits: u32) -> i256 {
        let bits = 1 + self.below(bits as usize) as u32;
        self.signed(bits)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Shape {
    Uniform,
    Small,
    Constant,
    Sequence,
    Clustered,
    HeavyTailed,
    Drifting,
    Runs,
    FewDistinct,
    Dominant,
    Multiples,
    MultiplesWithExceptions,
    RoundOrNot,
    Extremes,
}

pub(crate) const SHAPES: [Shape; 14] = {
    use Shape::*;
    [
        Uniform,
        Small,
        Constant,
        Sequence,
        Clustered,
        HeavyTailed,
        Drifting,
        Runs,
        FewDistinct,
        Dominant,
        Multiples,
        MultiplesWithExceptions,
        RoundOrNot,
        Extremes,
    ]
};

impl Shape {
    /// Values of about `bits` bits.
    pub(crate) fn values(self, bits: u32, len: usize, dice: &mut Dice) -> Vec<i256> {
        let few: [i256; 7] = std::array::from_fn(|_| dice.signed(bits));
        let (base, factor) = (few[0] >> 1_u32, dice.signed(bits * 2 / 3) | 1);
        let mut current = base;
        let mut next = |row: usize| match self {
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
                let length = if bits.is_multiple_of(16) { 4 } else { 60 };
                current = if dice.below(length) == 0 { dice.signed(bits) } else { current };
                current
            }
            Self::FewDistinct => few[dice.below(few.len())],
            Self::Dominant if dice.below(10) == 0 => dice.up_to(bits),
            Self::Dominant => base,
            Self::MultiplesWithExceptions if dice.below(150) == 0 => dice.signed(bits),
            Self::Multiples | Self::MultiplesWithExceptions => dice.signed(bits / 4) * factor + 1,
            Self::RoundOrNot if dice.below(3) == 0 => dice.up_to(bits),
            Self::RoundOrNot => dice.signed(7) * i256::new(10).pow(bits / 6 + dice.below(4) as u32),
            Self::Extremes => {
                [i256::MIN, i256::MAX, i256::ZERO, -i256::ONE][dice.below(4)] >> (256 - bits)
            }
        };
        (0..len).map(&mut next).collect()
    }
}

/// A column of numbers, described so that a failing case can be read.
#[derive(Clone, Debug)]
pub(crate) struct Column {
    pub(crate) dtype: DType,
    pub(crate) shape: Shape,
    pub(crate) bits: u32,
    pub(crate) len: usize,
    pub(crate) nulls_in_100: usize,
    pub(crate) seed: u64,
}

impl Column {
    pub(crate) fn rows(&self) -> Plain {
        let mut dice = Dice::new(self.seed);
        let values = self.shape.values(self.bits, self.len, &mut dice);
        let validity: Validity =
            (0..self.len).map(|_| dice.below(100) >= self.nulls_in_100).collect();
        let junk = |(row, value)| if validity.is_valid(row) { value } else { dice.signed(256) };
        let values: Vec<_> = values.into_iter().enumerate().map(junk).collect();
        let width = self.dtype.ptype().map_or(Width::W256, PType::width);
        let words: Words = with_word!(width, W => Words::from(values).to_buffer::<W>(false).into());
        let nullability = (self.nulls_in_100 > 0).into();
        Plain::numbers(self.dtype.with_nullability(nullability), words, validity).unwrap()
    }
}

pub(crate) fn decimal(precision: u8, scale: i8) -> DType {
    DType::Decimal(DecimalType::new(precision, scale).unwrap(), false.into())
}

/// Integer and decimal columns of every shape, with values that may exceed their precision.
pub(crate) fn columns() -> impl Strategy<Value = Column> {
    let integers = PType::SIGNED
        .into_iter()
        .chain(PType::UNSIGNED)
        .map(|ptype| (ptype.into(), ptype.width().bits()));
    let decimals = [
        (9, 20),
        (18, 64),
        (38, 60),
        (38, 90),
        (38, 128),
        (76, 130),
        (76, 200),
        (76, 256),
        (5, 140),
    ];
    let types: Vec<(DType, u32)> =
        integers.chain(decimals.map(|(digits, bits)| (decimal(digits, 2), bits))).collect();
    let select = prop::sample::select;
    let sizes =
        (select(vec![0, 1, 2, 40, 1024, 2049, 5000, 5000]), select(vec![0, 0, 0, 5, 60, 99, 100]));
    (prop::sample::select(types), prop::sample::select(&SHAPES[..]), sizes, any::<u64>()).prop_map(
        |((dtype, bits), shape, (len, nulls_in_100), seed)| Column {
            dtype,
            shape,
            bits,
            len,
            nulls_in_100,
            seed,
        },
    )
}
