//! `_vxc_sources.json`, which says where each file of a folder came from.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::Path;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use vortex_array_core::{Error, ErrorKind, Result};
use vortex_file::{Opening, ReadOptions};

use crate::schema::Shape;
use crate::{Entry, Location, Output};

/// Readers of a folder skip a name that starts with an underscore.
pub(crate) const FILE_NAME: &str = "_vxc_sources.json";
/// The end of a file that is kept while it is written. It holds the footer of most files.
pub(super) const FOOTER_BYTES: usize = 256 << 10;
/// The end of a file that its checksum covers. It holds the file's own checksum of everything else.
const CHECKED_BYTES: usize = 4 << 10;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Record {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) edition: Option<String>,
    /// By [`WriteSource::id`](super::WriteSource::id).
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) sources: BTreeMap<String, SourceRecord>,
    /// By their paths below the folder, which end in `.vortex`.
    #[serde(flatten)]
    pub(crate) files: BTreeMap<String, FileRecord>,
}

/// The latest write from one source.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct SourceRecord {
    /// Tells it from other writes of the same source.
    pub(crate) run: String,
    pub(crate) finished: bool,
    /// Where the folder was.
    pub(crate) folder: String,
    /// The location and the version of each file that was read, unless each has its own output.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) inputs: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct FileRecord {
    /// Its source. The first release wrote only `source` and `settings`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) owner: Option<String>,
    /// The location of the one file that it is made from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) input: Option<String>,
    #[serde(default, rename = "source", skip_serializing_if = "Option::is_none")]
    pub(crate) input_version: Option<String>,
    /// A digest of the settings, which may be long, and may quote the data.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) settings: Option<String>,
    /// Absent until it is finished.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) content: Option<Content>,
}

/// What tells a finished file from others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Content {
    pub(crate) size: u64,
    checksum: u32,
    /// Files with the same number have the same columns and types.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) schema: Option<u64>,
}

impl Record {
    /// The record of a folder, which is empty if there is none.
    pub(crate) fn read(folder: &Location) -> Result<Self> {
        let file = folder.join(FILE_NAME)?;
        let record = match file.read() {
            Err(error) if error.kind() == ErrorKind::Io(io::ErrorKind::NotFound) => {
                Ok(Self::default())
            }
            bytes => bytes.and_then(|bytes| Self::parse(&bytes)),
        };
        record.map_err(|error| error.context(file))
    }

    /// Changes the record without losing another writer's change. A damaged one counts as empty,
    /// since only a write that replaces every file gets this far.
    pub(super) fn update(
        folder: &Location,
        mut change: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        folder.join(FILE_NAME)?.update(|bytes| {
            let mut record = bytes.and_then(|bytes| Self::parse(bytes).ok()).unwrap_or_default();
            change(&mut record)?;
            serde_json::to_vec(&record).map_err(Error::invalid)
        })
    }

    fn parse(bytes: &[u8]) -> Result<Self> {
        serde_json::from_slice(bytes).map_err(|error| {
            let message =
                format!("it is damaged ({error}); delete it to take the files as they are");
            Error::new(ErrorKind::Damaged, message)
        })
    }

    pub(crate) fn source_of(&self, file: &FileRecord) -> Option<&SourceRecord> {
        self.sources.get(file.owner.as_ref()?)
    }

    /// Whether a job has written this file, and has not committed it.
    pub(crate) fn is_uncommitted(&self, path: &str) -> bool {
        super::job::source_of(path).is_some_and(|job| self.sources.contains_key(&job))
            && !self.files.contains_key(path)
    }
}

impl FileRecord {
    /// The number of its schema, unless the file has changed since.
    pub(crate) fn schema_id(&self, entry: &Entry) -> Option<u64> {
        self.content.filter(|content| content.size == entry.size())?.schema
    }
}

impl SourceRecord {
    /// Where a location is now if it was moved or copied along with the folder.
    pub(crate) fn relocated(&self, location: &str, folder: &str) -> Option<String> {
        let (mut then, mut now) = (Path::new(&self.folder), Path::new(folder));
        if then == now {
            return None;
        }
        while then.file_name().is_some() && then.file_name() == now.file_name() {
            (then, now) = (then.parent()?, now.parent()?);
        }
        let below = Path::new(location).strip_prefix(then).ok()?;
        Some(if below == "" { now.to_owned() } else { now.join(below) }.display().to_string())
    }
}

impl Content {
    /// That of a file that is written but not committed, and its shape unless the footer is huge.
    pub(super) fn of_output(output: &Output) -> Result<(Self, Option<Shape>)> {
        let (size, tail) = (output.size(), output.tail());
        let options = ReadOptions::new().with_threads(1);
        let shape = match options.open_tail(size, tail.to_vec().into(), bytes::Bytes::new())? {
            Opening::Open(file) => Some(Shape::of_file(&file)?),
            Opening::NeedsFrom(_) => None,
        };
        Ok((Self::new(size, tail, shape.as_ref()), shape))
    }

    pub(super) fn of_entry(entry: &Entry, shape: Option<&Shape>) -> Result<Self> {
        let size = entry.size();
        let tail = entry.source()?.read_range(size.saturating_sub(CHECKED_BYTES as u64)..size)?;
        Ok(Self::new(size, &tail, shape))
    }

    fn new(size: u64, tail: &[u8], shape: Option<&Shape>) -> Self {
        let checksum = crc32fast::hash(&tail[tail.len().saturating_sub(CHECKED_BYTES)..]);
        let schema = shape.map(|shape| {
            let mut hasher = DefaultHasher::new();
            shape.hash(&mut hasher);
            hasher.finish()
        });
        Self { size, checksum, schema }
    }

    pub(super) fn describes(&self, entry: &Entry) -> Result<bool> {
        Ok(self.size == entry.size() && self.checksum == Self::of_entry(entry, None)?.checksum)
    }
}

/// A location as the record has it: canonical, and with a digest in place of a URL's query.
pub(crate) fn location_text(location: &Location) -> Result<String> {
    let canonical = location.canonical()?;
    let (shown, whole) = (canonical.to_string(), canonical.to_unredacted());
    Ok(match whole.to_string_lossy().split_once('?').filter(|_| !shown.contains('?')) {
        Some((_, query)) => format!("{shown}?{}", digest(query)),
        None => shown,
    })
}

/// What changes when a file is written again.
pub(crate) fn version_text(file: &Entry) -> String {
    format!("{} bytes at {}", file.size(), file.version().unwrap_or_default())
}

/// Whether the first release, which recorded no location, made a file from an input as it is now.
pub(crate) fn was_made_from(file: &FileRecord, input: &Entry) -> bool {
    let time = input.modified().duration_since(std::time::UNIX_EPOCH).unwrap_or_default();
    let version =
        format!("{} bytes at {}.{:09}", input.size(), time.as_secs(), time.subsec_nanos());
    file.input_version.iter().contains(&version)
}

pub(super) fn digest(text: &str) -> String {
    format!("{:08x}", crc32fast::hash(text.as_bytes()))
}
