//! A histogram with the spacing of floats, and the merging of its cells into bins.
//!
//! A cell holds the magnitudes with the same length and leading bits. So the cells are leaves of the
//! binary trie of all magnitudes, and the best bins are found by pruning that trie.

use vortex_array_core::Word;

/// Numbers the cells of each class and sign, from the smallest magnitude up.
#[derive(Clone, Copy)]
pub(super) struct Spacing {
    /// The bits of a magnitude, after its highest, that choose the cell.
    precision: u32,
    pub(super) cells_per_side: usize,
}

impl Spacing {
    pub(super) fn new(precision: u32, max_bits: u32) -> Self {
        let octaves = max_bits.max(precision + 1) - precision + 1;
        Self { precision, cells_per_side: (octaves as usize) << precision }
    }

    #[inline(always)]
    pub(super) fn cell<W: Word>(self, class: usize, multiple: W) -> usize {
        let shift = multiple.bit_length().saturating_sub(self.precision + 1);
        let top = (multiple >> shift).resize::<i64>();
        let side = 2 * class + usize::from(top < 0);
        side * self.cells_per_side
            + ((shift as usize) << self.precision)
            + (top ^ top >> 63) as usize
    }

    /// The magnitudes of a cell.
    pub(super) fn node(self, cell: usize) -> Node {
        let cell = (cell % self.cells_per_side) as u32;
        let bits = (cell >> self.precision).saturating_sub(1);
        Node { bits, top: cell - (bits << self.precision) }
    }
}

/// The magnitudes that are `top` followed by so many bits.
#[derive(Clone, Copy)]
pub(super) struct Node {
    pub(super) top: u32,
    pub(super) bits: u32,
}

impl Node {
    /// The smallest node that holds this cell and a later one.
    fn hull(self, later: Self) -> Self {
        let differing = if self.bits == later.bits { self.top ^ later.top } else { later.top };
        let extra = u32::BITS - differing.leading_zeros();
        Self { top: later.top >> extra, bits: later.bits + extra }
    }
}

/// The cells from `first` to `last`, all on one side, and how many rows they have.
#[derive(Clone, Copy)]
pub(super) struct Group {
    pub(super) first: usize,
    pub(super) last: usize,
    pub(super) node: Node,
    pub(super) count: usize,
}

/// What a bin costs, in bits.
#[derive(Clone, Copy)]
pub(super) struct Costs {
    pub(super) rows: usize,
    /// The place of a bin in the model.
    pub(super) per_bin: f64,
}

impl Costs {
    pub(super) fn of(self, count: usize, raw_bits: u32) -> f64 {
        let token_bits = (self.rows as f32 / count.max(1) as f32).log2();
        count as f64 * (f64::from(token_bits) + f64::from(raw_bits)) + self.per_bin
    }

    /// Adds the cheapest bins for the occupied cells of one side to `bins`. Returns their cost and
    /// their rows.
    pub(super) fn prune(self, cells: &[Group], bins: &mut Vec<Group>) -> (f64, usize) {
        let (first, last) = (cells[0], cells[cells.len() - 1]);
        if cells.len() == 1 {
            bins.push(first);
            return (self.of(first.count, first.node.bits), first.count);
        }
        let (node, start) = (first.node.hull(last.node), bins.len());
        let middle = cells.partition_point(|cell| cell.node.hull(last.node).bits == node.bits);
        let (lower, upper) =
            (self.prune(&cells[..middle], bins), self.prune(&cells[middle..], bins));
        let (apart, count) = (lower.0 + upper.0, lower.1 + upper.1);
        let merged = self.of(count, node.bits);
        if merged <= apart {
            bins.truncate(start);
            bins.push(Group { first: first.first, last: last.last, node, count });
        }
        (merged.min(apart), count)
    }
}
