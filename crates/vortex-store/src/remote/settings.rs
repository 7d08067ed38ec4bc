//! The settings of a client, from the environment and the caller's options.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::str::FromStr;
use std::time::Duration;

use object_store::aws::AmazonS3ConfigKey;
use object_store::azure::AzureConfigKey;
use object_store::gcp::GoogleConfigKey;
use object_store::{
    BackoffConfig, ClientConfigKey, ClientOptions, HeaderMap, HeaderValue, RetryConfig,
};
use url::Url;

use super::address::{Address, Cloud};
use super::failure;
use super::transport::Connector;
use crate::options::StoreOptions;

/// A limit on silence. One on a whole request would fail large ones on a slow link.
const READ_TIMEOUT: Duration = Duration::from_secs(30);

const RETRY_TIMEOUT: Duration = Duration::from_secs(180);
const MAX_BACKOFF: Duration = Duration::from_secs(4);

const PROFILE: &str = "aws_profile";
const MAX_RETRIES: &str = "max_retries";
const METADATA_DISABLED: &str = "aws_ec2_metadata_disabled";
const BASIC_AUTHORIZATION: &str = "basic_authorization";
const SKIP_SIGNATURE: &str = "skip_signature";
/// Any of these gives S3 a way to sign, or not to, that needs neither a profile nor a role.
const AMAZON_KEYS: [&str; 3] = ["aws_access_key_id", "aws_secret_access_key", "aws_skip_signature"];
/// Any of these gives it a role without the metadata service of EC2.
const AMAZON_ROLES: [&str; 3] = [
    "aws_web_identity_token_file",
    "aws_container_credentials_relative_uri",
    "aws_container_credentials_full_uri",
];
/// The other settings that say who the client is.
const OTHER_CREDENTIALS: [&str; 25] = [
    PROFILE,
    "aws_session_token",
    "aws_role_arn",
    "aws_container_authorization_token_file",
    "azure_storage_account_key",
    "azure_storage_client_id",
    "azure_storage_client_secret",
    "azure_storage_tenant_id",
    "azure_storage_sas_key",
    "azure_storage_token",
    "azure_msi_endpoint",
    "azure_object_id",
    "azure_msi_resource_id",
    "azure_federated_token_file",
    "azure_use_azure_cli",
    "azure_skip_signature",
    "azure_fabric_token_service_url",
    "azure_fabric_workload_host",
    "azure_fabric_session_token",
    "azure_credential_type",
    "google_service_account",
    "google_service_account_key",
    "google_application_credentials",
    "google_bearer_token",
    "google_skip_signature",
];

/// All that tells one client from another.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Settings {
    /// All web servers share a client, and have no bucket.
    pub(super) bucket: Option<(Cloud, String)>,
    /// By the names that `object_store` prefers.
    values: BTreeMap<String, String>,
}

impl Settings {
    pub(super) fn new(
        address: &Address,
        options: &StoreOptions,
        environment: impl IntoIterator<Item = (OsString, OsString)>,
    ) -> io::Result<Self> {
        let bucket = match address {
            Address::Bucket { cloud, root, .. } => Some((*cloud, root.clone())),
            Address::Web { .. } => None,
        };
        let mut settings = Self { bucket, values: BTreeMap::new() };
        settings.add_environment(environment);
        settings.add_options(options)?;
        let authorization = address.basic_authorization();
        settings.values.extend(authorization.map(|pair| (BASIC_AUTHORIZATION.into(), pair)));
        Ok(settings)
    }

    fn cloud(&self) -> Option<Cloud> {
        self.bucket.as_ref().map(|(cloud, _)| *cloud)
    }

