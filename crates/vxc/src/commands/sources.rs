//! A folder or a glob of tables in any format.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use vortex_convert::{Format, InputOptions, is_standard_stream};
use vortex_dataset::{Dataset, ListedFile, Location};

use super::tables::list;

pub(super) struct Sources {
    source: Location,
    pub(super) files: Vec<ListedFile>,
}

impl Sources {
    /// The tables in a folder or a glob. Anything else, such as a file or a pipe, gives `None`.
    ///
    /// A Vortex file beside a table of the same name is taken to have been made from it.
    pub(super) fn list(source: &Location, options: &InputOptions) -> Result<Option<Self>> {
        if !Self::may_be_many(source) {
            return Ok(None);
        }
        let listing = list(source, |name| options.file_type(&Path::new(name).into()).is_ok())?;
        if listing.is_lone_file {
            return Ok(None);
        }
        let is_vortex = |file: &ListedFile| Dataset::is_vortex(file.path());
        let mut files = listing.files;
        let made: HashSet<_> =
            files.iter().filter(|file| !is_vortex(file)).map(vortex_path).collect();
        files.retain(|file| !made.contains(file.path()));
        Ok(Some(Self { source: source.clone(), files }))
    }

    /// A store is not asked about a name that is plainly that of one table.
    fn may_be_many(source: &Location) -> bool {
        let has_wildcard = source.to_string().contains(['*', '?', '[']);
        match source.as_path() {
            _ if is_standard_stream(source) => false,
            Some(path) => path
                .metadata()
                .map_or(has_wildcard || source.ends_with_slash(), |found| found.is_dir()),
            None => has_wildcard || source.ends_with_slash() || Format::of(source).is_err(),
        }
    }

    /// Without the files of a table that lies within the source, and so is no part of it.
    pub(super) fn apart_from(mut self, inner: &Location) -> Result<Self> {
        let outer = &self.source;
        if is_within(outer, inner) {
            return Ok(self);
        }
        self.files.retain(|file| !is_within(file.entry().location(), inner));
        ensure!(!self.files.is_empty(), "{outer} has no table outside {inner}");
        Ok(self)
    }
}

/// Whether a location is a folder, or lies within it.
pub(super) fn is_within(location: &Location, folder: &Location) -> bool {
    let real = |location: &Location| match location.as_path() {
        Some(path) => path.ancestors().find_map(|above| {
            let known = if above == "" { Path::new(".") } else { above };
            Some(known.canonicalize().ok()?.join(path.strip_prefix(above).ok()?))
        }),
        None => Some(PathBuf::from(location.to_string())),
    };
    real(location).zip(real(folder)).is_some_and(|(location, folder)| location.starts_with(folder))
}

/// The path of the Vortex file that a table becomes, below the output folder.
pub(super) fn vortex_path(file: &ListedFile) -> String {
    let (folders, name) = file.path().split_at(file.path().rfind('/').map_or(0, |slash| slash + 1));
    format!("{folders}{}", vortex_name(name))
}

/// A name with `.vortex` in place of the extension of its format, such as `.csv.gz`.
pub(super) fn vortex_name(name: &str) -> String {
    let is_table = |name: &str| Format::of(&Path::new(name).into()).is_ok();
    let mut stems = name.rmatch_indices('.').map(|(dot, _)| name.split_at(dot));
    let stem =
        stems.find(|(stem, extension)| !stem.is_empty() && is_table(&format!("x{extension}")));
    format!("{}.vortex", stem.map_or(name, |(stem, _)| stem))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_extension_of_a_format_is_replaced() {
        let names = ["a.snappy.parquet", "2024.01.CSV.gz", "000000_0", "v1.2", "a.vortex"];
        let stems = ["a.snappy", "2024.01", "000000_0", "v1.2", "a"];
        assert_eq!(names.map(vortex_name), stems.map(|stem| format!("{stem}.vortex")));
    }
}
