//! How a file is stored.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use vortex_array_core::serde::ArrayNode;
use vortex_array_core::{DType, ErrorKind, Result};

use crate::format::layout::Kind;
use crate::open_file::length;
use crate::{Requirement, Role, VortexFile};

/// The sizes and encodings of all that a file holds.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Inspection {
    /// The columns, in order.
    pub columns: Vec<ColumnInfo>,
    /// The segments that serve all columns at once, as when whole rows are stored together.
    pub shared: Vec<SegmentInfo>,
    /// The oldest edition and Vortex release that read the file.
    pub requirement: Requirement,
}

/// How a column is stored.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ColumnInfo {
    /// The column's name.
    pub name: Arc<str>,
    /// The column's type.
    pub dtype: DType,
    /// The size of all its segments together.
    pub bytes: u64,
    /// Its segments, in the order of the file.
    pub segments: Vec<SegmentInfo>,
    /// Those of its chunks that are predicted from other columns, in order.
    pub predictions: Vec<PredictionInfo>,
}

/// How a chunk of a column follows from the same rows of others.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PredictionInfo {
    /// The rows of the chunk.
    pub rows: Range<u64>,
    /// The positions of the other columns, which are read whenever this one is.
    pub sources: Vec<usize>,
    /// The relation, in words.
    pub relation: String,
}

/// One serialized array of a file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SegmentInfo {
    /// What the array is for.
    pub role: Role,
    /// The rows of the file that it serves.
    pub rows: Range<u64>,
    /// Where it lies in the file.
    pub bytes: Range<u64>,
    /// Its serialized IDs and their metadata, without the buffers.
    pub tree: ArrayNode,
}

impl VortexFile {
    /// Reads every segment, without decoding any. Encodings that the session lacks are listed too.
    ///
    /// # Errors
    ///
    /// If reading fails, or a segment is damaged or malformed.
    pub fn inspect(&self) -> Result<Inspection> {
        let file = &*self.inner;
        let columns = file.columns.iter().cloned();
        let columns = columns.map(|c| ColumnInfo {
            name: c.name,
            dtype: c.dtype,
            bytes: 0,
            segments: Vec::new(),
            predictions: Vec::new(),
        });
        let (mut columns, mut shared) = (columns.collect::<Vec<_>>(), Vec::new());
        let mut needs = file.layouts.needs.clone();
        for (segment, layout) in file.segments() {
            let place = &layout.place;
            let tree = file.read_tree(segment).map_err(|error| file.locate(error, place))?;
            let forms = match file.session.forms_in(&tree, &layout.dtype, length(layout.rows)) {
                Err(error) if error.kind() == ErrorKind::Unsupported => Default::default(),
                forms => forms.map_err(|error| file.locate(error, place))?,
            };
            needs.note_array(&tree, &forms, place.column);
            let span = file.footer.segments[segment];
            let (role, rows) = (place.role, place.rows.clone());
            let info =
                SegmentInfo { role, rows, bytes: span.range(), tree: without_buffers(&tree) };
            match place.column {
                Some(column) => {
                    columns[column].bytes += u64::from(span.length);
                    columns[column].segments.push(info);
                }
                None => shared.push(info),
            }
        }
        for chunk in &file.layouts.predicted {
            if let (Kind::Predicted(predicted), Some(column)) = (&chunk.kind, chunk.place.column) {
                columns[column].predictions.push(PredictionInfo {
                    rows: chunk.place.rows.clone(),
                    sources: predicted.relation.sources(),
                    relation: predicted
                        .relation
                        .describe(|index| file.columns[index].name.to_string()),
                });
            }
        }
        file.footer.array_ids.iter().for_each(|id| needs.note_listed(id));
        Ok(Inspection { columns, shared, requirement: needs.requirement(&file.columns) })
    }
}

/// A copy that keeps none of the segment's memory alive.
fn without_buffers(tree: &ArrayNode) -> ArrayNode {
    let mut copy = ArrayNode::new(&tree.id);
    copy.metadata = Bytes::copy_from_slice(&tree.metadata);
    copy.children = tree.children.iter().map(without_buffers).collect();
    copy
}
