//! Regenerates each crate's `*_generated.rs` from its `schema/*.fbs`.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use walkdir::WalkDir;

use crate::{output_of, workspace_root};

/// Generated code suits only the `flatbuffers` crate of the same version.
const FLATC_VERSION: &str = "25.12.19";

pub(crate) fn run(check: bool) -> Result<()> {
    let version = output_of(flatc().arg("--version"))
        .with_context(|| format!("put flatc {FLATC_VERSION} on PATH, or its path in $FLATC"))?;
    let version = version.trim();
    ensure!(version.ends_with(FLATC_VERSION), "found {version}, but {FLATC_VERSION} is needed");

    let files = WalkDir::new(workspace_root().join("crates")).into_iter();
    let files: Vec<_> = files.map_ok(|entry| entry.into_path()).try_collect()?;
    for schema in files.iter().filter(|file| file.extension() == Some(OsStr::new("fbs"))) {
        let (path, code) = (code_path(schema, &files)?, generate(schema)?);
        if fs::read(path)? != code {
            ensure!(!check, "{} is out of date: run `cargo xtask flatbuffers`", path.display());
            fs::write(path, code)?;
            println!("wrote {}", path.display());
        }
    }
    Ok(())
}

fn flatc() -> Command {
    Command::new(env::var_os("FLATC").unwrap_or_else(|| "flatc".into()))
}

fn code_name(schema: &Path) -> String {
    format!("{}_generated.rs", schema.file_stem().unwrap_or_default().display())
}

/// The code lies beside the module that uses it, anywhere in the schema's crate.
fn code_path<'a>(schema: &Path, files: &'a [PathBuf]) -> Result<&'a PathBuf> {
    let home = schema.ancestors().nth(2).context("a schema is outside every crate")?;
    let name = code_name(schema);
    let found = files.iter().find(|file| file.starts_with(home) && file.ends_with(&name));
    found.with_context(|| format!("create an empty {name} where {} needs it", home.display()))
}

fn generate(schema: &Path) -> Result<Vec<u8>> {
    let folder = tempfile::tempdir()?;
    output_of(flatc().args(["--rust", "-o"]).arg(folder.path()).arg(schema))?;
    Ok(fs::read(folder.path().join(code_name(schema)))?)
}
