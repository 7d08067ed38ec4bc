//! What an open file keeps of its look-ups, for later ones.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use vortex_array_core::Array;

use crate::segment::Segment;

/// A guess at the memory of a parsed tree, so that tiny segments are not free to keep.
const PARSED_BYTES: u64 = 1 << 10;

/// Checked and parsed segments, and arrays that were made of them, within a number of bytes. It
/// evicts by the clock algorithm: the oldest goes first, but gets a second chance if it was used.
pub(crate) struct Cache {
    capacity: u64,
    state: Mutex<Kept>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key {
    Segment(usize),
    Layout(usize),
}

#[derive(Clone)]
enum Item {
    Segment(Arc<Segment>),
    Array(Array),
}

struct Entry {
    item: Item,
    bytes: u64,
    /// Whether it was used since its last chance.
    used: bool,
}

#[derive(Default)]
struct Kept {
    entries: HashMap<Key, Entry>,
    queue: VecDeque<Key>,
    bytes: u64,
}

impl Cache {
    pub(crate) fn new(capacity: u64) -> Self {
        Self { capacity, state: Mutex::default() }
    }

    pub(crate) fn segment(&self, index: usize) -> Option<Arc<Segment>> {
        let Item::Segment(segment) = self.get(Key::Segment(index))? else { return None };
        Some(segment)
    }

    /// The whole array of the layout with this key.
    pub(crate) fn array(&self, layout: usize) -> Option<Array> {
        let Item::Array(array) = self.get(Key::Layout(layout))? else { return None };
        Some(array)
    }

    /// Keeps a segment, if it was parsed without an error.
    pub(crate) fn keep_segment(&self, segment: &Arc<Segment>) {
        let item = || segment.for_keeping().map(Item::Segment);
        self.keep(Key::Segment(segment.index), segment.len(), item);
    }

    pub(crate) fn keep_array(&self, layout: usize, array: &Array) {
        self.keep(Key::Layout(layout), array.nbytes() as u64, || Some(Item::Array(array.clone())));
    }

    fn get(&self, key: Key) -> Option<Item> {
        let mut kept = self.lock();
        let entry = kept.entries.get_mut(&key)?;
        entry.used = true;
        Some(entry.item.clone())
    }

    fn keep(&self, key: Key, bytes: u64, item: impl FnOnce() -> Option<Item>) {
        let (mut kept, bytes) = (self.lock(), bytes.saturating_add(PARSED_BYTES));
        if bytes <= self.capacity
            && !kept.entries.contains_key(&key)
            && let Some(item) = item()
        {
            kept.shrink_to(self.capacity - bytes);
            kept.bytes += bytes;
            kept.queue.push_back(key);
            kept.entries.insert(key, Entry { item, bytes, used: false });
        }
    }

    fn lock(&self) -> MutexGuard<'_, Kept> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Kept {
    fn shrink_to(&mut self, bytes: u64) {
        while self.bytes > bytes
            && let Some(key) = self.queue.pop_front()
            && let Some(entry) = self.entries.remove(&key)
        {
            if entry.used {
                self.entries.insert(key, Entry { used: false, ..entry });
                self.queue.push_back(key);
            } else {
                self.bytes -= entry.bytes;
            }
        }
    }
}
