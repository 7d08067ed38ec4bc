//! Groups the segments of a column by their trees of encodings.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;
use vortex_array_core::serde::ArrayNode;
use vortex_file::{Role, SegmentInfo};

/// The segments that have one role and the same tree of serialized IDs.
pub(super) struct Cascade<'a> {
    pub(super) role: Role,
    pub(super) tree: &'a ArrayNode,
    pub(super) segments: u64,
    pub(super) bytes: u64,
}

impl<'a> Cascade<'a> {
    /// The cascades among some segments, largest first.
    pub(super) fn all_in(segments: &'a [SegmentInfo]) -> Vec<Self> {
        let mut cascades = BTreeMap::new();
        for SegmentInfo { role, bytes, tree, .. } in segments {
            let empty = Self { role: *role, tree, segments: 0, bytes: 0 };
            let shape = tree.walk().map(|node| (&node.id, node.children.len())).collect_vec();
            let cascade = cascades.entry((empty.role_name(), shape)).or_insert(empty);
            cascade.segments += 1;
            cascade.bytes += bytes.end - bytes.start;
        }
        cascades.into_values().sorted_by_key(|cascade| Reverse(cascade.bytes)).collect()
    }

    pub(super) fn role_name(&self) -> &'static str {
        match self.role {
            Role::Dictionary => "dictionary",
            Role::Codes => "codes",
            Role::ZoneMap => "zone_map",
            _ => "values",
        }
    }
}
