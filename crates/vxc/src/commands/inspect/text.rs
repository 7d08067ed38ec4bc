//! An inspection for people.

use anstyle::Style;
use indicatif::HumanCount;
use itertools::Itertools;
use vortex_array_core::serde::ArrayNode;
use vortex_file::{ColumnInfo, Inspection, Role, SegmentInfo, VortexFile};

use super::bits_per_value;
use super::cascade::Cascade;
use crate::commands::oldest_reader;
use crate::terminal::figures::{bar, counted};
use crate::terminal::{ACCENT, Align, FAINT, STRONG, Table, escaped};

pub(super) fn report(file: &VortexFile, inspection: &Inspection) -> String {
    let columns = inspection.columns.iter().map(|column| (&*column.name, &column.segments));
    let encodings = columns
        .chain([("(all columns together)", &inspection.shared)])
        .filter_map(|(name, segments)| encodings(name, segments));
    let overview = [facts(file, inspection), sizes(&inspection.columns, file.rows())];
    overview.into_iter().chain(encodings).join("\n\n")
}

fn facts(file: &VortexFile, Inspection { requirement, .. }: &Inspection) -> String {
    let mut facts = Table::of_facts();
    facts.push([&"rows", &HumanCount(file.rows())]);
    facts.push([&"bytes", &HumanCount(file.size())]);
    facts.push([&"checksums", if file.has_checksums() { &"yes" } else { &"no" }]);
    facts.push([&"oldest edition", &requirement.edition.map_or("none", |edition| edition.name())]);
    facts.push([&"oldest reader", &oldest_reader(requirement)]);
    facts.to_string()
}

fn sizes(columns: &[ColumnInfo], rows: u64) -> String {
    let mut table = Table::new([
        ("column", Align::Left, Style::new()),
        ("type", Align::Left, Style::new()),
        ("bytes", Align::Right, Style::new()),
        ("bits/value", Align::Right, Style::new()),
        ("", Align::Left, ACCENT),
    ]);
    let largest = columns.iter().map(|column| column.bytes).fold(1, u64::max);
    for ColumnInfo { name, dtype, bytes, .. } in columns {
        let bits = bits_per_value(*bytes, rows).map_or("-".to_owned(), |bits| format!("{bits:.2}"));
        table.push([name, dtype, &HumanCount(*bytes), &bits, &bar(*bytes as f64 / largest as f64)]);
    }
    table.to_string()
}

/// The largest cascade in each role of a column's data, if it has any.
fn encodings(name: &str, segments: &[SegmentInfo]) -> Option<String> {
    let mut cascades = Cascade::all_in(segments);
    cascades.retain(|cascade| cascade.role != Role::ZoneMap);
    let largest = cascades.iter().unique_by(|cascade| cascade.role_name()).collect_vec();
    let mut lines = vec![format!("{STRONG}{}{STRONG:#}", escaped(name))];
    for cascade in &largest {
        let (segments, bytes) =
            (counted(cascade.segments, "segment"), counted(cascade.bytes, "byte"));
        lines.push(format!("  {FAINT}{}: {segments}, {bytes}{FAINT:#}", cascade.role_name()));
        draw(cascade.tree, "  ", "  ", &mut lines);
    }
    if let hidden @ 1.. = cascades.len() - largest.len() {
        let hidden = counted(hidden as u64, "other cascade");
        lines.push(format!("  {FAINT}and {hidden}, which --json lists{FAINT:#}"));
    }
    (!cascades.is_empty()).then(|| lines.join("\n"))
}

/// Draws a tree. An only child stays on the line of its parent.
fn draw(mut node: &ArrayNode, lead: &str, indent: &str, lines: &mut Vec<String>) {
    let mut line = format!("{lead}{}", escaped(&node.id));
    while let [only] = &node.children[..] {
        line += &format!(" > {}", escaped(&only.id));
        node = only;
    }
    lines.push(line);
    for (index, child) in node.children.iter().enumerate() {
        let is_last = index + 1 == node.children.len();
        let (branch, below) = if is_last { ("└ ", "  ") } else { ("├ ", "│ ") };
        draw(child, &format!("{indent}{branch}"), &format!("{indent}{below}"), lines);
    }
}
