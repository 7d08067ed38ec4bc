//! Which layouts hold some rows of a column, found without reading any.

use std::ops::Range;

use crate::format::layout::{Kind, Layout, overlapping};
use crate::format::zone_map::ZoneMap;
use crate::open_file::{OpenFile, has_null_rows};

/// Something that building an array needs.
pub(super) enum Part<'a> {
    Segment(usize),
    /// An array that is made of other parts, once for all the row groups that use it.
    Shared(&'a Layout),
    /// A struct that is stored whole, and is taken apart once for all the columns of a row group.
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
            values.chunks().for_each(|(_, page)| visit(Part::Shared(page)));
            parts(values, 0..values.rows, None, visit);
            parts(codes, rows, None, visit);
        }
        (Kind::Predicted(_), None) => {
            for part in layout.dependencies() {
                if let Kind::Flat { segment } = part.kind {
                    visit(Part::Segment(segment));
                }
                if part.place.holds_rows() {
                    visit(Part::Shared(part));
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
pub(super) fn zones(file: &OpenFile, column: usize, rows: Range<u64>) -> Vec<Zones<'_>> {
    let zones = descent(file, column, rows).filter_map(|(layout, rows)| {
        let Kind::Zoned { map, table, .. } = &layout.kind else { return None };
        let step = u64::from(map.zone_rows);
        (step > 0 && table.rows == layout.rows.div_ceil(step)).then(|| {
            let zones = rows.start / step..rows.end.div_ceil(step);
            Zones { map, table, zones, covered: layout.rows }
        })
    });
    zones.collect()
}

/// Some rows of a column that are stored as codes into a dictionary.
pub(super) struct DictionaryRows<'a> {
    pub(super) values: &'a Layout,
    pub(super) codes: &'a Layout,
    /// Rows of the codes.
    pub(super) rows: Range<u64>,
}

/// The dictionary layout of some rows of a column, which lie in one chunk.
pub(super) fn dictionary(
    file: &OpenFile,
    column: usize,
    rows: Range<u64>,
) -> Option<DictionaryRows<'_>> {
    let (layout, rows) = descent(file, column, rows).last()?;
    let Kind::Dict { values, codes } = &layout.kind else { return None };
    Some(DictionaryRows { values, codes, rows })
}

/// Each layout of just this column on the way down to some of its rows, with their place in it.
fn descent(
    file: &OpenFile,
    column: usize,
    rows: Range<u64>,
) -> impl Iterator<Item = (&Layout, Range<u64>)> {
    // The layouts of a field know nothing of the nulls of the struct around it.
    let root = (&*file.layouts.root, rows, file.field_of(column));
    let root = Some(root).filter(|_| !has_null_rows(&file.dtype));
    let all = std::iter::successors(root, |(layout, rows, field)| match (&layout.kind, *field) {
        (Kind::Chunked(chunks), _) => {
            overlapping(chunks, rows.clone()).next().map(|(chunk, rows)| (chunk, rows, *field))
        }
        (Kind::Struct { fields, .. }, Some(index)) => Some((&*fields[index], rows.clone(), None)),
        (Kind::Zoned { data, .. }, _) => Some((&**data, rows.clone(), *field)),
        _ => None,
    });
    all.filter(|(.., field)| field.is_none()).map(|(layout, rows, _)| (layout, rows))
}
