//! Numbers distinct values in the order of their first use.
//!
//! Hashes are seeded at random, so that no input can make them collide. Codes do not depend on them.

mod builder;
mod table;

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::fast::RandomState;

pub use self::builder::DictionaryBuilder;
use self::table::Table;
use crate::{
    Error, ErrorKind, Interval, Plain, Result, Strings, Validity, Values, Word, i256, vectorized,
    with_word,
};

/// The distinct values of some rows, numbered in the order of their first use.
///
/// ```
/// use vortex_array_core::{Distinct, Plain};
///
/// let distinct = Distinct::of(&Plain::primitive(vec![7_i64, 7, -1, 7]))?;
/// assert_eq!((distinct.codes, distinct.first_rows), (vec![0, 0, 1, 0], vec![0, 2]));
/// # Ok::<(), vortex_array_core::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Distinct {
    /// The code of each row. Null has none: such a row repeats the code before it, or is zero.
    pub codes: Vec<u32>,
    /// The first row that holds each value.
    pub first_rows: Vec<usize>,
}

impl Distinct {
    /// Numbers rows of any dtype. Floats are told apart by their bits.
    ///
    /// # Errors
    ///
    /// If more than 2^31 are distinct.
    pub fn of(rows: &Plain) -> Result<Self> {
        Self::at_most(rows, usize::MAX)?.ok_or_else(too_many)
    }

    /// Like [`of`](Self::of), but gives up as soon as more than `limit` are distinct.
    pub fn at_most(rows: &Plain, limit: usize) -> Result<Option<Self>> {
        let job = Numbering { validity: rows.validity(), limit: limit.min(Table::MAX_LEN) };
        Ok(match rows.values() {
            Values::Numbers(words) => {
                with_word!(words.width(), W => job.numbers::<W>(words.as_slice()))
            }
            Values::Bool(bits) => job.by_position(bits.iter().map(usize::from), 2),
            Values::Strings(strings) => job.strings(strings),
            _ => job.run(rows.scalars(), job.hashing(rows.len())),
        })
    }
}

fn too_many() -> Error {
    Error::new(ErrorKind::Limit, "more than 2^31 values are distinct")
}

#[derive(Clone, Copy)]
struct Numbering<'a> {
    validity: &'a Validity,
    limit: usize,
}

impl Numbering<'_> {
    fn numbers<W: Word>(self, values: &[W]) -> Option<Distinct> {
        let extremes = |(min, max): (W, W), &value: &W| (min.min(value), max.max(value));
        if W::WIDTH.bits() <= 64 {
            let (min, max) = vectorized!(values.iter().fold((W::MAX, W::MIN), extremes));
            let span_bits = Interval::new(min.resize(), max.resize()).span_bits();
            if span_bits <= (values.len() | 1).ilog2() + 3 {
                let position = |value: &W| value.wrapping_sub(min).extend::<i64>(true) as usize;
                return self.by_position(values.iter().map(position), 1 << span_bits);
            }
        }
        self.by_hash(values.iter().copied().map(WordKey))
    }

    fn strings(self, strings: &Strings) -> Option<Distinct> {
        let lengths = strings.offsets().positions().array_windows().map(|[start, end]| end - start);
        match vectorized!(lengths.fold(0, i32::max)) {
            ..8 => self.by_hash(short_keys::<i64>(strings)),
            8..16 => self.by_hash(short_keys::<i128>(strings)),
            16..32 => self.by_hash(short_keys::<i256>(strings)),
            32..=MEDIUM_BYTES => self.by_hash(strings.iter().map(MediumKey)),
            _ => self.by_hash(strings.iter()),
        }
    }

    /// For keys below `count`, which index a table directly.
    fn by_position(
        self,
        keys: impl ExactSizeIterator<Item = usize>,
        count: usize,
    ) -> Option<Distinct> {
        let mut codes = vec![u32::MAX; count];
        self.run(keys, |key, next| {
            let code = codes[key].min(next);
            codes[key] = code;
            code
        })
    }

    fn by_hash<K: Hash + Eq + Copy>(
        self,
        keys: impl ExactSizeIterator<Item = K>,
    ) -> Option<Distinct> {
        let mut code_of = self.hashing(keys.len());
        if size_of::<K>() <= size_of::<u64>() {
            return self.run(keys, code_of);
        }
        // Longer keys cost more to hash than a branch does when it is mispredicted.
        let mut last = None;
        self.run(keys, |key, next| match last {
            Some((before, code)) if before == key => code,
            _ => last.insert((key, code_of(key, next))).1,
        })
    }

    /// The `code_of` that [`run`](Self::run) takes, for so many keys of any kind.
    #[inline(always)]
    fn hashing<K: Hash + Eq>(self, len: usize) -> impl FnMut(K, u32) -> u32 {
        let capacity = len.min(self.limit).min(1 << 12);
        let (mut table, mut seen) = (Table::with_capacity(capacity), Vec::with_capacity(capacity));
        let hasher = RandomState::default();
        #[inline(always)]
        move |key, next| {
            let code = table.code(hasher.hash_one(&key), |code| seen[code] == key);
            if code == next {
                seen.push(key);
            }
            code
        }
    }

    /// `code_of(key, next)` gives a new key the code `next`.
    #[inline(always)]
    fn run<K>(
        self,
        keys: impl ExactSizeIterator<Item = K>,
        mut code_of: impl FnMut(K, u32) -> u32,
    ) -> Option<Distinct> {
        let (mut codes, mut first_rows, mut code) = (vec![0; keys.len()], Vec::new(), 0);
        let valid = self.validity.bitmap();
        for (row, (key, out)) in keys.zip(&mut codes).enumerate() {
            if valid.is_none_or(|valid| valid.get(row)) {
                code = code_of(key, first_rows.len() as u32);
                if code as usize == first_rows.len() {
                    if first_rows.len() == self.limit {
                        return None;
                    }
                    first_rows.push(row);
                }
            }
            *out = code;
        }
        Some(Distinct { codes, first_rows })
    }
}

