//! Requests about one address.

use std::sync::Arc;
use std::{env, io};

use futures::future::RemoteHandle;
use object_store::ObjectStore;
use object_store::path::Path;

use super::address::Address;
use super::client::Client;
use super::runtime::Process;
use super::settings::Settings;
use crate::options::StoreOptions;

/// An address with its store. It is made for each use, as it would not outlive a `fork`.
#[derive(Clone)]
pub(super) struct Connection {
    pub(super) process: &'static Process,
    store: Arc<dyn ObjectStore>,
    pub(super) key: Path,
    pub(super) client: Arc<Client>,
}

impl Connection {
    pub(super) fn new(address: &Address, options: &StoreOptions) -> io::Result<Self> {
        let process = Process::current()?;
        let client = process.client(Settings::new(address, options, env::vars_os())?)?;
        let store = client.store(address).map_err(|error| client.settings.explain(&error))?;
        Ok(Self { process, store, key: address.key(), client })
    }

    /// Starts a request, which waits its turn among those of the client.
    pub(super) fn start<T: Send + 'static, F>(
        &self,
        request: impl FnOnce(Arc<dyn ObjectStore>, Path) -> F,
    ) -> RemoteHandle<io::Result<T>>
    where
        F: Future<Output = object_store::Result<T>> + Send + 'static,
    {
        let (request, client) =
            (request(self.store.clone(), self.key.clone()), self.client.clone());
        self.process.spawn(async move {
            let _permit = client.permits.acquire().await;
            request.await.map_err(|error| client.settings.explain(&error))
        })
    }

    /// Makes a request and waits for it.
    pub(super) fn request<T: Send + 'static, F>(
        &self,
        request: impl FnOnce(Arc<dyn ObjectStore>, Path) -> F,
    ) -> io::Result<T>
    where
        F: Future<Output = object_store::Result<T>> + Send + 'static,
    {
        pollster::block_on(self.start(request))
    }
}
