//! What an open file keeps of its look-ups, for later ones.

use std::sync::Arc;

use parking_lot::Mutex;
use quick_cache::{Weighter, unsync};
use vortex_array_core::Array;

use crate::segment::Segment;

/// A guess at the memory of a parsed tree, so that tiny segments are not free to keep.
const PARSED_BYTES: u64 = 1 << 10;
/// A guess at the size of an item, which tells the cache how many evicted keys to remember.
const USUAL_BYTES: u64 = 256 << 10;

/// Checked and parsed segments, and arrays that were made of them, within a number of bytes.
pub(crate) struct Cache(Mutex<unsync::Cache<Key, Item, Size>>);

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

struct Size;

impl Weighter<Key, Item> for Size {
    fn weight(&self, _: &Key, item: &Item) -> u64 {
        PARSED_BYTES.saturating_add(match item {
            Item::Segment(segment) => segment.len(),
            Item::Array(array) => array.nbytes() as u64,
        })
    }
}

impl Cache {
    pub(crate) fn new(bytes: u64) -> Self {
        let items = (bytes / USUAL_BYTES).clamp(16, 1 << 16) as usize;
        Self(Mutex::new(unsync::Cache::with_weighter(items, bytes, Size)))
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
        self.keep(Key::Segment(segment.index), || segment.for_keeping().map(Item::Segment));
    }

    pub(crate) fn keep_array(&self, layout: usize, array: &Array) {
        self.keep(Key::Layout(layout), || Some(Item::Array(array.clone())));
    }

    fn get(&self, key: Key) -> Option<Item> {
        self.0.lock().get(&key).cloned()
    }

    fn keep(&self, key: Key, item: impl FnOnce() -> Option<Item>) {
        let mut cache = self.0.lock();
        if !cache.contains_key(&key)
            && let Some(item) = item()
        {
            cache.insert(key, item);
        }
    }
}
