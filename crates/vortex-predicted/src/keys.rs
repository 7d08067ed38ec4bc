//! Numbers the distinct rows of key columns.

use std::collections::HashMap;
use std::hash::Hash;

use foldhash::fast::RandomState;
use itertools::Either;
use vortex_array_core::{Array, DType, Plain, Result, Values, bail, with_word};

/// The key of each row, numbered in the order of first appearance. Null is a key like any other.
#[derive(Clone, Debug)]
pub(crate) struct Keys {
    pub(crate) codes: Vec<u32>,
    pub(crate) count: usize,
}

/// In [`Keys::previous_rows`], the mark of a key's first row.
pub(crate) const NO_ROW: u32 = u32::MAX;

impl Keys {
    pub(crate) fn supports(dtype: &DType) -> bool {
        dtype.is_number()
            || matches!(dtype.storage(), DType::Bool(_) | DType::Utf8(_) | DType::Binary(_))
    }

    /// The keys of one or more columns with the same rows.
    pub(crate) fn of_columns<'a>(columns: impl IntoIterator<Item = &'a Array>) -> Result<Self> {
        let mut all: Option<Self> = None;
        for column in columns {
            all = Some(match (all, Self::of_array(column)?) {
                (Some(earlier), keys) => earlier.and(&keys),
                (None, keys) => keys,
            });
        }
        let Some(all) = all else { bail!("a key has no column") };
        Ok(all)
    }

    /// A dictionary needs only its values hashed, and not each row.
    fn of_array(array: &Array) -> Result<Self> {
        let Some((codes, values)) = array.dictionary()? else {
            return Self::of_rows(&array.decode()?);
        };
        let (valid, codes) = (array.validity()?, codes.to_buffer::<i64>()?);
        let values = Self::of_array(&values)?;
        let (mut renamed, mut count) = (vec![NO_ROW; values.count + 1], 0);
        let mut keys = Vec::with_capacity(codes.len());
        for (row, &code) in codes.iter().enumerate() {
            let value = match values.codes.get(code as usize) {
                _ if !valid.is_valid(row) => values.count,
                Some(&value) => value as usize,
                None => bail!("code {code} of {} values", values.codes.len()),
            };
            if renamed[value] == NO_ROW {
                renamed[value] = count;
                count += 1;
            }
            keys.push(renamed[value]);
        }
        Ok(Self { codes: keys, count: count as usize })
    }

    pub(crate) fn of_rows(rows: &Plain) -> Result<Self> {
        fn with_nulls<T: Copy + Eq + Hash>(rows: &Plain, values: impl Iterator<Item = T>) -> Keys {
            Keys::number(match rows.validity().bitmap() {
                None => Either::Left(values.map(Some)),
                Some(valid) => Either::Right(valid.iter().zip(values).map(|(v, x)| v.then_some(x))),
            })
        }
        Ok(match rows.values() {
            Values::Bool(bits) => with_nulls(rows, bits.iter()),
            Values::Strings(strings) => with_nulls(rows, strings.iter()),
            Values::Numbers(words) => {
                with_word!(words.width(), W => with_nulls(rows, words.as_slice::<W>().iter().copied()))
            }
            _ => bail!("{} cannot be a key", rows.dtype()),
        })
    }

    fn number<T: Copy + Eq + Hash>(values: impl Iterator<Item = T>) -> Self {
        let (mut seen, mut last) = (HashMap::with_hasher(RandomState::default()), None);
        let codes = values.map(|value| match last {
            Some((before, code)) if before == value => code,
            _ => {
                let next = seen.len() as u32;
                last.insert((value, *seen.entry(value).or_insert(next))).1
            }
        });
        Self { codes: codes.collect(), count: seen.len() }
    }

    /// The keys of both columns together.
    pub(crate) fn and(&self, other: &Self) -> Self {
        let pairs = self.codes.iter().zip(&other.codes);
        Self::number(pairs.map(|(&high, &low)| u64::from(high) << 32 | u64::from(low)))
    }

    /// For each row, the last one before it with the same key.
    pub(crate) fn previous_rows(&self) -> Vec<u32> {
        let mut last = vec![NO_ROW; self.count];
        let rows = self.codes.iter().zip(0..);
        rows.map(|(&code, row)| std::mem::replace(&mut last[code as usize], row)).collect()
    }
}
