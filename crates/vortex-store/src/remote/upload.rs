//! Writing an object in parts, all or nothing.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use futures::future::RemoteHandle;
use futures::lock::Mutex;
use object_store::{MultipartUpload, ObjectStoreExt, PutPayloadMut};
use vortex_array_core::Result;

use super::connection::Connection;
use crate::backend::Sink;

const FIRST_PART_BYTES: usize = 8 << 20;
const PARTS_UNDER_WAY: usize = 4;
/// An abort follows a failure, so the store may well be gone.
const ABORT_TIMEOUT: Duration = Duration::from_secs(10);

/// The size of a part. S3 takes 10,000 parts, so the later ones grow; R2 takes only equal parts,
/// so the first 4,000 are.
fn part_bytes(part: usize) -> usize {
    FIRST_PART_BYTES << part.saturating_sub(3_999).div_ceil(750).min(8)
}

/// An object that appears on its commit. One smaller than a part takes one request.
pub(super) struct Upload {
    connection: Connection,
    buffer: PutPayloadMut,
    /// Begun with the first full part, and aborted on drop.
    multipart: Option<Arc<Mutex<Box<dyn MultipartUpload>>>>,
    parts: usize,
    under_way: VecDeque<RemoteHandle<io::Result<()>>>,
    failed: bool,
}

impl Upload {
    pub(super) fn new(connection: Connection) -> Self {
        let (buffer, under_way) = (PutPayloadMut::new(), VecDeque::new());
        Self { connection, buffer, multipart: None, parts: 0, under_way, failed: false }
    }

    fn check(&self) -> io::Result<()> {
        if self.failed {
            return Err(io::Error::other("an earlier part of the upload failed"));
        }
        if !self.connection.process.is_current() {
            return Err(io::Error::other("the upload was begun by another process"));
        }
        Ok(())
    }

    fn send_part(&mut self) -> io::Result<()> {
        self.wait_for_parts(PARTS_UNDER_WAY - 1)?;
        let multipart = match &self.multipart {
            Some(multipart) => multipart,
            None => {
                let begun = self
                    .connection
                    .request(|store, key| async move { store.put_multipart(&key).await })?;
                self.multipart.insert(Arc::new(Mutex::new(begun)))
            }
        };
        let part =
            pollster::block_on(multipart.lock()).put_part(mem::take(&mut self.buffer).freeze());
        self.under_way.push_back(self.connection.start(|_, _| part));
        self.parts += 1;
        Ok(())
    }

    fn wait_for_parts(&mut self, left: usize) -> io::Result<()> {
        let excess = self.under_way.len().saturating_sub(left);
        self.under_way.drain(..excess).try_for_each(pollster::block_on)
    }
}

impl Sink for Upload {
    fn needs_cleanup(&self) -> bool {
        true
    }

    fn sync(&self) -> Result<()> {
        Ok(())
    }

    fn commit(mut self: Box<Self>) -> Result<()> {
        self.check()?;
        let Some(multipart) = self.multipart.clone() else {
            let payload = mem::take(&mut self.buffer).freeze();
            let put =
                self.connection.request(|store, key| async move { store.put(&key, payload).await });
            return Ok(put.map(drop)?);
        };
        if !self.buffer.is_empty() {
            self.send_part()?;
        }
        self.wait_for_parts(0)?;
        self.connection.request(|_, _| async move { multipart.lock().await.complete().await })?;
        self.multipart = None;
        Ok(())
    }
}

impl Write for Upload {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.check()?;
        let room = part_bytes(self.parts) - self.buffer.content_length();
        let taken = bytes.len().min(room);
        self.buffer.extend_from_slice(&bytes[..taken]);
        if taken == room {
            self.send_part().inspect_err(|_| self.failed = true)?;
        }
        Ok(taken)
    }

    /// Does nothing, since only the last part may be short.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        let under_way = mem::take(&mut self.under_way);
        if !self.connection.process.is_current() {
            // The upload is the parent's, and so are the tasks that dropping these would wake.
            return mem::forget(under_way);
        }
        drop(under_way);
        if let Some(multipart) = self.multipart.take() {
            let abort = async move { multipart.lock().await.abort().await };
            let abort = async { tokio::time::timeout(ABORT_TIMEOUT, abort).await };
            // If this fails too, the parts stay invisible until the bucket's rules expire them.
            let _ = pollster::block_on(self.connection.process.spawn(abort));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_parts_that_s3_takes_hold_terabytes() {
        assert!((0..10_000).map(part_bytes).sum::<usize>() > 2 << 40);
        assert!(part_bytes(9_999) <= 5 << 30);
    }
}
