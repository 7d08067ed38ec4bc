//! The parts of a URL's text.

use std::borrow::Cow;

/// A URL without its user, password, query and fragment, whether or not it is well formed. A path
/// stays as it is.
///
/// Where the end of a password is unclear, more is left out. For a URL that parses, prefer the
/// `Display` of its [`Location`](crate::Location).
///
/// ```
/// let url = "https://me:secret@host/a.vortex?sig=1";
/// assert_eq!(vortex_store::redact(url), "https://host/a.vortex");
/// ```
pub fn redact(text: &str) -> Cow<'_, str> {
    let Some((scheme, rest)) = text.split_once("://") else { return text.into() };
    let (user, rest) = rest.rsplit_once('@').unwrap_or(("", rest));
    // After a `?`, that `@` may as well belong to the query.
    let rest = if user.contains(['?', '#']) { "" } else { rest };
    format!("{scheme}://{}", rest.split(['?', '#']).next().unwrap_or_default()).into()
}

/// The scheme of a URL. One letter is a drive of Windows.
pub(crate) fn scheme_of(text: &str) -> Option<&str> {
    let (scheme, _) = text.split_once("://")?;
    (scheme.len() > 1 && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric())).then_some(scheme)
}
