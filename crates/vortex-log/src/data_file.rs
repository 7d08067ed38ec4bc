//! What the log knows of a data file: the `add` action.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use uuid::Uuid;
use vortex_array_core::{Error, Result, ensure};

use crate::Metadata;
use crate::action::to_millis;

/// The protocol's paths are URIs.
const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'=').remove(b'-').remove(b'_').remove(b'.');

/// A file of a table. Clones share it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Add", into = "Add")]
pub struct DataFile {
    add: Arc<Add>,
    rows: u64,
    columns: Arc<OnceLock<Result<Vec<ColumnSummary>>>>,
}

/// What a data file holds in one column. Values are exact text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ColumnSummary {
    /// The smallest value, if it is on record.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min: Option<String>,
    /// The largest value, if it is on record.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max: Option<String>,
    /// The number of nulls.
    pub nulls: u64,
    /// The sum of integers, decimals or uint256.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sum: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Add {
    path: RelativePath,
    partition_values: BTreeMap<String, Option<String>>,
    size: u64,
    modification_time: u64,
    data_change: bool,
    stats: String,
    tags: Tags,
    #[serde(default, skip_serializing)]
    deletion_vector: Option<IgnoredAny>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Tags {
    /// JSON that is parsed only when a query needs it.
    #[serde(rename = "vxc.columns")]
    columns: String,
    #[serde(rename = "vxc.storage")]
    storage: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Stats {
    num_records: u64,
}

impl DataFile {
    /// Describes a file that was written for a table's metadata, with a summary of each column.
    /// The partition columns have one value each, which is their `min`.
    ///
    /// # Errors
    ///
    /// If the path leads outside the table, or the summaries are not one for each column.
    pub fn new(
        path: String,
        size: u64,
        rows: u64,
        columns: &[ColumnSummary],
        metadata: &Metadata,
    ) -> Result<Self> {
        ensure!(columns.len() == metadata.schema.fields().len(), "each column needs a summary");
        let value = |key: &String| {
            let position = metadata.schema.index_of(key).map_err(Error::invalid)?;
            Ok((key.clone(), columns[position].min.clone()))
        };
        let add = Add {
            path: RelativePath::new(path)?,
            partition_values: metadata.partition_by.iter().map(value).collect::<Result<_>>()?,
            size,
            modification_time: to_millis(SystemTime::now()),
            data_change: true,
            stats: to_json(&Stats { num_records: rows }),
            tags: Tags { columns: to_json(&columns), storage: metadata.storage_tag() },
            deletion_vector: None,
        };
        Self::try_from(add)
    }

    /// Its names below the table's folder, separated by `/`.
    pub fn path(&self) -> &str {
        &self.add.path.0
    }

    /// Its size in bytes.
    pub fn size(&self) -> u64 {
        self.add.size
    }

    /// Its number of rows.
    pub fn rows(&self) -> u64 {
        self.rows
    }

    /// The value of a partition column as text, unless it is null.
    pub fn partition_value(&self, key: &str) -> Option<&str> {
        self.add.partition_values.get(key)?.as_deref()
    }

    /// A summary of each of the table's first columns. It lacks those that were added later.
    ///
    /// # Errors
    ///
    /// If the log's entry is malformed.
    pub fn columns(&self) -> Result<&[ColumnSummary]> {
        let parse = || {
            let columns: Vec<ColumnSummary> =
                serde_json::from_str(&self.add.tags.columns).map_err(Error::invalid)?;
            let is_possible = columns.iter().all(|column| column.nulls <= self.rows);
            ensure!(is_possible, "the log gives {} more nulls than rows", self.path());
            Ok(columns)
        };
        self.columns.get_or_init(parse).as_deref().map_err(Error::clone)
    }

    /// Whether it has the edition, the order, the indexes and the compression of this metadata.
    pub fn is_stored_as(&self, metadata: &Metadata) -> bool {
        self.add.tags.storage == metadata.storage_tag()
    }

    pub(crate) fn relative_path(&self) -> &RelativePath {
        &self.add.path
    }

    pub(crate) fn with_data_change(&self, data_change: bool) -> Self {
        Self { add: Add { data_change, ..Add::clone(&self.add) }.into(), ..self.clone() }
    }
}

impl TryFrom<Add> for DataFile {
    type Error = Error;

    fn try_from(add: Add) -> Result<Self> {
        ensure!(add.deletion_vector.is_none(), "deletion vectors are not supported");
        let stats: Stats = serde_json::from_str(&add.stats).map_err(Error::invalid)?;
        Ok(Self { add: add.into(), rows: stats.num_records, columns: Arc::default() })
    }
}

impl From<DataFile> for Add {
    fn from(file: DataFile) -> Self {
        Arc::unwrap_or_clone(file.add)
    }
}

pub(crate) fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("its maps have text for keys")
}

/// A path that stays within the table's folder on any system.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct RelativePath(String);

impl RelativePath {
    fn new(path: String) -> Result<Self> {
        let is_plain = |name: &str| !["", ".", ".."].contains(&name) && !name.contains([':', '\\']);
        ensure!(path.split('/').all(is_plain), "the path {path:?} leads outside the table");
        Ok(Self(path))
    }
}

impl TryFrom<String> for RelativePath {
    type Error = Error;

    fn try_from(uri: String) -> Result<Self> {
        Self::new(percent_decode_str(&uri).decode_utf8().map_err(Error::invalid)?.into_owned())
    }
}

impl From<RelativePath> for String {
    fn from(path: RelativePath) -> Self {
        utf8_percent_encode(&path.0, ESCAPED).to_string()
    }
}

/// Names one write. The names of its data files hold it, so that a vacuum can tell whose they are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct WriteId(Uuid);

impl WriteId {
    pub(crate) fn random() -> Self {
        Self(Uuid::new_v4())
    }

    /// A name for a data file that was never used before, whichever process asks.
    pub fn new_file_name(self) -> String {
        format!("part-{self}-{:016x}.vortex", Uuid::new_v4().as_u64_pair().1)
    }

    pub(crate) fn of_file_name(name: &str) -> Option<Self> {
        let (id, _) = name.strip_prefix("part-")?.strip_suffix(".vortex")?.split_once('-')?;
        Self::parse(id)
    }

    pub(crate) fn parse(text: &str) -> Option<Self> {
        Uuid::try_parse(text).ok().map(Self)
    }
}

impl fmt::Display for WriteId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.simple().fmt(f)
    }
}

impl TryFrom<String> for WriteId {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Self::parse(&text).ok_or("the ID of a write is no UUID")
    }
}

impl From<WriteId> for String {
    fn from(id: WriteId) -> Self {
        id.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_path_leads_outside_the_table() {
        let parse = |uri: &str| RelativePath::try_from(uri.to_owned());
        for uri in
            ["../x", "/x", "a/%2E%2E/%2e%2e/x", "a%2F..%2F..", "s3://b/x", "c:x", "..%5Cx", ""]
        {
            assert!(parse(uri).unwrap_err().to_string().contains("outside"), "{uri}");
        }
        let path = RelativePath::new("at=é 09%3A30/part.vortex".to_owned()).unwrap();
        assert_eq!(String::from(path.clone()), "at=%C3%A9%2009%253A30/part.vortex");
        assert_eq!(parse(&String::from(path.clone())).unwrap(), path);
    }
}
