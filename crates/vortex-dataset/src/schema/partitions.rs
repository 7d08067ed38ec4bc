//! The typed values that the folders of some files name.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow_schema::{Field, Schema};
use itertools::Itertools;
use vortex_array_core::{Error, Result};
use vortex_file::Predicate;

use super::widen::widen;
use crate::fields::without_dictionary;
use crate::{ListedFile, cast, hive};

/// A row for each file, and a column for each key of any of them.
#[derive(Clone, Debug)]
pub(crate) struct Partitions(RecordBatch);

impl Partitions {
    /// The keys, with the types that their values suggest.
    pub(crate) fn infer(files: &[ListedFile]) -> Vec<Field> {
        let keys = files.iter().flat_map(|file| &file.partition).map(|(key, _)| key).unique();
        keys.map(|key| hive::infer(key, &texts(files, key))).collect()
    }

    /// The same keys with the types that some schemas declare, wherever those suit every file.
    pub(crate) fn as_declared<'a>(
        keys: &[Field],
        files: &[ListedFile],
        schemas: impl Iterator<Item = &'a Schema> + Clone,
    ) -> Vec<Field> {
        let declared = |key: &Field| {
            let mut fields =
                schemas.clone().filter_map(|schema| hive::declared(schema, key.name()));
            let first = fields.next()?;
            let common = fields.try_fold(first, |common, field| widen(&common, &field))?;
            let field = without_dictionary(&common).with_nullable(true);
            hive::typed(&texts(files, key.name()), &field).ok().map(|_| field)
        };
        keys.iter().map(|key| declared(key).unwrap_or_else(|| key.clone())).collect()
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
                    "{}: the folder's value of {:?} is no {}, as that column is in the files",
                    file.entry.location(),
                    key.name(),
                    cast::type_name(key)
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
