//! Exchanges files with real Vortex releases, in both directions.

mod exchange;
mod random;
mod scans;
mod shapes;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use rayon::prelude::*;
use vortex_array_core::{Edition, Plain};
use vortex_file::VortexFile;

use crate::release::{Job, Release};
use crate::tables;

/// A job for a release, and the rows that the file which it writes must hold.
#[derive(Clone)]
struct Case {
    name: String,
    job: Job,
    output: PathBuf,
    expected: Plain,
}

impl Case {
    fn check_output(&self) -> Result<()> {
        let found = match self.output.extension() {
            Some(extension) if extension == "arrow" => tables::read_arrow(&self.output)?,
            _ => tables::read_vortex(&VortexFile::open(&self.output)?)?,
        };
        tables::ensure_same(&found, &self.expected)
    }
}

/// Runs cases, and keeps their files and the count of those that fail.
struct Trial {
    folder: tempfile::TempDir,
    failures: usize,
}

impl Trial {
    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    fn run(&mut self, version: &str, activity: &str, cases: &[Case]) -> Result<()> {
        ensure!(!cases.is_empty(), "there is nothing that Vortex {version} {activity}");
        let outcomes = Release::install(version)?.run(cases.iter().map(|case| &case.job))?;
        let failures = outcomes.into_par_iter().zip(cases).filter_map(|(outcome, case)| {
            let error = outcome.and_then(|()| case.check_output()).err()?;
            Some(format!("  {}: {error:#}", case.name))
        });
        let failures: Vec<_> = failures.collect();
        let right = cases.len() - failures.len();
        println!("Vortex {version} {activity}: {right} of {} right", cases.len());
        failures.iter().for_each(|failure| println!("{failure}"));
        self.failures += failures.len();
        Ok(())
    }
}

/// The editions that some release reads, oldest first, each with the oldest such release.
fn editions() -> impl DoubleEndedIterator<Item = (&'static Edition, &'static str)> + Clone {
    Edition::all().iter().filter_map(|&edition| Some((edition, edition.oldest_reader()?)))
}

pub(crate) fn run(random_tables: usize, only_random: bool) -> Result<()> {
    let mut trial = Trial { folder: tempfile::tempdir()?, failures: 0 };
    random::have_random_files_read(&mut trial, random_tables)?;
    if !only_random {
        scans::filter_our_files(&mut trial)?;
        exchange::read_their_files(&mut trial)?;
        let our_files = exchange::have_our_files_read(&mut trial)?;
        exchange::ensure_coverage(&our_files)?;
    }
    if trial.failures > 0 {
        let folder = trial.folder.keep();
        bail!("{} cases failed; their files are in {}", trial.failures, folder.display());
    }
    Ok(())
}
