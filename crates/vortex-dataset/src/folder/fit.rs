//! Whether new files suit those that stay in a folder.

use std::collections::{BTreeSet, HashMap};

use arrow_schema::Field;
use itertools::Itertools;
use vortex_array_core::{Edition, Error, ErrorKind, Result, bail, ensure};
use vortex_arrow::type_name;

use crate::schema::{self, CommonSchema, Partitions, Shape};
use crate::{Entry, ListedFile, Location, hive};

const WAYS_FORWARD: &str =
    "write to another folder, or replace all its Vortex files with --overwrite (overwrite=True)";

/// The files that a write leaves in place.
#[derive(Default)]
pub(crate) struct Remaining {
    pub(super) files: Vec<ListedFile>,
    /// Each distinct shape, with a file that has it.
    pub(super) shapes: Vec<(Shape, Location)>,
}

impl Remaining {
    pub(crate) fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    pub(crate) fn check_keys(&self, keys: &[String]) -> Result<()> {
        check_keys(self.files.iter().map(|file| hive::keys_of(file.path())), keys)
    }

    /// Checks that a common type holds each column of a new file and of the others.
    pub(crate) fn check_columns(&self, shape: &Shape, location: &Location) -> Result<()> {
        let others = self.shapes.iter().map(|(shape, location)| (shape, location));
        let unified = schema::unify(&others.chain([(shape, location)]).collect_vec());
        unified.map(drop).map_err(|error| Error::invalid(format_args!("{error}; {WAYS_FORWARD}")))
    }

    /// Checks the paths of new files in a folder, given the types that they declare for their keys.
    pub(crate) fn check_paths(
        &self,
        folder: &Location,
        paths: &[&str],
        declared: &[Field],
    ) -> Result<()> {
        if cfg!(any(target_os = "macos", windows)) && folder.as_path().is_some() {
            check_letter_case(
                self.files.iter().map(ListedFile::path).chain(paths.iter().copied()),
            )?;
        }
        let mut keys = paths.iter().map(|path| hive::keys_of(path)).unique();
        keys.try_for_each(|keys| self.check_keys(&keys))?;
        let file = |path: &&str| {
            let entry = Entry::new(folder.join(path)?, String::new(), 0, None);
            Ok(ListedFile::new(entry, (*path).to_owned()))
        };
        self.check_key_types(&paths.iter().map(file).collect::<Result<Vec<_>>>()?, declared)
    }

    /// Checks that the partitions of new files, which may declare their types, change neither the
    /// value nor the type of a key.
    fn check_key_types(&self, new: &[ListedFile], declared: &[Field]) -> Result<()> {
        if self.files.is_empty() || new.is_empty() {
            return Ok(());
        }
        let shapes = self.shapes.iter().map(|(shape, location)| (shape, location)).collect_vec();
        let inferred = Partitions::infer(&self.files);
        let common = CommonSchema::of_shapes(self.files.clone().into(), &inferred, &shapes)?;
        let new_keys = Partitions::infer(new);
        for old in common.partitions.keys() {
            let name = old.name();
            let is_declared = shapes.iter().any(|(shape, _)| {
                hive::declared(&shape.schema, name).is_some() || shape.names.contains(name)
            });
            let values = new.iter().map(|file| file.partition_value(name)).collect_vec();
            let was_null =
                !is_declared && self.files.iter().all(|it| it.partition_value(name).is_none());
            if was_null || values.iter().all(Option::is_none) {
                continue;
            }
            let is_named = |key: &&Field| key.name() == name;
            let Some(key) = declared.iter().chain(&new_keys).find(is_named) else { continue };
            let fits = match (declared.iter().any(|key| is_named(&key)), is_declared) {
                // The folder's type is not inferred again, so the new names must be values of it.
                (false, true) => hive::typed(&values, &old).is_ok(),
                (false, false) if old.data_type().is_string() => true,
                _ => hive::common_type(&old, key).is_some(),
            };
            ensure!(
                fits,
                "its partition column {name:?} is {}, but {} in these rows; {WAYS_FORWARD}",
                type_name(&old),
                type_name(key)
            );
        }
        Ok(())
    }
}

/// Checks that new keys are those of some file, if there is any.
pub(super) fn check_keys(
    of_files: impl Iterator<Item = Vec<String>>,
    keys: &[String],
) -> Result<()> {
    let known: BTreeSet<_> = of_files.collect();
    let describe = |keys: &[String]| match keys {
        [] => "not partitioned".to_owned(),
        _ => format!("partitioned by {}", keys.iter().map(|key| format!("{key:?}")).join(", ")),
    };
    match known.last() {
        Some(theirs) if !known.contains(keys) => bail!(
            "it is {}, but these rows are {}; partition them alike, {WAYS_FORWARD}",
            describe(theirs),
            describe(keys)
        ),
        _ => Ok(()),
    }
}

/// Editions only ever add, so the readers of one read all that come before it.
pub(super) fn age(edition: &Edition) -> usize {
    let position = Edition::all().iter().position(|known| known.name() == edition.name());
    position.unwrap_or(usize::MAX)
}

pub(super) fn check_edition(chosen: &Edition, folders: &Edition) -> Result<()> {
    let (new, old) = (chosen.name(), folders.name());
    if age(chosen) <= age(folders) {
        return Ok(());
    }
    Err(Error::new(
        ErrorKind::NotPermitted,
        format_args!(
            "its files are in the edition {old}, whose readers may not read {new}; leave the \
             edition out, move the folder first with `vxc compress FOLDER FOLDER --edition {new}`, \
             {WAYS_FORWARD}"
        ),
    ))
}

/// Refuses paths whose folders a file system that ignores letter case would take for one.
fn check_letter_case<'a>(paths: impl Iterator<Item = &'a str>) -> Result<()> {
    let mut seen = HashMap::new();
    for path in paths {
        for folder in path.match_indices('/').map(|(end, _)| &path[..end]).chain([path]) {
            let first = *seen.entry(folder.to_lowercase()).or_insert(folder);
            ensure!(first == folder, "{folder} differs from {first} only in letter case");
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folders_that_differ_only_in_letter_case_are_refused_at_any_depth() {
        let check = |paths: [&str; 2]| check_letter_case(paths.into_iter());
        assert!(check(["asset=ETH/day=1/a.vortex", "asset=eth/day=2/b.vortex"]).is_err());
        assert!(check(["asset=ETH/day=1/a.vortex", "asset=ETH/day=2/A.vortex"]).is_ok());
    }
}
