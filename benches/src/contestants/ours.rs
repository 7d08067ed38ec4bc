//! This project's compressor.

use anyhow::Result;
use arrow_array::ArrayRef;
use vortex_array_core::serde::ArrayNode;
use vortex_array_core::{Array, Edition, Permitted, Session};
use vortex_arrow::{decode_to_arrow, from_arrow};
use vortex_btrblocks::{BtrBlocksCompressorBuilder, CascadingCompressor};

use super::codec::{Codec, ColumnType};

pub(super) struct Ours {
    session: Session,
    permitted: Permitted,
    compressor: CascadingCompressor,
}

impl Ours {
    pub(super) fn new(edition: &Edition, preset: BtrBlocksCompressorBuilder) -> Result<Self> {
        let permitted = edition.permitted();
        let compressor = preset.retain_allowed_encodings(&permitted).build()?;
        Ok(Self { session: vortex_btrblocks::session(), permitted, compressor })
    }
}

impl Codec for Ours {
    // An edition may change an array as it is serialized, so that is timed, and read back.
    type Written = ArrayNode;
    type Opened = Array;

    fn compress(&self, chunk: &ArrayRef, of: &ColumnType) -> Result<ArrayNode> {
        let array = self.compressor.compress(&from_arrow(chunk, &of.dtype)?)?;
        Ok(self.session.serialize(&array, &self.permitted)?)
    }

    fn open(&self, node: ArrayNode, rows: usize, of: &ColumnType) -> Result<(Array, usize)> {
        let size = node.to_message(&mut Vec::new())?.nbytes();
        Ok((self.session.deserialize(&node, &of.dtype, rows)?, size))
    }

    fn decode(&self, chunk: &Array, of: &ColumnType) -> Result<ArrayRef> {
        Ok(decode_to_arrow(chunk, None, of.field.data_type())?)
    }

    fn take(&self, chunk: &Array, rows: &[usize], of: &ColumnType) -> Result<ArrayRef> {
        Ok(decode_to_arrow(chunk, Some(rows), of.field.data_type())?)
    }

    fn operand(&self, chunk: &Array, _: &ColumnType) -> Result<Array> {
        Ok(chunk.clone())
    }
}
