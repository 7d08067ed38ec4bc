//! The typed values that the folders of some files name.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow_schema::{Field, Schema};
use itertools::Itertools;
use vortex_array_core::{Error, Result};
use vortex_arrow::fields::without_dictionary;
use vortex_arrow::type_name;
use vortex_file::Predicate;

use crate::{ListedFile, hive};

/// In the metadata of a key, it marks a type that the caller chose.
const CHOSEN: &str = "vxc.chosen";

/// A row for each file, and a column for each key of any of them.
#[derive(Clone, Debug)]
pub(crate) struct Partitions(RecordBatch);

impl Partitions {
    /// The keys, with the types that their values suggest.
    pub(crate) fn infer(files: &[ListedFile]) -> Vec<Field> {
        let keys = files.iter().flat_map(|file| &file.partition).map(|(key, _)| key).unique();
        keys.map(|key| hive::infer(key, &texts(files, key))).collect()
    }

    /// The same keys with the types that a caller chose, which no file overrides.
    pub(crate) fn with_types(mut keys: Vec<Field>, types: &[Field]) -> Vec<Field> {
        for key in &mut keys {
            if let Some(chosen) = types.iter().find(|chosen| chosen.name() == key.name()) {
                *key = without_dictionary(chosen).with_nullable(true);
                key.metadata_mut().insert(CHOSEN.to_owned(), String::new());
            }
        }
        keys
    }

    /// The same keys with the types that some schemas declare.
    ///
    /// # Errors
    ///
    /// If no type gives a key's folders the values that they have in each of these.
    pub(crate) fn as_declared<'a>(
        keys: &[Field],
        files: &[ListedFile],
        schemas: impl Iterator<Item = &'a Schema> + Clone,
    ) -> Result<Vec<Field>> {
        let declared = |key: &Field| {
            let mut key = key.clone();
            if key.metadata_mut().remove(CHOSEN).is_some() {
                return Ok(key);
            }
            let name = key.name();
            let mut fields = schemas.clone().filter_map(|schema| hive::declared(schema, name));
            let Some(first) = fields.next() else {
                let is_null = files.iter().all(|file| file.partition_value(name).is_none());
                let guess = schemas.clone().find_map(|it| hive::declared_for_nulls(it, name));
                return Ok(guess.filter(|_| is_null).unwrap_or_else(|| key.clone()));
            };
            let common = fields.try_fold(first, |common, field| {
                hive::common_type(&common, &field).ok_or_else(|| {
                    Error::invalid(format_args!(
                        "the partition column {:?} is {} in some files but {} in others",
                        field.name(),
                        type_name(&common),
                        type_name(&field)
                    ))
                })
            })?;
            Ok(without_dictionary(&common).with_nullable(true))
        };
        keys.iter().map(declared).collect()
    }

    pub(crate) fn new(keys: Vec<Field>, files: &[ListedFile]) -> Result<Self> {
        let column = |key: &Field| {
            hive::typed(&texts(files, key.name()), key).map_err(|error| {
                let misfit =
                    |file| hive::typed(&texts(std::slice::from_ref(file), key.name()), key);
                let Some(file) = files.iter().find(|file| misfit(file).is_err()) else {
                    return error;
                };
                Error::invalid(format_args!(
                    "{}: the folder's value of {:?} is no {}, as that column is",
                    file.entry.location(),
                    key.name(),
                    type_name(key)
                ))
            })
        };
        let columns = keys.iter().map(column).try_collect()?;
        let options = RecordBatchOptions::new().with_row_count(Some(files.len()));
        let values =
            RecordBatch::try_new_with_options(Arc::new(Schema::new(keys)), columns, &options);
        values.map(Self).map_err(Error::invalid)
    }

    pub(crate) fn keys(&self) -> Vec<Field> {
        self.0.schema_ref().fields().iter().map(|key| Field::clone(key)).collect()
    }

    /// The value of a key for the file at an index, if it has such a folder.
    pub(crate) fn value(&self, index: usize, file: &ListedFile, key: &str) -> Option<ArrayRef> {
        let values = file.has_partition(key).then(|| self.0.column_by_name(key))??;
        Some(values.slice(index, 1))
    }

    /// What is left of a predicate once the partition values of a file are put in.
    pub(crate) fn settle(
        &self,
        predicate: &Predicate,
        index: usize,
        file: &ListedFile,
    ) -> Result<Predicate> {
        let keys = self.0.schema_ref().fields().iter();
        let known = keys.positions(|key| file.has_partition(key.name())).collect_vec();
        if known.is_empty() {
            return Ok(predicate.clone());
        }
        predicate.settle(&self.0.project(&known).map_err(Error::invalid)?.slice(index, 1))
    }
}

fn texts<'a>(files: &'a [ListedFile], key: &str) -> Vec<Option<&'a str>> {
    files.iter().map(|file| file.partition_value(key)).collect()
}
