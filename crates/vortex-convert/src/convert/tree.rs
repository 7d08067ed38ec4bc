//! Converts each file of a source to a Vortex file of the same path.

use itertools::Itertools;
use vortex_dataset::{Entry, Location, Output, TreeOptions, TreeWriter};
use vortex_file::WriteSummary;

use super::{Conversion, ConvertOptions};
use crate::converter::{Progress, counted};
use crate::error::{Result, ensure};
use crate::formats::ColumnTypes;
use crate::write::VortexInput;
use crate::{Converter, VortexOptions, Work};

impl Converter {
    /// Takes each file with the path of its output. One that fails does not hold the others up.
    pub(super) fn convert_tree(
        &self,
        source: &Location,
        files: Vec<(Entry, String)>,
        folder: &Location,
        mut options: ConvertOptions,
    ) -> Result<Conversion> {
        let vortex = VortexOptions { edition: None, ..options.vortex.clone() };
        let tree_options = TreeOptions {
            overwrite: options.overwrite,
            edition: options.vortex.edition,
            settings: format!("{vortex:?} {:?}", options.input),
            key_types: options.input.types.fields().to_vec(),
        };
        let tree = TreeWriter::begin(folder.clone(), source, files.clone(), &tree_options)?;
        let edition = *options.vortex.edition.insert(tree.edition());

        let inputs = tree.pending().iter().map(|&index| &files[index].0).collect_vec();
        let bytes = inputs.iter().map(|input| input.size()).sum();
        let progress = self.start(Work::Files { count: inputs.len(), bytes });
        let results = self.map_files(&inputs, |at, converter| {
            let output = (&tree, tree.pending()[at]);
            let converted = converter.convert_file(inputs[at], output, &options, &progress);
            self.check_stop()?;
            match converted {
                Err(error) if files.len() == 1 => Err(error),
                converted => Ok(converted.inspect_err(|error| self.monitor.fail(error)).ok()),
            }
        })?;
        drop(progress);

        let (written, warnings): (Vec<_>, Vec<_>) = results.into_iter().flatten().unzip();
        self.warn(warnings.concat());
        let failed = inputs.len() - written.len();
        ensure!(
            failed == 0,
            "{failed} of {} failed, so {folder} is incomplete; the same command will convert only \
             what is left",
            counted(files.len() as u64, "file"),
        );
        let _guard = self.monitor.defer_exit()?;
        let (removed, up_to_date) = (tree.finish()?, files.len() - inputs.len());
        Ok(Conversion { written, up_to_date, removed, source_bytes: Some(bytes), edition })
    }

    /// Also returns the warnings about the input.
    fn convert_file(
        &self,
        file: &Entry,
        (tree, index): (&TreeWriter, usize),
        options: &ConvertOptions,
        progress: &Progress<'_>,
    ) -> Result<(WriteSummary, Vec<String>)> {
        let (source, target) = (file.location(), tree.location(index));
        let input = VortexInput::open(source, (&options.input, &options.vortex), self.threads)?;
        let input = input.map_schema(|schema| tree.declare_keys(index, schema));
        let warnings = input.warnings.clone();
        let (size, rows, mut shown) = (file.size(), input.rows.unwrap_or(u64::MAX).max(1), 0);
        let advance = |more: u64| {
            let bytes = (u128::from(size) * u128::from(more.min(rows)) / u128::from(rows)) as u64;
            shown += bytes;
            progress.advance(bytes);
        };
        let fill =
            |out: &mut Output| self.write_vortex(input, (out, target), &options.vortex, advance);
        let written =
            self.write_whole(target, || tree.create(index), fill, |out| tree.commit(index, out))?;
        progress.advance(size.saturating_sub(shown));
        let named = |warning| format!("{source}: {warning}");
        Ok((written, warnings.take().into_iter().map(named).collect()))
    }

    /// A tree may hold several tables. If it is one, it must have each declared column.
    pub(super) fn check_tree(&self, folder: &Location, types: &ColumnTypes) -> Result<()> {
        let dataset = self.dataset_options().open([folder.clone()]);
        match dataset.and_then(|dataset| Ok(dataset.column_names()?.to_vec())) {
            Ok(names) => return types.check_names(names.iter().map(String::as_str)),
            Err(error) => self.warn([format!("{folder} cannot be read as one table: {error}")]),
        }
        Ok(())
    }
}
