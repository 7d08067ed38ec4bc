//! The tree of layouts that a writer emits.

use std::sync::Arc;

use flatbuffers::{FlatBufferBuilder, WIPOffset};
use prost::Message;
use vortex_array_core::PType;
use vortex_predicted::Relation;

use super::file_generated::{
    LayoutNode, LayoutNodeArgs, SharedDictMetadata, SharedDictMetadataArgs,
};
use super::finished;
use super::layout::DictMetadata;
use super::layout_ids::{CHUNKED, DICT, FLAT, INDEXED, SHARED_DICT, STRUCT};
use super::zone_map::ZoneMap;
use crate::index::Index;

pub(crate) struct LayoutPlan {
    id: &'static str,
    rows: u64,
    metadata: Vec<u8>,
    children: Vec<Self>,
    segment: Option<u32>,
}

impl LayoutPlan {
    pub(crate) fn new(id: &'static str, rows: u64, children: Vec<Self>) -> Self {
        Self { id, rows, metadata: Vec::new(), children, segment: None }
    }

    pub(crate) fn flat(rows: usize, segment: u32) -> Self {
        Self { segment: Some(segment), ..Self::new(FLAT, rows as u64, Vec::new()) }
    }

    /// The chunks one after another, or the only one by itself.
    pub(crate) fn chunked(chunks: Vec<Self>) -> Self {
        match <[Self; 1]>::try_from(chunks) {
            Ok([only]) => only,
            Err(chunks) => Self::new(CHUNKED, chunks.iter().map(|chunk| chunk.rows).sum(), chunks),
        }
    }

    pub(crate) fn predicted(
        id: &'static str,
        relation: &Relation,
        rows: usize,
        children: Vec<Self>,
    ) -> Self {
        Self { metadata: relation.to_metadata(), ..Self::new(id, rows as u64, children) }
    }

    /// The codes are as nullable as the values, which is the only form that the oldest readers know.
    pub(crate) fn dict(values: Self, codes: Self, code_type: PType) -> Self {
        let metadata = DictMetadata { codes_ptype: code_type as u32, codes_are_nullable: None };
        Self {
            metadata: metadata.encode_to_vec(),
            ..Self::new(DICT, codes.rows, vec![values, codes])
        }
    }

    /// Codes into the values of an earlier [`dict`](Self::dict), by its place among those of the file.
    pub(crate) fn shared_dict(dictionary: u32, codes: Self) -> Self {
        let mut builder = FlatBufferBuilder::new();
        let root = SharedDictMetadata::create(&mut builder, &SharedDictMetadataArgs { dictionary });
        Self {
            metadata: finished(builder, root),
            ..Self::new(SHARED_DICT, codes.rows, vec![codes])
        }
    }

    pub(crate) fn table(rows: u64, columns: Vec<Self>) -> Self {
        Self::new(STRUCT, rows, columns)
    }

    pub(crate) fn zoned(self, map: &ZoneMap, table: Self) -> Self {
        Self { metadata: map.metadata(), ..Self::new(map.layout_id, self.rows, vec![self, table]) }
    }

    pub(crate) fn indexed(self, index: Index, mut pages: Vec<Self>) -> Self {
        let rows = self.rows;
        pages.insert(0, self);
        Self { metadata: index.to_metadata(), ..Self::new(INDEXED, rows, pages) }
    }

    /// The number of layouts in the tree.
    pub(crate) fn count(&self) -> usize {
        1 + self.children.iter().map(Self::count).sum::<usize>()
    }

    /// The FlatBuffer, whose nodes refer to `ids` by position. Any new ID is added there.
    pub(crate) fn encode(&self, ids: &mut Vec<Arc<str>>) -> Vec<u8> {
        let mut builder = FlatBufferBuilder::new();
        let root = self.write(&mut builder, ids);
        finished(builder, root)
    }

    fn write<'a>(
        &self,
        out: &mut FlatBufferBuilder<'a>,
        ids: &mut Vec<Arc<str>>,
    ) -> WIPOffset<LayoutNode<'a>> {
        // Children go first, so that the many flat nodes get ID 0, which takes no bytes.
        let children: Vec<_> = self.children.iter().map(|child| child.write(out, ids)).collect();
        let id = ids.iter().position(|id| **id == *self.id).unwrap_or_else(|| {
            ids.push(self.id.into());
            ids.len() - 1
        });
        let args = LayoutNodeArgs {
            id: id as u16,
            rows: self.rows,
            metadata: (!self.metadata.is_empty()).then(|| out.create_vector(&self.metadata)),
            children: (!children.is_empty()).then(|| out.create_vector(&children)),
            segments: self.segment.map(|segment| out.create_vector(&[segment])),
        };
        LayoutNode::create(out, &args)
    }
}
