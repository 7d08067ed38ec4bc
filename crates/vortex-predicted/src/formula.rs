//! `row[i] = previous row + terms[i] + alternatives[choices[i]][i] + residuals[i]`

use std::collections::HashMap;

use itertools::Itertools;
use vortex_array_core::{
    Array, Buffer, DType, DecimalType, PType, Plain, Result, Width, Word, Words, ensure, i256,
    vectorized,
};

use crate::Chunk;
use crate::keys::{Keys, NO_ROW};
use crate::relation::Sources;
use crate::term::{Form, Term};

/// The most terms of a formula, and the most alternatives.
pub(crate) const MAX_TERMS: usize = 16;

/// Integer arithmetic on other columns, modulo a word.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Formula {
    /// 64, 128 or 256 bits.
    pub(crate) width: Width,
    /// The columns on which a row and its previous one agree. With none, that is the row before.
    pub(crate) keys: Vec<usize>,
    /// Whether each row adds to its previous one.
    pub(crate) running: bool,
    pub(crate) terms: Vec<Term>,
    /// Terms of which each row takes one, or none.
    pub(crate) alternatives: Vec<Term>,
}

pub(crate) fn is_exact_number(dtype: &DType) -> bool {
    dtype.is_integer() || dtype.decimal().is_some()
}

/// The bits that any valid row needs, with its sign.
pub(crate) fn signed_bits(rows: &Plain) -> Result<u32> {
    let range = rows.clone().into_array()?.min_max_of(rows.validity().bitmap())?;
    Ok(range.map_or(0, |range| range.signed_bits()))
}

/// That of the residuals of a column of `dtype`, in a word of some width.
pub(crate) fn residual_dtype(width: Width, dtype: &DType) -> DType {
    match width {
        Width::W64 => DType::Primitive(PType::I64, dtype.nullability()),
        _ => DType::Decimal(DecimalType::WIDEST_INTEGER, dtype.nullability()),
    }
}

/// Calls a generic method with the word of a formula or a rate.
macro_rules! in_word {
    ($formula:ident.$method:ident($($argument:expr),*)) => {
        match $formula.width {
            Width::W256 => $formula.$method::<i256>($($argument),*),
            Width::W128 => $formula.$method::<i128>($($argument),*),
            _ => $formula.$method::<i64>($($argument),*),
        }
    };
}
pub(crate) use in_word;

impl Formula {
    pub(crate) fn all_terms(&self) -> impl Iterator<Item = &Term> {
        self.terms.iter().chain(&self.alternatives)
    }

    /// If steps follow from steps, values follow from values. The steps are then left to the
    /// encoding of the residuals, which unlike a running formula can give one row by itself.
    pub(crate) fn without_steps(self) -> Self {
        let is_step = |term: &Term| term.form == Form::Step && term.is_multiple();
        let is_of_steps = self.running && self.keys.is_empty() && self.alternatives.is_empty();
        if !(is_of_steps && self.terms.iter().all(is_step)) {
            return self;
        }
        let terms = self.terms.iter().map(|&term| Term { form: Form::Value, ..term }).collect();
        Self { running: false, terms, ..self }
    }

    /// Those of the residuals, which carry the nulls, and of the choices if there are alternatives.
    pub(crate) fn child_dtypes(&self, dtype: &DType) -> Vec<DType> {
        let residuals = residual_dtype(self.width, dtype);
        let choices = (!self.alternatives.is_empty()).then(|| PType::U8.into());
        std::iter::once(residuals).chain(choices).collect()
    }

    /// The formula in a word that the rows fit, and its children. `None` if a column is no operand.
    pub(crate) fn split(&self, chunk: &Chunk, target: usize) -> Result<Option<(Self, Vec<Plain>)>> {
        let (columns, rows) = (chunk.columns(), &chunk.columns()[target].rows);
        let operands = self.all_terms().flat_map(Term::columns);
        if !columns[target].is_operand()
            || self.all_terms().flat_map(Term::columns).any(|at| !columns[at].is_operand())
        {
            return Ok(None);
        }
        let sources = operands.map(|at| Ok((at, columns[at].rows.clone().into_array()?)));
        let sources = sources.collect::<Result<Sources>>()?;
        let keys = (!self.keys.is_empty()).then(|| chunk.keys(&self.keys)).transpose()?;
        let range = rows.clone().into_array()?.min_max_of(rows.validity().bitmap())?;
        let width = range.map_or(self.width, |range| range.width().max(self.width));
        let formula = Self { width, ..self.clone() };
        let children = in_word!(formula.split_in(rows, &sources, keys.as_deref()))?;
        Ok(Some((formula, children)))
    }

