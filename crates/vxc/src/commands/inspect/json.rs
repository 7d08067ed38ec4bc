//! An inspection for scripts. Keys may be added, but none is removed or changes its meaning.

use itertools::Itertools;
use serde_json::{Value, json};
use vortex_array_core::serde::ArrayNode;
use vortex_file::{Inspection, SegmentInfo, VortexFile};

use super::bits_per_value;
use super::cascade::Cascade;

pub(super) fn report(file: &VortexFile, inspection: &Inspection) -> Value {
    let requirement = &inspection.requirement;
    let columns = inspection.columns.iter().map(|column| {
        json!({
            "name": *column.name,
            "type": column.dtype.to_string().trim_end_matches('?'),
            "nullable": column.dtype.is_nullable(),
            "bytes": column.bytes,
            "bits_per_value": bits_per_value(column.bytes, file.rows()),
            "cascades": cascades(&column.segments),
        })
    });
    json!({
        "rows": file.rows(),
        "bytes": file.size(),
        "checksums": file.has_checksums(),
        "oldest_reader": {
            "release": requirement.release,
            "edition": requirement.edition.map(|edition| edition.name()),
            "id": requirement.id,
            "column": requirement.column,
        },
        "columns": columns.collect_vec(),
        "shared_cascades": cascades(&inspection.shared),
    })
}

fn cascades(segments: &[SegmentInfo]) -> Value {
    let describe = |cascade: &Cascade<'_>| {
        json!({
            "role": cascade.role_name(),
            "segments": cascade.segments,
            "bytes": cascade.bytes,
            "encoding": tree(cascade.tree),
        })
    };
    Cascade::all_in(segments).iter().map(describe).collect()
}

fn tree(node: &ArrayNode) -> Value {
    json!({ "id": *node.id, "children": node.children.iter().map(tree).collect_vec() })
}
