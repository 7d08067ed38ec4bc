//! Knows which files of a tree an earlier run has converted.
//!
//! Before it converts anything, a run notes for each output what it is to be made from, and which
//! file stands in its place. Outputs appear whole, so any other file there is finished, whenever
//! the run was killed.

use std::io::{BufReader, Write};
use std::time::UNIX_EPOCH;

use serde_json::{Map, Value, json};
use vortex_dataset::{Entry, Location};

use crate::error::{Context, Result, foreign};
use crate::write::cannot_write;

/// Readers of a folder skip a name that starts with an underscore.
const FILE_NAME: &str = "_vxc_sources.json";

pub(super) struct Notes {
    location: Location,
    /// The flags that decide what an output holds.
    settings: String,
    outputs: Map<String, Value>,
    has_changed: bool,
}

impl Notes {
    /// Without notes that can be read, every file is converted again.
    pub(super) fn read(folder: &Location, settings: &str) -> Result<Self> {
        let location = folder.join(FILE_NAME)?;
        let outputs = location.reader().ok().map(BufReader::new).map(serde_json::from_reader);
        let outputs = outputs.and_then(Result::ok).unwrap_or_default();
        // A digest, as the flags may be long, and may quote the data.
        let settings = format!("{:08x}", crc32fast::hash(settings.as_bytes()));
        Ok(Self { location, settings, outputs, has_changed: false })
    }

    /// Whether the output at a path was made from this very input, with the same settings. A file
    /// that is rewritten in place has no other input.
    pub(super) fn is_done(&self, path: &str, input: Option<&Entry>, output: &Entry) -> bool {
        self.outputs.get(path).is_some_and(|note| {
            note["settings"] == self.settings.as_str()
                && note["source"] == version(input)
                && note["replaces"] != version(Some(output))
        })
    }

    pub(super) fn expect(&mut self, path: &str, input: Option<&Entry>, old: Option<&Entry>) {
        let note = json!({ "source": version(input), "settings": self.settings, "replaces": version(old) });
        self.outputs.insert(path.to_owned(), note);
        self.has_changed = true;
    }

    pub(super) fn write(self) -> Result<()> {
        if !self.has_changed {
            return Ok(());
        }
        let write = || {
            let mut out = self.location.create_with_folders()?;
            out.write_all(&serde_json::to_vec(&self.outputs).map_err(foreign)?)?;
            out.commit()
        };
        write().with_context(|| cannot_write(&self.location))
    }
}

/// What changes when a file is written again.
fn version(file: Option<&Entry>) -> Value {
    let describe = |file: &Entry| {
        let modified = file.modified().duration_since(UNIX_EPOCH).unwrap_or_default();
        format!("{} bytes at {}.{:09}", file.size(), modified.as_secs(), modified.subsec_nanos())
    };
    file.map(describe).into()
}
