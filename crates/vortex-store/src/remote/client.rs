//! Clients of stores, from the environment and the caller's options.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;
use std::{env, io};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::azure::{AzureConfigKey, MicrosoftAzureBuilder};
use object_store::client::{HttpClient, HttpConnector, ReqwestConnector};
use object_store::gcp::{GoogleCloudStorageBuilder, GoogleConfigKey};
use object_store::http::HttpBuilder;
use object_store::{
    ClientConfigKey, ClientOptions, HeaderMap, HeaderValue, ObjectStore, RetryConfig,
};
use percent_encoding::percent_decode_str;
use tokio::sync::Semaphore;
use url::Url;

use super::address::{Address, Cloud};
use super::failure;
use crate::options::StoreOptions;

/// The requests that one client has under way at once, over all files.
const MOST_REQUESTS: usize = 64;
/// A limit on silence. One on a whole request would fail large ones on a slow link.
const READ_TIMEOUT: Duration = Duration::from_secs(30);

const MAX_RETRIES: &str = "max_retries";
const METADATA_DISABLED: &str = "aws_ec2_metadata_disabled";
const BASIC_AUTHORIZATION: &str = "basic_authorization";
/// Any of these gives S3 a way to sign, or not to, without the metadata service of EC2.
const AMAZON_CREDENTIALS: [&str; 6] = [
    "aws_access_key_id",
    "aws_secret_access_key",
    "aws_skip_signature",
    "aws_web_identity_token_file",
    "aws_container_credentials_relative_uri",
    "aws_container_credentials_full_uri",
];

/// All that tells one client from another.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Settings {
    /// All web servers share a client, and have no bucket.
    bucket: Option<(Cloud, String)>,
    /// By the names that `object_store` prefers.
    values: BTreeMap<String, String>,
}

impl Settings {
    pub(super) fn new(address: &Address, options: &StoreOptions) -> io::Result<Self> {
        let bucket = match address {
            Address::Bucket { cloud, root, .. } => Some((*cloud, root.clone())),
            Address::Web(_) => None,
        };
        let mut settings = Self { bucket, values: BTreeMap::new() };
        settings.add_environment();
        settings.add_options(options)?;
        if let Address::Web(url) = address
            && (!url.username().is_empty() || url.password().is_some())
        {
            let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
            let pair: Vec<_> = percent_decode_str(&pair).collect();
            settings.values.insert(BASIC_AUTHORIZATION.into(), BASE64_STANDARD.encode(pair));
        }
        Ok(settings)
    }

    fn cloud(&self) -> Option<Cloud> {
        self.bucket.as_ref().map(|(cloud, _)| *cloud)
    }

    fn add_environment(&mut self) {
        let prefix = match self.cloud() {
            Some(Cloud::Amazon) => "AWS_",
            Some(Cloud::Google) => "GOOGLE_",
            Some(Cloud::Azure) => "AZURE_",
            None => "VXC_HTTP_",
        };
        for (name, value) in env::vars_os() {
            let (Some(name), Some(value)) = (name.to_str(), value.to_str()) else { continue };
            let key = match name.strip_prefix(prefix) {
                Some("MAX_RETRIES") => MAX_RETRIES,
                Some(key) if self.bucket.is_none() => key,
                Some(_) => name,
                None if name == "IDENTITY_ENDPOINT" && self.cloud() == Some(Cloud::Azure) => name,
                None => continue,
            };
            if let Some(key) = self.preferred_name(&key.to_ascii_lowercase())
                && !value.is_empty()
            {
                self.values.insert(key, value.into());
            }
        }
    }

    fn add_options(&mut self, options: &StoreOptions) -> io::Result<()> {
        let mut given = BTreeMap::new();
        for (key, value) in options.iter() {
            let name = self.preferred_name(key);
            let name = name.ok_or_else(|| invalid(format!("this store has no option {key:?}")))?;
            given.insert(name, value.to_owned());
        }
        // What belongs to the environment's key or endpoint must not be paired with the caller's.
        for (key, companion) in
            [("aws_access_key_id", "aws_session_token"), ("aws_endpoint", "aws_endpoint_url_s3")]
        {
            if given.contains_key(key) {
                self.values.remove(companion);
            }
        }
        self.values.extend(given);
        Ok(())
    }

    fn preferred_name(&self, key: &str) -> Option<String> {
        fn name<K: FromStr + AsRef<str>>(key: &str) -> Option<String> {
            key.parse::<K>().ok().map(|key| key.as_ref().into())
        }
        match self.cloud() {
            _ if key == MAX_RETRIES || key == METADATA_DISABLED => Some(key.into()),
            Some(Cloud::Amazon) => name::<AmazonS3ConfigKey>(key),
            Some(Cloud::Google) => name::<GoogleConfigKey>(key),
            Some(Cloud::Azure) => name::<AzureConfigKey>(key),
            None => name::<ClientConfigKey>(key),
        }
    }

    /// Gives a builder each value whose key it knows.
    fn configure<B, K: FromStr>(&self, builder: B, set: impl Fn(B, K, String) -> B) -> B {
        let known = self.values.iter().filter_map(|(key, value)| Some((key.parse().ok()?, value)));
        known.fold(builder, |builder, (key, value)| set(builder, key, value.clone()))
    }

