//! `row[i] = round(column[i] * rates[key[i]] / 2^shift) + residuals[i]`

use itertools::izip;
use vortex_array_core::{
    Array, Buffer, DType, DecimalType, Nullability, PType, Plain, Result, Validity, Width, Word,
    Words, blocks, ensure, i256,
};

use crate::Chunk;
use crate::formula::{in_word, is_exact_number, residual_dtype, signed_bits};
use crate::lookup::{Groups, Lookup};
use crate::relation::Sources;
use crate::term::{Form, Term};

/// A column times a rate that each key has, such as the price of a token.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Rate {
    pub(crate) column: usize,
    pub(crate) shift: u8,
    pub(crate) width: Width,
    /// One rate for each stored key.
    pub(crate) lookup: Lookup,
}

const RATE_DTYPE: DType = DType::Decimal(DecimalType::WIDEST_INTEGER, Nullability::NonNullable);

impl Rate {
    /// The shift and the word are left for [`split`](Self::split) to fit.
    pub(crate) fn new(column: usize, keys: Vec<usize>) -> Self {
        let lookup = Lookup { multipliers: Some(vec![1; keys.len()]), keys, has_lists: false };
        Self { column, shift: 0, width: Width::W64, lookup }
    }

    pub(crate) fn term(&self) -> Term {
        Term { shift: self.shift, ..Term::multiple(self.column, Form::Value, i256::ONE) }
    }

    /// Those of the residuals, the rates and the keys.
    pub(crate) fn child_dtypes(&self, dtype: &DType) -> Vec<DType> {
        [vec![residual_dtype(self.width, dtype)], self.lookup.child_dtypes(&RATE_DTYPE)].concat()
    }

    /// The relation as it suits these rows, and its children. `None` if a column is no integer.
    pub(crate) fn split(&self, chunk: &Chunk, target: usize) -> Result<Option<(Self, Vec<Plain>)>> {
        let (source, target) = (&chunk.columns()[self.column], &chunk.columns()[target]);
        let groups = self.lookup.group(chunk)?;
        if groups.stored_keys.is_none() || !source.is_operand() || !target.is_operand() {
            return Ok(None);
        }
        let (source, rows) = (&source.rows, &target.rows);
        let bits = signed_bits(rows)?;
        let shift = signed_bits(source)?.min(254_u32.saturating_sub(bits));
        let width = [Width::W64, Width::W128].into_iter().find(|it| bits + shift + 2 <= it.bits());
        let rates = rates(source, rows, &groups, shift)?;
        let places = groups.places();
        let positions: Vec<_> = groups.keys.codes.iter().map(|&key| places[key as usize]).collect();
        let width = width.unwrap_or(Width::W256);
        let fitted = Self { column: self.column, shift: shift as u8, width, lookup: groups.lookup };
        let [all, source, table] = [rows, source, &rates].map(|it| it.clone().into_array());
        let (all, source, table) = (all?, source?, table?);
        let residuals = in_word!(fitted.combine(&all, Sign::Minus, &source, &table, &positions))?;
        let dtype = residual_dtype(width, rows.dtype());
        let residuals = Plain::numbers(dtype, residuals, rows.validity().clone())?;
        Ok(Some((fitted, [residuals, rates].into_iter().chain(groups.stored_keys).collect())))
    }

    pub(crate) fn restore(
        &self,
        dtype: &DType,
        children: &[Array],
        sources: &Sources,
    ) -> Result<Plain> {
        let (residuals, table, source) = (&children[0], &children[1..], &sources[&self.column]);
        ensure!(is_exact_number(source.dtype()), "a rate cannot apply to {}", source.dtype());
        let positions = self.lookup.positions(table, sources)?;
        let positions = positions.words()?.as_slice();
        let words = in_word!(self.combine(residuals, Sign::Plus, source, &table[0], positions))?;
        let width = dtype.ptype().map_or(self.width, PType::width);
        Plain::numbers(dtype.clone(), words.resize(width, false), residuals.validity()?)
    }

    /// Adds to some numbers, or takes from them, the source times each row's rate, block by block.
    fn combine<W: Word>(
        &self,
        numbers: &Array,
        sign: Sign,
        source: &Array,
        rates: &Array,
        positions: &[u32],
    ) -> Result<Words> {
        let (term, rates, valid) = (self.term(), rates.to_buffer::<W>()?, source.validity()?);
        let (mut numbers, mut source) = (numbers.reader::<W>()?, source.reader::<W>()?);
        let combined = Buffer::filled(positions.len(), |all: &mut [W]| {
            blocks(0..all.len()).try_for_each(|rows| {
                let out = &mut all[rows.clone()];
                numbers.read(rows.start, out)?;
                for (row, out, &given) in izip!(rows.clone(), out, source.block(rows)?) {
                    if given != W::ZERO && valid.is_valid(row) {
                        let part = term.evaluate(given, Some(rates[positions[row] as usize]), None);
                        *out = match sign {
                            Sign::Plus => out.wrapping_add(part),
                            Sign::Minus => out.wrapping_sub(part),
                        };
                    }
                }
                Result::<()>::Ok(())
            })
        })?;
        Ok(combined.into())
    }
}

#[derive(Clone, Copy)]
enum Sign {
    Plus,
    Minus,
}

/// The rate of each key, from its largest row, whose rounding matters least.
fn rates(source: &Plain, rows: &Plain, groups: &Groups, shift: u32) -> Result<Plain> {
    let sizes = source.words()?.to_buffer::<i128>(source.dtype().is_unsigned());
    let valid = source.validity().and(rows.validity());
    let mut largest = vec![(0, 0); groups.keys.count()];
    for (row, (&key, size)) in groups.keys.codes.iter().zip(sizes.iter()).enumerate() {
        if size.unsigned_abs() > largest[key as usize].0 && valid.is_valid(row) {
            largest[key as usize] = (size.unsigned_abs(), row);
        }
    }
    let (sizes, at): (Vec<_>, Vec<_>) = groups.order.iter().map(|&key| largest[key]).unzip();
    let numbers = |rows: &Plain| {
        Result::<_>::Ok(rows.take(&at)?.words()?.to_buffer::<i256>(rows.dtype().is_unsigned()))
    };
    let (given, wanted) = (numbers(source)?, numbers(rows)?);
    let rate =
        |key: usize| (wanted[key] << shift).checked_div(given[key]).filter(|_| sizes[key] > 0);
    let rates: Vec<_> = (0..at.len()).map(|key| rate(key).unwrap_or_default()).collect();
    Plain::numbers(RATE_DTYPE, rates, Validity::ALL_VALID)
}
