//! The smallest or the largest value of each of many groups.

use std::cmp::Ordering;

use arrow_schema::Field;
use vortex_array_core::{Array, DType, Plain, Result, Width, Words, compute, i256};

use crate::groups::Ids;
use crate::sortable::Sortable;
use crate::values::{for_each_number, nullable_dtype};

/// The minimum or the maximum of each group, for a column of any type.
pub struct Extremes {
    /// How a value compares with the one that it replaces.
    better: Ordering,
    best: Best,
}

enum Best {
    /// Integers, decimals, dates and times.
    Numbers {
        values: Vec<Option<i256>>,
        dtype: DType,
    },
    Other {
        values: Vec<Option<Vec<u8>>>,
        sortable: Sortable,
        bytes: usize,
    },
}

impl Extremes {
    /// No groups. `better` is `Less` for minima and `Greater` for maxima.
    ///
    /// # Errors
    ///
    /// If the type has no order.
    pub fn new(field: &Field, better: Ordering) -> Result<Self> {
        let best = match nullable_dtype(field)? {
            dtype if dtype.is_integer() || dtype.decimal().is_some() => {
                Best::Numbers { values: Vec::new(), dtype }
            }
            _ => Best::Other { values: Vec::new(), sortable: Sortable::new(field)?, bytes: 0 },
        };
        Ok(Self { better, best })
    }

    /// Sets the number of groups. New ones have no value.
    pub fn resize(&mut self, groups: usize) {
        match &mut self.best {
            Best::Numbers { values, .. } => values.resize(groups, None),
            Best::Other { values, .. } => values.resize(groups, None),
        }
    }

    pub(crate) fn nbytes(&self) -> usize {
        match &self.best {
            Best::Numbers { values, .. } => size_of_val(&values[..]),
            Best::Other { values, bytes, .. } => size_of_val(&values[..]) + bytes,
        }
    }

    /// Offers each row to its group, which must exist.
    ///
    /// # Errors
    ///
    /// If the rows cannot be decoded.
    pub fn add(&mut self, rows: &Array, groups: &Ids) -> Result<()> {
        let better = self.better;
        match &mut self.best {
            Best::Numbers { values, .. } => {
                let mut offer = |group: usize, value: i256| {
                    if values[group].is_none_or(|best| value.cmp(&best) == better) {
                        values[group] = Some(value);
                    }
                };
                match groups {
                    Ids::Each(groups) => for_each_number(rows, groups, &rows.validity()?, offer)?,
                    Ids::Same(group) => {
                        if let Some(found) = compute::min_max(rows, None)? {
                            offer(*group as usize, found.min());
                            offer(*group as usize, found.max());
                        }
                    }
                }
            }
            Best::Other { values, sortable, bytes } => {
                let rows = rows.decode()?;
                let encoded = sortable.encode(&rows)?;
                let valid = encoded.iter().enumerate();
                for (row, value) in valid.filter(|&(row, _)| rows.validity().is_valid(row)) {
                    let best = &mut values[groups.get(row) as usize];
                    if best.as_deref().is_none_or(|best| value.cmp(best) == better) {
                        let best = best.get_or_insert_default();
                        *bytes = *bytes + value.len() - best.len();
                        value.clone_into(best);
                    }
                }
            }
        }
        Ok(())
    }

    /// The value of each of some groups, which is null if it has had none.
    ///
    /// # Errors
    ///
    /// If the values are too large for one array.
    pub fn values(&self, groups: &[u32]) -> Result<Plain> {
        match &self.best {
            Best::Numbers { values, dtype } => {
                let values = groups.iter().map(|&group| values[group as usize]);
                let validity = values.clone().map(|value| value.is_some()).collect();
                let words = Words::from(values.map(Option::unwrap_or_default).collect::<Vec<_>>());
                let width = dtype.ptype().map_or(Width::W256, |ptype| ptype.width());
                Plain::numbers(dtype.clone(), words.resize(width, false), validity)
            }
            Best::Other { values, sortable, .. } => {
                let values = groups.iter().map(|&group| values[group as usize].as_deref());
                sortable.decode(&values.collect::<Vec<_>>())
            }
        }
    }
}
