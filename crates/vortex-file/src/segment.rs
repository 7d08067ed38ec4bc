//! The segments that scans hold, and those that an open file keeps for later ones.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use bytes::Bytes;
use vortex_array_core::{Array, Error, Result};

/// A guess at the memory of a parsed tree, so that tiny segments are not free to keep.
const PARSED_BYTES: u64 = 1 << 10;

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
    /// Whether the bytes keep a larger reply in memory.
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

    /// The segment as it may be cached: sound, and holding no more memory than its own.
    fn for_keeping(self: &Arc<Self>) -> Option<Arc<Self>> {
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

/// Checked and parsed segments, within a number of bytes. It evicts by the clock algorithm: the
/// oldest goes first, but gets a second chance if it was used meanwhile.
pub(crate) struct SegmentCache {
    capacity: u64,
    state: Mutex<Kept>,
}

#[derive(Default)]
struct Kept {
    /// Each segment by its index, and whether it was used since its last chance.
    segments: HashMap<usize, (Arc<Segment>, bool)>,
    queue: VecDeque<usize>,
    bytes: u64,
}

impl SegmentCache {
    pub(crate) fn new(capacity: u64) -> Self {
        Self { capacity, state: Mutex::default() }
    }

    pub(crate) fn get(&self, index: usize) -> Option<Arc<Segment>> {
        let mut kept = self.lock();
        let (segment, used) = kept.segments.get_mut(&index)?;
        *used = true;
        Some(segment.clone())
    }

    /// Keeps those of the segments that were parsed without an error.
    pub(crate) fn keep<'a>(&self, segments: impl Iterator<Item = &'a Arc<Segment>>) {
        let mut kept = self.lock();
        for segment in segments {
            let weight = segment.len() + PARSED_BYTES;
            if weight <= self.capacity
                && !kept.segments.contains_key(&segment.index)
                && let Some(segment) = segment.for_keeping()
            {
                kept.shrink_to(self.capacity - weight);
                kept.bytes += weight;
                kept.queue.push_back(segment.index);
                kept.segments.insert(segment.index, (segment, false));
            }
        }
    }

    fn lock(&self) -> MutexGuard<'_, Kept> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Kept {
    fn shrink_to(&mut self, bytes: u64) {
        while self.bytes > bytes
            && let Some(index) = self.queue.pop_front()
            && let Some((segment, used)) = self.segments.remove(&index)
        {
            if used {
                self.segments.insert(index, (segment, false));
                self.queue.push_back(index);
            } else {
                self.bytes -= segment.len() + PARSED_BYTES;
            }
        }
    }
}
