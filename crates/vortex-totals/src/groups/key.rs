//! Gives each distinct value of a column an ID.

use arrow_schema::Field;
use vortex_array_core::{Array, BLOCK, DType, Plain, Result, Words, blocks};
use vortex_encodings::Constant;

use super::codes::{KnownCodes, translate};
use super::integers::Integers;
use super::strings::ByteStrings;
use super::{Ids, NULL, mark_nulls};
use crate::sortable::Sortable;
use crate::values::nullable_dtype;

/// The values that a key column has had. Some may belong to no row, as those of a dictionary.
pub(super) enum Key {
    /// Integers, dates and times.
    Integers(Integers, DType),
    Other(ByteStrings, Sortable),
}

impl Key {
    pub(super) fn new(field: &Field) -> Result<Self> {
        Ok(match nullable_dtype(field)? {
            dtype if dtype.is_integer() => Self::Integers(Integers::default(), dtype),
            _ => Self::Other(ByteStrings::default(), Sortable::new(field)?),
        })
    }

    /// The number of IDs, with that of null.
    pub(super) fn len(&self) -> usize {
        match self {
            Self::Integers(integers, _) => integers.values().len(),
            Self::Other(strings, _) => strings.len(),
        }
    }

    pub(super) fn nbytes(&self) -> usize {
        match self {
            Self::Integers(integers, _) => integers.nbytes(),
            Self::Other(strings, _) => strings.nbytes(),
        }
    }

    /// The ID of each row. A constant is looked up once, and a dictionary once for each value.
    pub(super) fn intern(&mut self, rows: &Array, known: &mut KnownCodes) -> Result<Ids> {
        if rows.view::<Constant>().is_some() && !rows.is_empty() {
            return Ok(Ids::Same(self.intern_each(&rows.slice(0..1)?)?[0]));
        }
        match rows.dictionary()? {
            Some((codes, values)) if values.len() < rows.len() => {
                return translate(&codes, &self.intern_each(&values)?).map(Ids::Each);
            }
            Some((codes, values))
                if matches!(values.dtype(), DType::Utf8(_) | DType::Binary(_)) =>
            {
                let intern = |new: &Array| self.intern_each(new);
                return known.translate(&codes, &values.decode()?, intern).map(Ids::Each);
            }
            _ => {}
        }
        self.intern_each(rows).map(Ids::Each)
    }

    fn intern_each(&mut self, rows: &Array) -> Result<Vec<u32>> {
        let mut ids = vec![NULL; rows.len()];
        let validity = match self {
            Self::Integers(integers, _) => {
                let (validity, mut reader) = (rows.validity()?, rows.reader()?);
                let mut scratch = [0; BLOCK];
                for block in blocks(0..rows.len()) {
                    let values = &mut scratch[..block.len()];
                    reader.read(block.start, values)?;
                    validity.slice(block.clone()).fill_nulls(values);
                    integers.intern(values, &mut ids[block]);
                }
                validity
            }
            Self::Other(strings, sortable) => {
                let rows = rows.decode()?;
                let encoded = sortable.encode(&rows)?;
                for block in blocks(0..rows.len()) {
                    strings.intern(&encoded, block.clone(), &mut ids[block]);
                }
                rows.validity().clone()
            }
        };
        mark_nulls(&mut ids, &validity);
        Ok(ids)
    }

    /// The values of some IDs.
    pub(super) fn values(&self, ids: &[u32]) -> Result<Plain> {
        match self {
            Self::Integers(integers, dtype) => {
                let values: Vec<_> = ids.iter().map(|&id| integers.values()[id as usize]).collect();
                let width = dtype.ptype().expect("integers are primitive").width();
                let validity = ids.iter().map(|&id| id != NULL).collect();
                Plain::numbers(dtype.clone(), Words::from(values).resize(width, false), validity)
            }
            Self::Other(strings, sortable) => {
                let encoded = ids.iter().map(|&id| (id != NULL).then(|| strings.get(id)));
                sortable.decode(&encoded.collect::<Vec<_>>())
            }
        }
    }

    /// All IDs in the order of their values, with null last.
    pub(super) fn sorted(&self) -> Vec<u32> {
        let mut ids = match self {
            Self::Integers(integers, dtype) => integers.sorted(dtype.is_unsigned()),
            Self::Other(strings, _) => strings.sorted(),
        };
        ids.push(NULL);
        ids
    }
}
