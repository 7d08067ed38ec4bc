//! `row[i] = values[starts[key[i]] + ranks[i]]`

use std::cmp::Reverse;
use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use vortex_array_core::{
    Array, BLOCK, Buffer, DType, PType, Plain, Reader, Result, Validity, bail, ensure, vectorized,
};

use crate::chunk::Chunk;
use crate::formula::is_exact_number;
use crate::keys::Keys;
use crate::relation::Sources;

/// A table with one value, or a list of values, for each key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Lookup {
    pub(crate) keys: Vec<usize>,
    pub(crate) has_lists: bool,
    /// If the table stores its keys, the factor of each key column in the integer that they make.
    /// Otherwise the table is in the order of first use, which only all rows together tell.
    pub(crate) multipliers: Option<Vec<i64>>,
}

/// The rows of a chunk by their key.
pub(crate) struct Groups {
    /// With the multipliers that suit the chunk.
    pub(crate) lookup: Lookup,
    pub(crate) keys: Arc<Keys>,
    /// The keys in the order of the table.
    pub(crate) order: Vec<usize>,
    pub(crate) stored_keys: Option<Plain>,
}

impl Groups {
    /// The place of each key in the table.
    pub(crate) fn places(&self) -> Vec<u32> {
        let mut places = vec![0; self.order.len()];
        self.order.iter().zip(0..).for_each(|(&key, place)| places[key] = place);
        places
    }
}

/// What a null counts as in a stored key. Few columns hold it, and no dictionary's codes do.
const NULL_KEY: i64 = -1;

impl Lookup {
    /// Those of the values, of the lengths and the ranks if there are lists, and of stored keys.
    pub(crate) fn child_dtypes(&self, dtype: &DType) -> Vec<DType> {
        let lists = self.has_lists.then_some([PType::U32; 2]).into_iter().flatten();
        let keys = self.multipliers.as_ref().map(|_| PType::I64);
        std::iter::once(dtype.clone()).chain(lists.chain(keys).map(DType::from)).collect()
    }

    /// The look-up as it suits these rows, and its children.
    pub(crate) fn split(&self, chunk: &Chunk, target: usize) -> Result<(Self, Vec<Plain>)> {
        let (groups, rows) = (self.group(chunk)?, &chunk.columns()[target].rows);
        let mut children = split_lists(rows, &*chunk.keys(&[target])?, &groups)?;
        let lookup = Self { has_lists: children.len() > 1, ..groups.lookup };
        children.extend(groups.stored_keys);
        Ok((lookup, children))
    }

    /// Groups the rows by key. Keys that are no integers are not stored.
    pub(crate) fn group(&self, chunk: &Chunk) -> Result<Groups> {
        let columns = self.keys.iter().map(|&key| &chunk.columns()[key].rows);
        let with = |multipliers| Self { multipliers, ..self.clone() };
        if self.multipliers.is_none() || !columns.clone().all(|it| is_exact_number(it.dtype())) {
            let keys = chunk.keys(&self.keys)?;
            let order = (0..keys.count()).collect();
            return Ok(Groups { lookup: with(None), keys, order, stored_keys: None });
        }
        let (multipliers, packed) = pack(columns)?;
        let packed = Plain::primitive(packed);
        let (keys, packed) = (Arc::new(Keys::of_rows(&packed)?), packed.words()?.as_slice::<i64>());
        let sorted = keys.first_rows.iter().map(|&row| packed[row]).zip(0..).sorted_unstable();
        let (stored, order): (Vec<_>, Vec<usize>) = sorted.unzip();
        let stored_keys = Some(Plain::primitive(stored));
        Ok(Groups { lookup: with(Some(multipliers)), keys, order, stored_keys })
    }

    /// The position of each row among the values.
    pub(crate) fn positions(&self, children: &[Array], sources: &Sources) -> Result<Plain> {
        let columns = self.keys.iter().map(|key| &sources[key]);
        let rows = columns.clone().next().map_or(0, Array::len);
        let mut keys = match (&self.multipliers, children.last()) {
            (Some(multipliers), Some(stored)) => {
                let table = KeyTable::new(stored.to_buffer()?, rows)?;
                RowKeys::Stored(table, KeyReader::new(columns, multipliers)?)
            }
            _ => RowKeys::FirstUse(Keys::of_arrays(columns)?),
        };
        let lists = self.lists(children, keys.count())?;
        let mut ranks = self.has_lists.then(|| children[2].reader::<i32>()).transpose()?;
        let positions = Buffer::filled(rows, |positions: &mut [u32]| {
            for (start, out) in (0..).step_by(BLOCK).zip(positions.chunks_mut(BLOCK)) {
                keys.read(start, out)?;
                if let Some(ranks) = &mut ranks {
                    add_ranks(out, ranks.block(start..start + out.len())?, &lists)?;
                }
            }
            Result::<()>::Ok(())
        })?;
        Plain::numbers(PType::U32.into(), positions, Validity::ALL_VALID)
    }

