//! Numbers the distinct rows of key columns.

use std::sync::Arc;

use vortex_array_core::{Array, DType, Distinct, Plain, Result, Validity, bail, ensure};

/// The key of each row, numbered in the order of first use. Null is a key like any other.
#[derive(Clone, Debug)]
pub(crate) struct Keys {
    pub(crate) codes: Vec<u32>,
    /// The first row of each key.
    pub(crate) first_rows: Vec<usize>,
}

/// In [`Keys::previous_rows`], the mark of a key's first row.
pub(crate) const NO_ROW: u32 = u32::MAX;

impl Keys {
    pub(crate) fn supports(dtype: &DType) -> bool {
        dtype.is_number()
            || matches!(dtype.storage(), DType::Bool(_) | DType::Utf8(_) | DType::Binary(_))
    }

    /// Gives null its place among the distinct values.
    pub(crate) fn new(Distinct { mut codes, mut first_rows }: Distinct, valid: &Validity) -> Self {
        let nulls = valid.bitmap().map(|valid| !valid);
        if let Some(nulls) = nulls
            && let Some(first_null) = nulls.ones().next()
        {
            let null_code = first_rows.partition_point(|&row| row < first_null);
            first_rows.insert(null_code, first_null);
            codes.iter_mut().for_each(|code| *code += u32::from(*code >= null_code as u32));
            nulls.ones().for_each(|row| codes[row] = null_code as u32);
        }
        Self { codes, first_rows }
    }

    pub(crate) fn of_rows(rows: &Plain) -> Result<Self> {
        ensure!(Self::supports(rows.dtype()), "{} cannot be a key", rows.dtype());
        Ok(Self::new(Distinct::of(rows)?, rows.validity()))
    }

    /// The keys of one or more columns with the same rows.
    pub(crate) fn of_arrays<'a>(columns: impl IntoIterator<Item = &'a Array>) -> Result<Arc<Self>> {
        Self::combine(columns.into_iter().map(|column| Self::of_array(column).map(Arc::new)))
    }

    pub(crate) fn combine(
        mut columns: impl Iterator<Item = Result<Arc<Self>>>,
    ) -> Result<Arc<Self>> {
        let Some(first) = columns.next() else { bail!("a key has no column") };
        columns.try_fold(first?, |all, next| all.and(&*next?).map(Arc::new))
    }

    /// A dictionary needs only its values hashed, and not each row.
    fn of_array(array: &Array) -> Result<Self> {
        let Some((codes, values)) = array.dictionary()? else {
            return Self::of_rows(&array.decode()?);
        };
        let (valid, codes) = (array.validity()?, codes.to_buffer::<i64>()?);
        let values = Self::of_array(&values)?;
        let mut renumbered = vec![NO_ROW; values.count() + 1];
        let mut keys = Self { codes: vec![0; codes.len()], first_rows: Vec::new() };
        for (row, (&code, key)) in codes.iter().zip(&mut keys.codes).enumerate() {
            let value = match values.codes.get(code as usize) {
                _ if !valid.is_valid(row) => values.count(),
                Some(&value) => value as usize,
                None => bail!("code {code} of {} values", values.codes.len()),
            };
            if renumbered[value] == NO_ROW {
                renumbered[value] = keys.first_rows.len() as u32;
                keys.first_rows.push(row);
            }
            *key = renumbered[value];
        }
        Ok(keys)
    }

    pub(crate) fn count(&self) -> usize {
        self.first_rows.len()
    }

    /// How many rows each key has.
    pub(crate) fn row_counts(&self) -> Vec<u32> {
        let mut counts = vec![0; self.count()];
        self.codes.iter().for_each(|&code| counts[code as usize] += 1);
        counts
    }

    /// The keys of both columns together.
    pub(crate) fn and(&self, other: &Self) -> Result<Self> {
        let (pairs, count) = (self.codes.iter().zip(&other.codes), other.count() as u64);
        let pairs = pairs.map(|(&high, &low)| u64::from(high) * count + u64::from(low));
        Self::of_rows(&Plain::primitive(pairs.collect()))
    }

    /// For each row, the last one before it with the same key.
    pub(crate) fn previous_rows(&self) -> Vec<u32> {
        let mut last = vec![NO_ROW; self.count()];
        let rows = self.codes.iter().zip(0..);
        rows.map(|(&code, row)| std::mem::replace(&mut last[code as usize], row)).collect()
    }
}
