//! Groups the segments of a column by their trees of encodings.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;
use vortex_array_core::serde::ArrayNode;
use vortex_file::{Role, SegmentInfo};

/// The segments that have one role and the same tree of serialized IDs.
pub(super) struct Cascade {
    pub(super) role: Role,
    pub(super) tree: ArrayNode,
    pub(super) segments: u64,
    pub(super) bytes: u64,
}

/// Each ID of a tree, with the number of its children.
type Outline = Vec<(String, usize)>;

#[derive(Default)]
pub(super) struct Cascades(BTreeMap<(&'static str, Outline), Cascade>);

impl Cascades {
    pub(super) fn add(&mut self, segments: Vec<SegmentInfo>) {
        for SegmentInfo { role, bytes, tree, .. } in segments {
            let outline =
                tree.walk().map(|node| (node.id.to_string(), node.children.len())).collect();
            let empty = Cascade { role, tree, segments: 0, bytes: 0 };
            let cascade = self.0.entry((empty.role_name(), outline)).or_insert(empty);
            cascade.segments += 1;
            cascade.bytes += bytes.end - bytes.start;
        }
    }

    pub(super) fn bytes(&self) -> u64 {
        self.0.values().map(|cascade| cascade.bytes).sum()
    }

    pub(super) fn has_index(&self) -> bool {
        self.0.values().any(|cascade| cascade.role == Role::Index)
    }

    pub(super) fn largest_first(&self) -> impl Iterator<Item = &Cascade> {
        self.0.values().sorted_by_key(|cascade| Reverse(cascade.bytes))
    }
}

impl Cascade {
    pub(super) fn role_name(&self) -> &'static str {
        match self.role {
            Role::Dictionary => "dictionary",
            Role::Codes => "codes",
            Role::ZoneMap => "zone_map",
            Role::Index => "index",
            _ => "values",
        }
    }
}
