//! Finds stretches of rows that have occurred before.

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::FixedState;
use vortex_array_core::word::cast;
use vortex_array_core::{Plain, Result, Validity, Word, ensure, with_word};

/// Rows as literals, and matches with earlier rows.
#[derive(Clone, Debug)]
pub struct Parse {
    pub(super) literals: Plain,
    /// The literals before each match.
    pub(super) gaps: Vec<u32>,
    pub(super) lengths: Vec<u32>,
    pub(super) distances: Vec<u32>,
}

impl Parse {
    /// Finds matches of at least `min_length` rows, greedily. It takes little time where there are
    /// none.
    ///
    /// # Errors
    ///
    /// If the rows are no numbers or 2^32 or more, or `min_length` is zero.
    pub fn new(rows: &Plain, min_length: usize) -> Result<Self> {
        ensure!(u32::try_from(rows.len()).is_ok(), "{} rows are too many to match", rows.len());
        ensure!(min_length > 0, "a match has at least one row");
        let (words, dtype) = (rows.words()?, rows.dtype().non_nullable());
        with_word!(words.width(), W => {
            let mut values = std::borrow::Cow::Borrowed(words.as_slice::<W>());
            if rows.validity().bitmap().is_some() {
                rows.validity().fill_nulls(values.to_mut());
            }
            let (literals, [gaps, lengths, distances]) = parse(&values, min_length);
            let literals = Plain::numbers(dtype, literals, Validity::ALL_VALID)?;
            Ok(Self { literals, gaps, lengths, distances })
        })
    }

    /// The rows that no match covers.
    pub fn literals(&self) -> &Plain {
        &self.literals
    }

    /// The number of matches.
    pub fn match_count(&self) -> usize {
        self.lengths.len()
    }
}

fn parse<W: Word>(values: &[W], min_length: usize) -> (Vec<W>, [Vec<u32>; 3]) {
    /// After so many misses in a row, one more row is skipped at each.
    const PATIENCE: usize = 16;
    /// Coprime with most periods, so that the rows that are tried meet the ones that were noted.
    const MAX_STRIDE: usize = 13;
    /// Within a match, every so many rows are noted.
    const NOTED: usize = 8;
    let slot_bits = (values.len() / 2).clamp(1 << 8, 1 << 16).ilog2();
    let mut last_rows = vec![0_u32; 1 << slot_bits];
    let slot = |row: usize| {
        let mut hasher = FixedState::default().build_hasher();
        hasher.write(cast(&values[row..row + min_length]));
        (hasher.finish() >> (64 - slot_bits)) as usize
    };
    let (mut literals, mut lists) = (Vec::new(), [const { Vec::new() }; 3]);
    // Snapshots resume at the same distance after a row that has changed.
    let mut recent = [1, 1];
    let (mut done, mut row, mut misses) = (0, 0, 0);
    while row + min_length <= values.len() {
        let hashed = row - std::mem::replace(&mut last_rows[slot(row)], row as u32) as usize;
        let (mut length, mut distance) = (0, 0);
        for candidate in [recent[0], recent[1], hashed] {
            if (1..=row).contains(&candidate) && values[row - candidate] == values[row] {
                let found = common_prefix(&values[row - candidate..], &values[row..]);
                (length, distance) =
                    if found > length { (found, candidate) } else { (length, distance) };
            }
        }
        // A distance that was just used takes fewer bits.
        if length < if distance == recent[0] { min_length.div_ceil(2) } else { min_length } {
            misses += 1;
            row += (1 + misses / PATIENCE).min(MAX_STRIDE + misses % 3);
            continue;
        }
        let (found_at, end) = (row, row + length);
        while row > done.max(distance) && values[row - 1] == values[row - 1 - distance] {
            row -= 1;
        }
        literals.extend_from_slice(&values[done..row]);
        for (list, item) in lists.iter_mut().zip([row - done, end - row, distance]) {
            list.push(item as u32);
        }
        for noted in (found_at + 1..end.min(values.len() - min_length)).step_by(NOTED) {
            last_rows[slot(noted)] = noted as u32;
        }
        if distance != recent[0] {
            recent = [distance, recent[0]];
        }
        (done, row, misses) = (end, end, 0);
    }
    literals.extend_from_slice(&values[done..]);
    (literals, lists)
}

fn common_prefix<W: Word>(earlier: &[W], later: &[W]) -> usize {
    let groups = earlier.as_chunks::<8>().0.iter().zip(later.as_chunks::<8>().0);
    let whole = 8 * groups.take_while(|(a, b)| a == b).count();
    whole + earlier[whole..].iter().zip(&later[whole..]).take_while(|(a, b)| a == b).count()
}