    fn endpoints(&self) -> impl Iterator<Item = (&String, &String)> {
        let is_endpoint = |key: &str| {
            key.contains("endpoint") && !key.contains("use_") || key.ends_with("base_url")
        };
        self.values.iter().filter(move |(key, _)| is_endpoint(key))
    }

    /// Refuses what cannot stand in a request, on which `object_store` would panic.
    fn check(&self) -> io::Result<()> {
        let refuse = |key: &str, why| Err(invalid(format!("{} {why}", key.to_ascii_uppercase())));
        for (key, value) in &self.values {
            let is_document = key.ends_with("service_account_key") || key.ends_with("certificate");
            if !is_document && value.contains(char::is_control) {
                return refuse(key, "has a control character, such as the end of a line");
            }
            let is_in_host = key.ends_with("region") || key.ends_with("account_name");
            if is_in_host
                && value.contains(|c: char| !c.is_ascii_alphanumeric() && !"-_".contains(c))
            {
                return refuse(key, "may hold only letters, digits and hyphens");
            }
        }
        for (key, value) in self.endpoints() {
            let is_web = |url: Url| matches!(url.scheme(), "http" | "https");
            if !Url::parse(value).is_ok_and(is_web) || value.parse::<http::Uri>().is_err() {
                return refuse(key, "is not a URL that starts with https:// or http://");
            }
        }
        let is_disabled = |value: &String| value.eq_ignore_ascii_case("true");
        if self.lacks_credentials() && self.values.get(METADATA_DISABLED).is_some_and(is_disabled) {
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, failure::NO_CREDENTIALS));
        }
        Ok(())
    }

    fn lacks_credentials(&self) -> bool {
        self.cloud() == Some(Cloud::Amazon)
            && !AMAZON_CREDENTIALS.iter().any(|key| self.values.contains_key(*key))
    }

    fn retries(&self) -> io::Result<RetryConfig> {
        let mut retries = RetryConfig::default();
        if let Some(count) = self.values.get(MAX_RETRIES) {
            let not_a_count = |_| invalid(format!("{MAX_RETRIES} is {count:?}, not a count"));
            retries.max_retries = count.parse().map_err(not_a_count)?;
        }
        Ok(retries)
    }

    fn client_options(&self) -> ClientOptions {
        let asks_for_http = self.bucket.is_none()
            || self.endpoints().any(|(_, endpoint)| endpoint.starts_with("http://"));
        let mut headers = HeaderMap::new();
        if let Some(pair) = self.values.get(BASIC_AUTHORIZATION) {
            let mut value =
                HeaderValue::try_from(format!("Basic {pair}")).expect("base64 is ASCII");
            value.set_sensitive(true);
            headers.insert(http::header::AUTHORIZATION, value);
        }
        ClientOptions::new()
            .with_allow_http(asks_for_http)
            .with_default_headers(headers)
            .with_timeout_disabled()
            .with_read_timeout(READ_TIMEOUT)
    }

    /// An error of `object_store` as one that is safe to show.
    pub(super) fn explain(&self, error: &object_store::Error) -> io::Error {
        let is_secret = |key: &str| {
            ["key", "secret", "token", "authorization", "proxy_url"].iter().any(|w| key.contains(w))
        };
        let secrets = self.values.iter().filter(|(key, _)| is_secret(key));
        failure::explain(error, secrets.map(|(_, value)| &**value), self.lacks_credentials())
    }
}

/// The connections to one bucket, or to web servers.
pub(super) struct Client {
    pub(super) settings: Settings,
    /// A request holds one of these until its reply is read.
    pub(super) permits: Semaphore,
    retries: RetryConfig,
    backend: Backend,
}

enum Backend {
    Bucket(Arc<dyn ObjectStore>),
    Web(SharedConnections),
}

impl Client {
    pub(super) fn new(settings: Settings) -> io::Result<Self> {
        settings.check()?;
        let retries = settings.retries()?;
        let backend =
            Backend::new(&settings, &retries).map_err(|error| settings.explain(&error))?;
        Ok(Self { settings, permits: Semaphore::new(MOST_REQUESTS), retries, backend })
    }

    /// The store in which [`Address::key`] names the object.
    pub(super) fn store(&self, address: &Address) -> object_store::Result<Arc<dyn ObjectStore>> {
        match &self.backend {
            Backend::Bucket(store) => Ok(store.clone()),
            // A store for each URL sends it as it was written, which a signature depends on.
            Backend::Web(connections) => {
                let builder = HttpBuilder::new().with_url(address.to_request_url());
                let builder = builder.with_http_connector(connections.clone());
                Ok(Arc::new(builder.with_retry(self.retries.clone()).build()?))
            }
        }
    }
}

impl Backend {
    fn new(settings: &Settings, retries: &RetryConfig) -> object_store::Result<Self> {
        let options = settings.client_options();
        let Some((cloud, root)) = &settings.bucket else {
            let options = settings.configure(options, ClientOptions::with_config);
            return Ok(Self::Web(SharedConnections(ReqwestConnector {}.connect(&options)?)));
        };
        // The builders have the same methods, but share no trait.
        macro_rules! build {
            ($builder:ty) => {{
                let builder = <$builder>::new().with_client_options(options);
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

fn invalid(message: String) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, message)
}
