//! The ways to read an object.

use std::io::Read;
use std::iter;
use std::sync::Arc;

use futures::{Stream, StreamExt};
use vortex_array_core::Result;
use vortex_file::{Opening, ReadOptions, Source, Splits, VortexFile};

use super::driver::Driver;
use super::object::Object;
use super::reader::{RangeReader, SequentialReader};

/// One version of an object.
#[derive(Clone, Debug)]
pub(crate) struct RemoteFile(Arc<Object>);

impl RemoteFile {
    pub(super) fn new(object: Object) -> Self {
        Self(Arc::new(object))
    }

    pub(crate) fn size(&self) -> u64 {
        self.0.size()
    }

    pub(crate) fn e_tag(&self) -> Option<&str> {
        self.0.e_tag()
    }

    pub(crate) fn source(&self) -> Arc<dyn Source> {
        Arc::new(RangeReader::new(self.0.clone()))
    }

    pub(crate) fn reader(&self) -> Box<dyn Read + Send> {
        Box::new(SequentialReader::new(self.0.clone()))
    }

    pub(crate) fn open(&self, options: &ReadOptions) -> Result<VortexFile> {
        let mut start = self.0.tail_start();
        loop {
            let tail = pollster::block_on(self.0.fetch(start..self.size()))?;
            match options.open_tail(self.size(), tail, self.source())? {
                Opening::Open(file) => return Ok(file),
                // The zone maps lie just before a long footer, and are about as long.
                Opening::NeedsFrom(needed) => start = needed.saturating_sub(self.size() - needed),
            }
        }
    }

    pub(crate) fn run<T: Send + 'static>(
        &self,
        splits: Splits<T>,
    ) -> impl Iterator<Item = Result<T>> + Send + use<T> {
        // If all of a pool's threads waited here for steps that need the pool, none would end.
        let threads = if rayon::current_thread_index().is_some() { 1 } else { splits.threads() };
        let mut driver = self.driver(splits, threads);
        iter::from_fn(move || pollster::block_on(driver.next()))
    }

    pub(crate) fn stream<T: Send + 'static>(
        &self,
        splits: Splits<T>,
    ) -> impl Stream<Item = Result<T>> + Send + use<T> {
        let threads = splits.threads();
        self.driver(splits, threads)
    }

    fn driver<T: Send + 'static>(&self, splits: Splits<T>, threads: usize) -> Driver<T> {
        let object = self.0.clone();
        Driver::new(splits, Box::new(move |range| object.fetch(range)), threads)
    }
}
