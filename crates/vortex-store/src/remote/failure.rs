//! Errors of stores, in words that hold no credential.
//!
//! An error of `object_store` quotes the URL, which may be signed, and the body of the reply, in
//! which S3 repeats the key and the session token. So only its status and its innermost cause are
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

pub(super) fn explain<'a>(
    error: &object_store::Error,
    secrets: impl Iterator<Item = &'a str>,
    lacks_credentials: bool,
) -> io::Error {
    let (kind, mut message) = match reply(error) {
        Some((status, code)) => refusal(status, code),
        None => failure(error),
    };
    for secret in secrets.filter(|secret| secret.len() >= SHORTEST_SECRET) {
        message = message.replace(secret, "***");
    }
    // Only a request for credentials goes to this path.
    if lacks_credentials && error.to_string().contains("/latest/") {
        let message = format!("{NO_CREDENTIALS} (asking the instance for some: {message})");
        return io::Error::new(ErrorKind::PermissionDenied, message);
    }
    io::Error::new(kind, message)
}

/// Whether the range that was asked for starts past the end of the object.
pub(super) fn is_past_the_end(error: &object_store::Error) -> bool {
    reply(error).is_some_and(|(status, _)| status == StatusCode::RANGE_NOT_SATISFIABLE)
}

/// Whether the store would not serve the range that was asked for, though it may serve the object.
pub(super) fn is_about_range(error: &object_store::Error) -> bool {
    let cause = innermost(error);
    is_past_the_end(error)
        || matches!(error, object_store::Error::NotSupported { .. })
        || ["non-partial response", "CONTENT_RANGE"].iter().any(|words| cause.contains(words))
}

fn causes(error: &object_store::Error) -> impl Iterator<Item = &(dyn Error + 'static)> {
    iter::successors(Some(error as &dyn Error), |&error| error.source())
}

fn innermost(error: &object_store::Error) -> String {
    causes(error).last().unwrap_or(error).to_string()
}

/// The status of the reply, and the code in its body. The type that has them is private.
fn reply(error: &object_store::Error) -> Option<(StatusCode, Option<String>)> {
    let text = innermost(error);
    let status = match text.split_once("non-2xx status code: ") {
        Some((_, rest)) => rest.get(..3)?.parse().ok()?,
        None if text.starts_with("Server returned error response") => StatusCode::OK,
        None => return None,
    };
    let code = text.split_once("<Code>").and_then(|(_, rest)| rest.split_once("</Code>"));
    let code = code.map(|(code, _)| code).filter(|code| code.chars().all(char::is_alphanumeric));
    Some((status, code.map(str::to_owned)))
}

fn refusal(status: StatusCode, code: Option<String>) -> (ErrorKind, String) {
    let (kind, what) = match (status, code.as_deref()) {
        (_, Some("NoSuchBucket" | "ContainerNotFound")) => {
            (ErrorKind::NotFound, "there is no such bucket")
        }
        (StatusCode::NOT_FOUND, _) => (ErrorKind::NotFound, "there is no such object"),
        (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN, _) => {
            (ErrorKind::PermissionDenied, "access was refused; check the credentials")
        }
        _ => (ErrorKind::Other, "the server failed the request"),
    };
    let code = code.map(|code| format!(", {code}")).unwrap_or_default();
    (kind, format!("{what} ({status}{code})"))
}

fn failure(error: &object_store::Error) -> (ErrorKind, String) {
    let transport = causes(error).find_map(|cause| cause.downcast_ref::<HttpError>());
    let cause = innermost(error);
    match transport.map(HttpError::kind) {
        Some(HttpErrorKind::Timeout) => {
            (ErrorKind::TimedOut, "the server did not answer in time".into())
        }
        Some(HttpErrorKind::Connect) => {
            (ErrorKind::NotConnected, format!("cannot connect to the server: {cause}"))
        }
        Some(_) => (ErrorKind::ConnectionAborted, format!("the connection failed: {cause}")),
        None if is_about_range(error) => {
            (ErrorKind::Unsupported, "the server does not serve ranges of bytes".into())
        }
        None => (ErrorKind::Other, cause),
    }
}