    pub(crate) fn restore(
        &self,
        dtype: &DType,
        children: &[Array],
        sources: &Sources,
    ) -> Result<Plain> {
        let keys = self.keys.iter().map(|key| &sources[key]);
        let keys = (!self.keys.is_empty()).then(|| Keys::of_arrays(keys)).transpose()?;
        let words = in_word!(self.restore_in(children, sources, keys.as_deref()))?;
        let width = dtype.ptype().map_or(self.width, PType::width);
        Plain::numbers(dtype.clone(), words.resize(width, false), children[0].validity()?)
    }

    fn split_in<W: Word>(
        &self,
        rows: &Plain,
        sources: &Sources,
        keys: Option<&Keys>,
    ) -> Result<Vec<Plain>> {
        let operands = Operands::<W>::new(self, sources, keys)?;
        let mut values = rows.words()?.to_buffer::<W>(rows.dtype().is_unsigned()).to_vec();
        let nulls = rows.validity().bitmap().map(|valid| !valid);
        for row in nulls.iter().flat_map(|nulls| nulls.ones()) {
            values[row] = if self.running { operands.previous(&values, row) } else { W::ZERO };
        }
        let mut residuals =
            if self.running { operands.in_form(&values, Form::Step) } else { values };
        let mut predicted = vec![W::ZERO; rows.len()];
        self.terms.iter().for_each(|term| operands.bind(term).add_to(&mut predicted));
        residuals
            .iter_mut()
            .zip(predicted)
            .for_each(|(left, part)| *left = left.wrapping_sub(part));

        let alternatives = self.alternatives.iter().map(|term| operands.bind(term)).collect_vec();
        let choices = (!alternatives.is_empty()).then(|| choose(&alternatives, &mut residuals));
        let dtype = self.child_dtypes(rows.dtype()).swap_remove(0);
        let residuals = Plain::numbers(dtype, residuals, rows.validity().clone())?;
        Ok(std::iter::once(residuals).chain(choices.map(Plain::primitive)).collect())
    }

    fn restore_in<W: Word>(
        &self,
        children: &[Array],
        sources: &Sources,
        keys: Option<&Keys>,
    ) -> Result<Words> {
        let operands = Operands::<W>::new(self, sources, keys)?;
        let values = Buffer::filled(children[0].len(), |values: &mut [W]| {
            children[0].reader()?.read(0, values)?;
            self.terms.iter().for_each(|term| operands.bind(term).add_to(values));
            if let Some(choices) = children.get(1) {
                let terms = self.alternatives.iter().map(|term| operands.bind(term)).collect_vec();
                for (row, &choice) in choices.to_buffer::<i8>()?.iter().enumerate() {
                    let Some(index) = usize::from(choice as u8).checked_sub(1) else { continue };
                    ensure!(index < terms.len(), "choice {choice} of {} alternatives", terms.len());
                    values[row] = values[row].wrapping_add(terms[index].at(row));
                }
            }
            zero_nulls(&children[0], values)?;
            if self.running {
                operands.accumulate(values);
            }
            Ok(())
        })?;
        Ok(values.into())
    }
}

