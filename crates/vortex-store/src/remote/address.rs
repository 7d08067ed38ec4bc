//! The text of a URL.

use std::borrow::Cow;
use std::fmt;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use object_store::path::Path;
use percent_encoding::percent_decode_str;
use url::{Position, Url};
use vortex_array_core::{Error, Result, ensure};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Cloud {
    Amazon,
    Google,
    Azure,
}

/// No error of this type quotes the text, which may hold a password.
#[derive(Clone)]
pub(super) enum Address {
    /// The key is literal, as in the clouds' own tools: `%`, `?` and `#` are part of it.
    Bucket { cloud: Cloud, root: String, key: Path, final_slash: bool },
    /// The URL has no user, password, query or fragment.
    Web { url: Url, secrets: Secrets },
}

/// What is taken out of a URL as it is parsed. It has neither `Display` nor `Debug`.
#[derive(Clone)]
pub(super) struct Secrets {
    /// `user:password`, with its escapes.
    user: Option<String>,
    /// With its `?`, or empty. This is where a signature stands.
    query: String,
}

impl Secrets {
    fn take_from(url: &mut Url) -> Self {
        let user = url[Position::BeforeUsername..Position::BeforeHost].strip_suffix('@');
        let user = user.map(|_| format!("{}:{}", url.username(), url.password().unwrap_or("")));
        let query = url[Position::AfterPath..Position::AfterQuery].to_owned();
        url.set_username("").and(url.set_password(None)).expect("an HTTP URL has a host");
        url.set_query(None);
        url.set_fragment(None);
        Self { user, query }
    }
}

impl Address {
    pub(super) fn parse(scheme: &str, text: &str) -> Result<Self> {
        let scheme = scheme.to_ascii_lowercase();
        let cloud = match &*scheme {
            "s3" | "s3a" => Cloud::Amazon,
            "gs" => Cloud::Google,
            "az" | "abfs" | "abfss" => Cloud::Azure,
            "http" | "https" => {
                let malformed = |error| Error::invalid(format_args!("malformed URL: {error}"));
                let mut url = Url::parse(text).map_err(malformed)?;
                ensure!(url.as_str().parse::<http::Uri>().is_ok(), "the URL cannot be requested");
                let secrets = Secrets::take_from(&mut url);
                return Ok(Self::Web { url, secrets });
            }
            _ => {
                return Err(Error::unsupported(format_args!(
                    "{scheme}:// URLs are not supported; use s3://, gs://, az://, https:// or http://"
                )));
            }
        };
        let rest = &text[scheme.len() + "://".len()..];
        let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
        // Hadoop names an Azure container as `container@account.dfs.core.windows.net`.
        let is_allowed = |letter: char| {
            letter.is_ascii_alphanumeric()
                || "._-".contains(letter)
                || letter == '@' && cloud == Cloud::Azure
        };
        ensure!(
            !bucket.is_empty() && bucket.chars().all(is_allowed),
            "{scheme}:// must be followed by the name of a bucket; credentials and endpoints \
             belong in the environment"
        );
        let final_slash = key.is_empty() || key.ends_with('/');
        Ok(Self::Bucket {
            cloud,
            root: format!("{scheme}://{bucket}"),
            key: parse_key(key)?,
            final_slash,
        })
    }

    /// The name of the object within its store. A web server's store is the URL itself.
    pub(super) fn key(&self) -> Path {
        match self {
            Self::Bucket { key, .. } => key.clone(),
            Self::Web { .. } => Path::default(),
        }
    }

    pub(super) fn to_unredacted(&self) -> String {
        match self {
            Self::Bucket { .. } => self.to_string(),
            Self::Web { url, secrets: Secrets { user, query } } => {
                let user = user.as_ref().map(|user| format!("{user}@")).unwrap_or_default();
                format!("{}://{user}{}{query}", url.scheme(), &url[Position::BeforeHost..])
            }
        }
    }

    /// The URL without the user and the password, which travel in a header.
    pub(super) fn to_request_url(&self) -> String {
        match self {
            Self::Bucket { .. } => self.to_string(),
            Self::Web { url, secrets } => format!("{url}{}", secrets.query),
        }
    }

    /// The user and the password, as that header has them.
    pub(super) fn basic_authorization(&self) -> Option<String> {
        let Self::Web { secrets, .. } = self else { return None };
        Some(BASE64_STANDARD.encode(Vec::from_iter(percent_decode_str(secrets.user.as_ref()?))))
    }

    pub(super) fn canonical(&self) -> Self {
        let mut canonical = self.clone();
        if let Self::Bucket { root, key, final_slash, .. } = &mut canonical {
            (*root, *final_slash) = (root.replacen("s3a://", "s3://", 1), key.is_root());
        }
        canonical
    }

    pub(super) fn file_name(&self) -> Option<Cow<'_, str>> {
        match self {
            Self::Bucket { key, .. } => key.filename().map(Cow::from),
            Self::Web { url, .. } => {
                let name = url.path_segments()?.rfind(|name| !name.is_empty())?;
                Some(percent_decode_str(name).decode_utf8_lossy())
            }
        }
    }

    pub(super) fn ends_with_slash(&self) -> bool {
        match self {
            Self::Bucket { final_slash, .. } => *final_slash,
            Self::Web { url, .. } => url.path().ends_with('/'),
        }
    }

    pub(super) fn parent(&self) -> Option<Self> {
        self.file_name()?;
        let mut parent = self.clone();
        match &mut parent {
            Self::Bucket { key, final_slash, .. } => (*key, *final_slash) = (key.parent()?, true),
            Self::Web { url, .. } => {
                url.path_segments_mut().ok()?.pop_if_empty().pop().push("");
            }
        }
        Some(parent)
    }

    pub(super) fn join(&self, relative_path: &str) -> Result<Self> {
        let mut child = self.clone();
        match &mut child {
            Self::Bucket { key, final_slash, .. } => {
                *key = key.parts().chain(parse_key(relative_path)?.parts()).collect();
                *final_slash = false;
            }
            Self::Web { url, .. } => {
                let mut names = url.path_segments_mut().expect("an HTTP URL has a path");
                names.pop_if_empty().extend(relative_path.split('/'));
            }
        }
        Ok(child)
    }
}

fn parse_key(key: &str) -> Result<Path> {
    Path::parse(key).ok().filter(|_| !key.starts_with('/')).ok_or_else(|| {
        Error::invalid("a name in the URL is empty, `.` or `..`, or has a control character")
    })
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bucket { root, key, final_slash, .. } => {
                let slash = if *final_slash && !key.is_root() { "/" } else { "" };
                write!(f, "{root}/{key}{slash}")
            }
            Self::Web { url, .. } => url.fmt(f),
        }
    }
}
