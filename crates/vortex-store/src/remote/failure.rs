//! Errors of stores, in words that hold no credential.
//!
//! An error of `object_store` quotes the URL, which may be signed. So only its innermost cause is
//! passed on, and it is not kept as a source.

use std::error::Error;
use std::io::{self, ErrorKind};
use std::iter;

use http::StatusCode;
use object_store::client::{HttpError, HttpErrorKind};

pub(super) const NO_CREDENTIALS: &str = "there are no credentials: set AWS_ACCESS_KEY_ID and \
    AWS_SECRET_ACCESS_KEY, or AWS_SKIP_SIGNATURE=true for a public bucket";

/// A shorter value is a switch, and hiding it would garble the message.
const SHORTEST_SECRET: usize = 6;

/// What the [transport](super::transport) found wrong with a reply.
#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error("{}", refusal(*status, code.as_deref()).1)]
    Refused { status: StatusCode, code: Option<String> },
    #[error("the server does not serve ranges of bytes")]
    NoRanges,
    #[error("the server cut a listing short, and gave no token for the rest")]
    TruncatedListing,
    #[error("{NO_CREDENTIALS} (asking the instance for some: {0})")]
    NoCredentials(String),
}

impl Failure {
    fn of(error: &object_store::Error) -> Option<&Self> {
        causes(error).find_map(|cause| cause.downcast_ref())
    }

    fn kind(&self) -> ErrorKind {
        match self {
            Self::Refused { status, code } => refusal(*status, code.as_deref()).0,
            Self::NoRanges => ErrorKind::Unsupported,
            Self::TruncatedListing => ErrorKind::InvalidData,
            Self::NoCredentials(_) => ErrorKind::PermissionDenied,
        }
    }
}

fn refusal(status: StatusCode, code: Option<&str>) -> (ErrorKind, String) {
    let (kind, what) = match (status, code) {
        (_, Some("NoSuchBucket" | "ContainerNotFound")) => {
            (ErrorKind::NotFound, "there is no such bucket")
        }
        (StatusCode::NOT_FOUND, _) => (ErrorKind::NotFound, "there is no such object"),
        (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN, _) => {
            (ErrorKind::PermissionDenied, "access was refused; check the credentials")
        }
        (StatusCode::PRECONDITION_FAILED | StatusCode::NOT_MODIFIED, _)
        | (_, Some("BlobAlreadyExists")) => {
            (ErrorKind::AlreadyExists, "another writer has written the object")
        }
        (StatusCode::NOT_IMPLEMENTED, _) => {
            (ErrorKind::Unsupported, "the server does not support the request")
        }
        _ => (ErrorKind::Other, "the server failed the request"),
    };
    let code = code.map(|code| format!(", {code}")).unwrap_or_default();
    (kind, format!("{what} ({status}{code})"))
}

pub(super) fn explain<'a>(
    error: &object_store::Error,
    secrets: impl Iterator<Item = &'a str>,
) -> io::Error {
    let transport = causes(error).filter_map(|cause| cause.downcast_ref::<HttpError>()).last();
    let cause = innermost(error);
    let (kind, mut message) = match (Failure::of(error), transport.map(HttpError::kind)) {
        (Some(failure), _) => (failure.kind(), cause),
        (_, Some(HttpErrorKind::Timeout)) => {
            (ErrorKind::TimedOut, "the server did not answer in time".into())
        }
        (_, Some(HttpErrorKind::Connect)) => {
            (ErrorKind::NotConnected, format!("cannot connect to the server: {cause}"))
        }
        (_, Some(_)) => (ErrorKind::ConnectionAborted, format!("the connection failed: {cause}")),
        _ if matches!(error, object_store::Error::NotImplemented { .. }) => {
            (ErrorKind::Unsupported, cause)
        }
        _ => (ErrorKind::Other, cause),
    };
    for secret in secrets.filter(|secret| secret.len() >= SHORTEST_SECRET) {
        message = message.replace(secret, "***");
    }
    io::Error::new(kind, message)
}

/// Whether the range that was asked for starts past the end of the object.
pub(super) fn is_past_the_end(error: &object_store::Error) -> bool {
    matches!(
        Failure::of(error),
        Some(Failure::Refused { status: StatusCode::RANGE_NOT_SATISFIABLE, .. })
    )
}

/// Whether the store would not serve the range that was asked for, though it may serve the object.
pub(super) fn is_about_range(error: &object_store::Error) -> bool {
    is_past_the_end(error) || matches!(Failure::of(error), Some(Failure::NoRanges))
}

fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    iter::successors(Some(error), |&error| error.source())
}

pub(super) fn innermost(error: &(dyn Error + 'static)) -> String {
    causes(error).last().unwrap_or(error).to_string()
}
