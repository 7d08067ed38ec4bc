//! Finds the products and quotients of columns that a residual is proportional to.
//!
//! Among logarithms a product is a sum, and its constant cancels between two rows. So one test is a
//! few vector instructions, and only the best shapes get exact multipliers.

use itertools::{Itertools, iproduct};
use vortex_array_core::{Result, Word, i256, vectorized};

use super::Effort;
use super::series::{Operand, Series};
use crate::term::{Form, Term};

/// The pairs of rows in a test.
const PAIRS: usize = 32;

/// For each pair, the logarithm of the ratio between its rows.
type LogRatios = [f32; PAIRS];

/// Terms of one shape, of which each row takes the best, and what they leave.
pub(super) struct Product {
    pub(super) terms: Vec<Term>,
    pub(super) residual: Operand,
}

pub(super) fn find(
    series: &Series<'_>,
    target: usize,
    residual: &Operand,
    effort: Effort,
) -> Result<Vec<Product>> {
    let mut products = Vec::new();
    for shape in best_shapes(series, target, residual, effort)? {
        let of = |number| series.operand(number, Form::Value);
        let fit = Fit {
            shape,
            residual,
            operand: series.operand(shape.column, shape.form)?,
            times: shape.times.map(of).transpose()?,
            over: shape.over.map(of).transpose()?,
            unit: series.unit(target),
        };
        products.extend(fit.product(if effort == Effort::Fast { 3 } else { 8 }));
    }
    Ok(products)
}

/// The few terms, as yet without multipliers, whose ratio to the residual varies least.
fn best_shapes(
    series: &Series<'_>,
    target: usize,
    residual: &Operand,
    effort: Effort,
) -> Result<Vec<Term>> {
    const MIN_BITS_SAVED: f32 = 2.0;
    const ONE: LogRatios = [0.0; PAIRS];
    let Some(pairs) = telling_pairs(residual) else { return Ok(Vec::new()) };
    let wanted = log_ratios(residual, &pairs);
    let (mut operands, mut factors) = (Vec::new(), vec![(None, ONE)]);
    for number in
        (0..series.numbers.len()).filter(|&at| at != target && series.numbers[at].unit != 0)
    {
        let values = log_ratios(series.operand(number, Form::Value)?, &pairs);
        let steps = log_ratios(series.operand(number, Form::Step)?, &pairs);
        operands.extend([(number, Form::Value, values), (number, Form::Step, steps)]);
        factors.push((Some(number), values));
    }
    let (divisors, count) =
        if effort == Effort::Fast { (&factors[..1], 2) } else { (&factors[..], 4) };
    let (to_beat, mut shapes) = (mismatch(&wanted, &ONE) - MIN_BITS_SAVED, Vec::new());
    for (&(column, form, operand), &(over, divisor)) in iproduct!(&operands, divisors) {
        let left = std::array::from_fn(|at| wanted[at] - operand[at] + divisor[at]);
        let shape = Term { over, ..Term::multiple(column, form, i256::ONE) };
        vectorized!(
            shapes.extend(with_factors(shape, &left, &factors).filter(|it| it.0 < to_beat))
        );
    }
    let best = shapes.into_iter().k_smallest_by(count, |a, b| a.0.total_cmp(&b.0));
    Ok(best.map(|(_, shape)| shape).collect())
}

/// A shape times each factor, with the bits by which it misses the ratios that are `left` to explain.
#[inline(always)]
fn with_factors(
    shape: Term,
    left: &LogRatios,
    factors: &[(Option<usize>, LogRatios)],
) -> impl Iterator<Item = (f32, Term)> {
    /// A further column has to be worth reading.
    const BITS_PER_COLUMN: f32 = 1.0;
    // Two values give the same product in either order, so only one order is tried.
    let is_in_order = move |times: usize| shape.form == Form::Step || shape.column <= times;
    let factors = factors.iter().filter(move |(times, _)| times.is_none_or(is_in_order));
    factors.map(move |&(times, ref factor)| {
        let further = u8::from(times.is_some()) + u8::from(shape.over.is_some());
        (mismatch(left, factor) + BITS_PER_COLUMN * f32::from(further), Term { times, ..shape })
    })
}

/// Pairs of rows, from all over the sample, whose residuals differ in size and are not zero.
fn telling_pairs(residual: &Operand) -> Option<[(usize, usize); PAIRS]> {
    let sizes = &residual.approximate;
    let rows = (0..sizes.len()).filter(|&row| sizes[row] != 0.0);
    let pairs =
        rows.tuple_windows().filter(|&(a, b)| sizes[a].abs() != sizes[b].abs()).collect_vec();
    (pairs.len() >= PAIRS).then(|| std::array::from_fn(|at| pairs[at * pairs.len() / PAIRS]))
}

fn log_ratios(operand: &Operand, pairs: &[(usize, usize); PAIRS]) -> LogRatios {
    pairs.map(|(a, b)| ((operand.approximate[a] / operand.approximate[b]).abs() as f32).log2())
}

/// The mean logarithm of the distance between two sets of ratios, give or take a constant.
#[inline(always)]
fn mismatch(a: &LogRatios, b: &LogRatios) -> f32 {
    /// About the error of the logarithms themselves.
    const NOISE: f32 = 1.0 / (1 << 21) as f32;
    const FRACTION_BITS: u32 = 8;
    // A ratio with a zero is not a number, and counts as far off, as does all beyond a factor of two.
    let distance = |at: usize| Some((a[at] - b[at]).abs()).filter(|&gap| gap < 1.0).unwrap_or(1.0);
    let log = |at| (distance(at) + NOISE).to_bits() >> (f32::MANTISSA_DIGITS - 1 - FRACTION_BITS);
    (0..PAIRS).map(log).sum::<u32>() as f32 / (PAIRS << FRACTION_BITS) as f32
}

