//! Writes a file for each file of a dataset.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use vortex_convert::{FileType, Format, Source, without_foreign_schemas};
use vortex_dataset::Location;

use super::Decompress;
use crate::commands::cannot_write;
use crate::commands::each_file::map_files;
use crate::commands::sources::{is_within, vortex_path};
use crate::commands::tables::{Tables, dataset_options};
use crate::query::column_names;
use crate::terminal;
use crate::whole_file::WholeFile;

impl Decompress {
    /// All files get the same schema. The partition columns stay in the names of their folders.
    pub(super) fn write_tree(&self, file_type: FileType) -> Result<()> {
        let tables = Tables::open(&self.input, self.threads)?;
        let overlaps = tables.dataset.files().any(|file| is_within(file.location(), &self.output));
        ensure!(
            !overlaps || file_type.format != Format::Vortex,
            "{} holds the input; write somewhere else",
            self.output
        );
        let dataset = self.selection.narrow(&tables.dataset, self.columns.iter().flatten());
        let dataset = dataset.map_err(tables.cannot("read"))?;
        let known = dataset.column_names().map_err(tables.cannot("read"))?;
        let mut columns =
            self.columns.as_ref().map_or(known.to_vec(), |lists| column_names(lists, known));
        columns.retain(|name| !dataset.partition_columns().contains(name.as_str()));
        ensure!(!columns.is_empty(), "no column would be left for the files");

        let paths: HashMap<_, _> =
            tables.files.iter().map(|file| (file.entry().location(), vortex_path(file))).collect();
        let (entries, parts) = (dataset.files().collect_vec(), dataset.split_by_file()?);
        let progress =
            terminal::progress(self.selection.is_everything().then_some(dataset.rows()?), false)?;
        let written = map_files(&entries, self.threads, |index, threads| {
            let part = parts[index].with_options(dataset_options(threads));
            let (scan, cannot_read) = (self.selection.scan(&part), tables.cannot("read"));
            let batches = scan
                .and_then(|scan| scan.with_columns(&columns).batches())
                .map_err(&cannot_read)?;
            let schema = Arc::new(without_foreign_schemas(batches.schema().as_ref().clone()));
            let source = Source::new(
                schema,
                None,
                batches.map(move |batch| batch.map_err(|error| super::flat(cannot_read(error)))),
            );

            let stem = paths[entries[index].location()].trim_end_matches("vortex");
            let output = self.output.join(&format!("{stem}{}", file_type.extension()))?;
            let context = || cannot_write(&output);
            let source = self.types.types().apply(source).with_context(context)?;
            let mut out =
                WholeFile::start(&output, Location::create_with_folders).with_context(context)?;
            self.copy(source, file_type, (&mut out, &output), threads, progress.clone())?;
            out.commit().with_context(context)
        })?;
        written.into_iter().collect()
    }
}
