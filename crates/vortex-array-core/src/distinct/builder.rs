//! A numbering that lasts from batch to batch.

use std::hash::BuildHasher;
use std::ops::Range;

use bytes::Bytes;
use foldhash::fast::RandomState;

use super::table::Table;
use super::too_many;
use crate::plain::check_rows;
use crate::simd::{CACHE_LINE, prefetch};
use crate::{DType, Plain, Result, Strings, Validity, Values, Width, Words, ensure};

/// A dictionary that grows as rows arrive. Codes count up in the order of first use, as in
/// [`Distinct`](crate::Distinct).
///
/// ```
/// use vortex_array_core::{DictionaryBuilder, PType, Plain};
///
/// let mut builder = DictionaryBuilder::new(&PType::I64.into())?;
/// assert_eq!(builder.insert(&Plain::primitive(vec![7_i64, 9]))?, [0, 1]);
/// assert_eq!(builder.insert(&Plain::primitive(vec![4_i64, 7]))?, [2, 0]);
/// assert_eq!(builder.values(1..3)?, Plain::primitive(vec![9_i64, 4]));
/// # Ok::<(), vortex_array_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct DictionaryBuilder {
    dtype: DType,
    hasher: RandomState,
    table: Table,
    bytes: Vec<u8>,
    /// Where each value starts in `bytes`, and where the last one ends.
    offsets: Vec<usize>,
}

impl DictionaryBuilder {
    /// An empty dictionary.
    ///
    /// # Errors
    ///
    /// If the dtype is not of numbers, text or byte strings.
    pub fn new(dtype: &DType) -> Result<Self> {
        let is_string = matches!(dtype.storage(), DType::Utf8(_) | DType::Binary(_));
        ensure!(is_string || dtype.is_number(), "no dictionary can be built of {dtype}");
        Ok(Self {
            dtype: dtype.clone(),
            hasher: RandomState::default(),
            table: Table::with_capacity(256),
            bytes: Vec::new(),
            offsets: vec![0],
        })
    }

    /// Adds the values that are new, and returns the code of each row. A null row repeats the code
    /// before it, or is zero.
    ///
    /// # Errors
    ///
    /// If the rows have another dtype, nullability apart, or could bring the values past 2^31.
    pub fn insert(&mut self, rows: &Plain) -> Result<Vec<u32>> {
        let (found, own) = (rows.dtype(), &self.dtype);
        ensure!(found.non_nullable() == own.non_nullable(), "{found} in a dictionary of {own}");
        if self.len() + rows.len() > Table::MAX_LEN {
            return Err(too_many());
        }
        Ok(match rows.values() {
            Values::Strings(strings) => self.insert_all(strings.iter(), rows.validity()),
            _ => {
                let words = rows.words()?.resize(self.width(), false);
                self.insert_all(words.bytes().chunks(words.width().bytes()), rows.validity())
            }
        })
    }

    /// The number of values.
    pub fn len(&self) -> usize {
        self.table.len()
    }

    /// Whether there are no values.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The bytes that the values and their index take.
    pub fn nbytes(&self) -> usize {
        self.bytes.len() + size_of_val(&self.offsets[..]) + self.table.nbytes()
    }

    /// Forgets all but the first `len` values.
    pub fn truncate(&mut self, len: usize) {
        if len < self.len() {
            self.table.rebuild(len);
            self.bytes.truncate(self.offsets[len]);
            self.offsets.truncate(len + 1);
        }
    }

    /// A copy of the values with these codes.
    ///
    /// # Errors
    ///
    /// If the codes are out of bounds, or the strings take 2^31 bytes or more.
    pub fn values(&self, codes: Range<usize>) -> Result<Plain> {
        check_rows(&codes, self.len())?;
        let values = if self.dtype.is_number() {
            let bytes = &self.bytes[self.offsets[codes.start]..self.offsets[codes.end]];
            Values::Numbers(Words::from_bytes(Bytes::copy_from_slice(bytes), self.width())?)
        } else {
            let value = |code: usize| &self.bytes[self.offsets[code]..self.offsets[code + 1]];
            Values::Strings(Strings::from_rows(codes.clone().map(value))?)
        };
        Plain::new(self.dtype.clone(), codes.len(), values, Validity::ALL_VALID)
    }

    /// Decimals come in any width, and are kept in the widest.
    fn width(&self) -> Width {
        self.dtype.ptype().map_or(Width::W256, |ptype| ptype.width())
    }

    fn insert_all<'a>(
        &mut self,
        values: impl Iterator<Item = &'a [u8]>,
        validity: &Validity,
    ) -> Vec<u32> {
        /// A look-up misses the cache three times in a row, so those of a group are started together.
        const GROUP: usize = 32;
        let Self { hasher, table, bytes, offsets, .. } = self;
        let mut hashed = values.map(|value| (hasher.hash_one(value), value));
        let (mut codes, mut code) = (Vec::with_capacity(hashed.size_hint().0), 0);
        let mut group = Vec::with_capacity(GROUP);
        loop {
            group.extend(hashed.by_ref().take(GROUP));
            if group.is_empty() {
                return codes;
            }
            for &(hash, _) in &group {
                let start = offsets[table.guess(hash).min(table.len())];
                prefetch(&bytes[start..bytes.len().min(start + 2 * CACHE_LINE)]);
            }
            for (hash, value) in group.drain(..) {
                if validity.is_valid(codes.len()) {
                    let has_value = |code: usize| bytes[offsets[code]..offsets[code + 1]] == *value;
                    code = table.code(hash, has_value);
                    if table.len() == offsets.len() {
                        bytes.extend_from_slice(value);
                        offsets.push(bytes.len());
                    }
                }
                codes.push(code);
            }
        }
    }
}
