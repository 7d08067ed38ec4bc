//! Converts each file of a tree to a Vortex file of the same path.

use std::collections::HashMap;

use itertools::Itertools;
use vortex_dataset::{Dataset, Entry, Found, ListedFile, Listing, Location, Output};
use vortex_file::{ReadOptions, WriteSummary};

use super::resume::Notes;
use super::{Conversion, ConvertOptions};
use crate::converter::{Progress, counted};
use crate::error::{Context, Result, bail, ensure};
use crate::names::vortex_path;
use crate::write::{VortexInput, cannot_write};
use crate::{Converter, Work};

struct Job<'a> {
    input: &'a Entry,
    output: Location,
}

impl Converter {
    /// A file that fails does not hold the others up.
    pub(super) fn convert_tree(
        &self,
        files: &[ListedFile],
        folder: &Location,
        options: &ConvertOptions,
    ) -> Result<Conversion> {
        let types = &options.input.types;
        let options = ConvertOptions {
            input: options.input.for_files(files, self.threads)?,
            ..options.clone()
        };
        let jobs = jobs(files, folder, &options)?;
        let inputs = jobs.iter().map(|job| job.input).collect_vec();
        let bytes = inputs.iter().map(|input| input.size()).sum();
        let progress = self.start(Work::Files { count: jobs.len(), bytes });
        let results = self.map_files(&inputs, |index, converter| {
            let converted = converter.convert_file(&jobs[index], &options, &progress);
            self.check_stop()?;
            Ok(converted.inspect_err(|error| self.monitor.fail(error)).ok())
        })?;
        drop(progress);

        let (written, warnings): (Vec<_>, Vec<_>) = results.into_iter().flatten().unzip();
        self.warn(warnings.concat());
        let failed = jobs.len() - written.len();
        ensure!(
            failed == 0,
            "{failed} of {} failed, so {folder} is incomplete; the same command will convert only \
             what is left",
            counted(files.len() as u64, "file"),
        );
        match self.dataset_options().open([folder.clone()])?.column_names() {
            Ok(names) => types.check_names(names.iter().map(String::as_str))?,
            Err(error) => self.warn([format!(
                "{folder} is not one table: {error}; --type gives a column the same type in every file"
            )]),
        }
        let (up_to_date, edition) = (files.len() - jobs.len(), options.vortex.edition());
        Ok(Conversion { written, up_to_date, source_bytes: Some(bytes), edition })
    }

    /// Also returns the warnings about the input.
    fn convert_file(
        &self,
        job: &Job<'_>,
        options: &ConvertOptions,
        progress: &Progress<'_>,
    ) -> Result<(WriteSummary, Vec<String>)> {
        let (source, target) = (job.input.location(), &job.output);
        let input = VortexInput::open(source, (&options.input, &options.vortex), self.threads)?;
        let warnings = input.warnings.clone();
        let (size, rows, mut shown) = (job.input.size(), input.rows.unwrap_or(u64::MAX).max(1), 0);
        let advance = |more: u64| {
            let bytes = (u128::from(size) * u128::from(more.min(rows)) / u128::from(rows)) as u64;
            shown += bytes;
            progress.advance(bytes);
        };
        let fill =
            |out: &mut Output| self.write_vortex(input, (out, target), &options.vortex, advance);
        let written =
            self.write_whole(target, || target.create_with_folders(), fill, Output::commit)?;
        progress.advance(size.saturating_sub(shown));
        Ok((
            written,
            warnings.take().iter().map(|warning| format!("{source}: {warning}")).collect(),
        ))
    }
}

/// The files that an earlier run has not converted, which are noted for the next.
fn jobs<'a>(
    files: &'a [ListedFile],
    folder: &Location,
    options: &ConvertOptions,
) -> Result<Vec<Job<'a>>> {
    let settings = format!("{:?} {:?}", options.vortex, options.input);
    let present = match folder.find().with_context(|| cannot_write(folder))? {
        Found::Folder => folder.list(Listing::is_visible).with_context(|| cannot_write(folder))?,
        Found::File(_) => bail!("{}: it is a file, and not a folder", cannot_write(folder)),
        Found::Nothing => Vec::new(),
    };
    let mut notes = Notes::read(folder, &settings)?;
    let present: HashMap<_, _> = present.iter().map(|file| (file.relative_path(), file)).collect();
    let (mut jobs, mut inputs) = (Vec::new(), HashMap::new());
    for file in files {
        let (input, path) = (file.entry(), vortex_path(file.path()));
        let (output, old) = (folder.join(&path)?, present.get(&*path).copied());
        if let Some(other) = inputs.insert(path.clone(), input.location()) {
            bail!("both {other} and {} would become {output}", input.location());
        }
        let is_in_place = Dataset::is_vortex(file.path()) && input.location().is_within(&output);
        let source = (!is_in_place).then_some(input);
        let opens = |old: &Entry| old.open(&ReadOptions::new().with_threads(1)).is_ok();
        if !old.is_some_and(|old| notes.is_done(&path, source, old) && opens(old)) {
            notes.expect(&path, source, old);
            jobs.push(Job { input, output });
        }
    }
    notes.write().map(|()| jobs)
}
