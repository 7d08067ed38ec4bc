//! Checks and decodes each file.

use std::fmt;
use std::ops::Range;

use anyhow::Result;
use itertools::Itertools;
use serde_json::{Value, json};
use vortex_array_core::{Error, ErrorKind};
use vortex_dataset::Location;
use vortex_file::ReadOptions;

use crate::commands::Threads;
use crate::commands::each_file::map_files;
use crate::commands::tables::Tables;
use crate::terminal;
use crate::terminal::figures::counted;

#[derive(Default)]
pub(super) struct Soundness {
    is_lone_file: bool,
    pub(super) files: u64,
    pub(super) rows: u64,
    segments: u64,
    pub(super) without_checksums: u64,
    pub(super) faults: Vec<Fault>,
}

pub(super) struct Fault {
    file: Location,
    column: Option<String>,
    rows: Option<Range<u64>>,
    error: Error,
}

impl Soundness {
    /// In a folder, a file that does not open is one fault among others.
    pub(super) fn of(tables: &Tables, threads: Threads) -> Result<Self> {
        let entries = tables.dataset.files().collect_vec();
        let outcomes = map_files(&entries, threads, |index, threads| {
            let file = entries[index].open(&ReadOptions::new().with_threads(threads.count()))?;
            Ok::<_, Error>((file.rows(), file.verify()?))
        })?;
        let mut all = Self { is_lone_file: tables.is_lone_file, ..Self::default() };
        for (entry, outcome) in entries.into_iter().zip(outcomes) {
            let fault =
                |column, rows, error| Fault { file: entry.location().clone(), column, rows, error };
            all.files += 1;
            match outcome {
                Ok((rows, found)) => {
                    all.rows = all.rows.saturating_add(rows);
                    all.segments += found.segments as u64;
                    all.without_checksums += u64::from(!found.has_checksums);
                    let faults = found.faults.into_iter();
                    all.faults.extend(faults.map(|own| fault(own.column, own.rows, own.error)));
                }
                Err(error) if tables.is_lone_file || matches!(error.kind(), ErrorKind::Io(_)) => {
                    return Err(tables.cannot("read")(error.context(entry.location())));
                }
                Err(error) => all.faults.push(fault(None, None, error)),
            }
        }
        Ok(all)
    }

    pub(super) fn report_faults(&self) {
        for Fault { file, error, .. } in &self.faults {
            match self.is_lone_file {
                true => terminal::error(error),
                false => terminal::error(format_args!("{file}: {error}")),
            }
        }
    }

    pub(super) fn faults_as_json(&self) -> Vec<Value> {
        let describe = |fault: &Fault| {
            json!({
                "file": fault.file.to_string(),
                "column": fault.column,
                "rows": fault.rows.as_ref().map(|rows| [rows.start, rows.end]),
                "message": fault.error.to_string(),
            })
        };
        self.faults.iter().map(describe).collect()
    }
}

impl fmt::Display for Soundness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const UNSEEN: &str = "so changed values would go unseen";
        let parts = match self.is_lone_file {
            true => counted(self.segments, "segment"),
            false => counted(self.files, "file"),
        };
        write!(f, "decoded {} in {parts}, ", counted(self.rows, "row"))?;
        match self.without_checksums {
            0 => write!(f, "and every checksum matches"),
            _ if self.is_lone_file => write!(f, "but the file has no checksums, {UNSEEN}"),
            some => write!(f, "but found no checksums in {}, {UNSEEN}", counted(some, "file")),
        }
    }
}
