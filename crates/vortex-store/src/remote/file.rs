//! The ways to read an object.

use std::any::Any;
use std::io::Read;
use std::iter;
use std::sync::Arc;

use futures::StreamExt;
use futures::stream::{self, BoxStream};
use vortex_array_core::Result;
use vortex_file::{Opening, ReadOptions, Source, Splits, VortexFile};

use super::driver;
use super::object::Object;
use super::reader::{RangeReader, SequentialReader};
use crate::Entry;
use crate::backend::FileVersion;

/// One version of an object.
#[derive(Debug)]
pub(crate) struct RemoteFile(Arc<Object>);

impl RemoteFile {
    pub(super) fn shared(object: Object) -> Arc<dyn FileVersion> {
        Arc::new(Self(Arc::new(object)))
    }

    pub(crate) fn run<T: Send + 'static>(
        &self,
        splits: Splits<T>,
    ) -> impl Iterator<Item = Result<T>> + Send + use<T> {
        // If all of a pool's threads waited here for steps that need the pool, none would end.
        let threads = if rayon::current_thread_index().is_some() { 1 } else { splits.threads() };
        let mut results = self.results(threads, splits);
        iter::from_fn(move || pollster::block_on(results.next()))
    }

    fn results<T: Send + 'static>(
        &self,
        threads: usize,
        splits: Splits<T>,
    ) -> BoxStream<'static, Result<T>> {
        let object = self.0.clone();
        driver::results(splits, Box::new(move |range| object.fetch(range)), threads)
    }
}

impl FileVersion for RemoteFile {
    fn version(&self) -> Option<&str> {
        self.0.version()
    }

    fn source(&self) -> Result<Arc<dyn Source>> {
        Ok(Arc::new(RangeReader::new(self.0.clone())))
    }

    fn reader(&self) -> Result<Box<dyn Read + Send>> {
        Ok(Box::new(SequentialReader::new(self.0.clone())))
    }

    fn open(&self, options: &ReadOptions) -> Result<VortexFile> {
        let (size, mut start) = (self.0.size(), self.0.tail_start());
        loop {
            let tail = pollster::block_on(self.0.fetch(start..size))?;
            match options.open_tail(size, tail, self.source()?)? {
                Opening::Open(file) => return Ok(file),
                // The zone maps lie just before a long footer, and are about as long.
                Opening::NeedsFrom(needed) => start = needed.saturating_sub(size - needed),
            }
        }
    }
}

impl Entry {
    /// [`run`](Self::run) as a stream, for any executor. A local file is read by whoever polls, and
    /// a file that was opened with one thread is decoded there too.
    pub fn stream<T: Send + 'static>(&self, splits: Splits<T>) -> BoxStream<'static, Result<T>> {
        match self.remote() {
            Some(remote) => remote.results(splits.threads(), splits),
            None => stream::iter(splits.run()).boxed(),
        }
    }

    /// A scan is generic in its results, so no method of the backend can run it.
    pub(crate) fn remote(&self) -> Option<&RemoteFile> {
        (&*self.stat.file as &dyn Any).downcast_ref()
    }
}
