//! An inspection for people.

use anstyle::Style;
use indicatif::HumanCount;
use itertools::Itertools;
use vortex_array_core::serde::ArrayNode;
use vortex_file::Role;

use super::cascade::Cascades;
use super::summary::{Column, Summary};
use crate::commands::readers::oldest_reader;
use crate::terminal::figures::{bar, counted};
use crate::terminal::{ACCENT, Align, FAINT, STRONG, Table, escaped};

const PLAIN: Style = Style::new();
const NAME: (&str, Align, Style) = ("column", Align::Left, PLAIN);
const TYPE: (&str, Align, Style) = ("type", Align::Left, PLAIN);
const BYTES: (&str, Align, Style) = ("bytes", Align::Right, PLAIN);
const BITS: (&str, Align, Style) = ("bits/value", Align::Right, PLAIN);
const NULLS: (&str, Align, Style) = ("nulls", Align::Right, PLAIN);
const MIN: (&str, Align, Style) = ("min", Align::Left, PLAIN);
const MAX: (&str, Align, Style) = ("max", Align::Left, PLAIN);

/// `room` is the width of the terminal, if there is one.
pub(super) fn report(summary: &Summary, with_cascades: bool, room: Option<usize>) -> String {
    let columns = summary.columns.iter().map(|column| (&*column.name, &column.cascades));
    let encodings = (columns.chain([("(all columns together)", &summary.shared)]))
        .filter(|_| with_cascades)
        .filter_map(|(name, cascades)| encodings(name, cascades));
    let parts = [facts(summary), tables(summary, room)].into_iter();
    parts.chain(predictions(summary)).chain(encodings).join("\n\n")
}

/// The relation that serves most rows of each predicted column, if there is any.
fn predictions(summary: &Summary) -> Option<String> {
    let lines = summary.columns.iter().filter_map(|column| {
        let (relation, &rows) = column.predictions.iter().max_by_key(|(_, rows)| **rows)?;
        let share = (rows < summary.rows).then(|| format!(", in {}", counted(rows, "row")));
        let (name, relation) = (escaped(&column.name), escaped(relation));
        Some(format!("\n  {name} = {relation}{}", share.unwrap_or_default()))
    });
    let lines: String = lines.collect();
    (!lines.is_empty()).then(|| format!("{STRONG}predicted from other columns{STRONG:#}{lines}"))
}

fn facts(summary: &Summary) -> String {
    let mut facts = Table::of_facts();
    if let Some(files) = summary.files {
        facts.push([&"files", &HumanCount(files as u64)]);
    }
    if let Some((version, table)) = &summary.table {
        facts.push([&"version", version]);
        facts.push([&"edition", &table.edition.name()]);
    }
    let names = |has: fn(&Column) -> bool| {
        summary.columns.iter().filter(|column| has(column)).map(|column| &column.name).join(", ")
    };
    let lists = [
        ("partitions", names(|column| column.is_partition)),
        ("sorted by", summary.table.iter().flat_map(|(_, table)| &table.sort_by).join(", ")),
        ("indexed", names(|column| column.cascades.has_index())),
    ];
    for (label, names) in lists.iter().filter(|(_, names)| !names.is_empty()) {
        facts.push([label, names]);
    }
    facts.push([&"rows", &HumanCount(summary.rows)]);
    facts.push([&"bytes", &HumanCount(summary.bytes)]);
    facts.push([&"checksums", if summary.checksums { &"yes" } else { &"no" }]);
    // No other program reads a table, whatever its files use.
    if let (Some(requirement), None) = (&summary.requirement, &summary.table) {
        facts.push([
            &"oldest edition",
            &requirement.edition.map_or("none", |edition| edition.name()),
        ]);
        facts.push([&"oldest reader", &oldest_reader(requirement)]);
    }
    facts.to_string()
}

/// One table, or where that is too wide, one of sizes and one of values.
fn tables(summary: &Summary, room: Option<usize>) -> String {
    let mut all = Table::new([NAME, TYPE, BYTES, BITS, NULLS, MIN, MAX]);
    let mut sizes = Table::new([NAME, TYPE, BYTES, BITS, ("", Align::Left, ACCENT)]);
    let mut values = Table::new([NAME, NULLS, MIN, MAX]);
    let largest = summary.columns.iter().map(|column| column.cascades.bytes()).fold(1, u64::max);
    for column in &summary.columns {
        let (name, bytes) = (&column.name, column.cascades.bytes());
        let dtype = format!("{}{}", column.type_name, if column.is_nullable { "?" } else { "" });
        let bits =
            summary.bits_per_value(column).map_or("-".to_owned(), |bits| format!("{bits:.2}"));
        let nulls = column.nulls.map_or("-".to_owned(), |nulls| HumanCount(nulls).to_string());
        let [min, max] = [&column.min, &column.max].map(|end| bound(column, end.as_deref()));
        all.push([name, &dtype, &HumanCount(bytes), &bits, &nulls, &min, &max]);
        sizes.push([name, &dtype, &HumanCount(bytes), &bits, &bar(bytes as f64 / largest as f64)]);
        values.push([name, &nulls, &min, &max]);
    }
    match room.filter(|&room| all.width() > room) {
        None => all.to_string(),
        Some(room) => format!("{}\n\n{}", sizes.clipped(room), values.clipped(room)),
    }
}

/// A minimum or a maximum, without the zeros that end a decimal.
fn bound(column: &Column, text: Option<&str>) -> String {
    match text {
        None => "-",
        Some("") => "\"\"",
        Some(number) if column.is_decimal && number.contains('.') => {
            number.trim_end_matches('0').trim_end_matches('.')
        }
        Some(text) => text,
    }
    .to_owned()
}

/// The largest cascade in each role of a column's data, if it has any.
fn encodings(name: &str, cascades: &Cascades) -> Option<String> {
    let cascades = cascades.largest_first();
    let cascades =
        cascades.filter(|own| !matches!(own.role, Role::ZoneMap | Role::Index)).collect_vec();
    let largest = cascades.iter().unique_by(|cascade| cascade.role_name()).collect_vec();
    let mut lines = vec![format!("{STRONG}{}{STRONG:#}", escaped(name))];
    for cascade in &largest {
        let (segments, bytes) =
            (counted(cascade.segments, "segment"), counted(cascade.bytes, "byte"));
        lines.push(format!("  {FAINT}{}: {segments}, {bytes}{FAINT:#}", cascade.role_name()));
        draw(&cascade.tree, "  ", "  ", &mut lines);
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
