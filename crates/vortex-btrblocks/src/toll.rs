//! What a scheme that decodes slowly has to save.

use crate::Input;

/// Prices decoding time in bytes. It is set once for a whole array, so that a child is judged by
/// what it does for its root: half a bit from a column of 80 is not worth a pass over the rows.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Toll {
    bits_per_row: f64,
    fixed_bytes: f64,
}

impl Toll {
    pub(crate) fn for_root(root: &Input) -> Self {
        const MIN_BITS_PER_ROW: f64 = 0.15;
        const SHARE_PER_ROW: f64 = 1.0 / 64.0;
        const FIXED_SHARE: f64 = 1.0 / 1024.0;
        let bits = f64::from(root.range().span_bits());
        Self {
            bits_per_row: MIN_BITS_PER_ROW + SHARE_PER_ROW * bits,
            fixed_bytes: FIXED_SHARE * bits * root.row_count() as f64 / 8.0,
        }
    }

    /// The price of decoding `row_count` rows at a [slowness](crate::Scheme::slowness).
    pub(crate) fn bytes(self, slowness: f64, row_count: usize) -> f64 {
        if slowness == 0.0 {
            return 0.0;
        }
        self.fixed_bytes + slowness * self.bits_per_row * row_count as f64 / 8.0
    }
}
