//! A cheap model of bytes that are made of 32-byte words. An estimate through the cascade would take
//! as long as compressing them, as a row may have dozens of words.

use std::collections::HashSet;
use std::iter::repeat_n;
use std::sync::Arc;

use foldhash::fast::FixedState;
use vortex_array_core::{Plain, Result, Strings};

use crate::Input;
use crate::sample::WINDOW;
use crate::schemes::distinct;

/// The bytes of a word, as the Ethereum ABI has them.
pub(super) const WORD: usize = 32;

/// The bytes before the words of a call, which name its function.
pub(super) const SELECTOR: usize = 4;

/// The widths that a row is cut into: a selector if its length suggests one, words, and the rest.
pub(super) fn widths(row_bytes: usize) -> impl Iterator<Item = usize> + Clone {
    let (head, tail) = match row_bytes % WORD {
        SELECTOR => (SELECTOR, 0),
        tail => (0, tail),
    };
    [head]
        .into_iter()
        .chain(repeat_n(WORD, row_bytes / WORD))
        .chain([tail])
        .filter(|&width| width > 0)
}

/// A few of the valid rows, in windows of neighbours: about 16 kB of them, and about 256 at most.
pub(super) struct Excerpt(Plain);

impl Excerpt {
    pub(super) fn of(input: &Input) -> Result<Arc<Self>> {
        input.cached(|| Self::new(input.sample()?))
    }

    pub(super) fn new(rows: &Plain) -> Result<Self> {
        const BYTES: usize = 16 << 10;
        const NEIGHBOURS: usize = WINDOW / 4;
        let valid: Vec<usize> = rows.validity().to_bitmap(rows.len()).ones().collect();
        let row_bytes = rows.strings()?.offsets().span().len() / valid.len().max(1);
        let windows = (BYTES / NEIGHBOURS / row_bytes.max(1)).clamp(2, 32);
        let step = valid.len().div_ceil(NEIGHBOURS).div_ceil(windows).max(1);
        let indices: Vec<_> = valid.chunks(NEIGHBOURS).step_by(step).flatten().copied().collect();
        rows.take(&indices).map(Self)
    }

    pub(super) fn rows(&self) -> Result<&Strings> {
        self.0.strings()
    }
}

/// Whether a row is whole words, with or without a selector.
pub(super) fn is_words(row: &[u8]) -> bool {
    row.len() >= WORD && matches!(row.len() % WORD, 0 | SELECTOR)
}

/// Whether a good part of the bytes are in words that start with zeros.
pub(super) fn is_padded(rows: &Strings) -> bool {
    let words = rows.iter().filter(|row| is_words(row)).flat_map(|row| row.as_rchunks::<WORD>().1);
    4 * WORD * words.filter(|word| word.starts_with(&[0; 4])).count() > rows.offsets().span().len()
}

/// The bytes that each distinct row needs once padding, repeated words, and the bytes that a word
/// shares with that of the row before are gone.
pub(super) fn value_bytes(rows: &Strings) -> f64 {
    let mut seen_rows = HashSet::with_hasher(FixedState::default());
    let mut seen_words = HashSet::with_hasher(FixedState::default());
    let (mut bytes, mut before) = (0, &[][..]);
    for row in rows.iter().filter(|&row| seen_rows.insert(row)) {
        let mut start = 0;
        for width in widths(row.len()) {
            let word = &row[start..][..width];
            let above =
                before.get(start..).filter(|_| before.len() == row.len()).unwrap_or_default();
            let shared = word.iter().zip(above).take_while(|(a, b)| a == b).count();
            let padding = word.iter().take_while(|&&byte| byte == 0 || byte == u8::MAX).count();
            let end = word.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
            bytes +=
                if seen_words.insert(word) { end.saturating_sub(shared.max(padding)) } else { 1 };
            start += width;
        }
        before = row;
    }
    bytes as f64 / seen_rows.len().max(1) as f64
}

/// The bytes of all rows, if each distinct one takes `value_bytes`. Codes count for half their width,
/// so that a plain dictionary is tried only where these schemes have done badly.
pub(super) fn total_bytes(input: &Input, value_bytes: f64) -> Result<f64> {
    let rows = input.row_count() as f64;
    let count = distinct::count(input)?.min(rows);
    Ok(count * value_bytes + (rows - count) * count.log2() / 16.0)
}
