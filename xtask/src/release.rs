//! Real Vortex releases, through their Python package `vortex-data`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, anyhow, ensure};
use itertools::Itertools;
use serde_json::{Value, json};

use crate::output_of;

/// The newest release that files are exchanged with.
pub(crate) const NEWEST: &str = "0.97.0";

/// What the releases import. They share one environment.
const DEPENDENCIES: [&str; 3] = ["pyarrow==27.0.0", "substrait==0.28.0", "typing-extensions>=4.5"];

/// How a release writes. Only the newest offers all of these.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Preset {
    Default,
    Compact,
    Preview,
}

impl Preset {
    pub(crate) const ALL: [Self; 3] = [Self::Default, Self::Compact, Self::Preview];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Default => "default",
            Self::Compact => "compact",
            Self::Preview => "preview",
        }
    }
}

/// A call of a function in `release.py`.
#[derive(Clone)]
pub(crate) struct Job(Value);

impl Job {
    /// Converts an Arrow file to Vortex.
    pub(crate) fn write(source: &Path, target: &Path, preset: Preset) -> Self {
        Self(json!(["write", source, target, preset.name()]))
    }

    /// Converts a Vortex file to Arrow.
    pub(crate) fn read(source: &Path, target: &Path) -> Self {
        Self(json!(["read", source, target]))
    }

    /// Like [`read`](Self::read), for the rows in which a function of `vortex.expr` holds. Its
    /// arguments are a column, and that column's values in the Arrow file `constants`.
    pub(crate) fn scan(
        source: &Path,
        target: &Path,
        function: &str,
        column: &str,
        constants: &Path,
    ) -> Self {
        Self(json!(["scan", source, target, function, column, constants]))
    }
}

/// An installed release.
pub(crate) struct Release {
    python: PathBuf,
    packages: PathBuf,
}

impl Release {
    /// Finds a release in the user's cache, or installs it there.
    pub(crate) fn install(version: &str) -> Result<Self> {
        let cache = cache_folder()?;
        let (python, packages) = (environment(&cache)?, cache.join(version));
        if !packages.exists() {
            eprintln!("installing vortex-data {version} into {}", packages.display());
            // The folder gets its name last, so an interrupted install is not taken for a whole one.
            let partial = tempfile::tempdir_in(&cache)?;
            let mut pip = pip_install(&python);
            pip.args(["--no-deps", "--target"]).arg(partial.path());
            pip.arg(format!("vortex-data=={version}"));
            // This release imports a module that later versions of substrait dropped.
            output_of(pip.args((version == "0.54.0").then_some("substrait==0.24.2")))?;
            fs::rename(partial.keep(), &packages)?;
        }
        Ok(Self { python, packages })
    }

    /// Runs jobs, and returns the outcome of each. A job that aborts the release fails alone.
    pub(crate) fn run<'a>(&self, jobs: impl Iterator<Item = &'a Job>) -> Result<Vec<Result<()>>> {
        let jobs: Vec<_> = jobs.map(|job| &job.0).collect();
        let mut outcomes = Vec::new();
        while outcomes.len() < jobs.len() {
            let list = tempfile::NamedTempFile::new()?;
            fs::write(&list, json!(jobs[outcomes.len()..]).to_string())?;

            let mut python = Command::new(&self.python);
            python.args(["-c", include_str!("release.py")]).arg(list.path());
            let output =
                python.env("PYTHONPATH", &self.packages).env("RUST_BACKTRACE", "0").output()?;
            let complaint = String::from_utf8_lossy(&output.stderr).lines().tail(4).join("\n");
            // The process is killed by a signal if Vortex aborts, and exits if the script is at fault.
            ensure!(
                output.status.code().is_none_or(|code| code == 0),
                "Python failed:\n{complaint}"
            );
            for error in serde_json::Deserializer::from_slice(&output.stdout).into_iter() {
                let error: Option<String> = error?;
                outcomes.push(error.map(anyhow::Error::msg).map_or(Ok(()), Err));
            }
            if outcomes.len() < jobs.len() {
                outcomes.push(Err(anyhow!("the release aborted: {complaint}")));
            }
        }
        Ok(outcomes)
    }
}

fn cache_folder() -> Result<PathBuf> {
    let cache = env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let cache = cache.or_else(|| Some(env::home_dir()?.join(".cache")));
    Ok(cache.context("set HOME or XDG_CACHE_HOME")?.join("vortex-releases"))
}

/// The interpreter of a virtual environment that has the [`DEPENDENCIES`].
fn environment(cache: &Path) -> Result<PathBuf> {
    let folder = cache.join("venv");
    let (python, receipt) = (folder.join("bin/python"), folder.join("installed.txt"));
    let wanted = DEPENDENCIES.join("\n");
    if !fs::read_to_string(&receipt).is_ok_and(|installed| installed == wanted) {
        eprintln!("creating a Python environment in {}", folder.display());
        output_of(Command::new("python3").args(["-m", "venv"]).arg(&folder))?;
        output_of(pip_install(&python).args(DEPENDENCIES))?;
        fs::write(receipt, wanted)?;
    }
    Ok(python)
}

fn pip_install(python: &Path) -> Command {
    let mut pip = Command::new(python);
    pip.args(["-m", "pip", "install", "--quiet", "--only-binary=:all:"]);
    pip
}