    /// The start and the length of each key's list, if there are lists.
    fn lists(&self, children: &[Array], key_count: usize) -> Result<Vec<(u32, u32)>> {
        let (mut lists, mut total) = (Vec::new(), key_count as u64);
        if self.has_lists {
            let lengths = &children[1];
            ensure!(lengths.len() == key_count, "{} lists for {key_count} keys", lengths.len());
            total = 0;
            lists.extend(lengths.to_buffer::<i32>()?.iter().map(|&length| {
                let start = total;
                total += u64::from(length as u32);
                (start as u32, length as u32)
            }));
        }
        let values = children[0].len();
        ensure!(values as u64 == total, "{values} values for lists of {total}");
        Ok(lists)
    }
}

/// The values of each key in turn, the most frequent first. Unless each key has only one, also the
/// number that each key has, and the place of each row's value in the list of its key.
fn split_lists(rows: &Plain, values: &Keys, groups: &Groups) -> Result<Vec<Plain>> {
    let Groups { keys, order, .. } = groups;
    let first_values = keys.first_rows.iter().map(|&row| values.codes[row]).collect_vec();
    let mut of_rows = keys.codes.iter().zip(&values.codes);
    if of_rows.all(|(&key, &value)| first_values[key as usize] == value) {
        return Ok(vec![rows.take(&order.iter().map(|&key| keys.first_rows[key]).collect_vec())?]);
    }
    let pairs = keys.and(values)?;
    let places = groups.places();
    let entries = pairs.first_rows.iter().zip(pairs.row_counts()).zip(0_u32..);
    let entries = entries
        .map(|((&row, count), pair)| (places[keys.codes[row] as usize], Reverse(count), pair));
    let (mut lengths, mut ranks) = (vec![0_u32; keys.count()], vec![0; pairs.count()]);
    let value_rows = entries.sorted_unstable().map(|(place, _, pair)| {
        ranks[pair as usize] = lengths[place as usize];
        lengths[place as usize] += 1;
        pairs.first_rows[pair as usize]
    });
    let table = rows.take(&value_rows.collect_vec())?;
    let ranks = pairs.codes.iter().map(|&pair| ranks[pair as usize]).collect();
    Ok(vec![table, Plain::primitive(lengths), Plain::primitive(ranks)])
}

/// The multipliers that keep the columns apart, and the key of each row. Where 64 bits are too few,
/// keys merge, which costs bytes but changes no row.
fn pack<'a>(columns: impl Iterator<Item = &'a Plain>) -> Result<(Vec<i64>, Vec<i64>)> {
    let (mut multipliers, mut packed) = (Vec::<i64>::new(), Vec::<i64>::new());
    for column in columns {
        let mut values = column.words()?.to_buffer::<i64>(column.dtype().is_unsigned()).to_vec();
        if let Some(valid) = column.validity().bitmap() {
            (!valid).ones().for_each(|row| values[row] = NULL_KEY);
        }
        if !packed.is_empty() {
            let (min, max) = extremes(&values);
            let radix = max.wrapping_sub(min).wrapping_add(1);
            multipliers.iter_mut().for_each(|factor| *factor = factor.wrapping_mul(radix));
            add_multiples(&mut values, &packed, radix);
        }
        multipliers.push(1);
        packed = values;
    }
    Ok((multipliers, packed))
}

fn extremes(values: &[i64]) -> (i64, i64) {
    let widen = |(min, max): (i64, i64), &value: &i64| (min.min(value), max.max(value));
    vectorized!(values.iter().fold((i64::MAX, i64::MIN), widen))
}

fn add_multiples(totals: &mut [i64], values: &[i64], multiplier: i64) {
    vectorized!(for (total, value) in totals.iter_mut().zip(values) {
        *total = total.wrapping_add(value.wrapping_mul(multiplier));
    });
}

