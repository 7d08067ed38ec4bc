//! Converts each table of a tree to a Vortex file of the same path.

use std::cell::Cell;
use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};
use indicatif::ProgressBar;
use itertools::Itertools;
use vortex_convert::InputOptions;
use vortex_dataset::{Dataset, Entry, Found, ListedFile, Listing, Location};
use vortex_file::{ReadOptions, WriteSummary};

use super::resume::Notes;
use super::summary::{Outcome, warn_of_many};
use super::{Input, Storage};
use crate::commands::each_file::map_files;
use crate::commands::sources::{is_within, vortex_path};
use crate::commands::{Threads, cannot_write};
use crate::terminal::figures::counted;
use crate::whole_file::WholeFile;
use crate::{interrupt, terminal};

pub(super) struct Tree<'a> {
    pub(super) folder: &'a Location,
    pub(super) options: InputOptions,
    pub(super) storage: Storage,
    pub(super) threads: Threads,
    pub(super) quiet: bool,
}

struct Job<'a> {
    input: &'a Entry,
    output: Location,
}

/// A file that was written, and the warnings about its input.
type Converted = (WriteSummary, Vec<String>);

impl Tree<'_> {
    /// A file that fails does not hold the others up.
    pub(super) fn convert(&self, files: &[ListedFile]) -> Result<Outcome> {
        let jobs = self.jobs(files)?;
        let inputs = jobs.iter().map(|job| job.input).collect_vec();
        let bytes = inputs.iter().map(|input| input.size()).sum();
        let progress = terminal::file_progress(jobs.len(), bytes, self.quiet)?;
        let results = map_files(&inputs, self.threads, |index, threads| {
            interrupt::check().ok()?;
            let report = |error: &anyhow::Error| {
                if !interrupt::is_pending() {
                    progress.suspend(|| terminal::error(format_args!("{error:#}")));
                }
            };
            self.run(&jobs[index], threads, &progress).inspect_err(report).ok()
        })?;
        drop(progress);
        interrupt::check()?;

        let (written, warnings): (_, Vec<_>) = results.into_iter().flatten().unzip();
        warn_of_many(&warnings.concat());
        let outcome =
            Outcome { written, bytes_before: Some(bytes), done_before: files.len() - jobs.len() };
        let failed = (jobs.len() - outcome.written.len()) as u64;
        ensure!(
            failed == 0,
            "{} of {} failed, so {} is incomplete; the same command will convert only what is left",
            failed,
            counted(files.len() as u64, "file"),
            self.folder
        );
        Ok(outcome)
    }

    /// The files that an earlier run has not converted, which are noted for the next.
    fn jobs<'a>(&self, files: &'a [ListedFile]) -> Result<Vec<Job<'a>>> {
        let settings = format!("{:?} {:?}", self.storage, self.options);
        let (mut notes, present) =
            (Notes::read(self.folder, &settings)?, vortex_files(self.folder)?);
        let present: HashMap<_, _> =
            present.iter().map(|file| (file.relative_path(), file)).collect();
        let (mut jobs, mut inputs) = (Vec::new(), HashMap::new());
        for file in files {
            let (input, path) = (file.entry(), vortex_path(file));
            let (output, old) = (self.folder.join(&path)?, present.get(&*path).copied());
            if let Some(other) = inputs.insert(path.clone(), input.location()) {
                bail!("both {other} and {} would become {output}", input.location());
            }
            let is_in_place =
                Dataset::is_vortex(file.path()) && is_within(input.location(), &output);
            let source = (!is_in_place).then_some(input);
            let opens = |old: &Entry| old.open(&ReadOptions::new().with_threads(1)).is_ok();
            if !old.is_some_and(|old| notes.is_done(&path, source, old) && opens(old)) {
                notes.expect(&path, source, old);
                jobs.push(Job { input, output });
            }
        }
        notes.write().map(|()| jobs)
    }

    fn run(&self, job: &Job<'_>, threads: Threads, progress: &ProgressBar) -> Result<Converted> {
        let input = Input::open(job.input.location(), &self.options, self.storage, threads)?;
        let (warnings, context) = (input.warnings.clone(), || cannot_write(&job.output));
        let mut out =
            WholeFile::start(&job.output, Location::create_with_folders).with_context(context)?;
        let (size, rows) = (job.input.size(), input.rows.unwrap_or(u64::MAX).max(1));
        let shown = Cell::new(0);
        let advance = |more: u64| {
            let bytes = (u128::from(size) * u128::from(more.min(rows)) / u128::from(rows)) as u64;
            shown.set(shown.get() + bytes);
            progress.inc(bytes);
        };
        let written = input.write(&mut out, &job.output, self.storage, threads, advance)?;
        out.commit().with_context(context)?;
        progress.inc(size.saturating_sub(shown.get()));
        let named = |warning| format!("{}: {warning}", job.input.location());
        Ok((written, warnings.take().into_iter().map(named).collect()))
    }
}

/// The Vortex files in a folder that may not exist.
pub(super) fn vortex_files(folder: &Location) -> Result<Vec<Entry>> {
    let mut files = match folder.find().with_context(|| cannot_write(folder))? {
        Found::Folder => folder.list(Listing::is_visible).with_context(|| cannot_write(folder))?,
        Found::File(_) => bail!("{}: it is a file, and not a folder", cannot_write(folder)),
        Found::Nothing => Vec::new(),
    };
    files.retain(|file| Dataset::is_vortex(file.relative_path()));
    Ok(files)
}
