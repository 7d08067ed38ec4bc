//! What stands between `object_store` and the network.
//!
//! `object_store` keeps the status of a refusal in a private type, together with the body of the
//! reply, in which S3 repeats the key and the session token. So a refusal becomes a [`Failure`]
//! here, and its body goes no further.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use http::header::{CONTENT_LENGTH, CONTENT_RANGE, RANGE};
use http::uri::Authority;
use http::{StatusCode, Uri};
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
    ReqwestConnector,
};
use object_store::{ClientConfigKey, ClientOptions};
use parking_lot::Mutex;

use super::failure::Failure;

/// A server that has never answered is more likely misspelled than away, and is not tried longer.
const FIRST_CONTACT_TIMEOUT: Duration = Duration::from_secs(10);
/// Marks an error that `object_store` retries, whatever the request.
const RETRIED: HttpErrorKind = HttpErrorKind::Request;
const FINAL: HttpErrorKind = HttpErrorKind::Unknown;

#[derive(Debug)]
pub(super) struct Connector {
    /// Whether the query of a request may hold a signature.
    pub(super) signs_urls: bool,
    /// Whether the client has to ask the machine's metadata service for credentials.
    pub(super) asks_instance: bool,
}

impl HttpConnector for Connector {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        let inner = match self.signs_urls {
            true => HttpClient::new(
                without_referer(options)
                    .map_err(|source| object_store::Error::Generic { store: "HTTP", source })?,
            ),
            false => ReqwestConnector {}.connect(options)?,
        };
        let (contacts, asks_instance) = (Mutex::default(), self.asks_instance);
        Ok(HttpClient::new(Transport { inner, contacts, asks_instance }))
    }
}

#[derive(Debug)]
struct Transport {
    inner: HttpClient,
    contacts: Mutex<HashMap<Option<Authority>, Contact>>,
    asks_instance: bool,
}

#[derive(Debug)]
enum Contact {
    Answered,
    Failing { since: Instant, last: Instant },
}

#[async_trait]
impl HttpService for Transport {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let (uri, is_ranged) = (request.uri().clone(), request.headers().contains_key(RANGE));
        let reply = self.inner.execute(request).await;
        if self.asks_instance && uri.path().starts_with("/latest/") {
            return from_instance(reply);
        }
        let reply = reply.map_err(|error| self.classify(&uri, error))?;
        self.contacts.lock().insert(uri.authority().cloned(), Contact::Answered);
        if !reply.status().is_success() {
            Err(refusal(reply).await)
        } else if is_ranged && !has_range(&reply) {
            Err(HttpError::new(FINAL, Failure::NoRanges))
        } else if uri.query().is_some_and(|query| query.split('&').any(|it| it == "list-type=2")) {
            checked_listing(reply).await
        } else {
            Ok(reply)
        }
    }
}

impl Transport {
    /// Every request of ours is safe to repeat, so any broken connection is retried.
    fn classify(&self, uri: &Uri, error: HttpError) -> HttpError {
        let now = Instant::now();
        let mut contacts = self.contacts.lock();
        let first = Contact::Failing { since: now, last: now };
        if error.kind() == HttpErrorKind::Connect
            && let Contact::Failing { since, last } =
                contacts.entry(uri.authority().cloned()).or_insert(first)
        {
            // After a pause this is another attempt of the user's, not a retry.
            *since = if now - *last > FIRST_CONTACT_TIMEOUT { now } else { *since };
            *last = now;
            if now - *since > FIRST_CONTACT_TIMEOUT {
                return HttpError::new(FINAL, error);
            }
        }
        match error.kind() {
            HttpErrorKind::Interrupted | HttpErrorKind::Timeout => HttpError::new(RETRIED, error),
            _ => error,
        }
    }
}

/// Most machines have no metadata service, so waiting for one would only delay the error.
fn from_instance(reply: Result<HttpResponse, HttpError>) -> Result<HttpResponse, HttpError> {
    let cause = match reply {
        Ok(reply) if reply.status() == StatusCode::NOT_FOUND => reply.status().to_string(),
        Ok(reply) => return Ok(reply),
        Err(error) => super::failure::innermost(&error),
    };
    Err(HttpError::new(FINAL, Failure::NoCredentials(cause)))
}

