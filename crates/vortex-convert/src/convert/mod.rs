//! Converts a file, a pipe or many files to a Vortex file or a folder of them.

mod partition;
mod tree;

use std::path::Path;
use std::slice;

use itertools::Itertools;
use vortex_array_core::Edition;
use vortex_dataset::{Location, Output, check_output};
use vortex_file::WriteSummary;

use crate::error::{Result, ensure};
use crate::formats::{Format, InputOptions, is_standard_stream};
use crate::names::{output_name, vortex_path};
use crate::sources::Contents;
use crate::write::{VortexInput, cannot_write};
use crate::{Converter, VortexOptions, Work};

/// How to [`convert`](Converter::convert).
#[derive(Clone, Debug, Default)]
pub struct ConvertOptions {
    /// How to read the source.
    pub input: InputOptions,
    /// How to write the files.
    pub vortex: VortexOptions,
    /// The columns whose values name folders, as in `day=2024-01-31`.
    pub partition_by: Vec<String>,
    /// Replaces all Vortex files of the target folder, whoever wrote them.
    pub overwrite: bool,
}

/// What [`convert`](Converter::convert) has written.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Conversion {
    /// What each new file holds.
    pub written: Vec<WriteSummary>,
    /// The number of files that an earlier run had written.
    pub up_to_date: usize,
    /// The number of its files that were removed, as their inputs are gone.
    pub removed: usize,
    /// The size of the input for the new files, if it is known.
    pub source_bytes: Option<u64>,
    /// The edition that they were written under.
    pub edition: &'static Edition,
}

impl Conversion {
    /// The rows of the new files.
    pub fn rows(&self) -> u64 {
        self.written.iter().map(|file| file.rows).sum()
    }

    /// The size of the new files.
    pub fn bytes(&self) -> u64 {
        self.written.iter().map(|file| file.bytes).sum()
    }
}

impl ConvertOptions {
    /// Whether the target of a conversion is a folder, and not one file.
    ///
    /// # Errors
    ///
    /// If its name makes it neither.
    pub fn writes_folder(&self, target: &Location) -> Result<bool> {
        let is_partitioned = !self.partition_by.is_empty();
        let exists = target.as_path().is_some_and(Path::is_dir);
        if !target.ends_with_slash() && !exists && Format::of(target).ok() == Some(Format::Vortex) {
            ensure!(!is_partitioned, "partitions are folders, so {target} must end in /");
            return Ok(false);
        }
        ensure!(
            target.ends_with_slash() || exists || is_partitioned && !is_standard_stream(target),
            "{}: the name must end in .vortex, or in / for a folder",
            cannot_write(target)
        );
        Ok(true)
    }
}

impl Converter {
    /// Writes whatever [`open`](Self::open) reads as Vortex.
    ///
    /// A target that ends in `.vortex` gets all rows. A folder gets a file for each partition of
    /// [`partition_by`](ConvertOptions::partition_by), or else for each file of the source. A second
    /// run replaces what the first wrote, and skips the files that are up to date.
    ///
    /// # Errors
    ///
    /// If the source cannot be read, writing fails, or the folder would lose rows or hold them twice.
    pub fn convert(
        &self,
        source: &Location,
        target: &Location,
        options: &ConvertOptions,
    ) -> Result<Conversion> {
        let is_folder = options.writes_folder(target)?;
        let contents = self.list(source, &options.input)?;
        let conversion = match is_folder {
            true => {
                self.write_folder(source, contents.apart_from(source, target)?, target, options)?
            }
            false => self.write_file(source, &contents, target, options)?,
        };
        self.warn(conversion.written.iter().flat_map(WriteSummary::warnings).unique());
        Ok(conversion)
    }

    fn write_folder(
        &self,
        source: &Location,
        contents: Contents,
        folder: &Location,
        options: &ConvertOptions,
    ) -> Result<Conversion> {
        match &contents {
            Contents::File(file) if options.partition_by.is_empty() => {
                let files = vec![(file.clone(), output_name(source))];
                self.convert_tree(source, files, folder, options.clone())
            }
            Contents::Files(files) if options.partition_by.is_empty() => {
                let input = options.input.for_files(files, self.threads)?;
                let files =
                    files.iter().map(|file| (file.entry().clone(), vortex_path(file.path())));
                let settled = ConvertOptions { input, ..options.clone() };
                let conversion = self.convert_tree(source, files.collect(), folder, settled)?;
                self.check_tree(folder, &options.input.types).map(|()| conversion)
            }
            _ => self.partition(source, &contents, folder, options),
        }
    }

    fn write_file(
        &self,
        source: &Location,
        contents: &Contents,
        target: &Location,
        options: &ConvertOptions,
    ) -> Result<Conversion> {
        check_output(target, slice::from_ref(source))?;
        let vortex = &options.vortex.for_rewriting(slice::from_ref(source), target)?;
        let input = match contents {
            Contents::Pipe | Contents::File(_) => {
                VortexInput::open(source, (&options.input, vortex), self.threads)?
            }
            Contents::Files(_) | Contents::Table(_) => {
                let rows = self.open_contents(source, contents, &options.input)?;
                VortexInput::from_source(rows, vortex, cannot_write(target))?
            }
        };
        let (warnings, source_bytes) = (input.warnings.clone(), input.bytes);
        self.warn(warnings.take());
        let progress = self.start(Work::Rows(input.rows));
        let fill = |out: &mut Output| {
            self.write_vortex(input, (out, target), vortex, |rows| progress.advance(rows))
        };
        let written = vec![self.write_whole(target, || target.create(), fill, Output::commit)?];
        self.warn(warnings.take());
        Ok(Conversion {
            written,
            up_to_date: 0,
            removed: 0,
            source_bytes,
            edition: vortex.edition(),
        })
    }
}
