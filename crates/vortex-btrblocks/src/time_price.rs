//! How many bytes a scheme has to save for the time that it takes to decode.

use crate::Input;

/// The price of decoding time, in bytes.
///
/// It is set once for a whole array, from the width of its rows, so that a child is judged by what
/// it does for its root: half a bit from a column of 80 is not worth a pass over the rows.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct TimePrice {
    root_bits: f64,
    root_rows: usize,
}

impl TimePrice {
    pub(crate) fn for_root(root: &Input) -> Self {
        Self { root_bits: root.range().span_bits().into(), root_rows: root.row_count() }
    }

    /// The price for a root whose rows turn out to need fewer bits.
    pub(crate) fn less(self, bits: f64) -> Self {
        Self { root_bits: (self.root_bits - bits).max(0.0), ..self }
    }

    /// The price of decoding `row_count` rows at a [slowness](crate::Scheme::slowness).
    pub(crate) fn bytes(self, slowness: f64, row_count: usize) -> f64 {
        const MIN_BITS_PER_ROW: f64 = 0.15;
        const SHARE_PER_ROW: f64 = 1.0 / 64.0;
        const FIXED_SHARE: f64 = 1.0 / 1024.0;
        if slowness == 0.0 {
            return 0.0;
        }
        let per_row = slowness * (MIN_BITS_PER_ROW + SHARE_PER_ROW * self.root_bits);
        (per_row * row_count as f64 + FIXED_SHARE * self.root_bits * self.root_rows as f64) / 8.0
    }
}
