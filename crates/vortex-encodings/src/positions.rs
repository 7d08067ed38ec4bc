//! Ascending row numbers, such as the ends of runs or the rows of patches.

use std::ops::Range;

use vortex_array_core::{Array, Buffer, Result, Width, Word, ensure, vectorized};

/// Strictly ascending positions, decoded in the width in which they are stored.
pub(crate) enum Positions {
    Short(Buffer<i16>),
    Medium(Buffer<i32>),
    Long(Buffer<i64>),
}

macro_rules! with_slice {
    ($positions:expr, $slice:ident => $body:expr) => {
        match $positions {
            Positions::Short($slice) => $body,
            Positions::Medium($slice) => $body,
            Positions::Long($slice) => $body,
        }
    };
}

impl Positions {
    /// Decodes integers. The error calls them `what` if they do not ascend.
    pub(crate) fn decode(array: &Array, what: &str) -> Result<Self> {
        let positions = match array.width() {
            Width::W8 | Width::W16 => Self::Short(array.to_buffer()?),
            Width::W32 => Self::Medium(array.to_buffer()?),
            _ => Self::Long(array.to_buffer()?),
        };
        ensure!(with_slice!(&positions, all => ascend(all)), "{what} do not ascend");
        Ok(positions)
    }

    pub(crate) fn len(&self) -> usize {
        with_slice!(self, all => all.len())
    }

    pub(crate) fn get(&self, index: usize) -> Option<usize> {
        with_slice!(self, all => all.get(index).copied().map(unsigned))
    }

    /// How many positions lie before a row.
    pub(crate) fn before(&self, row: usize) -> usize {
        with_slice!(self, all => all.partition_point(|&position| unsigned(position) < row))
    }

    /// How many positions lie before each of the rows, once `shift` is added to it.
    pub(crate) fn before_each(&self, rows: &[usize], shift: usize) -> Vec<usize> {
        with_slice!(self, all => search_together(all, rows, shift))
    }

    /// Replaces `out` with some of the positions, counted from a row that is not after them.
    pub(crate) fn counted_from(&self, origin: usize, some: Range<usize>, out: &mut Vec<usize>) {
        out.clear();
        with_slice!(self, all => {
            vectorized!(out.extend(all[some].iter().map(|&position| unsigned(position) - origin)));
        });
    }
}

#[inline(always)]
fn unsigned<W: Word>(position: W) -> usize {
    position.extend::<i64>(true) as usize
}

fn ascend<W: Word>(all: &[W]) -> bool {
    let pairs = all.iter().zip(all.get(1..).unwrap_or_default());
    vectorized!(pairs.fold(true, |ascend, (before, &after)| ascend & before.is_below(after)))
}

/// Binary searches that take each step together, so that their loads overlap.
fn search_together<W: Word>(all: &[W], rows: &[usize], shift: usize) -> Vec<usize> {
    let (mut found, mut size) = (vec![0; rows.len()], all.len());
    while size > 0 {
        let half = size.div_ceil(2);
        for (found, &row) in found.iter_mut().zip(rows) {
            let is_before = unsigned(all[*found + half - 1]) < row + shift;
            *found += std::hint::select_unpredictable(is_before, half, 0);
        }
        size -= half;
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn searching_together_agrees_with_searching_alone() {
        let rows = Vec::from_iter(0..70);
        for len in 0..20 {
            let positions = Positions::Short((0..len).map(|index| 3 * index + 2).collect());
            let alone: Vec<_> = rows.iter().map(|row| positions.before(row + 1)).collect();
            assert_eq!(positions.before_each(&rows, 1), alone);
        }
    }
}
