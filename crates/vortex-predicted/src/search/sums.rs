//! Builds a formula by adding, again and again, the term that most shortens the residual.

use itertools::iproduct;
use vortex_array_core::{Result, Width, Word, i256};

use super::Effort;
use super::products::{self, Product};
use super::series::{Operand, Series};
use crate::formula::Formula;
use crate::term::{Form, Term};

const MAX_ADDED_TERMS: usize = 10;

/// A formula under construction. Its terms name places among the numbers of the series.
#[derive(Clone)]
struct Draft {
    terms: Vec<Term>,
    alternatives: Vec<Term>,
    residual: Operand,
    /// About what a row of the residual and of the choices takes.
    bits: f64,
}

/// The best formula for one of the numbers of a series, and about the bits that it leaves a row.
pub(super) fn best_formula(
    series: &Series<'_>,
    target: usize,
    running: bool,
    effort: Effort,
) -> Result<Option<(Formula, f64)>> {
    let residual = series.operand(target, if running { Form::Step } else { Form::Value })?.clone();
    let search = Search { series, target, effort, unit: series.unit(target) };
    let bits = residual.bits(search.unit.as_f64());
    let start = Draft { terms: Vec::new(), alternatives: Vec::new(), residual, bits };

    // A sum that only resembles the rows would hide their true product, so both orders are tried.
    let mut drafts = vec![search.add_sums(start.clone())?];
    if !drafts[0].terms.is_empty() {
        drafts.extend(search.add_product(&drafts[0])?);
    }
    drafts.extend(search.add_product(&start)?.map(|draft| search.add_sums(draft)).transpose()?);
    let best = drafts.into_iter().min_by(|a, b| a.bits.total_cmp(&b.bits));
    let has_sources = |draft: &Draft| draft.bits < bits || !series.keys.is_empty();
    Ok(best.filter(has_sources).map(|draft| (search.finish(&draft, running), draft.bits)))
}

struct Search<'a> {
    series: &'a Series<'a>,
    target: usize,
    effort: Effort,
    unit: i256,
}

impl Search<'_> {
    /// What aligns the scale of a number with that of the target, if its rows then are whole units.
    fn alignment(&self, number: usize) -> Option<i256> {
        let (source, target) = (&self.series.numbers[number], &self.series.numbers[self.target]);
        let factor = i256::new(10).checked_pow((target.scale - source.scale).try_into().ok()?)?;
        let suits = number != self.target && source.unit != 0;
        (suits && source.unit.checked_mul(factor)? % self.unit == 0).then_some(factor)
    }

    fn add_sums(&self, mut draft: Draft) -> Result<Draft> {
        const MIN_BITS_SAVED: f64 = 0.2;
        let numbers = 0..self.series.numbers.len();
        let aligned: Vec<_> = numbers.filter_map(|at| Some((at, self.alignment(at)?))).collect();
        let unit = self.unit.as_f64();
        while draft.terms.len() < MAX_ADDED_TERMS {
            let before = draft.residual.bits(unit);
            let (mut best, mut least) = (None, before - MIN_BITS_SAVED);
            for (&(number, factor), form) in iproduct!(&aligned, Form::ALL) {
                let operand = self.series.operand(number, form)?;
                for multiplier in [factor, -factor] {
                    let bits = draft.residual.bits_without(operand, multiplier.as_f64(), unit);
                    if bits < least {
                        (best, least) =
                            (Some((Term::multiple(number, form, multiplier), operand)), bits);
                    }
                }
            }
            let Some((term, operand)) = best else { break };
            let rows = draft.residual.exact.iter().zip(&operand.exact);
            let left = rows.map(|(left, &part)| left.wrapping_sub(term.evaluate(part, None, None)));
            draft.residual = Operand::new(left.collect());
            draft.bits += draft.residual.bits(unit) - before;
            draft.terms.push(term);
        }
        Ok(draft)
    }

    fn add_product(&self, draft: &Draft) -> Result<Option<Draft>> {
        const MIN_BITS_SAVED: f64 = 1.5;
        let mut best = None::<Draft>;
        for Product { mut terms, residual } in
            products::find(self.series, self.target, &draft.residual, self.effort)?
        {
            let bits = residual.bits(self.unit.as_f64()) + (terms.len() as f64).log2();
            if bits < best.as_ref().map_or(draft.bits - MIN_BITS_SAVED, |best| best.bits) {
                let alternatives =
                    if terms.len() > 1 { std::mem::take(&mut terms) } else { Vec::new() };
                terms.extend(&draft.terms);
                best = Some(Draft { terms, alternatives, residual, bits });
            }
        }
        Ok(best)
    }

    /// The formula over the columns of the table, in a word that its numbers do not overflow.
    fn finish(&self, draft: &Draft, running: bool) -> Formula {
        let numbers = self.series.numbers;
        let term_bits = |term: &Term| {
            let factors = [Some(term.column), term.times].into_iter().flatten();
            let product =
                term.multiplier.bit_length() + factors.map(|at| numbers[at].bits).sum::<u32>();
            product.max(term.over.map_or(0, |at| numbers[at].bits)).max(term.shift.into()) + 1
        };
        // Sums may wrap on the way and still end right, but what is shifted or divided may not.
        let inexact =
            draft.terms.iter().chain(&draft.alternatives).filter(|term| !term.is_multiple());
        let bits = inexact.map(term_bits).fold(numbers[self.target].bits, u32::max);
        let width = [Width::W64, Width::W128].into_iter().find(|width| bits <= width.bits());
        let in_table = |term: &Term| {
            let index = |at: usize| numbers[at].index;
            Term {
                column: index(term.column),
                times: term.times.map(index),
                over: term.over.map(index),
                ..*term
            }
        };
        Formula {
            width: width.unwrap_or(Width::W256),
            keys: self.series.keys.clone(),
            running,
            terms: draft.terms.iter().map(in_table).collect(),
            alternatives: draft.alternatives.iter().map(in_table).collect(),
        }
    }
}
