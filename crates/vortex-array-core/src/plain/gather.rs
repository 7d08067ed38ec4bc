//! Copies chosen strings together, which is most of the work of decoding a dictionary.
//!
//! Most rows are short, and a copy of fixed size needs no call. So each row is copied with the bytes
//! that follow it, which the next row overwrites.

use std::ops::Range;

use crate::limits::check_size;
use crate::{Buffer, Offsets, Result, Strings, vectorized};

/// The most bytes that are written past the last row.
const SLACK: usize = 96;

impl Strings {
    /// Copies the rows that `row` finds for each index, unless they take more than `limit` bytes.
    pub(super) fn gather<I: Copy>(
        &self,
        indices: &[I],
        row: impl Fn(I) -> usize + Copy,
        limit: usize,
    ) -> Result<Self> {
        let rows = indices.iter().map(move |&index| row(index));
        let positions = &self.offsets().positions()[..];
        // A pass over all lengths pays only if not far fewer rows are copied.
        let extremes = (self.len() / 16 <= indices.len()).then(|| self.offsets().extreme_lengths());
        let uniform = extremes.filter(|(least, most)| least == most).map(|(length, _)| length);
        let offsets = match uniform {
            Some(length) => Offsets::uniform(indices.len(), length)?,
            None => Offsets::from_exact_lengths(
                rows.clone().map(|row| (positions[row + 1] - positions[row]) as usize),
            )?,
        };
        let total = offsets.span().end;
        check_size(total, 1, limit)?;

        let repeats = self.len() <= indices.len() / 4;
        let longest = extremes.filter(|_| repeats).map(|(_, most)| most);
        let bytes = Buffer::filled(total + SLACK, |out| {
            let (targets, mean) =
                (rows.clone().zip(offsets.ranges()), total / indices.len().max(1));
            match (uniform, longest, mean) {
                _ if total == 0 => {}
                (Some(1), ..) => self.copy_bytes(rows, out),
                (_, Some(..=16), _) => self.copy_padded::<16>(targets, out),
                (_, Some(..=32), _) => self.copy_padded::<32>(targets, out),
                (_, Some(..=64), _) => self.copy_padded::<64>(targets, out),
                (.., ..=20) => self.copy_any::<32>(targets, out),
                (.., ..=56) => self.copy_any::<64>(targets, out),
                _ => self.copy_any::<SLACK>(targets, out),
            }
            Result::<()>::Ok(())
        })?;
        Ok(self.with_copies(offsets, bytes.bytes().slice(..total)))
    }

    /// Copies rows of one byte each.
    fn copy_bytes(&self, rows: impl Iterator<Item = usize>, out: &mut [u8]) {
        let source = &self.bytes()[self.offsets().span()];
        out.iter_mut().zip(rows).for_each(|(byte, row)| *byte = source[row]);
    }

    /// Copies rows of at most `N` bytes, from a table in which each is padded to that size.
    fn copy_padded<const N: usize>(
        &self,
        targets: impl Iterator<Item = (usize, Range<usize>)>,
        out: &mut [u8],
    ) {
        let mut padded = vec![[0; N]; self.len()];
        for (to, row) in padded.iter_mut().zip(self.iter()) {
            to[..row.len()].copy_from_slice(row);
        }
        let padded = &padded[..];
        vectorized!(for (row, target) in targets {
            out[target.start..target.start + N].copy_from_slice(&padded[row]);
        });
    }

    /// Copies rows of any length, and `N` bytes for each one that is shorter.
    fn copy_any<const N: usize>(
        &self,
        targets: impl Iterator<Item = (usize, Range<usize>)>,
        out: &mut [u8],
    ) {
        let (source, starts) = (&self.bytes()[..], &self.offsets().positions()[..]);
        vectorized!(for (row, target) in targets {
            let (row, len) = (&source[starts[row] as usize..], target.len());
            // As the two arms of one branch, the compiler would merge these copies into one call.
            let short = row.first_chunk::<N>();
            if let Some(short) = short {
                out[target.start..][..N].copy_from_slice(short);
            }
            if short.is_none() || len > N {
                out[target].copy_from_slice(&row[..len]);
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use itertools::iproduct;

    use super::*;

    #[test]
    fn every_way_of_copying_gives_the_rows() {
        let lengths =
            [(0, 1), (1, 1), (3, 1), (42, 1), (66, 1), (0, 17), (9, 24), (40, 25), (0, 300)];
        for ((least, spread), (values, count)) in iproduct!(lengths, [(9, 4100), (90, 50), (90, 3)])
        {
            let value = |at: usize| vec![at as u8; least + at * 7 % spread];
            let all: Vec<_> = (0..=values).map(value).collect();
            let strings = Strings::from_rows(all.iter().map(Vec::as_slice)).unwrap();
            let rows: Vec<_> = (0..count).map(|row| values - 1 - row * 11 % values).collect();
            let found = strings.slice(1..values + 1).gather(&rows, |row| row, usize::MAX).unwrap();
            assert!(found.iter().eq(rows.iter().map(|row| &all[row + 1][..])), "{least} {spread}");
        }
    }
}
