//! The two wire formats of one array.

use std::sync::Arc;

use flatbuffers::Vector;
use vortex_array_core::{
    Array, ArrayId, ArrayPlugin, Deserializer, Permitted, Result, Serialized, Slots, VTable, Width,
};

use super::Binned;
use super::decode::Blocks;
use super::model::{Flags, Model};
use super::rans::Pages;
use super::symbols::TokenBits;
use crate::metadata_generated::{BinnedMetadata, BinnedMetadataArgs};

/// Reads and writes [`Binned`] arrays, each under the ID that it was encoded for.
#[derive(Clone, Copy, Debug)]
pub struct BinnedPlugin;

impl ArrayPlugin for BinnedPlugin {
    fn id(&self) -> ArrayId {
        Binned::ID
    }

    fn serialized_ids(&self) -> Vec<ArrayId> {
        vec![Binned::ID, Binned::V2_ID]
    }

    fn serialize(&self, array: &Array, permitted: &Permitted) -> Result<Serialized> {
        ArrayPlugin::serialize(&Binned, array, permitted)
    }

    fn deserialize(&self, node: &Deserializer<'_>) -> Result<Array> {
        read(node)
    }
}

pub(super) fn write(array: &Array, blocks: &Blocks) -> Serialized {
    let Blocks { model, bytes, starts, pages, .. } = blocks;
    let node = Serialized::of(array).with_flatbuffer(|builder| {
        let mut args = BinnedMetadataArgs {
            differences: model.differences,
            has_nulls: model.has_nulls,
            token_bits: model.token_bits.get(),
            span_bits: model.span_bits as u16,
            model: Some(builder.create_vector(&model.to_bytes())),
            block_bytes: (starts.len() > 1).then(|| builder.create_vector_from_iter(sizes(starts))),
            ..BinnedMetadataArgs::default()
        };
        if let Some(pages) = pages {
            args.page_bytes = Some(builder.create_vector_from_iter(sizes(&pages.starts)));
            (args.lane_bits, args.contexts) = (pages.lane_bits as u8, model.weights.len() as u8);
        }
        BinnedMetadata::create(builder, &args)
    });
    match pages {
        None => node.with_buffer(bytes.clone(), Width::W8),
        Some(pages) => node
            .with_id(Binned::V2_ID)
            .with_buffer(pages.bytes.clone(), Width::W8)
            .with_buffer(bytes.clone(), Width::W8),
    }
}

pub(super) fn read(node: &Deserializer<'_>) -> Result<Array> {
    let (metadata, is_v2) =
        (node.flatbuffer::<BinnedMetadata<'_>>()?, node.id() == Binned::V2_ID.as_str());
    let flags = Flags {
        span_bits: metadata.span_bits().into(),
        differences: metadata.differences(),
        has_nulls: metadata.has_nulls(),
        token_bits: TokenBits::new(metadata.token_bits())?,
        contexts: if is_v2 { metadata.contexts().into() } else { 1 },
    };
    let model = Model::from_bytes(flags, metadata.model().unwrap_or_default().bytes())?;
    let pages = is_v2.then(|| {
        let (lane_bits, len) = (metadata.lane_bits().into(), model.token_bits.symbols(node.rows()));
        Pages::new(node.buffer(0)?, starts(metadata.page_bytes()), lane_bits, len, &model.weights)
    });
    node.expect_children(0)?;
    let (pages, bytes) = (pages.transpose()?, node.buffer(is_v2.into())?);
    let blocks = Blocks::new(model, bytes, starts(metadata.block_bytes()), pages, node.rows());
    node.build::<Binned>(Arc::new(blocks), Slots::new())
}

fn sizes(starts: &[usize]) -> impl ExactSizeIterator<Item = u16> + DoubleEndedIterator {
    starts.array_windows().map(|[start, end]| (end - start) as u16)
}

fn starts(sizes: Option<Vector<'_, u16>>) -> Vec<usize> {
    let sizes = std::iter::once(0).chain(sizes.unwrap_or_default());
    let starts = sizes.scan(0, |start, size| {
        *start += usize::from(size);
        Some(*start)
    });
    starts.collect()
}
