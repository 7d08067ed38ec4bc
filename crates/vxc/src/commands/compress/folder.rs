//! Jobs with a folder on either side.

use std::collections::HashSet;

use anyhow::{Context, Result, ensure};
use vortex_convert::{Source, is_standard_stream};
use vortex_dataset::{DatasetOptions, DatasetWriter, ListedFile, Location};

use super::summary::Outcome;
use super::tree::{Tree, vortex_files};
use super::{Compress, Input};
use crate::ahead::with_read_ahead;
use crate::commands::cannot_write;
use crate::commands::sources::{Sources, is_within, vortex_name, vortex_path};
use crate::query::column_names;
use crate::terminal::figures::counted;
use crate::{interrupt, terminal};

impl Compress {
    /// Many files into one.
    pub(super) fn merged(&self, sources: &Sources) -> Result<Input> {
        let output = &self.output;
        ensure!(
            !sources.files.iter().any(|file| is_within(file.entry().location(), output)),
            "{output} is one of the files of {}; write it somewhere else",
            self.input
        );
        Input::from_source(self.all_rows(&sources.files)?, self.storage, cannot_write(output))
    }

    /// One file or many, into a folder.
    pub(super) fn fill_folder(&self, sources: Option<Sources>) -> Result<Outcome> {
        let sources = sources.map(|sources| sources.apart_from(&self.output)).transpose()?;
        let (outcome, outputs) = match sources {
            Some(Sources { files, .. }) if self.partition_by.is_empty() => {
                let (folder, options) = (&self.output, self.options.options().for_one_of_many());
                let (storage, threads, quiet) = (self.storage, self.threads, self.quiet);
                let outcome = Tree { folder, options, storage, threads, quiet }.convert(&files)?;
                let outputs = files.iter().map(|file| folder.join(&vortex_path(file)));
                (outcome, outputs.collect::<Result<_, _>>()?)
            }
            Some(Sources { files, .. }) => {
                let is_apart =
                    |file: &ListedFile| !is_within(file.entry().location(), &self.output);
                ensure!(
                    files.iter().all(is_apart),
                    "{} holds the input; write somewhere else",
                    self.output
                );
                self.partition(self.all_rows(&files)?)?
            }
            None if self.partition_by.is_empty() => {
                let output = self.output.join(&self.file_name())?;
                (
                    self.write_file(self.open()?, &output, Location::create_with_folders)?,
                    [output].into(),
                )
            }
            None => self.partition(Source::open(
                &self.input,
                &self.options.options(),
                self.threads.count(),
            )?)?,
        };
        self.check_folder(&outputs)?;
        Ok(outcome)
    }

    /// `--type` also reaches partition columns, and those that only some files have.
    fn all_rows(&self, files: &[ListedFile]) -> Result<Source> {
        let source = Source::open_all(files, &self.options.options(), self.threads.count());
        let source = source.and_then(|(source, _)| self.options.options().types.apply(source));
        source.with_context(|| format!("cannot merge {}", self.input))
    }

    fn partition(&self, source: Source) -> Result<(Outcome, HashSet<Location>)> {
        let (context, storage, threads) =
            (|| cannot_write(&self.output), self.storage, self.threads.count());
        let schema =
            super::input::with_storable_uuids(source.schema, storage.edition, &source.warnings);
        source.warnings.take().iter().for_each(terminal::warning);
        let known: Vec<_> = schema.fields().iter().map(|field| field.name().clone()).collect();
        let keys = column_names(&self.partition_by, &known);
        let options = move || storage.options().with_threads(threads);
        let writer = DatasetWriter::new(self.output.clone(), schema, &keys, options);
        let writer = writer.with_context(context)?.with_file_name(self.file_name());
        let mut writer = writer.with_threads(threads).with_stop(interrupt::is_pending);

        let progress = terminal::progress(source.rows, self.quiet)?;
        with_read_ahead(threads, source.batches, |batches| {
            for batch in batches {
                let batch = batch?;
                writer.write_batch(&batch).with_context(context)?;
                progress.inc(batch.num_rows() as u64);
            }
            anyhow::Ok(())
        })?;
        let _deferral = interrupt::defer()?;
        let files = writer.finish().with_context(context)?;
        drop(progress);
        super::summary::warn_of_many(&source.warnings.take());
        if files.is_empty() {
            terminal::warning(format_args!("{} has no rows, so there is no partition", self.input));
        }
        let (outputs, written) =
            files.into_iter().map(|file| (file.location, file.summary)).unzip();
        Ok((Outcome { written, ..Outcome::new(source.bytes) }, outputs))
    }

    /// Files are named after the input, so that another input adds to a folder and the same one
    /// replaces what it wrote.
    fn file_name(&self) -> String {
        let names = std::iter::successors(Some(self.input.clone()), Location::parent);
        let names =
            names.map_while(|place| Some(place.file_name()?.into_owned())).collect::<Vec<_>>();
        let is_wild = |name: &String| name.contains(['*', '?', '[']);
        let literal = names.iter().rposition(is_wild).map_or(0, |wild| wild + 1);
        let name = names.get(literal).filter(|_| !is_standard_stream(&self.input));
        let name = vortex_name(name.map_or("part-0", |name| name.trim_start_matches(['.', '_'])));
        match literal {
            0 if !name.starts_with('.') => name,
            // Two globs in one folder are two inputs.
            _ => format!("part-{:08x}.vortex", crc32fast::hash(self.input.to_string().as_bytes())),
        }
    }

    /// Warns of what would surprise whoever reads the folder as one table.
    fn check_folder(&self, outputs: &HashSet<Location>) -> Result<()> {
        let present = vortex_files(&self.output)?;
        let others: Vec<_> =
            present.iter().filter(|file| !outputs.contains(file.location())).collect();
        if let Some(other) = others.first() {
            terminal::warning(format_args!(
                "{} has {} that did not come from {}, such as {}; they count as part of it",
                self.output,
                counted(others.len() as u64, "Vortex file"),
                self.input,
                other.relative_path()
            ));
        }
        let options = DatasetOptions::new().with_threads(self.threads.count());
        let Ok(dataset) = options.open([self.output.clone()]) else { return Ok(()) };
        match dataset.column_names() {
            Ok(names) => {
                Ok(self.options.options().types.check_names(names.iter().map(String::as_str))?)
            }
            Err(error) => {
                let hint = "--type gives a column the same type in every file";
                terminal::warning(format_args!(
                    "{} is not one table: {error}; {hint}",
                    self.output
                ));
                Ok(())
            }
        }
    }
}
