//! The actions of the Delta protocol that commits and checkpoints are made of.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use vortex_array_core::{Error, Result};

use crate::commit::CommitInfo;
use crate::data_file::RelativePath;
use crate::{DataFile, Metadata};

/// The writer feature that keeps other writers from adding Parquet files.
const FEATURE: &str = "vxcTable";
/// The versions of the protocol that list their features by name.
const READER_FEATURES_VERSION: i32 = 3;
const WRITER_FEATURES_VERSION: i32 = 7;

/// A line of a commit, or a row of a checkpoint. Parsing validates it.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Action {
    Protocol(Protocol),
    MetaData(Metadata),
    Add(DataFile),
    Remove(Remove),
    Txn(Txn),
    CommitInfo(CommitInfo),
}

impl Action {
    /// Reads one action from each line.
    pub(crate) fn parse_lines(lines: &[u8]) -> Result<Vec<Self>> {
        let parse = |action: serde_json::Result<Self>| {
            let action = action.map_err(Error::invalid)?;
            if let Self::Protocol(protocol) = &action {
                protocol.check_readable()?;
            }
            Ok(action)
        };
        serde_json::Deserializer::from_slice(lines).into_iter().map(parse).collect()
    }
}

/// What readers and writers must know.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Protocol {
    min_reader_version: i32,
    min_writer_version: i32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    reader_features: Option<Vec<String>>,
    #[serde(default)]
    writer_features: Option<Vec<String>>,
}

impl Protocol {
    pub(crate) fn current() -> Self {
        Self {
            min_reader_version: 1,
            min_writer_version: WRITER_FEATURES_VERSION,
            reader_features: None,
            writer_features: Some(vec![FEATURE.to_owned()]),
        }
    }

    fn check_readable(&self) -> Result<()> {
        let is_known = [1, READER_FEATURES_VERSION].contains(&self.min_reader_version);
        check("reader", self.min_reader_version, is_known, self.reader_features.as_deref())
    }

    pub(crate) fn check_writable(&self) -> Result<()> {
        let is_known = self.min_writer_version == WRITER_FEATURES_VERSION;
        check("writer", self.min_writer_version, is_known, self.writer_features.as_deref())
    }
}

fn check(role: &str, version: i32, is_known: bool, features: Option<&[String]>) -> Result<()> {
    let need = match features.unwrap_or_default().iter().find(|feature| *feature != FEATURE) {
        Some(feature) => format!("the {role} feature {feature:?}"),
        None if is_known => return Ok(()),
        None => format!("{role} version {version} of the Delta protocol"),
    };
    Err(Error::unsupported(format_args!("the table needs {need}, which this release lacks")))
}

/// A file leaves the table.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Remove {
    pub(crate) path: RelativePath,
    #[serde(default)]
    pub(crate) deletion_timestamp: Option<u64>,
    pub(crate) data_change: bool,
}

/// A job's ID, with the version that it committed.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Txn {
    pub(crate) app_id: String,
    pub(crate) version: u64,
}

/// The protocol's times are milliseconds since 1970.
pub(crate) fn to_millis(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH).map_or(0, |since| since.as_millis() as u64)
}

pub(crate) fn from_millis(millis: u64) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_millis(millis.min(u64::MAX >> 16))
}
