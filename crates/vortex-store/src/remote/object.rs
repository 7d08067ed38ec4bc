//! Reading one version of an object.

use std::ops::Range;
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;
use std::{fmt, io};

use bytes::Bytes;
use futures::future::{self, BoxFuture};
use futures::{FutureExt, TryStreamExt};
use object_store::{GetOptions, GetRange, GetResult, ObjectMeta, ObjectStoreExt};

use super::address::{Address, Cloud};
use super::connection::Connection;
use super::failure;
use crate::backend::time_as_version;
use crate::options::StoreOptions;

/// What is read first: enough for the footer and the zone maps of most files.
const TAIL_BYTES: u64 = 256 << 10;
/// The largest object that is read whole from a server that serves no ranges.
const MOST_WHOLE_BYTES: u64 = 32 << 20;
/// Replies are aligned in memory as in the file, so that arrays can use their buffers in place.
const ALIGNMENT: usize = 64;

/// An object as it was first seen. A reply from another version is an error.
pub(super) struct Object {
    address: Address,
    options: StoreOptions,
    size: u64,
    version: OnceLock<String>,
    /// The last bytes, if they came with the size.
    tail: Bytes,
}

/// The ETag, or else the time of writing. Some stores quote a tag in a header, but not in a listing.
pub(super) fn version_of(meta: &ObjectMeta) -> String {
    match &meta.e_tag {
        Some(e_tag) => e_tag.trim_start_matches("W/").trim_matches('"').into(),
        None => time_as_version(meta.last_modified.into()),
    }
}

impl Object {
    /// Without a version, it takes that of the first reply.
    pub(super) fn new(
        address: Address,
        options: StoreOptions,
        size: u64,
        version: Option<&str>,
    ) -> Self {
        let version = version.map(str::to_owned).map_or_else(OnceLock::new, OnceLock::from);
        Self { address, options, size, version, tail: Bytes::new() }
    }

    /// Asks for the tail, whose reply tells the size and the version too.
    pub(super) fn find(address: Address, options: StoreOptions) -> io::Result<(Self, SystemTime)> {
        let has_suffixes = !matches!(address, Address::Bucket { cloud: Cloud::Azure, .. });
        let connection = Connection::new(&address, &options)?;
        let (meta, tail) = connection.request(|store, key| async move {
            if !has_suffixes {
                return Ok((store.head(&key).await?, Bytes::new()));
            }
            let suffix = GetOptions::new().with_range(Some(GetRange::Suffix(TAIL_BYTES)));
            let reply = match store.get_opts(&key, suffix).await {
                // An empty object has no suffix, and a plain web server serves none.
                Err(error) if failure::is_about_range(&error) => store.get(&key).await?,
                reply => reply?,
            };
            let meta = reply.meta.clone();
            let is_small = reply.range.end - reply.range.start <= MOST_WHOLE_BYTES;
            Ok((meta, if is_small { aligned_body(reply).await? } else { Bytes::new() }))
        })?;
        let version = version_of(&meta).into();
        Ok((Self { address, options, size: meta.size, version, tail }, meta.last_modified.into()))
    }

    pub(super) fn size(&self) -> u64 {
        self.size
    }

    pub(super) fn version(&self) -> Option<&str> {
        self.version.get().map(String::as_str)
    }

    /// Where the bytes start that are in memory, or else worth reading first.
    pub(super) fn tail_start(&self) -> u64 {
        self.size - self.size.min(TAIL_BYTES).max(self.tail.len() as u64)
    }

    /// Starts to read a range. Dropping the future cancels the request.
    pub(super) fn fetch(
        self: &Arc<Self>,
        range: Range<u64>,
    ) -> BoxFuture<'static, io::Result<Bytes>> {
        let tail_start = self.size - self.tail.len() as u64;
        let connection = if range.start > range.end || range.end > self.size {
            Err(io::ErrorKind::UnexpectedEof.into())
        } else if range.is_empty() {
            return future::ok(Bytes::new()).boxed();
        } else if range.start >= tail_start {
            let within = (range.start - tail_start) as usize..(range.end - tail_start) as usize;
            return future::ok(self.tail.slice(within)).boxed();
        } else {
            Connection::new(&self.address, &self.options)
        };
        let object = self.clone();
        let reply = connection.map(|connection| {
            connection.start(|store, key| async move {
                match store.get_opts(&key, GetOptions::new().with_range(Some(range))).await {
                    Ok(reply) if object.is(&reply.meta) => aligned_body(reply).await.map(Some),
                    Ok(_) => Ok(None),
                    // The range lies within the size that the object had.
                    Err(error) if failure::is_past_the_end(&error) => Ok(None),
                    Err(error) => Err(error),
                }
            })
        });
        let replaced = || io::Error::other("the object was replaced while it was being read");
        async move { reply?.await?.ok_or_else(replaced) }.boxed()
    }

    fn is(&self, meta: &ObjectMeta) -> bool {
        meta.size == self.size && *self.version.get_or_init(|| version_of(meta)) == version_of(meta)
    }
}

impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Object({})", self.address)
    }
}

async fn aligned_body(reply: GetResult) -> object_store::Result<Bytes> {
    let (start, len) = (reply.range.start as usize, (reply.range.end - reply.range.start) as usize);
    let mut bytes = Vec::<u8>::with_capacity(len + ALIGNMENT);
    let padding = start.wrapping_sub(bytes.as_ptr().addr()) % ALIGNMENT;
    bytes.resize(padding, 0);
    let mut chunks = reply.into_stream();
    while bytes.len() <= padding + len
        && let Some(chunk) = chunks.try_next().await?
    {
        bytes.extend_from_slice(&chunk);
    }
    if bytes.len() != padding + len {
        let source = format!("the server did not send the {len} bytes that it announced").into();
        return Err(object_store::Error::Generic { store: "HTTP", source });
    }
    Ok(Bytes::from(bytes).slice(padding..))
}
