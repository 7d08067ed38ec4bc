//! `row[i] = round(column[i] * rates[key[i]] / 2^shift) + residuals[i]`

use vortex_array_core::{
    Array, DType, DecimalType, Nullability, Plain, Result, Validity, Width, i256,
};
use vortex_encodings::Dict;

use crate::Chunk;
use crate::formula::{Formula, signed_bits};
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

/// The formula reads each row's rate as if it were the column with this index.
const RATES: usize = usize::MAX;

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

    fn formula(&self) -> Formula {
        let terms = vec![Term { times: Some(RATES), ..self.term() }];
        Formula {
            width: self.width,
            keys: Vec::new(),
            running: false,
            terms,
            alternatives: Vec::new(),
        }
    }

    /// Those of the residuals, the rates and the keys.
    pub(crate) fn child_dtypes(&self, dtype: &DType) -> Vec<DType> {
        [self.formula().child_dtypes(dtype), self.lookup.child_dtypes(&RATE_DTYPE)].concat()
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
        let positions = groups.keys.codes.iter().map(|&key| places[key as usize]).collect();
        let width = width.unwrap_or(Width::W256);
        let fitted = Self { column: self.column, shift: shift as u8, width, lookup: groups.lookup };
        let (source, table) = (source.clone().into_array()?, rates.clone().into_array()?);
        let operands = fitted.operands(source, Plain::primitive(positions), table)?;
        let mut children = fitted.formula().children(rows, &operands, None)?;
        children.extend([rates].into_iter().chain(groups.stored_keys));
        Ok(Some((fitted, children)))
    }

    pub(crate) fn restore(
        &self,
        dtype: &DType,
        children: &[Array],
        sources: &Sources,
    ) -> Result<Plain> {
        let (residuals, table) = children.split_at(1);
        let positions = self.lookup.positions(table, sources)?;
        let operands = self.operands(sources[&self.column].clone(), positions, table[0].clone())?;
        self.formula().restore(dtype, residuals, &operands)
    }

    fn operands(&self, column: Array, positions: Plain, rates: Array) -> Result<Sources> {
        Ok([(self.column, column), (RATES, Dict::array(positions.into_array()?, rates)?)].into())
    }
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
