//! What an open file keeps of its look-ups, for later ones.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;
use quick_cache::{Weighter, unsync};
use vortex_array_core::Array;

use crate::segment::Segment;

/// A guess at the memory of a parsed tree, so that tiny segments are not free to keep.
const PARSED_BYTES: u64 = 1 << 10;
/// A guess at the size of an item, which tells the cache how many evicted keys to remember.
const USUAL_BYTES: u64 = 256 << 10;

/// Checked and parsed segments, and arrays that were made of them, within a number of bytes.
pub(crate) struct Cache {
    items: Mutex<unsync::Cache<Key, Item, Size>>,
    /// How many more scans must start before anything is kept.
    scans_to_wait: AtomicUsize,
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
    /// A cache that keeps nothing of the first scan, if it `skips_first`. Keeping segments makes a
    /// look-up up to a third slower, as each then lands in memory that the processor's caches lack.
    pub(crate) fn new(bytes: u64, skips_first: bool) -> Self {
        let items = (bytes / USUAL_BYTES).clamp(16, 1 << 16) as usize;
        Self {
            items: Mutex::new(unsync::Cache::with_weighter(items, bytes, Size)),
            scans_to_wait: AtomicUsize::new(if skips_first { 2 } else { 0 }),
        }
    }

    pub(crate) fn note_scan(&self) {
        // It fails only where there is nothing left to count.
        let _ = self.scans_to_wait.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1));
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
        self.items.lock().get(&key).cloned()
    }

    fn keep(&self, key: Key, item: impl FnOnce() -> Option<Item>) {
        if self.scans_to_wait.load(Relaxed) > 0 {
            return;
        }
        let mut cache = self.items.lock();
        if !cache.contains_key(&key)
            && let Some(item) = item()
        {
            cache.insert(key, item);
        }
    }
}
