//! The threads that talk to stores. A child of `fork` inherits none, so it starts its own.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::{io, process, thread};

use futures::FutureExt;
use futures::future::RemoteHandle;
use parking_lot::Mutex;
use tokio::runtime::{Builder, Runtime};

use super::client::Client;
use super::settings::Settings;

/// Enough to decrypt and copy what a fast network delivers.
const MOST_THREADS: usize = 8;
/// Rotating credentials would otherwise leave one client behind after another.
const MOST_CLIENTS: usize = 64;

/// What one process shares among all its locations.
pub(super) struct Process {
    id: u32,
    runtime: Runtime,
    clients: Mutex<BTreeMap<Settings, Arc<Client>>>,
    /// A child adds itself here. It must neither use nor drop what it inherited, since the sockets
    /// are still the parent's, and the locks may be held by threads that it does not have.
    child: OnceLock<Box<Process>>,
}

impl Process {
    pub(super) fn current() -> io::Result<&'static Self> {
        static FIRST: OnceLock<Box<Process>> = OnceLock::new();
        let mut slot = &FIRST;
        loop {
            match slot.get() {
                Some(last) if last.child.get().is_none() && last.id == process::id() => {
                    return Ok(last);
                }
                Some(ancestor) => slot = &ancestor.child,
                None => {
                    if let Err(second) = slot.set(Box::new(Self::start()?)) {
                        second.runtime.shutdown_background();
                    }
                }
            }
        }
    }

    fn start() -> io::Result<Self> {
        // This fails only if the program has chosen a provider already, which serves as well.
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds far sooner")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let threads = thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
        let runtime = Builder::new_multi_thread()
            .worker_threads(threads)
            .thread_name("vxc-store")
            .enable_all()
            .build()?;
        Ok(Self { id: process::id(), runtime, clients: Mutex::default(), child: OnceLock::new() })
    }

    /// Whether this is still the running process, and not its parent.
    pub(super) fn is_current(&self) -> bool {
        self.id == process::id()
    }

    /// The client with these settings, whose connections are thus used again.
    pub(super) fn client(&self, settings: Settings) -> io::Result<Arc<Client>> {
        let mut clients = self.clients.lock();
        if let Some(client) = clients.get(&settings) {
            return Ok(client.clone());
        }
        if clients.len() >= MOST_CLIENTS {
            clients.clear();
        }
        let client = Arc::new(Client::new(settings.clone())?);
        clients.insert(settings, client.clone());
        Ok(client)
    }

    /// Starts a task. Any executor can await the handle, and dropping it cancels the task.
    pub(super) fn spawn<T: Send + 'static>(
        &self,
        task: impl Future<Output = T> + Send + 'static,
    ) -> RemoteHandle<T> {
        let (task, handle) = task.remote_handle();
        self.runtime.spawn(task);
        handle
    }

    /// Starts work that keeps a processor busy, away from the threads that serve the sockets.
    pub(super) fn spawn_blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> RemoteHandle<T> {
        let (task, handle) = async { work() }.remote_handle();
        self.runtime.spawn_blocking(|| task.now_or_never());
        handle
    }
}
