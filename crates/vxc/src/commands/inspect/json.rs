//! An inspection for scripts. Keys may be added, but none is removed or changes its meaning.

use itertools::Itertools;
use serde_json::{Value, json};
use vortex_array_core::serde::ArrayNode;

use super::cascade::{Cascade, Cascades};
use super::summary::Summary;

pub(super) fn report(summary: &Summary) -> Value {
    let requirement = summary.requirement.as_ref();
    let columns = summary.columns.iter().map(|column| {
        let predictions = (column.predictions.iter())
            .map(|(relation, rows)| json!({ "relation": relation, "rows": rows }));
        json!({
            "name": column.name,
            "type": column.type_name,
            "nullable": column.is_nullable,
            "bytes": column.cascades.bytes(),
            "bits_per_value": summary.bits_per_value(column),
            "cascades": cascades(&column.cascades),
            "partition": column.is_partition,
            "nulls": column.nulls,
            "min": column.min,
            "max": column.max,
            "exact_bounds": column.is_exact,
            "predictions": predictions.collect_vec(),
        })
    });
    json!({
        "rows": summary.rows,
        "bytes": summary.bytes,
        "checksums": summary.checksums,
        "oldest_reader": {
            "release": requirement.and_then(|needed| needed.release),
            "edition": requirement.and_then(|needed| Some(needed.edition?.name())),
            "id": requirement.and_then(|needed| needed.id.as_ref()),
            "column": requirement.and_then(|needed| needed.column.as_ref()),
        },
        "columns": columns.collect_vec(),
        "shared_cascades": cascades(&summary.shared),
        "files": summary.files.unwrap_or(1),
        "table": summary.table.as_ref().map(|(version, table)| json!({
            "version": version,
            "edition": table.edition.name(),
            "compact": table.compact,
            "partition_by": table.partition_by,
            "sort_by": table.sort_by,
            "index": table.index,
        })),
    })
}

fn cascades(cascades: &Cascades) -> Value {
    let describe = |cascade: &Cascade| {
        json!({
            "role": cascade.role_name(),
            "segments": cascade.segments,
            "bytes": cascade.bytes,
            "encoding": tree(&cascade.tree),
        })
    };
    cascades.largest_first().map(describe).collect()
}

fn tree(node: &ArrayNode) -> Value {
    json!({ "id": *node.id, "children": node.children.iter().map(tree).collect_vec() })
}
