//! Statistics as a writer gathers them.

use vortex_array_core::edition::accepted_scalars;
use vortex_array_core::word::cast;
use vortex_array_core::{
    DType, Interval, Plain, Result, Scalar, Strings, Validity, Values, Word, compute, i256,
    vectorized, with_word,
};

use super::{BOUND_BYTES, FloatBits, Stats, is_float};

/// The extremes and counts of some rows of a column.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tally {
    extremes: Extremes,
    nulls: u64,
    nans: u64,
}

#[derive(Clone, Debug, Default)]
enum Extremes {
    #[default]
    None,
    /// Integers, unscaled decimals, booleans, or floats after [`flip_negative`].
    Integers(Interval),
    /// The smallest and the largest string, cut to one byte more than a bound may have.
    Strings(Vec<u8>, Vec<u8>),
}

impl Tally {
    pub(crate) fn of(rows: &Plain) -> Result<Self> {
        let (validity, mut nans) = (rows.validity(), 0);
        let nulls = validity.null_count();
        let integers = |found: Option<Interval>| found.map_or(Extremes::None, Extremes::Integers);
        let extremes = match (rows.values(), FloatBits::of(rows.dtype())) {
            _ if nulls == rows.len() => Extremes::None,
            (Values::Numbers(words), Some(float)) => with_word!(words.width(), W => {
                let found;
                (found, nans) = float_extremes::<W>(cast(words.bytes()), validity, float);
                integers(found)
            }),
            (Values::Numbers(_), None) => {
                integers(compute::min_max(&rows.clone().into_array()?, None)?)
            }
            (Values::Bool(bits), _) => {
                let trues = (bits & &validity.to_bitmap(rows.len())).count_ones();
                let (all, any) = (trues == rows.len() - nulls, trues > 0);
                Extremes::Integers(Interval::new(all.into(), any.into()))
            }
            (Values::Strings(strings), _) => string_extremes(strings, validity),
            _ => Extremes::None,
        };
        Ok(Self { extremes, nulls: nulls as u64, nans })
    }

    /// The tally of rows that have these values, and so many nulls.
    pub(crate) fn with_nulls(self, nulls: usize) -> Self {
        Self { nulls: nulls as u64, ..self }
    }

    /// The smallest and the largest integer or unscaled decimal.
    pub(crate) fn interval(&self) -> Option<Interval> {
        let Extremes::Integers(interval) = self.extremes else { return None };
        Some(interval)
    }

    pub(crate) fn add(&mut self, other: &Self) {
        self.nulls += other.nulls;
        self.nans += other.nans;
        self.extremes = match (std::mem::take(&mut self.extremes), other.extremes.clone()) {
            (Extremes::Integers(one), Extremes::Integers(other)) => {
                Extremes::Integers(one.hull(other))
            }
            (Extremes::Strings(min, max), Extremes::Strings(low, high)) => {
                Extremes::Strings(min.min(low), max.max(high))
            }
            (Extremes::None, only) | (only, _) => only,
        };
    }

    /// The statistics to write. They leave out any bound that a Vortex release would refuse.
    pub(crate) fn stats(&self, dtype: &DType) -> Stats {
        let (min, max) = match &self.extremes {
            Extremes::Integers(found)
                if accepted_scalars(dtype).is_some_and(|all| all.covers(*found)) =>
            {
                (Some(scalar(found.min(), dtype)), Some(scalar(found.max(), dtype)))
            }
            Extremes::Strings(min, max) => {
                let text = matches!(dtype.storage(), DType::Utf8(_));
                let min = Scalar::Bytes(prefix(min, text).to_vec());
                (Some(min), upper_bound(max, text).map(Scalar::Bytes))
            }
            _ => (None, None),
        };
        let nans = is_float(dtype).then_some(self.nans);
        Stats { min, max, nulls: Some(self.nulls), nans, ..Stats::default() }
    }
}

fn scalar(value: i256, dtype: &DType) -> Scalar {
    match dtype.ptype() {
        Some(ptype) if ptype.is_float() => {
            with_word!(ptype.width(), W => Scalar::from_word(flip_negative(value.resize::<W>()), dtype))
        }
        _ if dtype.is_number() => Scalar::Int(value),
        _ => Scalar::Bool(value != 0),
    }
}

