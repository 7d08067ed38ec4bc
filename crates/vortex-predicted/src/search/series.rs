//! A sample of the numeric columns, with each row beside its previous one.

use std::sync::OnceLock;

use itertools::Itertools;
use vortex_array_core::word::gcd;
use vortex_array_core::{Plain, Result, Word, i256, vectorized};

use crate::formula::signed_bits;
use crate::term::Form;

/// The rows of a series that are looked at.
pub(super) const SAMPLE: usize = 256;

/// A column of integers or decimals.
pub(super) struct Number<'a> {
    pub(super) index: usize,
    rows: &'a Plain,
    pub(super) scale: i32,
    /// The bits that any row needs, with its sign.
    pub(super) bits: u32,
    /// What seems to divide the distance between any two rows. Zero if they all seem equal.
    pub(super) unit: i256,
}

impl<'a> Number<'a> {
    pub(super) fn new(index: usize, rows: &'a Plain) -> Result<Self> {
        let spread = (0..rows.len()).step_by((rows.len() / SAMPLE) | 1);
        let sample =
            exact(rows, &spread.filter(|&row| rows.validity().is_valid(row)).collect_vec())?;
        let mut unit = i256::ZERO;
        for value in &sample {
            let distance = value.abs_diff(sample[0]).try_into().unwrap_or(i256::ONE);
            if unit != 1 && distance.checked_rem(unit) != Some(i256::ZERO) {
                unit = gcd(unit, distance);
            }
        }
        let scale = rows.dtype().decimal().map_or(0, |decimal| decimal.scale().into());
        Ok(Self { index, rows, scale, bits: signed_bits(rows)?, unit })
    }
}

/// Some rows, with zero for null.
fn exact(rows: &Plain, indices: &[usize]) -> Result<Vec<i256>> {
    let rows = rows.take(indices)?;
    let values = rows.words()?.to_buffer::<i256>(rows.dtype().is_unsigned());
    let is_valid = |row| rows.validity().is_valid(row);
    Ok(values
        .iter()
        .zip(0..)
        .map(|(&value, row)| if is_valid(row) { value } else { i256::ZERO })
        .collect())
}

/// The sampled rows of one column in one [`Form`].
#[derive(Clone)]
pub(super) struct Operand {
    pub(super) exact: Vec<i256>,
    pub(super) approximate: Vec<f64>,
    /// The distance of each row from one far away, in which a constant offset cancels out.
    pub(super) contrasts: Vec<f64>,
}

impl Operand {
    pub(super) fn new(exact: Vec<i256>) -> Self {
        let far = exact.iter().cycle().skip(exact.len() / 2 + 1);
        let contrasts = exact.iter().zip(far).map(|(near, &far)| to_float(near.wrapping_sub(far)));
        Self {
            approximate: exact.iter().copied().map(to_float).collect(),
            contrasts: contrasts.collect(),
            exact,
        }
    }

    /// About the bits that a row takes, if all are multiples of `unit`.
    pub(super) fn bits(&self, unit: f64) -> f64 {
        self.bits_without(self, 0.0, unit)
    }

    /// The same for what is left without a multiple of another operand.
    pub(super) fn bits_without(&self, other: &Self, multiplier: f64, unit: f64) -> f64 {
        // The bits of a positive float, read as an integer, are close to its logarithm.
        const FRACTION_BITS: u32 = 16;
        let log = |size: f64| size.to_bits() >> (f64::MANTISSA_DIGITS - 1 - FRACTION_BITS);
        let pairs = self.contrasts.iter().zip(&other.contrasts);
        let total: u64 =
            vectorized!(pairs.map(move |(a, b)| log((a - multiplier * b).abs() + unit)).sum());
        (total as f64 / self.contrasts.len() as f64 - log(unit) as f64)
            / f64::from(1 << FRACTION_BITS)
    }
}

fn to_float(value: i256) -> f64 {
    if value.bit_length() < 64 { value.as_i64() as f64 } else { value.as_f64() }
}

#[derive(Clone)]
pub(super) struct Series<'a> {
    pub(super) numbers: &'a [Number<'a>],
    pub(super) keys: Vec<usize>,
    rows: Vec<usize>,
    previous_rows: Vec<usize>,
    /// The operands of each number, by [`Form`].
    operands: Vec<[OnceLock<Operand>; 3]>,
}

impl<'a> Series<'a> {
    pub(super) fn new(
        numbers: &'a [Number<'a>],
        keys: Vec<usize>,
        pairs: impl Iterator<Item = (usize, usize)>,
    ) -> Self {
        let (rows, previous_rows) = pairs.unzip();
        Self {
            numbers,
            keys,
            rows,
            previous_rows,
            operands: vec![Default::default(); numbers.len()],
        }
    }

    /// Rows from all over the chunk, at places that follow no period of the data.
    pub(super) fn unkeyed(numbers: &'a [Number<'a>], len: usize) -> Self {
        const GOLDEN_RATIO: u32 = 0x9e37_79b9;
        let stride = ((len - 1) / SAMPLE).max(1);
        let scatter =
            |index: usize| ((index as u32).wrapping_mul(GOLDEN_RATIO) >> 8) as usize % stride;
        let rows = (0..SAMPLE).map(|index| index * (len - 1) / SAMPLE + scatter(index));
        Self::new(numbers, Vec::new(), rows.map(|row| (row + 1, row)))
    }

    pub(super) fn len(&self) -> usize {
        self.rows.len()
    }

    pub(super) fn operand(&self, number: usize, form: Form) -> Result<&Operand> {
        let cell = &self.operands[number][form as usize];
        if let Some(operand) = cell.get() {
            return Ok(operand);
        }
        let at = |rows| exact(self.numbers[number].rows, rows);
        let numbers = match form {
            Form::Value => at(&self.rows)?,
            Form::Previous => at(&self.previous_rows)?,
            Form::Step => {
                let pairs = at(&self.rows)?.into_iter().zip(at(&self.previous_rows)?);
                pairs.map(|(value, previous)| value.wrapping_sub(previous)).collect()
            }
        };
        Ok(cell.get_or_init(|| Operand::new(numbers)))
    }

    pub(super) fn unit(&self, number: usize) -> i256 {
        self.numbers[number].unit.max(i256::ONE)
    }

    pub(super) fn value_bits(&self, number: usize) -> Result<f64> {
        Ok(self.operand(number, Form::Value)?.bits(self.unit(number).as_f64()))
    }

    pub(super) fn step_bits(&self, number: usize) -> Result<f64> {
        Ok(self.operand(number, Form::Step)?.bits(self.unit(number).as_f64()))
    }
}
