//! Writes a file for each file of a dataset.

use std::collections::HashMap;

use itertools::Itertools;
use vortex_dataset::{Dataset, Location, Output};

use super::OutputOptions;
use crate::error::{Context, Result, ensure};
use crate::formats::{Format, Source};
use crate::names::with_extension;
use crate::{Converter, VortexFiles, Work};

impl Converter {
    /// Writes a file for each of some Vortex files, in the same partitions below a folder. `read`
    /// is given a dataset of each, and chooses the rows and columns.
    ///
    /// # Errors
    ///
    /// As [`write`](Self::write), or if the options have no format.
    pub fn write_tree(
        &self,
        source: &VortexFiles,
        folder: &Location,
        options: &OutputOptions,
        read: impl Fn(&Dataset) -> Result<Source> + Sync,
    ) -> Result<()> {
        let file_type = options.format.context("the files of a folder need a format")?;
        let (entries, parts) =
            (source.dataset.files().collect_vec(), source.dataset.split_by_file()?);
        let overlaps = entries.iter().any(|file| file.location().is_within(folder));
        ensure!(
            !overlaps || file_type.format != Format::Vortex,
            "{folder} holds the input; write somewhere else"
        );
        let paths: HashMap<_, _> =
            source.listed.iter().map(|file| (file.entry().location(), file.path())).collect();
        let progress =
            self.start(Work::Files { count: entries.len(), bytes: source.dataset.size() });
        self.map_files(&entries, |index, converter| {
            let path = with_extension(paths[entries[index].location()], &file_type.extension());
            let target = folder.join(&path)?;
            let rows = read(&parts[index].with_options(converter.dataset_options()))?;
            let fill =
                |out: &mut Output| converter.copy(rows, (file_type, options), (out, &target), drop);
            converter.write_whole(
                &target,
                || target.create_with_folders(),
                fill,
                Output::commit,
            )?;
            progress.advance(entries[index].size());
            Ok(())
        })?;
        Ok(())
    }
}
