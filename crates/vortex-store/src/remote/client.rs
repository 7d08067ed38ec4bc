//! Clients of stores.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use object_store::aws::AmazonS3Builder;
use object_store::azure::MicrosoftAzureBuilder;
use object_store::client::{HttpClient, HttpConnector};
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::http::HttpBuilder;
use object_store::{ClientOptions, ObjectStore, RetryConfig};
use tokio::sync::Semaphore;

use super::address::{Address, Cloud};
use super::settings::Settings;

/// The requests that one client has under way at once, over all files.
const MOST_REQUESTS: usize = 64;

/// The connections to one bucket, or to web servers.
pub(super) struct Client {
    pub(super) settings: Settings,
    /// A request holds one of these until its reply is read.
    pub(super) permits: Semaphore,
    /// Whether the store is known to refuse a write whose condition fails.
    pub(super) honours_conditions: AtomicBool,
    retries: RetryConfig,
    stores: Stores,
}

enum Stores {
    Bucket(Arc<dyn ObjectStore>),
    Web(SharedConnections),
}

impl Client {
    pub(super) fn new(settings: Settings) -> io::Result<Self> {
        settings.check()?;
        let retries = settings.retries()?;
        let stores = Stores::new(&settings, &retries).map_err(|error| settings.explain(&error))?;
        let (permits, honours_conditions) =
            (Semaphore::new(MOST_REQUESTS), (!settings.imitates_s3()).into());
        Ok(Self { settings, permits, honours_conditions, retries, stores })
    }

    /// The store in which [`Address::key`] names the object.
    pub(super) fn store(&self, address: &Address) -> object_store::Result<Arc<dyn ObjectStore>> {
        match &self.stores {
            Stores::Bucket(store) => Ok(store.clone()),
            // A store for each URL sends it as it was written, which a signature depends on.
            Stores::Web(connections) => {
                let builder = HttpBuilder::new().with_url(address.to_request_url());
                let builder = builder.with_http_connector(connections.clone());
                Ok(Arc::new(builder.with_retry(self.retries.clone()).build()?))
            }
        }
    }
}

impl Stores {
    fn new(settings: &Settings, retries: &RetryConfig) -> object_store::Result<Self> {
        let options = settings.client_options();
        let Some((cloud, root)) = &settings.bucket else {
            let options = settings.configure(options, ClientOptions::with_config);
            return Ok(Self::Web(SharedConnections(settings.connector().connect(&options)?)));
        };
        // The builders have the same methods, but share no trait.
        macro_rules! build {
            ($builder:ty) => {{
                let builder = <$builder>::new().with_client_options(options);
                let builder = builder.with_http_connector(settings.connector());
                let builder = settings.configure(builder, <$builder>::with_config);
                Arc::new(builder.with_url(root).with_retry(retries.clone()).build()?)
            }};
        }
        Ok(Self::Bucket(match cloud {
            Cloud::Amazon => build!(AmazonS3Builder),
            Cloud::Google => build!(GoogleCloudStorageBuilder),
            Cloud::Azure => build!(MicrosoftAzureBuilder),
        }))
    }
}

#[derive(Clone, Debug)]
struct SharedConnections(HttpClient);

impl HttpConnector for SharedConnections {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(self.0.clone())
    }
}
