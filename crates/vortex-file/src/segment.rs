//! The segments that scans hold.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use vortex_array_core::{Array, Error, Result};

/// A segment on its way from a range of the file, through its bytes, to an array.
pub(crate) struct Segment {
    /// Its position in the footer.
    pub(crate) index: usize,
    pub(crate) range: Range<u64>,
    content: OnceLock<Result<Content>>,
    array: OnceLock<Result<Array>>,
}

struct Content {
    bytes: Bytes,
    pins_more: bool,
}

impl Segment {
    pub(crate) fn new(index: usize, range: Range<u64>) -> Self {
        Self { index, range, content: OnceLock::new(), array: OnceLock::new() }
    }

    pub(crate) fn len(&self) -> u64 {
        self.range.end - self.range.start
    }

    pub(crate) fn is_missing(&self) -> bool {
        self.content.get().is_none()
    }

    /// Takes its bytes from a reply that starts at `offset`, if they all lie within it.
    pub(crate) fn supply(&self, offset: u64, reply: &Bytes) {
        if let Some(bytes) = part_of(reply, offset, &self.range) {
            self.content
                .get_or_init(|| Ok(Content { pins_more: bytes.len() < reply.len(), bytes }));
        }
    }

    /// Takes its bytes from `read`, unless it has them. An error is kept for whoever needs the array.
    pub(crate) fn fill(&self, read: impl FnOnce() -> Result<Bytes>) {
        self.content.get_or_init(|| read().map(|bytes| Content { bytes, pins_more: false }));
    }

    /// The array, which `parse` makes of the bytes the first time.
    pub(crate) fn array(&self, parse: impl FnOnce(&Bytes) -> Result<Array>) -> Result<Array> {
        let Some(content) = self.content.get() else {
            return Err(Error::invalid(format_args!("bytes {:?} were not supplied", self.range)));
        };
        self.array.get_or_init(|| parse(&content.as_ref().map_err(Error::clone)?.bytes)).clone()
    }

    /// Whether its bytes keep a larger reply in memory.
    pub(crate) fn pins_more(&self) -> bool {
        matches!(self.content.get(), Some(Ok(Content { pins_more: true, .. })))
    }

    /// The segment as it may be cached: sound, and holding no more memory than its own.
    pub(crate) fn for_keeping(self: &Arc<Self>) -> Option<Arc<Self>> {
        self.array.get()?.as_ref().ok()?;
        let content = self.content.get()?.as_ref().ok()?;
        if !content.pins_more {
            return Some(self.clone());
        }
        let copy = Self::new(self.index, self.range.clone());
        copy.fill(|| Ok(Bytes::copy_from_slice(&content.bytes)));
        Some(copy.into())
    }
}

/// A range of a file, if it lies within those of its `bytes` that start at `offset`.
pub(crate) fn part_of(bytes: &Bytes, offset: u64, range: &Range<u64>) -> Option<Bytes> {
    let (start, end) = (range.start.checked_sub(offset)?, range.end.checked_sub(offset)?);
    (end <= bytes.len() as u64).then(|| bytes.slice(start as usize..end as usize))
}
