//! Gives each distinct combination of keys an ID.
//!
//! Each key column numbers its own values. The ID of the keys so far and that of the next key then
//! form one integer, which is numbered in turn.

mod codes;
mod integers;
mod key;
mod strings;
mod table;

use std::fmt::Display;

use arrow_schema::Field;
use vortex_array_core::{Array, BLOCK, Error, ErrorKind, Plain, Result, Validity, blocks};
use vortex_arrow::in_column;

use self::codes::KnownCodes;
use self::integers::Integers;
use self::key::Key;

/// The ID of null in a key column.
const NULL: u32 = 0;
/// The 32 bits of hash in a table tell no more slots apart than twice this.
const MAX_IDS: usize = 1 << 31;

/// The source of an error of the kind `Limit` that says that the groups have outgrown theirs.
#[derive(Debug, thiserror::Error)]
#[error("too many groups")]
pub struct TooManyGroups;

impl TooManyGroups {
    /// Whether this is the cause of an error.
    pub fn caused(error: &Error) -> bool {
        std::error::Error::source(error).is_some_and(|source| source.is::<Self>())
    }

    pub(crate) fn error(message: impl Display) -> Error {
        Error::new(ErrorKind::Limit, message).with_source(Self)
    }
}

/// The group IDs of some rows.
#[derive(Debug)]
pub enum Ids {
    /// All rows have this one.
    Same(u32),
    /// One for each row.
    Each(Vec<u32>),
}

impl Ids {
    /// The ID of a row.
    #[inline]
    pub fn get(&self, row: usize) -> u32 {
        match self {
            Self::Same(id) => *id,
            Self::Each(ids) => ids[row],
        }
    }
}

/// The groups that have been seen. Some IDs belong to no row. Without keys there is one group.
pub struct Groups {
    keys: Vec<Key>,
    /// One for each key.
    codes: Vec<KnownCodes>,
    /// For each key after the first, its pairs with the keys before it.
    pairs: Vec<Integers>,
}

impl Groups {
    /// No groups, for keys of these types.
    ///
    /// # Errors
    ///
    /// If a type has no order.
    pub fn new<'a>(keys: impl Iterator<Item = &'a Field>) -> Result<Self> {
        let keys = keys.map(|field| Key::new(field).map_err(in_column(field.name())));
        let keys = keys.collect::<Result<Vec<_>>>()?;
        let codes = keys.iter().map(|_| KnownCodes::default()).collect();
        Ok(Self { codes, pairs: keys.iter().skip(1).map(|_| Integers::default()).collect(), keys })
    }

    /// The number of IDs.
    #[expect(clippy::len_without_is_empty, reason = "there is always one ID")]
    pub fn len(&self) -> usize {
        let pairs = self.pairs.last().map(|pairs| pairs.values().len());
        pairs.or(self.keys.first().map(Key::len)).unwrap_or(1)
    }

    pub(crate) fn nbytes(&self) -> usize {
        self.keys.iter().map(Key::nbytes).chain(self.pairs.iter().map(Integers::nbytes)).sum()
    }

    /// The group of each row, given an array of so many rows for each key.
    ///
    /// # Errors
    ///
    /// If an array cannot be decoded, or there are more than 2^31 groups.
    pub fn intern<'a>(
        &mut self,
        columns: impl Iterator<Item = &'a Array>,
        rows: usize,
    ) -> Result<Ids> {
        if self.keys.iter().map(Key::len).fold(self.len(), usize::max) + rows > MAX_IDS {
            return Err(TooManyGroups::error(format_args!("there are more than {MAX_IDS} groups")));
        }
        let keys = self.keys.iter_mut().zip(&mut self.codes);
        let mut ids = keys.zip(columns).map(|((key, codes), rows)| key.intern(rows, codes));
        let first = ids.next().unwrap_or(Ok(Ids::Same(0)))?;
        ids.zip(&mut self.pairs)
            .try_fold(first, |before, (next, pairs)| Ok(intern_pairs(pairs, &before, &next?, rows)))
    }

    /// The keys of some groups, as a column for each.
    ///
    /// # Errors
    ///
    /// If the keys are too large for one array.
    pub fn keys(&self, groups: &[u32]) -> Result<Vec<Plain>> {
        let (mut ids, mut columns) = (groups.to_vec(), Vec::new());
        for (key, pairs) in self.keys.iter().rev().zip(self.pairs.iter().rev()) {
            let own: Vec<_>;
            (ids, own) = ids.iter().map(|&id| unpair(pairs.values()[id as usize])).unzip();
            columns.push(key.values(&own)?);
        }
        columns.extend(self.keys.first().map(|key| key.values(&ids)).transpose()?);
        columns.reverse();
        Ok(columns)
    }

    /// The groups in the order of their keys, with nulls last.
    pub fn sorted(&self) -> Vec<u32> {
        let mut order = self.keys.first().map_or_else(|| vec![0], Key::sorted);
        let mut count = order.len();
        for (key, pairs) in self.keys.iter().skip(1).zip(&self.pairs) {
            let (major, minor) = (ranks(&order, count), ranks(&key.sorted(), key.len()));
            count = pairs.values().len();
            order = pairs.sorted_by(|both| {
                let (before, next) = unpair(both);
                pair(major[before as usize], minor[next as usize]) as u64
            });
        }
        order
    }
}

fn intern_pairs(pairs: &mut Integers, before: &Ids, next: &Ids, rows: usize) -> Ids {
    if let (Ids::Same(before), Ids::Same(next)) = (before, next) {
        let mut id = [0];
        pairs.intern(&[pair(*before, *next)], &mut id);
        return Ids::Same(id[0]);
    }
    let (mut ids, mut scratch) = (vec![0; rows], Vec::with_capacity(BLOCK));
    for block in blocks(0..rows) {
        scratch.clear();
        scratch.extend(block.clone().map(|row| pair(before.get(row), next.get(row))));
        pairs.intern(&scratch, &mut ids[block]);
    }
    Ids::Each(ids)
}

fn mark_nulls(ids: &mut [u32], validity: &Validity) {
    if let Some(valid) = validity.bitmap() {
        (!valid).ones().for_each(|row| ids[row] = NULL);
    }
}

fn pair(high: u32, low: u32) -> i64 {
    i64::from(high) << 32 | i64::from(low)
}

fn unpair(both: i64) -> (u32, u32) {
    ((both >> 32) as u32, both as u32)
}

/// The place in an order of each of so many IDs.
fn ranks(order: &[u32], count: usize) -> Vec<u32> {
    let mut ranks = vec![0; count];
    order.iter().zip(0..).for_each(|(&id, rank)| ranks[id as usize] = rank);
    ranks
}
