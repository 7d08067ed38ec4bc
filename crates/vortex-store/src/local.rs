//! Files and folders on disk.

use std::fs::{self, File, Metadata};
use std::io;
use std::path::Path;

use vortex_array_core::{Error, Result, ensure};
use walkdir::WalkDir;

use super::{Entry, Found};

pub(super) fn find(path: &Path) -> Result<Found> {
    match fs::metadata(path) {
        Ok(metadata) if metadata.is_dir() => Ok(Found::Folder),
        Ok(metadata) => {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            entry(path, name.into_owned(), &metadata).map(Found::File)
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Found::Nothing),
        Err(error) => Err(error.into()),
    }
}

pub(super) fn list(folder: &Path, keep: &dyn Fn(&str) -> bool) -> Result<Vec<Entry>> {
    let is_kept = |path: &Path| keep(&path.file_name().unwrap_or_default().to_string_lossy());
    let walk = WalkDir::new(folder).follow_links(true).min_depth(1).into_iter();
    let mut entries = Vec::new();
    for found in walk.filter_entry(|found| is_kept(found.path())) {
        let found = match found {
            Ok(found) if found.file_type().is_dir() => continue,
            Ok(found) => found,
            // A broken link fails before the filter sees it.
            Err(error) if error.depth() > 0 && !error.path().is_none_or(is_kept) => continue,
            Err(error) => return Err(io::Error::from(error).into()),
        };
        let path = found.path();
        let names = path.iter().skip(path.iter().count() - found.depth());
        let names: Option<Vec<_>> = names.map(|name| name.to_str()).collect();
        let entry = match names {
            Some(names) => {
                entry(path, names.join("/"), &found.metadata().map_err(io::Error::from)?)
            }
            None => Err(Error::invalid("its name is not UTF-8")),
        };
        entries.push(entry.map_err(|error| error.context(path.display()))?);
    }
    Ok(entries)
}

/// Opens a regular file. Opening anything else, such as a pipe, could wait for ever.
pub(super) fn open(path: &Path) -> Result<File> {
    check_regular(&fs::metadata(path)?)?;
    Ok(File::open(path)?)
}

pub(super) fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error.into()),
        _ => Ok(()),
    }
}

fn entry(path: &Path, relative_path: String, metadata: &Metadata) -> Result<Entry> {
    check_regular(metadata)?;
    let entry = Entry::new(path.into(), relative_path, metadata.len(), None);
    Ok(Entry { modified: metadata.modified()?, ..entry })
}

fn check_regular(metadata: &Metadata) -> Result<()> {
    ensure!(metadata.is_file(), "it is not a regular file");
    Ok(())
}
