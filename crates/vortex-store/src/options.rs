//! Settings of object stores.

use std::collections::BTreeMap;
use std::fmt;

/// Settings of an object store, which take precedence over the environment.
///
/// The keys are those of the `object_store` crate, such as `endpoint`, `region`, `access_key_id`
/// and `secret_access_key`. `Debug` shows no value.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[must_use]
pub struct StoreOptions(BTreeMap<String, String>);

impl StoreOptions {
    /// No settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets one option.
    pub fn with(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.0.insert(key.into().to_ascii_lowercase(), value.into());
        self
    }

    /// The keys and their values, which may be credentials.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (&**key, &**value))
    }
}

impl<K: Into<String>, V: Into<String>> FromIterator<(K, V)> for StoreOptions {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        pairs.into_iter().fold(Self::new(), |options, (key, value)| options.with(key, value))
    }
}

impl fmt::Debug for StoreOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}
