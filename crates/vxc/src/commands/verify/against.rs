//! Compares a table with its source: file by file if their names match, and else as a whole.

use std::collections::HashMap;
use std::slice;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use arrow_array::RecordBatch;
use indicatif::ProgressBar;
use itertools::Itertools;
use vortex_convert::{InputOptions, Source};
use vortex_dataset::{Dataset, Difference, ListedFile, Location, Place};

use super::mismatch::{Kind, Mismatch, Side};
use crate::ahead::with_read_ahead;
use crate::commands::Threads;
use crate::commands::each_file::map_files;
use crate::commands::sources::{Sources, vortex_path};
use crate::commands::tables::{Tables, dataset_of};
use crate::terminal;

pub(super) fn compare(
    new: &Tables,
    source: &Location,
    options: &InputOptions,
    threads: Threads,
) -> Result<Option<Mismatch>> {
    let job = Job { options, threads, progress: terminal::progress(None, false)? };
    let Some(sources) = Sources::list(source, options)? else {
        let table = Source::open(source, options, threads.count())?;
        return job
            .compare((&new.dataset, &new.source), table, source, |row| Side::at(source, row));
    };
    let sources = sources.apart_from(&new.source)?.files;
    let mut unpaired: HashMap<_, _> =
        new.files.iter().map(|file| (vortex_path(file), file)).collect();
    let pairs = sources.iter().map(|source| (unpaired.remove(&vortex_path(source)), source));
    let pairs = pairs.collect_vec();
    let missing = pairs.iter().find(|(new, _)| new.is_none()).map(|(_, source)| location(source));
    let extra = unpaired.into_values().map(location).min();

    if missing.is_none() && extra.is_none() && pairs.len() == new.files.len() {
        let pairs = pairs.iter().filter_map(|&(new, source)| Some((new?, source)));
        return job.compare_pairs(&pairs.collect_vec());
    }
    let found = job.compare_all((&new.dataset, &new.source), &sources, source)?;
    // Where the other names match, a file without its counterpart explains more than a row does.
    let (kind, new, source) = match (missing, extra) {
        _ if found.is_none() || pairs.iter().all(|(new, _)| new.is_none()) => return Ok(found),
        (Some(missing), None) => (Kind::MissingFile, &new.source, missing),
        (None, Some(extra)) => (Kind::ExtraFile, extra, source),
        _ => return Ok(found),
    };
    Ok(Some(Mismatch { kind, column: None, new: Side::of(new), source: Side::of(source) }))
}

fn location(file: &ListedFile) -> &Location {
    file.entry().location()
}

#[derive(Clone)]
struct Job<'a> {
    options: &'a InputOptions,
    threads: Threads,
    progress: ProgressBar,
}

impl Job<'_> {
    /// Pairs after one that differs are skipped, and those before it are not.
    fn compare_pairs(&self, pairs: &[(&ListedFile, &ListedFile)]) -> Result<Option<Mismatch>> {
        let sources = pairs.iter().map(|(_, source)| source.entry()).collect_vec();
        let first_found = AtomicUsize::new(usize::MAX);
        let found = map_files(&sources, self.threads, |index, threads| {
            if index > first_found.load(Ordering::Relaxed) {
                return None;
            }
            let ((new, source), job) = (pairs[index], Self { threads, ..self.clone() });
            let found = dataset_of(slice::from_ref(new), threads).and_then(|dataset| {
                job.compare_all(
                    (&dataset, location(new)),
                    slice::from_ref(source),
                    location(source),
                )
            });
            found.transpose().inspect(|_| _ = first_found.fetch_min(index, Ordering::Relaxed))
        })?;
        found.into_iter().flatten().next().transpose()
    }

    fn compare_all(
        &self,
        new: (&Dataset, &Location),
        files: &[ListedFile],
        name: &Location,
    ) -> Result<Option<Mismatch>> {
        let (table, counts) = Source::open_all(files, self.options, self.threads.count())?;
        self.compare(new, table, name, |row| {
            let (file, row) = counts.locate(row);
            Side::at(location(&files[file]), row)
        })
    }

    /// Each table comes with its name, and `locate` finds a row of the source.
    fn compare(
        &self,
        (dataset, new_name): (&Dataset, &Location),
        source: Source,
        source_name: &Location,
        locate: impl Fn(u64) -> Side,
    ) -> Result<Option<Mismatch>> {
        let advance = |batch: &vortex_array_core::Result<RecordBatch>| {
            batch.iter().for_each(|batch| self.progress.inc(batch.num_rows() as u64));
        };
        let difference = with_read_ahead(self.threads.count(), source.batches, |batches| {
            dataset.compare(&source.schema, batches.inspect(advance))
        })?;
        let Some(difference) = difference else { return Ok(None) };
        self.progress.suspend(|| source.warnings.take().iter().for_each(terminal::warning));

        let at = |place: Place| {
            Side::at(
                dataset.files().nth(place.file).map_or(new_name, |file| file.location()),
                place.row,
            )
        };
        let (new, source) = (Side::of(new_name), Side::of(source_name));
        let (kind, column, new, source) = match difference {
            Difference::MissingColumn(name) => (Kind::MissingColumn, Some(name), new, source),
            Difference::ExtraColumn(name) => (Kind::ExtraColumn, Some(name), new, source),
            Difference::MissingRow(row) => (Kind::MissingRow, None, new, locate(row)),
            Difference::ExtraRow(place) => (Kind::ExtraRow, None, at(place), source),
            Difference::Value { place, found, source_row, expected } => {
                let name = Some(found.field.name().clone());
                (Kind::Value, name, at(place).with(&found)?, locate(source_row).with(&expected)?)
            }
        };
        Ok(Some(Mismatch { kind, column, new, source }))
    }
}