/// A word that is hashed limb by limb, which is faster than as bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
struct WordKey<W>(W);

impl<W: Word> Hash for WordKey<W> {
    #[inline(always)]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.limbs()[..size_of::<W>().div_ceil(8)]
            .iter()
            .for_each(|&limb| hasher.write_u64(limb));
    }
}

/// The longest strings that gain from being a [`MediumKey`]. Addresses and hashes in hex do.
const MEDIUM_BYTES: i32 = 96;

/// A string that is hashed and compared in pieces of 16 bytes, without a call.
#[derive(Clone, Copy, Eq)]
struct MediumKey<'a>(&'a [u8]);

impl<'a> MediumKey<'a> {
    /// All whole pieces but the last, which may overlap them. Shorter strings have none.
    #[inline(always)]
    fn pieces(self) -> Option<(&'a [[u8; 16]], &'a [u8; 16])> {
        let last = self.0.last_chunk()?;
        Some((self.0[..self.0.len() - 1].as_chunks().0, last))
    }
}

impl PartialEq for MediumKey<'_> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        let Some(((ours, our_last), (theirs, their_last))) = self.pieces().zip(other.pieces())
        else {
            return self.0 == other.0;
        };
        our_last == their_last
            && self.0.len() == other.0.len()
            && ours.iter().zip(theirs).all(|(ours, theirs)| ours == theirs)
    }
}

impl Hash for MediumKey<'_> {
    #[inline(always)]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let Some((pieces, last)) = self.pieces() else { return self.0.hash(hasher) };
        for &piece in pieces {
            hasher.write_u128(u128::from_le_bytes(piece));
        }
        // With the length, as strings of several lengths can have the same pieces.
        hasher.write_u128(u128::from_le_bytes(*last) ^ self.0.len() as u128);
    }
}

/// Each string, which is shorter than the word, as its bytes and then its length in the last byte.
/// Such keys are hashed and compared without a loop.
fn short_keys<W: Word>(strings: &Strings) -> impl ExactSizeIterator<Item = WordKey<W>> {
    let (bytes, top) = (&strings.bytes()[..], W::WIDTH.bits() - 8);
    let masks: [W; 32] = std::array::from_fn(|len| !(!W::ZERO << top.min(8 * len as u32)));
    strings.offsets().ranges().map(move |row| {
        let mut padded = [0; 32];
        match bytes.get(row.start..row.start + size_of::<W>()) {
            Some(window) => padded[..size_of::<W>()].copy_from_slice(window),
            None => padded[..row.len()].copy_from_slice(&bytes[row.clone()]),
        }
        let word = W::from_limbs(std::array::from_fn(|limb| {
            u64::from_le_bytes(padded.as_chunks().0[limb])
        }));
        WordKey(word & masks[row.len() % 32] | (row.len() as i64).resize::<W>() << top)
    })
}
