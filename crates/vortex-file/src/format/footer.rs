//! The lists of IDs and segments that arrays and layouts index.

use std::ops::Range;
use std::sync::Arc;

use flatbuffers::{FlatBufferBuilder, ForwardsUOffset, Vector};
use vortex_array_core::{Limits, Result, ensure};

use super::file_generated::{self as wire, FooterArgs, Name, NameArgs, SegmentSpan};
use super::{finished, verified};

/// A run of bytes in a file.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span {
    pub(crate) offset: u64,
    pub(crate) length: u32,
    pub(crate) alignment_exponent: u8,
}

impl Span {
    pub(crate) fn range(self) -> Range<u64> {
        self.offset..self.offset.saturating_add(self.length.into())
    }
}

#[derive(Default)]
pub(crate) struct Footer {
    pub(crate) array_ids: Vec<Arc<str>>,
    pub(crate) layout_ids: Vec<Arc<str>>,
    pub(crate) segments: Vec<Span>,
}

impl Footer {
    pub(crate) fn encode(&self) -> Vec<u8> {
        let mut builder = FlatBufferBuilder::new();
        let [array_ids, layout_ids] = [&self.array_ids, &self.layout_ids].map(|ids| {
            let names = ids.iter().map(|id| {
                let id = Some(builder.create_string(id));
                Name::create(&mut builder, &NameArgs { id })
            });
            let names: Vec<_> = names.collect();
            Some(builder.create_vector(&names))
        });
        let segments = self.segments.iter();
        let segments =
            segments.map(|s| SegmentSpan::new(s.offset, s.length, s.alignment_exponent, 0, 0));
        let segments = Some(builder.create_vector_from_iter(segments));
        let root =
            wire::Footer::create(&mut builder, &FooterArgs { array_ids, layout_ids, segments });
        finished(builder, root)
    }

    /// Segments may not overlap, so that a small file cannot stand for many large ones.
    pub(crate) fn decode(bytes: &[u8], file_size: u64, limits: &Limits) -> Result<Self> {
        let footer = verified::<wire::Footer>(bytes, "footer", limits)?;
        let mut end = 0;
        let segments = footer.segments().into_iter().flatten().map(|wire| {
            let plain = wire.compression() == 0 && wire.encryption() == 0;
            ensure!(plain, "a segment uses reserved compression or encryption");
            let alignment_exponent = wire.alignment_exponent();
            let span = Span { offset: wire.offset(), length: wire.length(), alignment_exponent };
            ensure!(span.offset >= end, "segments overlap at byte {}", span.offset);
            end = span.range().end;
            ensure!(end <= file_size, "a segment ends at byte {end} of {file_size}");
            Ok(span)
        });
        let ids = |names: Option<Vector<'_, ForwardsUOffset<Name<'_>>>>| {
            names.into_iter().flatten().map(|name| name.id().into()).collect()
        };
        Ok(Self {
            array_ids: ids(footer.array_ids()),
            layout_ids: ids(footer.layout_ids()),
            segments: segments.collect::<Result<_>>()?,
        })
    }
}
