//! A table's schema and settings: the `metaData` action.

use std::collections::BTreeMap;

use arrow_schema::SchemaRef;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use uuid::Uuid;
use vortex_array_core::{Edition, Error, Result, ensure};

use crate::data_file::to_json;
use crate::schema;

const PROVIDER: &str = "vortex";
const SCHEMA: &str = "vxc.schema";
const REQUIRED_COLUMNS: &str = "vxc.requiredColumns";
const EDITION: &str = "vxc.edition";
const SORT_BY: &str = "vxc.sortBy";
const INDEX: &str = "vxc.index";
const COMPACT: &str = "vxc.compact";

/// What a table remembers.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "MetaData", into = "MetaData")]
#[non_exhaustive]
pub struct Metadata {
    /// All columns, those of the partitions too. Later versions only add to them.
    pub schema: SchemaRef,
    /// How many columns the table was created with. New rows may lack those after them.
    pub required_columns: usize,
    /// The columns that have one value in each file.
    pub partition_by: Vec<String>,
    /// The order of the rows in each file.
    pub sort_by: Vec<String>,
    /// The columns that each file has an index of.
    pub index: Vec<String>,
    /// The edition of new files. No file needs a later one.
    pub edition: &'static Edition,
    /// Whether new files are compressed with more effort.
    pub compact: bool,
    table_id: String,
}

impl Metadata {
    /// That of a new table without partitions, order or indexes.
    pub fn new(schema: SchemaRef, edition: &'static Edition) -> Self {
        Self {
            required_columns: schema.fields().len(),
            schema,
            partition_by: Vec::new(),
            sort_by: Vec::new(),
            index: Vec::new(),
            edition,
            compact: false,
            table_id: Uuid::new_v4().to_string(),
        }
    }

    /// Whether a file that was written for the one is what the other would have written.
    pub fn writes_like(&self, other: &Self) -> bool {
        self.schema.fields() == other.schema.fields()
            && self.partition_by == other.partition_by
            && self.storage_tag() == other.storage_tag()
    }

    pub(crate) fn storage_tag(&self) -> String {
        to_json(&(self.edition.name(), self.compact, &self.sort_by, &self.index))
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct MetaData {
    id: String,
    format: Format,
    schema_string: String,
    partition_columns: Vec<String>,
    configuration: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize)]
struct Format {
    provider: String,
    #[serde(default)]
    options: BTreeMap<String, String>,
}

impl MetaData {
    fn setting(&self, key: &str) -> Result<&str> {
        let value = self.configuration.get(key).map(String::as_str);
        value.ok_or_else(|| Error::invalid(format_args!("the table lacks the setting {key}")))
    }

    fn json_setting<T: DeserializeOwned>(&self, key: &str) -> Result<T> {
        serde_json::from_str(self.setting(key)?).map_err(|error| Error::invalid(error).context(key))
    }
}

impl TryFrom<MetaData> for Metadata {
    type Error = Error;

    fn try_from(action: MetaData) -> Result<Self> {
        let provider = &action.format.provider;
        ensure!(provider == PROVIDER, "the table's files are {provider:?}, not {PROVIDER:?}");
        let edition = action.setting(EDITION)?;
        let edition = Edition::named(edition).map_err(|_| {
            Error::unsupported(format_args!(
                "the table has the edition {edition:?}, which this release lacks, so upgrade vxc"
            ))
        })?;
        let metadata = Self {
            schema: schema::decode(action.setting(SCHEMA)?)?.into(),
            required_columns: action.json_setting(REQUIRED_COLUMNS)?,
            sort_by: action.json_setting(SORT_BY)?,
            index: action.json_setting(INDEX)?,
            compact: action.json_setting(COMPACT)?,
            edition,
            partition_by: action.partition_columns,
            table_id: action.id,
        };
        for key in &metadata.partition_by {
            metadata.schema.index_of(key).map_err(Error::invalid)?;
        }
        Ok(metadata)
    }
}

impl From<Metadata> for MetaData {
    fn from(metadata: Metadata) -> Self {
        let settings = [
            (SCHEMA, schema::encode(&metadata.schema)),
            (REQUIRED_COLUMNS, to_json(&metadata.required_columns)),
            (EDITION, metadata.edition.name().to_owned()),
            (SORT_BY, to_json(&metadata.sort_by)),
            (INDEX, to_json(&metadata.index)),
            (COMPACT, to_json(&metadata.compact)),
        ];
        Self {
            id: metadata.table_id,
            format: Format { provider: PROVIDER.to_owned(), options: BTreeMap::new() },
            schema_string: schema::for_delta(&metadata.schema),
            partition_columns: metadata.partition_by,
            configuration: settings.into_iter().map(|(key, value)| (key.into(), value)).collect(),
        }
    }
}
