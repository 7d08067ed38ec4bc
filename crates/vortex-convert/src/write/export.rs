//! Writes a file for each file of a dataset.

use std::collections::HashSet;

use itertools::Itertools;
use vortex_array_core::{Error, ErrorKind};
use vortex_dataset::{
    Dataset, Entry, Found, Listing, Location, Output, TreeOptions, TreeWriter, check_output,
};

use super::OutputOptions;
use crate::error::{Context, Result, bail, ensure};
use crate::formats::{FileType, Format, Source};
use crate::names::with_extension;
use crate::{Converter, Work};

impl Converter {
    /// Writes a file for each file of a dataset, in the same partitions below a folder. `read` is
    /// given a dataset of each, and chooses the rows and columns.
    ///
    /// Vortex files replace the earlier output of the same source. Other formats keep no record of
    /// their source, so the folder must have no file of the format, unless it is overwritten.
    ///
    /// # Errors
    ///
    /// As [`write`](Self::write), or if the options have no format, or the folder is in the way.
    pub fn write_tree(
        &self,
        (source, dataset): (&Location, &Dataset),
        folder: &Location,
        options: &OutputOptions,
        read: impl Fn(&Dataset) -> Result<Source> + Sync,
    ) -> Result<()> {
        let file_type = options.format.context("the files of a folder need a format")?;
        let (inputs, extension) = (dataset.files().collect_vec(), file_type.extension());
        let overlaps = inputs.iter().any(|file| file.location().is_within(folder));
        ensure!(!overlaps, "{folder} holds the input; write somewhere else");
        let paths = dataset.listed().iter().map(|file| with_extension(file.path(), &extension));
        let files = dataset.files().cloned().zip(paths).collect_vec();
        let any_path = files.first().map_or("part-0", |(_, path)| path);
        check_output(&folder.join(any_path)?, std::slice::from_ref(source))?;
        let mut options = options.clone();
        let tree = match file_type.format {
            Format::Vortex => {
                let (overwrite, edition) = (options.overwrite, options.vortex.edition);
                let settings = TreeOptions { overwrite, edition, ..TreeOptions::default() };
                let tree = TreeWriter::begin(folder.clone(), source, files, &settings)?;
                options.vortex.edition = Some(tree.edition());
                Tree::Vortex(Box::new(tree))
            }
            _ => Tree::foreign(folder, &files, file_type, options.overwrite)?,
        };

        // Every file is written, even one that is on record: `read` may now choose other rows.
        let parts = dataset.split_by_file()?;
        let progress = self.start(Work::Files { count: inputs.len(), bytes: dataset.size() });
        self.map_files(&inputs, |index, converter| {
            let rows = read(&parts[index].with_options(converter.dataset_options()))?;
            let target = tree.location(index);
            let fill =
                |out: &mut Output| converter.copy(rows, (file_type, &options), (out, target), drop);
            converter.write_whole(
                target,
                || tree.create(index),
                fill,
                |out| tree.commit(index, out),
            )?;
            progress.advance(inputs[index].size());
            Ok(())
        })?;
        let _guard = self.monitor.defer_exit()?;
        tree.finish()
    }
}

/// The files that a folder is to get.
enum Tree {
    Vortex(Box<TreeWriter>),
    Foreign { targets: Vec<Location>, stale: Vec<Entry> },
}

impl Tree {
    fn foreign(
        folder: &Location,
        files: &[(Entry, String)],
        file_type: FileType,
        overwrite: bool,
    ) -> Result<Self> {
        let mut stale = match folder.find().context(folder)? {
            Found::Folder => folder.list(Listing::is_visible).context(folder)?,
            Found::File(_) => bail!("{folder} is a file, and not a folder"),
            Found::Nothing => Vec::new(),
        };
        stale.retain(|file| Format::of(file.location()).is_ok_and(|own| own == file_type.format));
        if let Some(file) = stale.first().filter(|_| !overwrite) {
            let message = format_args!(
                "{folder} has files of that format already, such as {}; replace them all with \
                 --overwrite, or write to another folder",
                file.relative_path()
            );
            return Err(Error::new(ErrorKind::Io(std::io::ErrorKind::AlreadyExists), message));
        }
        let mut paths = HashSet::new();
        for (_, path) in files {
            ensure!(paths.insert(path.as_str()), "two files would become {path}");
        }
        stale.retain(|file| !paths.contains(file.relative_path()));
        let targets = files.iter().map(|(_, path)| folder.join(path)).try_collect()?;
        Ok(Self::Foreign { targets, stale })
    }

    fn location(&self, index: usize) -> &Location {
        match self {
            Self::Vortex(tree) => tree.location(index),
            Self::Foreign { targets, .. } => &targets[index],
        }
    }

    fn create(&self, index: usize) -> Result<Output> {
        match self {
            Self::Vortex(tree) => tree.create(index),
            Self::Foreign { targets, .. } => targets[index].create_with_folders(),
        }
    }

    fn commit(&self, index: usize, output: Output) -> Result<()> {
        match self {
            Self::Vortex(tree) => tree.commit(index, output),
            Self::Foreign { .. } => output.commit(),
        }
    }

    fn finish(self) -> Result<()> {
        match self {
            Self::Vortex(tree) => tree.finish().map(drop),
            Self::Foreign { stale, .. } => {
                stale.iter().map(Entry::location).try_for_each(|file| file.remove().context(file))
            }
        }
    }
}