async fn refusal(reply: HttpResponse) -> HttpError {
    let status = reply.status();
    let body = reply.into_body().bytes().await.unwrap_or_default();
    let body = String::from_utf8_lossy(&body);
    let code = element(&body, "Code").filter(|code| code.chars().all(char::is_alphanumeric));
    let may_pass = status.is_server_error() && status != StatusCode::NOT_IMPLEMENTED
        || [StatusCode::TOO_MANY_REQUESTS, StatusCode::REQUEST_TIMEOUT].contains(&status)
        || code == Some("ConditionalRequestConflict");
    let failure = Failure::Refused { status, code: code.map(str::to_owned) };
    HttpError::new(if may_pass { RETRIED } else { FINAL }, failure)
}

/// An empty object has no range, and servers say so in many ways.
fn has_range(reply: &HttpResponse) -> bool {
    reply.status() == StatusCode::PARTIAL_CONTENT
        && reply.headers().contains_key(CONTENT_RANGE)
        && reply.headers().get(CONTENT_LENGTH).is_none_or(|length| length != "0")
}

/// `object_store` takes any page without a token for the last one.
async fn checked_listing(reply: HttpResponse) -> Result<HttpResponse, HttpError> {
    let (head, body) = reply.into_parts();
    let body = body.bytes().await.map_err(|error| HttpError::new(RETRIED, error))?;
    let text = String::from_utf8_lossy(&body);
    if element(&text, "IsTruncated") == Some("true")
        && element(&text, "NextContinuationToken").is_none_or(str::is_empty)
    {
        return Err(HttpError::new(FINAL, Failure::TruncatedListing));
    }
    Ok(HttpResponse::from_parts(head, body.into()))
}

/// The text of the first XML element of a name.
fn element<'a>(xml: &'a str, name: &str) -> Option<&'a str> {
    Some(xml.split_once(&format!("<{name}>"))?.1.split_once('<')?.0.trim())
}

/// `object_store`'s own client passes a signed URL on to wherever it redirects, as the `Referer`,
/// and has no setting against that.
fn without_referer(
    options: &ClientOptions,
) -> Result<reqwest::Client, Box<dyn std::error::Error + Send + Sync>> {
    use ClientConfigKey::*;
    use reqwest::{Certificate, ClientBuilder, NoProxy, Proxy};

    let value = |key| options.get_config_value(&key);
    let is_on = |key| {
        let on = ["1", "true", "on", "yes", "y"];
        value(key).is_some_and(|value| on.contains(&&*value.to_ascii_lowercase()))
    };
    let mut builder = ClientBuilder::new()
        .referer(false)
        .user_agent(value(UserAgent).unwrap_or_else(|| "vxc".into()))
        .default_headers(options.get_default_headers().cloned().unwrap_or_default())
        .https_only(!is_on(AllowHttp))
        .danger_accept_invalid_certs(is_on(AllowInvalidCertificates))
        .no_gzip()
        .no_brotli()
        .no_zstd()
        .no_deflate();
    type SetTimeout = fn(ClientBuilder, Duration) -> ClientBuilder;
    let timeouts: [(_, SetTimeout); 4] = [
        (Timeout, ClientBuilder::timeout),
        (ConnectTimeout, ClientBuilder::connect_timeout),
        (ReadTimeout, ClientBuilder::read_timeout),
        (PoolIdleTimeout, ClientBuilder::pool_idle_timeout),
    ];
    for (key, set) in timeouts {
        if let Some(text) = value(key) {
            let not_a_duration = |_| format!("{} is {text:?}, not a duration", key.as_ref());
            builder = set(builder, humantime::parse_duration(&text).map_err(not_a_duration)?);
        }
    }
    if let Some(count) = value(PoolMaxIdlePerHost) {
        builder = builder.pool_max_idle_per_host(count.parse()?);
    }
    if is_on(Http1Only) {
        builder = builder.http1_only();
    }
    if let Some(url) = value(ProxyUrl) {
        let excludes = value(ProxyExcludes).and_then(|hosts| NoProxy::from_string(&hosts));
        builder = builder.proxy(Proxy::all(url)?.no_proxy(excludes));
    }
    let certificate = value(ProxyCaCertificate).map(|pem| Certificate::from_pem(pem.as_bytes()));
    builder = match is_on(NoSystemCertificates) {
        true => builder.tls_certs_only(certificate.transpose()?),
        false => builder.tls_certs_merge(certificate.transpose()?),
    };
    Ok(builder.build()?)
}
