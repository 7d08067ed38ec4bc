//! Cuts a stream of rows into chunks, at places that depend on nothing but the rows.

use std::collections::VecDeque;
use std::ops::Range;

use vortex_array_core::{BLOCK, DType, Plain, Result, Values};

/// The rows of one chunk, still in the pieces in which they came.
pub(super) struct Chunk {
    pub(super) pieces: Vec<Plain>,
    pub(super) bytes: usize,
}

/// Chunks end at each multiple of the zone length, and sooner if they grow past a number of bytes.
pub(super) struct Chunker {
    zone_rows: usize,
    max_bytes: usize,
    /// The rows that the current zone still has room for.
    room: usize,
    pending: VecDeque<Plain>,
    rows: usize,
    bytes: usize,
}

impl Chunker {
    pub(super) fn new(zone_rows: usize, max_bytes: usize) -> Self {
        Self { zone_rows, max_bytes, room: zone_rows, pending: VecDeque::new(), rows: 0, bytes: 0 }
    }

    pub(super) fn push(&mut self, rows: Plain) {
        if !rows.is_empty() {
            self.rows += rows.len();
            self.bytes += weight(&rows, 0..rows.len());
            self.pending.push_back(rows);
        }
    }

    /// The next chunk, if later rows cannot change it, or if there are none to come.
    pub(super) fn pop(&mut self, at_end: bool) -> Result<Option<Chunk>> {
        if self.rows == 0 || !(at_end || self.rows >= self.room || self.bytes > self.max_bytes) {
            return Ok(None);
        }
        let rows = self.rows_that_fit(self.rows.min(self.room));
        let (bytes, mut pieces, mut missing) = (self.weight_of_first(rows), Vec::new(), rows);
        while let Some(piece) = self.pending.pop_front_if(|piece| piece.len() <= missing) {
            missing -= piece.len();
            pieces.push(piece);
        }
        if let Some(piece) = self.pending.front_mut().filter(|_| missing > 0) {
            pieces.push(piece.slice(0..missing)?);
            *piece = piece.slice(missing..piece.len())?;
        }
        self.rows -= rows;
        self.bytes -= bytes;
        self.room = if rows == self.room { self.zone_rows } else { self.room - rows };
        Ok(Some(Chunk { pieces, bytes }))
    }

    fn rows_that_fit(&self, most: usize) -> usize {
        if self.weight_of_first(most) <= self.max_bytes {
            return most;
        }
        let (mut fit, mut too_many) = (1, most);
        while fit + 1 < too_many {
            let middle = fit.midpoint(too_many);
            *if self.weight_of_first(middle) <= self.max_bytes {
                &mut fit
            } else {
                &mut too_many
            } = middle;
        }
        if fit > BLOCK { fit - fit % BLOCK } else { fit }
    }

    fn weight_of_first(&self, mut rows: usize) -> usize {
        let weights = self.pending.iter().map_while(|piece| {
            let taken = piece.len().min(rows);
            rows -= taken;
            (taken > 0).then(|| weight(piece, 0..taken))
        });
        weights.sum()
    }
}

/// The decoded bytes of some rows. Unlike [`Plain::nbytes`], it adds up however they are cut.
pub(super) fn weight(plain: &Plain, rows: Range<usize>) -> usize {
    let items = |positions: &[i32]| positions[rows.start] as usize..positions[rows.end] as usize;
    let offsets = size_of::<i32>() * rows.len();
    match (plain.values(), plain.dtype().storage()) {
        (Values::Strings(strings), _) => offsets + items(strings.offsets().positions()).len(),
        (Values::List(lists, elements), _) => offsets + weight(elements, items(lists.positions())),
        (Values::Struct(fields), _) => fields.iter().map(|field| weight(field, rows.clone())).sum(),
        (Values::FixedSizeList(elements), DType::FixedSizeList(_, size, _)) => {
            weight(elements, rows.start * *size as usize..rows.end * *size as usize)
        }
        (_, dtype) => rows.len() * dtype.min_row_bytes(),
    }
}

#[cfg(test)]
mod tests {
    use vortex_array_core::{Nullability, Offsets, Strings, Validity};

    use super::*;

    #[test]
    fn wide_rows_are_cut_alike_however_they_come() {
        const ROW_BYTES: usize = 1 << 20;
        let offsets = Offsets::from_lengths([ROW_BYTES; 150]).unwrap();
        let values =
            Values::Strings(Strings::new(offsets, vec![0; 150 * ROW_BYTES].into()).unwrap());
        let dtype = DType::Binary(Nullability::NonNullable);
        let rows = Plain::new(dtype, 150, values, Validity::ALL_VALID).unwrap();
        for step in [1, 50, 150] {
            let (mut chunker, mut lengths) = (Chunker::new(100, 64 << 20), Vec::new());
            for start in (0..150).step_by(step) {
                chunker.push(rows.slice(start..start + step).unwrap());
                while let Some(chunk) = chunker.pop(start + step == 150).unwrap() {
                    lengths.push(chunk.pieces.iter().map(Plain::len).sum::<usize>());
                }
            }
            assert_eq!(lengths, [63, 37, 50]);
        }
    }
}
