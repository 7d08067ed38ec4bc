//! Which layouts hold some rows of a column, found without reading any.

use std::ops::Range;

use crate::format::layout::{Kind, Layout, overlapping};
use crate::format::zone_map::ZoneMap;
use crate::open_file::{OpenFile, has_null_rows};

/// Something that building an array needs.
pub(super) enum Part<'a> {
    Segment(usize),
    /// An array that is made of other parts, once for all the runs that use it.
    Shared(&'a Layout),
    /// A struct that is stored whole, and is taken apart once for all the columns of a run.
    Rows(&'a Layout),
}

/// Visits all that some rows of a column need.
pub(super) fn column_parts(
    file: &OpenFile,
    column: usize,
    rows: Range<u64>,
    visit: &mut impl FnMut(Part<'_>),
) {
    parts(&file.layouts.root, rows, file.field_of(column), visit);
}

/// Visits all that some rows of a layout need, or of one field of its struct.
pub(super) fn parts(
    layout: &Layout,
    rows: Range<u64>,
    field: Option<usize>,
    visit: &mut impl FnMut(Part<'_>),
) {
    match (&layout.kind, field) {
        (Kind::Zoned { data, .. }, _) => parts(data, rows, field, visit),
        (Kind::Chunked(chunks), _) => {
            overlapping(chunks, rows).for_each(|(chunk, rows)| parts(chunk, rows, field, visit));
        }
        (Kind::Struct { validity, fields }, _) => {
            let fields = field.map_or(&fields[..], |field| &fields[field..=field]);
            for child in validity.iter().chain(fields) {
                parts(child, rows.clone(), None, visit);
            }
        }
        (_, Some(_)) => {
            visit(Part::Rows(layout));
            parts(layout, rows, None, visit);
        }
        (Kind::Flat { segment }, None) => visit(Part::Segment(*segment)),
        (Kind::Dict { values, codes }, None) => {
            visit(Part::Shared(values));
            parts(values, 0..values.rows, None, visit);
            parts(codes, rows, None, visit);
        }
        (Kind::Predicted(_), None) => {
            for part in layout.dependencies() {
                match part.kind {
                    Kind::Flat { segment } => visit(Part::Segment(segment)),
                    _ => visit(Part::Shared(part)),
                }
            }
        }
        (Kind::Unknown(_), None) => {}
    }
}

/// The zones of a zone map that cover some rows.
pub(super) struct Zones<'a> {
    pub(super) map: &'a ZoneMap,
    pub(super) table: &'a Layout,
    /// Rows of the table.
    pub(super) zones: Range<u64>,
    /// The number of rows that the whole map covers.
    covered: u64,
}

impl Zones<'_> {
    pub(super) fn rows_in(&self, zone: u64) -> u64 {
        let step = u64::from(self.map.zone_rows);
        step.min(self.covered - zone * step)
    }
}

/// The zones of each zone map above some rows of a column, which lie in one chunk.
pub(super) fn zones(file: &OpenFile, column: usize, mut rows: Range<u64>) -> Vec<Zones<'_>> {
    let (mut layout, mut field, mut found) = (&*file.layouts.root, file.field_of(column), vec![]);
    // The statistics of a field know nothing of the nulls of the struct around it.
    if has_null_rows(&file.dtype) {
        return found;
    }
    loop {
        match (&layout.kind, field) {
            (Kind::Chunked(chunks), _) => match overlapping(chunks, rows).next() {
                Some(first) => (layout, rows) = first,
                None => return found,
            },
            (Kind::Struct { fields, .. }, Some(index)) => (layout, field) = (&fields[index], None),
            (Kind::Zoned { data, map, table }, _) => {
                let step = u64::from(map.zone_rows);
                if field.is_none() && step > 0 && table.rows == layout.rows.div_ceil(step) {
                    let zones = rows.start / step..rows.end.div_ceil(step);
                    found.push(Zones { map, table, zones, covered: layout.rows });
                }
                layout = data;
            }
            _ => return found,
        }
    }
}
