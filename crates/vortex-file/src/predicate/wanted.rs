//! Sets of values of one column, tested against arrays and against statistics.

use std::cmp::Ordering;

use vortex_array_core::{
    Array, Bitmap, DType, Interval, Plain, Result, Scalar, Values, Word, compute::stream, i256,
    with_word,
};

use super::Literal;
use crate::stats::{FloatBits, Stats, is_string};

/// Up to so many intervals are each tested on the compressed form.
const FEW: usize = 4;

#[derive(Debug)]
pub(super) enum Wanted {
    /// Integers, unscaled decimals, booleans or ranks of floats: ascending intervals that are apart.
    Integers(Vec<Interval>),
    /// These strings, which ascend.
    Strings(Vec<Vec<u8>>),
    /// All strings before this one.
    StringsBefore(Vec<u8>),
}

/// Whether some or all of the valid rows behind some statistics can be wanted.
pub(super) struct Overlap {
    pub(super) possible: bool,
    pub(super) certain: bool,
}

impl Wanted {
    pub(super) fn any_of<'a>(
        values: impl Iterator<Item = &'a Literal>,
        dtype: &DType,
    ) -> Result<Self> {
        if is_string(dtype) {
            let mut strings = values.map(|value| value.bytes(dtype)).collect::<Result<Vec<_>>>()?;
            strings.sort_unstable();
            return Ok(Self::Strings(strings));
        }
        let points =
            values.filter_map(|value| value.position(dtype).map(|at| at.equal).transpose());
        let mut points = points.collect::<Result<Vec<_>>>()?;
        points.sort_unstable_by_key(|point| point.min());
        points.dedup();
        Ok(Self::Integers(points))
    }

    pub(super) fn below(limit: &Literal, or_equal: bool, dtype: &DType) -> Result<Self> {
        if is_string(dtype) {
            // The string right after another one is that one with a zero byte more.
            let mut limit = limit.bytes(dtype)?;
            limit.extend(or_equal.then_some(0));
            return Ok(Self::StringsBefore(limit));
        }
        let position = limit.position(dtype)?;
        let parts = position.below.into_iter().chain(position.equal.filter(|_| or_equal));
        Ok(Self::Integers(parts.reduce(Interval::hull).into_iter().collect()))
    }

    /// The rows whose value is wanted. The bit of a null row is arbitrary.
    pub(super) fn select(&self, array: &Array) -> Result<Bitmap> {
        let strings = |test: &dyn Fn(&[u8]) -> bool| {
            Ok(array.decode()?.strings()?.iter().map(test).collect())
        };
        match self {
            Self::Integers(intervals) if intervals.is_empty() => {
                Ok(Bitmap::filled(false, array.len()))
            }
            Self::Integers(intervals) => select_integers(array, intervals),
            Self::Strings(all) => {
                strings(&|row| all.binary_search_by(|one| one[..].cmp(row)).is_ok())
            }
            Self::StringsBefore(limit) => strings(&|row| row < &limit[..]),
        }
    }

    pub(super) fn overlap(&self, stats: &Stats, dtype: &DType) -> Overlap {
        let (min, max) = (string_bound(&stats.min).unwrap_or_default(), string_bound(&stats.max));
        match self {
            Self::Integers(intervals) => {
                let found = integer_bounds(stats, dtype);
                let first = first_reaching(intervals, found.min());
                Overlap {
                    possible: first.is_some_and(|first| first.min() <= found.max()),
                    certain: first.is_some_and(|first| first.covers(found)),
                }
            }
            Self::Strings(all) => {
                let first = all.get(all.partition_point(|one| one[..] < *min));
                let possible = first.is_some_and(|first| max.is_none_or(|max| first[..] <= *max));
                Overlap { possible, certain: possible && max == Some(min) }
            }
            Self::StringsBefore(limit) => Overlap {
                possible: min < &limit[..],
                certain: max.is_some_and(|max| max < &limit[..]),
            },
        }
    }
}

fn string_bound(bound: &Option<Scalar>) -> Option<&[u8]> {
    let Some(Scalar::Bytes(bytes)) = bound else { return None };
    Some(bytes)
}

/// An interval that holds every valid row.
fn integer_bounds(stats: &Stats, dtype: &DType) -> Interval {
    let float = FloatBits::of(dtype);
    let integer = |bound: &Option<Scalar>| match (bound.as_ref()?, float) {
        (Scalar::Int(value), _) => Some(*value),
        (Scalar::Bool(value), _) => Some((*value).into()),
        (Scalar::Float(bits), Some(float)) => {
            Some(float.rank(*bits)).filter(|rank| *rank != float.nan_rank()).map(i256::from)
        }
        _ => None,
    };
    // The largest value says nothing of NaNs, which are larger still.
    let max = integer(&stats.max).filter(|_| float.is_none() || stats.nans == Some(0));
    Interval::new(integer(&stats.min).unwrap_or(i256::MIN), max.unwrap_or(i256::MAX))
}

/// The first interval that does not end below a value.
fn first_reaching(intervals: &[Interval], value: i256) -> Option<Interval> {
    intervals.get(intervals.partition_point(|interval| interval.max() < value)).copied()
}

fn select_integers(array: &Array, intervals: &[Interval]) -> Result<Bitmap> {
    if !array.dtype().is_number() || FloatBits::of(array.dtype()).is_some() {
        return select_integers(&ranks(&array.decode()?)?.into_array()?, intervals);
    }
    if intervals.len() <= FEW {
        let none = Bitmap::filled(false, array.len());
        return intervals.iter().try_fold(none, |all, one| Ok(&all | &array.select(Some(*one))?));
    }
    let (mut words, unsigned) = (vec![0; array.len().div_ceil(64)], array.dtype().is_unsigned());
    let place = |interval: &Interval, value: i256| match interval.contains(value) {
        true => Ordering::Equal,
        false => interval.min().cmp(&value),
    };
    with_word!(array.width(), W => stream::for_each_block(array, 0..array.len(), None, |start, values: &[W], _| {
        Bitmap::pack(values, &mut words[start / 64..], |value| {
            intervals.binary_search_by(|interval| place(interval, value.extend(unsigned))).is_ok()
        });
        Ok(())
    }))?;
    Ok(Bitmap::from_words(words, array.len()))
}

/// Booleans or floats as integers in the same order.
fn ranks(rows: &Plain) -> Result<Plain> {
    Ok(match (rows.values(), FloatBits::of(rows.dtype())) {
        (Values::Numbers(words), Some(float)) => {
            let bits = words.to_buffer::<i64>(true);
            Plain::primitive(bits.iter().map(|&bits| float.rank(bits as u64)).collect())
        }
        _ => Plain::primitive(rows.bits()?.iter().map(u8::from).collect()),
    })
}
