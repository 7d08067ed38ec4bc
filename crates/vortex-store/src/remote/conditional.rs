//! Writes that depend on what is there.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind};
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant, SystemTime};
use std::{process, thread};

use object_store::path::Path;
use object_store::{
    Attribute, AttributeValue, Attributes, GetOptions, ObjectStoreExt, PutMode, PutOptions,
    PutPayload, UpdateVersion,
};
use vortex_array_core::{Error, Result};

use super::connection::Connection;
use crate::backend::Change;

/// Holds a random token, by which a writer knows its own object when a reply was lost.
const WRITER: Attribute = Attribute::Metadata(std::borrow::Cow::Borrowed("vxcwriter"));
/// How long an update keeps losing to other writers before it fails.
const UPDATE_TIMEOUT: Duration = Duration::from_secs(180);
const MAX_PAUSE_MILLIS: u64 = 200;

impl Connection {
    pub(super) fn create_new(&self, bytes: &[u8]) -> Result<()> {
        self.check_conditions_hold()?;
        let token = AttributeValue::from(format!("{:016x}", random()));
        let attributes = Attributes::from_iter([(WRITER, token.clone())]);
        let options = PutOptions { mode: PutMode::Create, attributes, ..PutOptions::default() };
        let error = match self.put(self.key.clone(), bytes.to_vec().into(), options) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => error,
            written => return Ok(written?),
        };
        let head = GetOptions::new().with_head(true);
        match self.request(|store, key| async move { store.get_opts(&key, head).await }) {
            Ok(found) if found.attributes.get(&WRITER) == Some(&token) => Ok(()),
            Err(other) if other.kind() != ErrorKind::NotFound => Err(other.into()),
            _ => Err(error.into()),
        }
    }

    pub(super) fn update(&self, change: &mut Change<'_>) -> Result<()> {
        let start = Instant::now();
        loop {
            let old = self.request(|store, key| async move {
                let reply = store.get(&key).await?;
                let (e_tag, version) = (reply.meta.e_tag.clone(), reply.meta.version.clone());
                Ok((UpdateVersion { e_tag, version }, reply.bytes().await?))
            });
            let (mode, new) = match old {
                Ok((version, bytes)) => (PutMode::Update(version), change(Some(&bytes))?),
                Err(error) if error.kind() == ErrorKind::NotFound => {
                    (PutMode::Create, change(None)?)
                }
                Err(error) => return Err(error.into()),
            };
            let new = PutPayload::from(new);
            let put = |mode: PutMode| self.put(self.key.clone(), new.clone(), mode.into());
            match put(mode) {
                Err(error) if error.kind() == ErrorKind::Unsupported => {
                    return Ok(put(PutMode::Overwrite)?);
                }
                Err(error)
                    if error.kind() == ErrorKind::AlreadyExists
                        && start.elapsed() < UPDATE_TIMEOUT =>
                {
                    thread::sleep(Duration::from_millis(random() % MAX_PAUSE_MILLIS));
                }
                written => return Ok(written?),
            }
        }
    }

    /// Some servers that speak S3's protocol ignore a condition, and would let two writers win.
    /// So a client's first conditional write comes after an attempt to create an object twice.
    fn check_conditions_hold(&self) -> Result<()> {
        if self.client.honours_conditions.load(Ordering::Relaxed) {
            return Ok(());
        }
        let probe = self.key.parent().unwrap_or_default().join(format!(".vxc-{:016x}", random()));
        let create = || self.put(probe.clone(), PutPayload::new(), PutMode::Create.into());
        let created_twice = create().and_then(|()| create());
        // A writer need not have the right to delete, and readers skip the name.
        let _ = self.request(|store, _| async move { store.delete(&probe).await });
        match created_twice {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                self.client.honours_conditions.store(true, Ordering::Relaxed);
                Ok(())
            }
            Err(error) if error.kind() != ErrorKind::Unsupported => Err(error.into()),
            _ => Err(Error::unsupported(
                "the store has no conditional writes, so two writers could overwrite each other",
            )),
        }
    }

    fn put(&self, key: Path, payload: PutPayload, options: PutOptions) -> io::Result<()> {
        self.request(|store, _| async move { store.put_opts(&key, payload, options).await })
            .map(drop)
    }
}

/// A child of `fork` inherits its parent's keys, so the process and the time go in too.
fn random() -> u64 {
    RandomState::new().hash_one((process::id(), SystemTime::now()))
}
