//! JSON values, parsed one level at a time so that numbers stay text.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::error::{Result, foreign};

pub(super) enum Value<'a> {
    Null,
    Boolean,
    Number,
    Text(Cow<'a, str>),
    List(Vec<&'a RawValue>),
    Object(Members<'a>),
}

impl<'a> Value<'a> {
    pub(super) fn parse(raw: &'a RawValue) -> Result<Self> {
        let json = raw.get();
        Ok(match json.as_bytes().first() {
            Some(b'n') => Self::Null,
            Some(b't' | b'f') => Self::Boolean,
            Some(b'"') => Self::Text(unquoted(json).map_err(foreign)?),
            Some(b'[') => Self::List(serde_json::from_str(json).map_err(foreign)?),
            Some(b'{') => Self::Object(serde_json::from_str(json).map_err(foreign)?),
            _ => Self::Number,
        })
    }
}

fn unquoted(json: &str) -> serde_json::Result<Cow<'_, str>> {
    if json.contains('\\') {
        return serde_json::from_str::<String>(json).map(Cow::Owned);
    }
    Ok(Cow::Borrowed(&json[1..json.len() - 1]))
}

/// The keys and values of an object, in order and with any repeats.
#[derive(Default)]
pub(super) struct Members<'a>(pub(super) Vec<(Cow<'a, str>, &'a RawValue)>);

impl<'a> Deserialize<'a> for Members<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'a> Visitor<'a> for Members<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = map.next_entry::<&RawValue, _>()? {
            self.0.push((unquoted(key.get()).map_err(serde::de::Error::custom)?, value));
        }
        Ok(self)
    }
}