/// The sample of one shape, for finding its multipliers.
struct Fit<'a> {
    shape: Term,
    residual: &'a Operand,
    operand: &'a Operand,
    times: Option<&'a Operand>,
    over: Option<&'a Operand>,
    unit: i256,
}

impl Fit<'_> {
    /// Adds the multiplier that saves most on the rows that earlier ones serve badly, while it pays.
    fn product(&self, max_terms: usize) -> Option<Product> {
        const MIN_BITS_SAVED: f64 = 1.5;
        let (rows, unit) = (0..self.residual.approximate.len(), self.unit.as_f64());
        let factor =
            |operand: Option<&Operand>, row: usize| operand.map_or(1.0, |it| it.approximate[row]);
        let shape =
            |row| self.operand.approximate[row] * factor(self.times, row) / factor(self.over, row);
        let shapes =
            rows.clone().map(|row| Some(shape(row)).filter(|x| x.is_finite()).unwrap_or(0.0));
        let shapes = shapes.collect_vec();
        let (mut left, mut terms) = (self.residual.exact.clone(), Vec::new());
        while terms.len() < max_terms {
            let sizes = left.iter().map(|left| left.as_f64().abs()).collect_vec();
            let saved = |ratio: f64| {
                let log = |size: f64| ((size + unit).to_bits() >> 36) as i64;
                let rows = self.residual.approximate.iter().zip(&shapes).zip(&sizes);
                let saved =
                    rows.map(|((all, x), &now)| (log(now) - log((all - ratio * x).abs())).max(0));
                vectorized!(saved.sum::<i64>()) as f64 / f64::from(1 << 16) / sizes.len() as f64
            };
            let ratio = |row: usize| self.residual.approximate[row] / shapes[row];
            let usable = rows.clone().filter(|&row| ratio(row).is_normal()).collect_vec();
            let guesses = usable.iter().step_by(usable.len() / PAIRS + 1);
            let guesses = guesses.map(|&row| (saved(ratio(row)), ratio(row)));
            let (most, guess) = guesses.max_by(|a, b| a.0.total_cmp(&b.0))?;
            if most < MIN_BITS_SAVED {
                break;
            }
            // A rate that people set has few digits. Any other is most exact in the largest row.
            let mut short = (1..=6).map(|digits| Decimal::near(guess, digits));
            let fraction = match short.find(|rate| saved(rate.to_float()) >= most - 0.05) {
                Some(rate) => rate.fraction(),
                None => {
                    let agreeing =
                        usable.iter().filter(|&&row| (ratio(row) / guess - 1.0).abs() < 1e-12);
                    self.fraction_at(
                        *agreeing.max_by_key(|&&row| self.residual.exact[row].unsigned_abs())?,
                    )
                }
            };
            let Some(term) = fraction.and_then(|fraction| self.term(fraction)) else { break };
            for (row, left) in left.iter_mut().enumerate() {
                let at = |operand: &Operand| operand.exact[row];
                let part = term.evaluate(at(self.operand), self.times.map(at), self.over.map(at));
                let with_term = at(self.residual).wrapping_sub(part);
                let is_better = terms.is_empty() || with_term.unsigned_abs() < left.unsigned_abs();
                *left = if is_better { with_term } else { *left };
            }
            terms.push(term);
        }
        (!terms.is_empty()).then(|| Product { terms, residual: Operand::new(left) })
    }

    /// The exact ratio of one row, as a numerator and a denominator.
    fn fraction_at(&self, row: usize) -> Option<(i256, i256)> {
        let times = |first: &Operand, second: Option<&Operand>| {
            first.exact[row].checked_mul(second.map_or(i256::ONE, |second| second.exact[row]))
        };
        times(self.residual, self.over).zip(times(self.operand, self.times))
    }

    /// The term for a ratio, with a few more bits than the largest residual has units.
    fn term(&self, (numerator, denominator): (i256, i256)) -> Option<Term> {
        const SPARE_BITS: u32 = 10;
        let in_units = denominator.checked_mul(self.unit)?;
        if numerator.checked_rem(in_units)? == 0 && self.over.is_none() {
            return Some(Term { multiplier: numerator.checked_div(denominator)?, ..self.shape });
        }
        let largest = self.residual.exact.iter().map(|&left| left.bit_length()).max()?;
        let precision = largest.saturating_sub(self.unit.bit_length()) + SPARE_BITS;
        let shift = (precision + in_units.bit_length()).saturating_sub(numerator.bit_length());
        let shift = shift.min(254_u32.checked_sub(numerator.bit_length())?);
        let multiplier = (numerator << shift).checked_div(in_units)?;
        Some(Term { multiplier, shift: shift as u8, unit: self.unit, ..self.shape })
    }
}

/// `digits * 10^exponent`
#[derive(Clone, Copy)]
struct Decimal {
    digits: i64,
    exponent: i32,
}

impl Decimal {
    fn near(value: f64, digit_count: i32) -> Self {
        let exponent = value.abs().log10().floor() as i32 + 1 - digit_count;
        Self { digits: (value / 10_f64.powi(exponent)).round() as i64, exponent }
    }

    fn to_float(self) -> f64 {
        self.digits as f64 * 10_f64.powi(self.exponent)
    }

    fn fraction(self) -> Option<(i256, i256)> {
        let (digits, power) =
            (self.digits.into(), i256::new(10).checked_pow(self.exponent.unsigned_abs())?);
        Some(if self.exponent < 0 {
            (digits, power)
        } else {
            (power.checked_mul(digits)?, i256::ONE)
        })
    }
}
