//! Sets of values of one column, tested against arrays and against statistics.

use std::cmp::Ordering;

use arrow_schema::DataType;
use itertools::Itertools;
use vortex_array_core::compute::{StringTest, stream};
use vortex_array_core::{
    Array, Bitmap, DType, Interval, Plain, Result, Scalar, Values, Word, i256, with_word,
};
use vortex_arrow::{from_arrow, to_arrow};

use super::domain::Domain;
use super::like::Pattern;
use super::literal::Literal;
use crate::stats::{FloatBits, Stats};

/// Up to so many intervals are each tested on the compressed form, and fewer strings are not hashed.
const FEW: usize = 4;

/// Its lists are in order only after [`normalize`](Self::normalize).
#[derive(Clone, Debug)]
pub(crate) enum Wanted {
    /// Integers, unscaled decimals, booleans or ranks of floats: ascending intervals that are apart.
    Integers(Vec<Interval>),
    /// These strings, which ascend.
    Strings(Vec<Vec<u8>>),
    /// All strings before this one.
    StringsBefore(Vec<u8>),
    Like(Pattern),
}

/// Whether some or all of the valid rows behind some statistics can be wanted.
pub(super) struct Overlap {
    pub(super) possible: bool,
    pub(super) certain: bool,
}

impl Wanted {
    pub(super) fn any_of<'a>(
        values: impl Iterator<Item = &'a Literal>,
        domain: &Domain<'_>,
    ) -> Result<Self> {
        if let Some(kind) = domain.strings {
            let strings = values.map(|value| domain.strings_equal_to(kind, value)).flatten_ok();
            return strings.try_collect().map(Self::Strings);
        }
        let points = values.map(|value| domain.position(value).map(|at| at.equal)).flatten_ok();
        points.try_collect().map(Self::Integers)
    }

    pub(super) fn below(limit: &Literal, or_equal: bool, domain: &Domain<'_>) -> Result<Self> {
        if let Some(kind) = domain.strings {
            return domain.end_of_strings(kind, limit, or_equal).map(Self::StringsBefore);
        }
        let position = domain.position(limit)?;
        let parts = position.below.into_iter().chain(position.equal.filter(|_| or_equal));
        Ok(Self::Integers(parts.reduce(Interval::hull).into_iter().collect()))
    }

    /// Turns what [`below`](Self::below) gave into all other values. Returns whether it could.
    pub(super) fn turn_below_to_above(&mut self) -> bool {
        let Self::Integers(intervals) = self else { return false };
        let first =
            intervals.pop().map_or(Some(i256::MIN), |below| below.max().checked_add(i256::ONE));
        intervals.extend(first.map(|first| Interval::new(first, i256::MAX)));
        true
    }

    /// Adds the values of another set. Returns whether it could.
    pub(super) fn unite(&mut self, other: &Self) -> bool {
        match (self, other) {
            (Self::Integers(all), Self::Integers(more)) => all.extend(more),
            (Self::Strings(all), Self::Strings(more)) => all.extend(more.iter().cloned()),
            _ => return false,
        }
        true
    }

    /// Keeps only the values that another set has too. Returns whether it could.
    pub(super) fn intersect(&mut self, other: &Self) -> bool {
        let (Self::Integers(all), Self::Integers(other)) = (self, other) else { return false };
        let [other] = other[..] else { return false };
        *all = all.iter().filter_map(|interval| interval.intersect(other)).collect();
        true
    }

    /// Sorts the values, and joins intervals that touch.
    pub(super) fn normalize(&mut self) {
        match self {
            Self::Integers(intervals) => {
                intervals.sort_unstable_by_key(|interval| interval.min());
                intervals.dedup_by(|next, kept| {
                    let touch = next.min() <= kept.max().saturating_add(i256::ONE);
                    if touch {
                        *kept = kept.hull(*next);
                    }
                    touch
                });
            }
            Self::Strings(strings) => strings.sort_unstable(),
            Self::StringsBefore(_) | Self::Like(_) => {}
        }
    }

    /// The rows whose value is wanted. The bit of a null row is arbitrary.
    pub(super) fn select(&self, array: &Array) -> Result<Bitmap> {
        if matches!(self, Self::Integers(intervals) if intervals.is_empty()) {
            return Ok(Bitmap::filled(false, array.len()));
        }
        // The 16 bytes of a UUID are stored as a list.
        if let DType::FixedSizeList(_, size, _) = array.dtype().storage() {
            let bytes = to_arrow(&array.decode()?, &DataType::FixedSizeBinary(*size as i32))?;
            let binary = DType::Binary(array.dtype().nullability());
            return self.select(&from_arrow(&bytes, &binary)?.into_array()?);
        }
        let strings = |test: &dyn Fn(&[u8]) -> bool| array.select_strings(StringTest::Passes(test));
        match self {
            Self::Integers(intervals) => select_integers(array, intervals),
            Self::Strings(all) if all.len() == 1 => {
                array.select_strings(StringTest::Equal(&all[0]))
            }
            Self::Strings(all) if (FEW..array.len()).contains(&all.len()) => {
                let all: foldhash::HashSet<_> = all.iter().map(Vec::as_slice).collect();
                strings(&|row| all.contains(row))
            }
            Self::Strings(all) => {
                strings(&|row| all.binary_search_by(|one| one[..].cmp(row)).is_ok())
            }
            Self::StringsBefore(limit) => strings(&|row| row < &limit[..]),
            Self::Like(pattern) => strings(&|row| pattern.matches(row)),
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
            Self::Like(pattern) => {
                let prefix = pattern.prefix();
                let starts_early = min < prefix || min.starts_with(prefix);
                Overlap {
                    possible: starts_early && max.is_none_or(|max| max >= prefix),
                    certain: false,
                }
            }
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
