//! Checks every byte of Vortex files, and proves their values equal to a source.

mod against;
mod mismatch;

use std::fmt;
use std::ops::Range;

use itertools::Itertools;
use serde_json::{Value, json};
use vortex_array_core::{Error, ErrorKind};
use vortex_dataset::{AsOf, Dataset, Location, Table};
use vortex_file::ReadOptions;

pub use self::mismatch::Mismatch;
use crate::converter::counted;
use crate::error::{Result, bail};
use crate::formats::InputOptions;
use crate::{Converter, Work, is_lone_file};

/// What to [`verify`](Converter::verify).
#[derive(Clone, Debug, Default)]
pub struct VerifyOptions {
    /// A source of any format, whose every value is compared.
    pub against: Option<Location>,
    /// How to read that.
    pub input: InputOptions,
    /// Whether the rows may be in any order.
    pub unordered: bool,
}

/// What [`verify`](Converter::verify) has found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Verification {
    /// What was verified.
    pub target: Location,
    /// The number of files.
    pub files: u64,
    /// The rows that they hold.
    pub rows: u64,
    /// The segments that were decoded.
    pub segments: u64,
    /// The number of files that have no checksums, and so could only be decoded.
    pub without_checksums: u64,
    /// The damage.
    pub faults: Vec<Fault>,
    /// The first difference from the source. Damaged files are not compared.
    pub mismatch: Option<Mismatch>,
}

/// A part of a file that cannot be read. It displays as the file and the error.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fault {
    /// The file.
    pub file: Location,
    /// The column, if the fault lies in one.
    pub column: Option<String>,
    /// Its rows, likewise.
    pub rows: Option<Range<u64>>,
    /// What is wrong.
    pub error: Error,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.file, self.error)
    }
}

impl Converter {
    /// Checks and decodes everything in a Vortex file, a folder, a glob or a table. What a table's
    /// log says of its files is computed anew.
    ///
    /// # Errors
    ///
    /// If it or its source cannot be looked at. What is found there is in the result, which
    /// [`Verification::check`] makes an error.
    pub fn verify(&self, target: &Location, options: &VerifyOptions) -> Result<Verification> {
        // A version is that of the target if it has any, and else that of its source.
        let newest = self.clone().with_as_of(None);
        let is_source_versioned = self.as_of.is_some()
            && options.against.is_some()
            && !Table::exists(target).unwrap_or(false);
        let (own, other) = if is_source_versioned { (&newest, self) } else { (self, &newest) };
        let dataset = own.open_vortex(target)?;
        let mut found = self.decode_all(&dataset, target)?;
        if !found.faults.is_empty() {
            return Ok(found);
        }
        match dataset.table() {
            Some(table) => table.verify(dataset.version().map(AsOf::Version))?,
            // This fails unless the files make one table. Files that are compared in pairs need not.
            None if options.against.is_none() && !is_lone_file(&dataset, target) => {
                dataset.statistics()?;
            }
            None => {}
        }
        if let Some(source) = &options.against {
            found.mismatch = other.compare((&dataset, target), source, options)?;
        }
        Ok(found)
    }

    /// In a folder, a file that does not open is one fault among others.
    fn decode_all(&self, dataset: &Dataset, target: &Location) -> Result<Verification> {
        let entries = dataset.files().collect_vec();
        let progress = self.start(Work::Files { count: entries.len(), bytes: dataset.size() });
        let outcomes = self.map_files(&entries, |index, converter| {
            let file = entries[index].open(&ReadOptions::new().with_threads(converter.threads));
            let outcome = file.and_then(|file| Ok((file.rows(), file.verify()?)));
            progress.advance(entries[index].size());
            Ok(outcome)
        })?;
        let mut all = Verification {
            target: target.clone(),
            files: entries.len() as u64,
            rows: 0,
            segments: 0,
            without_checksums: 0,
            faults: Vec::new(),
            mismatch: None,
        };
        for (entry, outcome) in entries.into_iter().zip(outcomes) {
            let fault =
                |column, rows, error| Fault { file: entry.location().clone(), column, rows, error };
            match outcome {
                Ok((rows, found)) => {
                    all.rows = all.rows.saturating_add(rows);
                    all.segments += found.segments as u64;
                    all.without_checksums += u64::from(!found.has_checksums);
                    let faults = found.faults.into_iter();
                    all.faults.extend(faults.map(|own| fault(own.column, own.rows, own.error)));
                }
                Err(error)
                    if is_lone_file(dataset, target)
                        || matches!(error.kind(), ErrorKind::Io(_)) =>
                {
                    return Err(error.context(entry.location()));
                }
                Err(error) => all.faults.push(fault(None, None, error)),
            }
        }
        Ok(all)
    }
}

impl Verification {
    /// Succeeds if nothing was found.
    ///
    /// # Errors
    ///
    /// Of the kind `Damaged` for faults, with the first as its source, and `Invalid` for a difference.
    pub fn check(&self) -> Result<()> {
        if let Some(mismatch) = &self.mismatch {
            bail!("{mismatch}");
        }
        let Some(first) = self.faults.first() else { return Ok(()) };
        let message = format!("{} has {}", self.target, counted(self.faults.len() as u64, "fault"));
        Err(Error::new(ErrorKind::Damaged, message).with_source(first.error.clone()))
    }

    /// The findings for scripts. Keys may be added, but none is removed or changes its meaning.
    pub fn to_json(&self) -> Value {
        let describe = |fault: &Fault| {
            json!({
                "file": fault.file.to_string(),
                "column": fault.column,
                "rows": fault.rows.as_ref().map(|rows| [rows.start, rows.end]),
                "message": fault.error.to_string(),
            })
        };
        let error = self.check().err().map(|error| error.to_string());
        json!({
            "ok": error.is_none(),
            "error": error,
            "files": self.files,
            "rows": self.rows,
            "checksums": self.without_checksums == 0,
            "faults": self.faults.iter().map(describe).collect_vec(),
            "difference": self.mismatch.as_ref().map(Mismatch::to_json),
        })
    }
}
