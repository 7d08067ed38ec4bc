//! An exact sum for each of many groups.

use std::slice;

use arrow_array::{Array as ArrowArray, BooleanArray};
use vortex_array_core::simd::prefetch;
use vortex_array_core::{Array, DType, Result, Sum, Validity, Width, ensure, i256, vectorized};

use crate::total::{Total, import_summable};
use crate::values::{for_each_number, for_each_uint256};

/// A [`Total`] for each group, which are numbered from zero.
///
/// ```
/// use arrow_array::Int32Array;
/// use vortex_totals::GroupSums;
///
/// let mut sums = GroupSums::new();
/// sums.resize(2);
/// sums.add(&Int32Array::from(vec![5, 7, -1]), &[0, 1, 0], None)?;
/// assert_eq!(sums.get(0).sum.to_string(), "4");
/// # Ok::<(), vortex_array_core::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct GroupSums {
    narrow: Vec<Cell>,
    /// The sums of values that need more than 128 bits. It is empty until one comes.
    wide: Vec<Sum>,
}

/// The sum `low + wraps * 2^128` and a count, in half a cache line. Each value moves `wraps` by at
/// most one, so it cannot overflow before the count does.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(32))]
struct Cell {
    low: i128,
    wraps: i64,
    count: u64,
}

impl Cell {
    #[inline(always)]
    fn add(&mut self, value: i128, count: u64) {
        let wrapped;
        (self.low, wrapped) = self.low.overflowing_add(value);
        if wrapped {
            std::hint::cold_path();
            self.wraps += value.signum() as i64;
        }
        self.count += count;
    }
}

impl GroupSums {
    /// No groups.
    pub fn new() -> Self {
        Self::default()
    }

    /// The number of groups.
    pub fn len(&self) -> usize {
        self.narrow.len()
    }

    /// Whether there are no groups.
    pub fn is_empty(&self) -> bool {
        self.narrow.is_empty()
    }

    /// The memory that the groups take.
    pub fn nbytes(&self) -> usize {
        size_of_val(&self.narrow[..]) + size_of_val(&self.wide[..])
    }

    /// Sets the number of groups. New ones have no values.
    pub fn resize(&mut self, groups: usize) {
        self.narrow.resize(groups, Cell::default());
        self.wide.truncate(groups);
    }

    /// Adds each value to the group of its row, unless it is null or the filter is not true there.
    ///
    /// # Errors
    ///
    /// If [`Total::of`] refuses the type, the lengths differ, or a group does not exist.
    pub fn add(
        &mut self,
        values: &dyn ArrowArray,
        groups: &[usize],
        filter: Option<&BooleanArray>,
    ) -> Result<()> {
        let rows = values.len();
        let same_length = groups.len() == rows && filter.is_none_or(|filter| filter.len() == rows);
        ensure!(same_length, "the groups and the filter must have a row for each value");
        let limit = self.len().min(u32::MAX as usize);
        let highest = vectorized!(groups.iter().copied().fold(0, usize::max));
        ensure!(rows == 0 || highest < limit, "a group is not among the {limit}");
        let groups: Vec<_> = groups.iter().map(|&group| group as u32).collect();
        let passed = filter.map(|filter| filter.iter().map(|row| row == Some(true)).collect());
        self.add_array(&import_summable(values)?, &groups, &passed.unwrap_or_default())
    }

    pub(crate) fn add_array(
        &mut self,
        values: &Array,
        groups: &[u32],
        passed: &Validity,
    ) -> Result<()> {
        let counted = values.validity()?.and(passed);
        let is_uint256 = matches!(values.dtype(), DType::Binary(_));
        if !is_uint256 && values.width() <= Width::W128 {
            let cells = &mut self.narrow[..];
            return for_each_number(values, groups, &counted, |group, value: i128| {
                cells[group].add(value, 1);
            });
        }
        self.wide.resize(self.len(), Sum::default());
        let mut add = |group: usize, value: Sum| {
            self.wide[group] += value;
            self.narrow[group].count += 1;
        };
        if is_uint256 {
            for_each_uint256(values, &counted, |row, value| add(groups[row] as usize, value))
        } else {
            for_each_number(values, groups, &counted, |group, value: i256| add(group, value.into()))
        }
    }

    /// Adds a partial total to a group.
    ///
    /// # Panics
    ///
    /// If the group does not exist.
    pub fn add_total(&mut self, group: usize, Total { sum, count }: Total) {
        let [low, middle, high, rest @ ..] = sum.limbs();
        let (low, high) = (i128::from(middle) << 64 | i128::from(low), high as i64);
        if rest == [(high >> 63) as u64; 3]
            && let Some(wraps) = high.checked_add((low < 0).into())
            && wraps.unsigned_abs() <= count
        {
            self.narrow[group].add(low, count);
            self.narrow[group].wraps += wraps;
        } else {
            self.wide.resize(self.len(), Sum::default());
            self.wide[group] += sum;
            self.narrow[group].count += count;
        }
    }

    /// For each pair, adds to its first group the total that `other` has for its second.
    pub(crate) fn merge(
        &mut self,
        other: &Self,
        pairs: impl Iterator<Item = (usize, usize)> + Clone,
    ) {
        const PREFETCHED: usize = 24;
        if !other.wide.is_empty() {
            self.wide.resize(self.len(), Sum::default());
        }
        let mut ahead = pairs.clone().skip(PREFETCHED);
        for (own, theirs) in pairs {
            ahead.next().inspect(|&(own, _)| prefetch(slice::from_ref(&self.narrow[own].count)));
            let Cell { low, wraps, count } = other.narrow[theirs];
            self.narrow[own].add(low, count);
            self.narrow[own].wraps += wraps;
            if let Some(&wide) = other.wide.get(theirs) {
                self.wide[own] += wide;
            }
        }
    }

    /// The total of a group.
    ///
    /// # Panics
    ///
    /// If the group does not exist.
    #[inline]
    pub fn get(&self, group: usize) -> Total {
        let Cell { low, wraps, count } = self.narrow[group];
        let narrow = Sum::from(i256::from_words(wraps.into(), 0) + low);
        Total { sum: self.wide.get(group).map_or(narrow, |&wide| narrow + wide), count }
    }

    /// Two totals that all sums lie between, unless one of those needs more than 128 bits.
    pub(crate) fn narrow_bounds(&self) -> Option<[Total; 2]> {
        let widen = |[min, max]: [i128; 2], cell: &Cell| {
            (cell.wraps == 0).then(|| [min.min(cell.low), max.max(cell.low)])
        };
        let bounds = self.narrow.iter().try_fold([0; 2], widen).filter(|_| self.wide.is_empty())?;
        Some(bounds.map(|low| Total { sum: i256::new(low).into(), count: 1 }))
    }

    /// Removes the first groups, and numbers the others from zero again.
    ///
    /// # Panics
    ///
    /// If there are fewer groups.
    pub fn take_first(&mut self, count: usize) -> Vec<Total> {
        let totals = (0..count).map(|group| self.get(group)).collect();
        self.narrow.drain(..count);
        self.wide.drain(..count.min(self.wide.len()));
        totals
    }
}