    fn add_environment(&mut self, environment: impl IntoIterator<Item = (OsString, OsString)>) {
        let prefix = match self.cloud() {
            Some(Cloud::Amazon) => "AWS_",
            Some(Cloud::Google) => "GOOGLE_",
            Some(Cloud::Azure) => "AZURE_",
            None => "VXC_HTTP_",
        };
        for (name, value) in environment {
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
        // The caller's endpoint may be another's, which must get none of the environment's secrets.
        if given.iter().any(|(key, value)| is_credential(key) && is_set(key, value)) {
            self.values.retain(|key, _| !is_credential(key));
        }
        if given.contains_key("aws_endpoint") {
            self.values.remove("aws_endpoint_url_s3");
        }
        self.values.extend(given);
        Ok(())
    }

    fn preferred_name(&self, key: &str) -> Option<String> {
        fn name<K: FromStr + AsRef<str>>(key: &str) -> Option<String> {
            key.parse::<K>().ok().map(|key| key.as_ref().into())
        }
        match self.cloud() {
            _ if [MAX_RETRIES, METADATA_DISABLED, PROFILE].contains(&key) => Some(key.into()),
            Some(Cloud::Amazon) => name::<AmazonS3ConfigKey>(key),
            Some(Cloud::Google) => name::<GoogleConfigKey>(key),
            Some(Cloud::Azure) => name::<AzureConfigKey>(key),
            None => name::<ClientConfigKey>(key),
        }
    }

    /// Gives a builder each value whose key it knows.
    pub(super) fn configure<B, K: FromStr>(
        &self,
        builder: B,
        set: impl Fn(B, K, String) -> B,
    ) -> B {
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
    pub(super) fn check(&self) -> io::Result<()> {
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
        if self.values.contains_key(PROFILE) && !self.has_any(&AMAZON_KEYS) {
            let message = "AWS_PROFILE is set, but profiles are not read: give its keys with `eval \
                \"$(aws configure export-credentials --format env)\"`, or unset it";
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, message));
        }
        let is_disabled = |value: &String| value.eq_ignore_ascii_case("true");
        if self.lacks_credentials() && self.values.get(METADATA_DISABLED).is_some_and(is_disabled) {
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, failure::NO_CREDENTIALS));
        }
        Ok(())
    }

    fn has_any(&self, keys: &[&str]) -> bool {
        keys.iter().any(|key| self.values.get(*key).is_some_and(|value| is_set(key, value)))
    }

    fn lacks_credentials(&self) -> bool {
        self.cloud() == Some(Cloud::Amazon)
            && !self.has_any(&AMAZON_KEYS)
            && !self.has_any(&AMAZON_ROLES)
    }

    /// Whether the server speaks S3's protocol, but may not be S3.
    pub(super) fn imitates_s3(&self) -> bool {
        self.has_any(&["aws_endpoint", "aws_endpoint_url_s3", "aws_conditional_put"])
    }

    pub(super) fn connector(&self) -> Connector {
        let signs_urls = self.bucket.is_none() || self.has_any(&["azure_storage_sas_key"]);
        Connector { signs_urls, asks_instance: self.lacks_credentials() }
    }

    pub(super) fn retries(&self) -> io::Result<RetryConfig> {
        let mut retries = RetryConfig {
            backoff: BackoffConfig { max_backoff: MAX_BACKOFF, ..BackoffConfig::default() },
            max_retries: usize::MAX,
            retry_timeout: RETRY_TIMEOUT,
        };
        if let Some(count) = self.values.get(MAX_RETRIES) {
            let not_a_count = |_| invalid(format!("{MAX_RETRIES} is {count:?}, not a count"));
            retries.max_retries = count.parse().map_err(not_a_count)?;
        }
        Ok(retries)
    }

    pub(super) fn client_options(&self) -> ClientOptions {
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
        failure::explain(error, secrets.map(|(_, value)| &**value))
    }
}

fn is_credential(key: &str) -> bool {
    AMAZON_KEYS.iter().chain(&AMAZON_ROLES).chain(&OTHER_CREDENTIALS).any(|known| *known == key)
}

/// Whether a setting has any effect. `skip_signature=false` only repeats the default.
fn is_set(key: &str, value: &str) -> bool {
    !key.ends_with(SKIP_SIGNATURE) || !value.eq_ignore_ascii_case("false")
}

fn invalid(message: String) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(scheme: &str, environment: &[(&str, &str)], options: &[(&str, &str)]) -> Settings {
        let address = Address::parse(scheme, &format!("{scheme}://bucket/a")).unwrap();
        let environment = environment.iter().map(|(name, value)| (name.into(), value.into()));
        Settings::new(&address, &options.iter().copied().collect(), environment).unwrap()
    }

    #[test]
    fn explicit_credentials_replace_all_of_the_environments() {
        let cases = [
            ("az", "AZURE_STORAGE_TOKEN", "account_key"),
            ("az", "AZURE_STORAGE_ACCOUNT_KEY", "sas_key"),
            ("az", "AZURE_CLIENT_SECRET", "bearer_token"),
            ("gs", "GOOGLE_BEARER_TOKEN", "service_account_key"),
            ("gs", "GOOGLE_SERVICE_ACCOUNT", "skip_signature"),
            ("s3", "AWS_SESSION_TOKEN", "access_key_id"),
            ("s3", "AWS_SKIP_SIGNATURE", "secret_access_key"),
            ("s3", "AWS_ACCESS_KEY_ID", "web_identity_token_file"),
        ];
        for (scheme, variable, option) in cases {
            let has_it = |options: &[(&str, &str)]| {
                let settings = settings(scheme, &[(variable, "HIDDEN")], options);
                settings.values.values().any(|value| value == "HIDDEN")
            };
            assert!(has_it(&[("skip_signature", "false")]) || variable == "AWS_SKIP_SIGNATURE");
            assert!(!has_it(&[(option, "true")]), "{variable} beside {option}");
        }
    }

    #[test]
    fn a_profile_is_never_replaced_by_the_role_of_the_machine() {
        let profile = ("AWS_PROFILE", "audit");
        let role = ("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "/role");
        for environment in [&[profile][..], &[profile, role]] {
            let error = settings("s3", environment, &[]).check().unwrap_err();
            assert!(error.to_string().contains("AWS_PROFILE"), "{error}");
        }
        settings("s3", &[profile, ("AWS_ACCESS_KEY_ID", "id")], &[]).check().unwrap();
        settings("s3", &[profile], &[("access_key_id", "id")]).check().unwrap();
    }
}
