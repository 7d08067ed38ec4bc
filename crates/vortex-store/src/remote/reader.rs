//! Blocking reads of an object, which look ahead to hide the time that a request takes.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;

use bytes::{Buf, Bytes};
use futures::future::BoxFuture;
use parking_lot::Mutex;
use vortex_file::Source;

use super::object::Object;

const BLOCK_BYTES: u64 = 8 << 20;
const BLOCKS_AHEAD: usize = 4;
/// A read that starts this close after the last one continues it.
const PADDING_BYTES: u64 = 4 << 10;

/// Reads ranges. While each follows the one before, the requests double in size.
pub(super) struct RangeReader {
    object: Arc<Object>,
    /// The latest reply and its offset. It is only ever tried, so a `fork` cannot make it block.
    latest: Mutex<(u64, Bytes)>,
}

impl RangeReader {
    pub(super) fn new(object: Arc<Object>) -> Self {
        Self { object, latest: Mutex::default() }
    }
}

impl Source for RangeReader {
    fn size(&self) -> io::Result<u64> {
        Ok(self.object.size())
    }

    fn read_range(&self, range: Range<u64>) -> io::Result<Bytes> {
        let len = range.end.saturating_sub(range.start);
        let (start, latest) =
            self.latest.try_lock().map(|latest| latest.clone()).unwrap_or_default();
        let held = latest.len() as u64;
        let ahead = match range.start.checked_sub(start) {
            Some(at) if range.end <= start + held && len > 0 => {
                return Ok(latest.slice(at as usize..(at + len) as usize));
            }
            Some(at) if at <= held + PADDING_BYTES => (2 * held).min(BLOCK_BYTES),
            _ => 0,
        };
        let end = range.end.max(range.start.saturating_add(ahead).min(self.object.size()));
        let bytes = pollster::block_on(self.object.fetch(range.start..end))?;
        if let Some(mut latest) = self.latest.try_lock() {
            *latest = (range.start, bytes.clone());
        }
        Ok(bytes.slice(..len as usize))
    }
}

/// Reads from start to end, with several blocks under way.
pub(super) struct SequentialReader {
    object: Arc<Object>,
    block: Bytes,
    /// Where `block` ends, and the first of `ahead` starts.
    received: u64,
    ahead: VecDeque<BoxFuture<'static, io::Result<Bytes>>>,
}

impl SequentialReader {
    pub(super) fn new(object: Arc<Object>) -> Self {
        Self { object, block: Bytes::new(), received: 0, ahead: VecDeque::new() }
    }
}

impl Read for SequentialReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.block.is_empty() {
            let size = self.object.size();
            let starts = (self.received..size).step_by(BLOCK_BYTES as usize).take(BLOCKS_AHEAD);
            for start in starts.skip(self.ahead.len()) {
                self.ahead.push_back(self.object.fetch(start..size.min(start + BLOCK_BYTES)));
            }
            if let Some(next) = self.ahead.pop_front() {
                // After an error the next call starts from the same block, and leaves no gap.
                self.block = pollster::block_on(next).inspect_err(|_| self.ahead.clear())?;
                self.received += self.block.len() as u64;
            }
        }
        (&mut self.block).reader().read(buffer)
    }
}