/// Takes from each residual the alternative that leaves least, and returns the choices.
fn choose<W: Word>(alternatives: &[BoundTerm<'_, W>], residuals: &mut [W]) -> Vec<u8> {
    /// Another choice than the row before had must save more than it costs to store.
    const SWITCH_BITS: u32 = 2;
    let mut chosen = 1;
    let choices = residuals.iter_mut().enumerate().map(|(row, residual)| {
        let parts = std::iter::once(W::ZERO).chain(alternatives.iter().map(|term| term.at(row)));
        let options = parts.map(|part| residual.wrapping_sub(part)).zip(0..);
        let bits = |&(left, choice): &(W, u8)| {
            left.bit_length() + if choice == chosen { 0 } else { SWITCH_BITS }
        };
        (*residual, chosen) = options.min_by_key(bits).unwrap_or((*residual, 0));
        chosen
    });
    choices.collect()
}

fn zero_nulls<W: Word>(array: &Array, values: &mut [W]) -> Result<()> {
    if let Some(valid) = array.validity()?.bitmap() {
        (!valid).ones().for_each(|row| values[row] = W::ZERO);
    }
    Ok(())
}

/// The numbers that the terms of a formula read, each decoded once. A null counts as zero.
struct Operands<W> {
    previous_rows: Option<Vec<u32>>,
    numbers: HashMap<(usize, Form), Buffer<W>>,
}

impl<W: Word> Operands<W> {
    fn new(formula: &Formula, sources: &Sources, keys: Option<&Keys>) -> Result<Self> {
        let previous_rows = keys.map(Keys::previous_rows);
        let mut operands = Self { previous_rows, numbers: HashMap::new() };
        for index in formula.all_terms().flat_map(Term::columns).unique() {
            let column = &sources[&index];
            ensure!(is_exact_number(column.dtype()), "a formula cannot take {}", column.dtype());
            let values = Buffer::filled(column.len(), |values| {
                column.reader()?.read(0, values)?;
                zero_nulls(column, values)
            })?;
            operands.numbers.insert((index, Form::Value), values);
        }
        for &Term { column, form, .. } in formula.all_terms() {
            if !operands.numbers.contains_key(&(column, form)) {
                let numbers = operands.in_form(&operands.numbers[&(column, Form::Value)], form);
                operands.numbers.insert((column, form), numbers.into());
            }
        }
        Ok(operands)
    }

    #[inline(always)]
    fn previous(&self, values: &[W], row: usize) -> W {
        match &self.previous_rows {
            Some(rows) if rows[row] != NO_ROW => values[rows[row] as usize],
            None if row > 0 => values[row - 1],
            _ => W::ZERO,
        }
    }

    fn in_form(&self, values: &[W], form: Form) -> Vec<W> {
        let mut numbers: Vec<W> = match &self.previous_rows {
            _ if form == Form::Value => return values.to_vec(),
            Some(_) => (0..values.len()).map(|row| self.previous(values, row)).collect(),
            None => [&[W::ZERO], values].concat(),
        };
        numbers.truncate(values.len());
        if form == Form::Step {
            vectorized!(for (previous, value) in numbers.iter_mut().zip(values) {
                *previous = value.wrapping_sub(*previous);
            });
        }
        numbers
    }

    /// Turns steps back into values.
    fn accumulate(&self, steps: &mut [W]) {
        for row in 0..steps.len() {
            steps[row] = steps[row].wrapping_add(self.previous(steps, row));
        }
    }

    fn bind<'a>(&'a self, term: &'a Term) -> BoundTerm<'a, W> {
        let values = |column| &self.numbers[&(column, Form::Value)][..];
        let operand = &self.numbers[&(term.column, term.form)];
        BoundTerm { term, operand, times: term.times.map(values), over: term.over.map(values) }
    }
}

/// A term with the numbers of its columns.
struct BoundTerm<'a, W> {
    term: &'a Term,
    operand: &'a [W],
    times: Option<&'a [W]>,
    over: Option<&'a [W]>,
}

impl<W: Word> BoundTerm<'_, W> {
    #[inline(always)]
    fn at(&self, row: usize) -> W {
        let of_row = |numbers: &[W]| numbers[row];
        self.term.evaluate(self.operand[row], self.times.map(of_row), self.over.map(of_row))
    }

    fn add_to(&self, totals: &mut [W]) {
        if !self.term.is_multiple() {
            let rows = totals.iter_mut().enumerate();
            return rows.for_each(|(row, total)| *total = total.wrapping_add(self.at(row)));
        }
        let (rows, factor) =
            (totals.iter_mut().zip(self.operand), self.term.multiplier.resize::<W>());
        vectorized!(for (total, operand) in rows {
            *total = total.wrapping_add(operand.wrapping_mul(factor));
        });
    }
}