/// Turns the number of each row's key into the position of its value.
fn add_ranks(keys: &mut [u32], ranks: &[i32], lists: &[(u32, u32)]) -> Result<()> {
    let mut in_range = true;
    for (key, &rank) in keys.iter_mut().zip(ranks) {
        let (start, length) = lists[*key as usize];
        in_range &= (rank as u32) < length;
        *key = start.wrapping_add(rank as u32);
    }
    ensure!(in_range, "a rank lies outside the list of its key");
    Ok(())
}

/// Gives the number of each row's key.
enum RowKeys {
    FirstUse(Arc<Keys>),
    Stored(KeyTable, KeyReader),
}

impl RowKeys {
    fn count(&self) -> usize {
        match self {
            Self::FirstUse(keys) => keys.count(),
            Self::Stored(table, _) => table.keys.len(),
        }
    }

    fn read(&mut self, start: usize, out: &mut [u32]) -> Result<()> {
        match self {
            Self::FirstUse(keys) => out.copy_from_slice(&keys.codes[start..][..out.len()]),
            Self::Stored(table, reader) => table.find(reader.read(start, out.len())?, out)?,
        }
        Ok(())
    }
}

/// Reads the integer that the key columns of each row make.
struct KeyReader {
    columns: Vec<(Reader<i64>, Validity, i64)>,
    values: Vec<i64>,
    packed: Vec<i64>,
}

impl KeyReader {
    fn new<'a>(columns: impl Iterator<Item = &'a Array>, multipliers: &[i64]) -> Result<Self> {
        let columns = columns.zip(multipliers).map(|(column, &multiplier)| {
            ensure!(is_exact_number(column.dtype()), "a stored key cannot be {}", column.dtype());
            Ok((column.reader()?, column.validity()?, multiplier))
        });
        Ok(Self { columns: columns.try_collect()?, values: Vec::new(), packed: Vec::new() })
    }

    fn read(&mut self, start: usize, len: usize) -> Result<&[i64]> {
        self.values.resize(len, 0);
        self.packed.clear();
        self.packed.resize(len, 0);
        for (reader, validity, multiplier) in &mut self.columns {
            reader.read(start, &mut self.values)?;
            if let Some(valid) = validity.slice(start..start + len).bitmap() {
                (!valid).ones().for_each(|row| self.values[row] = NULL_KEY);
            }
            add_multiples(&mut self.packed, &self.values, *multiplier);
        }
        Ok(&self.packed)
    }
}

/// Finds keys among the stored ones, in the way that is quickest for the number of rows.
struct KeyTable {
    keys: Buffer<i64>,
    index: KeyIndex,
}

enum KeyIndex {
    BinarySearch,
    /// By the distance from the first key.
    Direct(Vec<u32>),
    Hashed(HashMap<i64, u32>),
}

const MISSING: u32 = u32::MAX;

impl KeyTable {
    fn new(keys: Buffer<i64>, rows: usize) -> Result<Self> {
        let ascend = keys.array_windows().fold(true, |all, [a, b]| all & (a < b));
        let (Some(&first), Some(&last), true) = (keys.first(), keys.last(), ascend) else {
            bail!("the keys of a look-up are missing or do not ascend");
        };
        let index = if rows < keys.len() / 4 {
            KeyIndex::BinarySearch
        } else if last.abs_diff(first) < 8 * rows as u64 {
            let mut numbers = vec![MISSING; last.abs_diff(first) as usize + 1];
            keys.iter().zip(0..).for_each(|(key, at)| numbers[key.abs_diff(first) as usize] = at);
            KeyIndex::Direct(numbers)
        } else {
            KeyIndex::Hashed(keys.iter().copied().zip(0..).collect())
        };
        Ok(Self { keys, index })
    }

    fn find(&self, keys: &[i64], out: &mut [u32]) -> Result<()> {
        #[inline(always)]
        fn fill(out: &mut [u32], keys: &[i64], find: impl Fn(i64) -> Option<u32>) {
            out.iter_mut().zip(keys).for_each(|(out, &key)| *out = find(key).unwrap_or(MISSING));
        }
        let (stored, first) = (&self.keys[..], self.keys[0]);
        match &self.index {
            KeyIndex::BinarySearch => {
                fill(out, keys, |key| stored.binary_search(&key).ok().map(|at| at as u32));
            }
            KeyIndex::Direct(numbers) => fill(out, keys, |key| {
                numbers.get(usize::try_from(key.wrapping_sub(first) as u64).ok()?).copied()
            }),
            KeyIndex::Hashed(numbers) => fill(out, keys, |key| numbers.get(&key).copied()),
        }
        ensure!(!out.contains(&MISSING), "a look-up lacks the key of a row");
        Ok(())
    }
}
