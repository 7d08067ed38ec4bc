//! Compares Vortex files with their source: one by one if their names match, and else as a whole.

use std::collections::HashMap;
use std::slice;
use std::sync::atomic::{AtomicUsize, Ordering};

use arrow_array::RecordBatch;
use itertools::Itertools;
use vortex_dataset::{Dataset, Difference, ListedFile, Location, Place};

use super::VerifyOptions;
use super::mismatch::{Kind, Mismatch, Side};
use crate::converter::Progress;
use crate::error::Result;
use crate::formats::Source;
use crate::names::vortex_path;
use crate::sources::Contents;
use crate::{Converter, Work};

impl Converter {
    pub(super) fn compare(
        &self,
        (dataset, target): (&Dataset, &Location),
        source: &Location,
        options: &VerifyOptions,
    ) -> Result<Option<Mismatch>> {
        let contents = self.list(source, &options.input)?.apart_from(source, target)?;
        let progress = &self.start(Work::Rows(dataset.rows().ok()));
        let comparison = Comparison { converter: self, options, progress };
        if let Contents::Files(files) = &contents {
            return comparison.of_trees((dataset, target), files, source);
        }
        let rows = self.open_contents(source, &contents, &options.input)?;
        comparison.of_rows((dataset, target), rows, source, |row| Side::at(source, row))
    }
}

fn location(file: &ListedFile) -> &Location {
    file.entry().location()
}

#[derive(Clone, Copy)]
struct Comparison<'a> {
    converter: &'a Converter,
    options: &'a VerifyOptions,
    progress: &'a Progress<'a>,
}

impl Comparison<'_> {
    fn of_trees(
        self,
        (dataset, target): (&Dataset, &Location),
        files: &[ListedFile],
        source: &Location,
    ) -> Result<Option<Mismatch>> {
        let path = |file: &ListedFile| vortex_path(file.path());
        let mut unpaired: HashMap<_, _> =
            dataset.listed().iter().map(|file| (path(file), file)).collect();
        let (pairs, missing): (Vec<_>, Vec<_>) = files
            .iter()
            .map(|file| unpaired.remove(&path(file)).map(|own| (own, file)).ok_or(file))
            .partition_result();
        if missing.is_empty() && pairs.len() == dataset.listed().len() && !self.options.unordered {
            let input = self.options.input.for_files(files, self.converter.threads)?;
            let options = &VerifyOptions { input, ..self.options.clone() };
            return Comparison { options, ..self }.of_pairs(&pairs);
        }
        let found = self.of_files((dataset, target), files, source)?;
        // Where the other names match, a file without its counterpart explains more than a row does.
        let (kind, new, source) =
            match (missing.first(), unpaired.into_values().map(location).min()) {
                _ if found.is_none() || pairs.is_empty() => return Ok(found),
                (Some(missing), None) => (Kind::MissingFile, target, location(missing)),
                (None, Some(extra)) => (Kind::ExtraFile, extra, source),
                _ => return Ok(found),
            };
        Ok(Some(Mismatch { kind, column: None, new: Side::of(new), source: Side::of(source) }))
    }

    /// Pairs after one that differs are skipped, and those before it are not.
    fn of_pairs(self, pairs: &[(&ListedFile, &ListedFile)]) -> Result<Option<Mismatch>> {
        let sources = pairs.iter().map(|(_, source)| source.entry()).collect_vec();
        let first_found = AtomicUsize::new(usize::MAX);
        let found = self.converter.map_files(&sources, |index, converter| {
            if index > first_found.load(Ordering::Relaxed) {
                return Ok(None);
            }
            let (own, source) = pairs[index];
            let dataset = converter.dataset_options().open_listed(vec![own.clone()])?;
            let found = Comparison { converter, ..self }.of_files(
                (&dataset, location(own)),
                slice::from_ref(source),
                location(source),
            )?;
            Ok(found.inspect(|_| _ = first_found.fetch_min(index, Ordering::Relaxed)))
        })?;
        Ok(found.into_iter().flatten().next())
    }

    fn of_files(
        self,
        target: (&Dataset, &Location),
        files: &[ListedFile],
        name: &Location,
    ) -> Result<Option<Mismatch>> {
        let (rows, counts) = Source::open_all(files, &self.options.input, self.converter.threads)?;
        self.of_rows(target, rows, name, |row| {
            let (file, row) = counts.locate(row);
            Side::at(location(&files[file]), row)
        })
    }

    /// Each side comes with its name, and `locate` finds a row of the source.
    fn of_rows(
        self,
        (dataset, name): (&Dataset, &Location),
        source: Source,
        source_name: &Location,
        locate: impl Fn(u64) -> Side,
    ) -> Result<Option<Mismatch>> {
        let advance = |batch: &Result<RecordBatch>| {
            batch.iter().for_each(|batch| self.progress.advance(batch.num_rows() as u64));
        };
        let difference =
            self.converter.read_ahead(source.batches, |batches| match self.options.unordered {
                true => dataset.compare_unordered(&source.schema, batches.inspect(advance)),
                false => dataset.compare(&source.schema, batches.inspect(advance)),
            })?;
        let Some(difference) = difference else { return Ok(None) };
        self.converter.warn(source.warnings.take());

        let at = |place: Place| {
            Side::at(
                dataset.files().nth(place.file).map_or(name, |file| file.location()),
                place.row,
            )
        };
        let (new, source) = (Side::of(name), Side::of(source_name));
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