/// Maps the bits of floats to integers in the same order, with -0 below 0, and back again.
#[inline(always)]
fn flip_negative<W: Word>(bits: W) -> W {
    bits ^ (bits >> (W::WIDTH.bits() - 1) & W::MAX)
}

/// The extremes of the valid floats that are no NaN, and the number of NaNs.
fn float_extremes<W: Word>(
    values: &[W],
    validity: &Validity,
    float: FloatBits,
) -> (Option<Interval>, u64) {
    let infinity = W::from_limbs([float.infinity, 0, 0, 0]);
    let step = |(min, max, nans): (W, W, u64), bits: W| {
        let (nan, key) = (bits & W::MAX > infinity, flip_negative(bits));
        let (low, high) = if nan { (W::MAX, W::MIN) } else { (key, key) };
        (min.min(low), max.max(high), nans + u64::from(nan))
    };
    let start = (W::MAX, W::MIN, 0);
    let (min, max, nans) = match validity.bitmap() {
        None => vectorized!(values.iter().copied().fold(start, step)),
        Some(valid) => valid.ones().map(|row| values[row]).fold(start, step),
    };
    (Interval::non_empty(min.resize(), max.resize()), nans)
}

/// A string behind a number that settles most comparisons without looking at it.
#[derive(Clone, Copy)]
struct Ranked<'a> {
    /// The first seven bytes, and then the length, up to eight.
    rank: u64,
    /// The bytes that start with the string.
    rest: &'a [u8],
    len: usize,
}

impl<'a> Ranked<'a> {
    #[inline(always)]
    fn new(rest: &'a [u8], len: usize) -> Self {
        let head = rest
            .first_chunk()
            .copied()
            .unwrap_or_else(|| std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0)));
        let kept = !(u64::MAX >> (8 * len.min(7)));
        Self { rank: u64::from_be_bytes(head) & kept | len.min(8) as u64, rest, len }
    }

    #[inline(always)]
    fn is_before(self, other: Self) -> bool {
        self.rank < other.rank
            || (self.len >= 8 && self.rank == other.rank && self.bytes() < other.bytes())
    }

    fn bytes(self) -> &'a [u8] {
        &self.rest[..self.len]
    }
}

fn string_extremes(strings: &Strings, validity: &Validity) -> Extremes {
    let bytes = &strings.bytes()[..];
    let valid = strings.offsets().ranges().enumerate().filter(|(row, _)| validity.is_valid(*row));
    let mut rows = valid.map(|(_, range)| Ranked::new(&bytes[range.start..], range.len()));
    let Some(first) = rows.next() else { return Extremes::None };
    let (mut min, mut max) = (first, first);
    for row in rows {
        if row.is_before(min) {
            std::hint::cold_path();
            min = row;
        } else if max.is_before(row) {
            std::hint::cold_path();
            max = row;
        }
    }
    let cut = |row: Ranked<'_>| row.bytes()[..row.len.min(BOUND_BYTES + 1)].to_vec();
    Extremes::Strings(cut(min), cut(max))
}

/// As much of a string as a bound may have, in whole characters if it is text.
fn prefix(bytes: &[u8], text: bool) -> &[u8] {
    let bytes = &bytes[..bytes.len().min(BOUND_BYTES)];
    if text {
        bytes.utf8_chunks().next().map_or(&[], |chunk| chunk.valid().as_bytes())
    } else {
        bytes
    }
}

/// A short string that is not below any that starts like this one, if there is one.
fn upper_bound(bytes: &[u8], text: bool) -> Option<Vec<u8>> {
    if bytes.len() <= BOUND_BYTES {
        return Some(bytes.to_vec());
    }
    let prefix = prefix(bytes, text);
    if !text {
        let last = prefix.iter().rposition(|&byte| byte < u8::MAX)?;
        return Some([&prefix[..last], &[prefix[last] + 1]].concat());
    }
    let prefix = str::from_utf8(prefix).ok()?;
    prefix.char_indices().rev().find_map(|(at, last)| {
        let bound = format!("{}{}", &prefix[..at], char::from_u32(u32::from(last) + 1)?);
        (bound.len() <= BOUND_BYTES).then(|| bound.into_bytes())
    })
}
