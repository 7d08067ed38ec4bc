//! One schema for files whose own schemas differ.

mod partitions;
mod shape;
mod unify;
mod widen;

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions, UInt32Array, new_null_array};
use arrow_schema::{Field, FieldRef, Schema, SchemaRef};
use itertools::Itertools;
use vortex_array_core::{Error, Result, ensure};

pub(crate) use self::partitions::Partitions;
pub(crate) use self::shape::Shape;
pub(crate) use self::unify::unify;
pub(crate) use self::widen::{same_type, widen};
use crate::{ListedFile, Location, cast};

/// The schema that holds the rows of several files exactly, with their partition columns last.
///
/// A [`Dataset`](crate::Dataset) has one for its Vortex files. This type serves files of other
/// formats, which the caller reads.
#[derive(Clone, Debug)]
pub struct CommonSchema {
    pub(crate) shape: Arc<Shape>,
    pub(crate) partitions: Partitions,
    pub(crate) files: Arc<[ListedFile]>,
}

/// Where the values of a column come from in one file.
#[derive(Clone, Debug)]
pub(crate) enum Origin {
    /// The column at this position, of this type.
    Stored(usize, FieldRef),
    /// One row: the value of a partition, or the null of a column that the file lacks.
    Constant(ArrayRef),
}

impl CommonSchema {
    /// Finds it, given the schema of each file.
    ///
    /// # Errors
    ///
    /// If no type holds a column of two files, which the message names.
    pub fn new(files: &[ListedFile], schemas: &[SchemaRef]) -> Result<Self> {
        Self::with_key_types(files, schemas, &[])
    }

    /// [`new`](Self::new), with the types of some partition columns. Other fields are ignored.
    ///
    /// # Errors
    ///
    /// As [`new`](Self::new), or if the name of a folder is no value of its type.
    pub fn with_key_types(
        files: &[ListedFile],
        schemas: &[SchemaRef],
        types: &[Field],
    ) -> Result<Self> {
        ensure!(files.len() == schemas.len(), "each file needs a schema");
        let distinct = schemas.iter().zip(files).unique_by(|(schema, _)| *schema);
        let shapes = distinct.map(|(schema, file)| (Shape::of_schema(schema.clone()), file));
        let shapes = shapes.collect_vec();
        let shapes = shapes.iter().map(|(shape, file)| (shape, file.entry.location()));
        let keys = Partitions::with_types(Partitions::infer(files), types);
        Self::of_shapes(files.into(), &keys, &shapes.collect_vec())
    }

    /// Takes the keys of the partitions, and each distinct shape with a file that has it.
    pub(crate) fn of_shapes(
        files: Arc<[ListedFile]>,
        keys: &[Field],
        shapes: &[(&Shape, &Location)],
    ) -> Result<Self> {
        if let ([(only, _)], []) = (shapes, keys) {
            return Self::of_shape(Shape::clone(only).into(), Vec::new(), files);
        }
        let mut shape = unify(shapes)?;
        let schemas = shapes.iter().map(|(shape, _)| &*shape.schema);
        let mut keys = Partitions::as_declared(keys, &files, schemas)?;
        let mut fields = shape.schema.fields().to_vec();
        for key in &mut keys {
            if let Some(stored) = shape.names.iter().position(|name| name == key.name()) {
                *key = Field::clone(&fields[stored]).with_nullable(true);
                fields[stored] = key.clone().into();
            } else {
                fields.push(key.clone().into());
                shape.names.push(key.name().clone());
                shape.is_void.push(false);
            }
        }
        shape.schema = Schema::new_with_metadata(fields, shape.schema.metadata().clone()).into();
        Self::of_shape(shape.into(), keys, files)
    }

    pub(crate) fn of_shape(
        shape: Arc<Shape>,
        keys: Vec<Field>,
        files: Arc<[ListedFile]>,
    ) -> Result<Self> {
        Ok(Self { shape, partitions: Partitions::new(keys, &files)?, files })
    }

    /// The schema.
    pub fn schema(&self) -> SchemaRef {
        self.shape.schema.clone()
    }

    /// Gives this schema to rows of the file at an index. `first_row` is for messages.
    ///
    /// # Errors
    ///
    /// If a value does not fit its column, as a date may not fit a timestamp of nanoseconds.
    ///
    /// # Panics
    ///
    /// If there is no such file.
    pub fn conform(&self, file: usize, batch: &RecordBatch, first_row: u64) -> Result<RecordBatch> {
        let is_void = |values: &ArrayRef| values.logical_null_count() == values.len();
        let is_void = batch.columns().iter().map(is_void).collect();
        let origins = self.origins(file, &Shape { is_void, ..Shape::of_schema(batch.schema()) });
        conform(batch, &origins, &self.shape.schema, first_row)
    }

    /// The origin of each column in the file at an index, which has a shape.
    pub(crate) fn origins(&self, file: usize, shape: &Shape) -> Vec<Origin> {
        let stored: HashMap<_, _> = shape.keys().zip(0..).collect();
        let origin = |(key, field): (shape::Key<'_>, &FieldRef)| {
            let own = stored.get(&key).map(|&at| (at, &shape.schema.fields()[at]));
            match (own, self.partitions.value(file, &self.files[file], key.0)) {
                (Some((at, own)), _) if !shape.is_void[at] || same_type(own, field) => {
                    Origin::Stored(at, own.clone())
                }
                (None, Some(value)) => Origin::Constant(value),
                _ => Origin::Constant(new_null_array(field.data_type(), 1)),
            }
        };
        self.shape.keys().zip(self.shape.schema.fields()).map(origin).collect()
    }

    /// The schema with the names that select its columns.
    pub(crate) fn by_names(&self) -> Schema {
        let fields = self.shape.schema.fields().iter().zip(&self.shape.names);
        Schema::new(fields.map(|(field, name)| Field::clone(field).with_name(name)).collect_vec())
    }
}

/// A batch of `schema`, whose columns have these origins in the given one.
pub(crate) fn conform(
    batch: &RecordBatch,
    origins: &[Origin],
    schema: &SchemaRef,
    first_row: u64,
) -> Result<RecordBatch> {
    let rows = batch.num_rows();
    let column = |(origin, field): (&Origin, &FieldRef)| match origin {
        Origin::Stored(at, own) if same_type(own, field) => Ok(batch.column(*at).clone()),
        Origin::Stored(at, own) => cast::column(batch.column(*at), own, field, first_row),
        Origin::Constant(value) => {
            arrow_select::take::take(value, &UInt32Array::from(vec![0; rows]), None)
                .map_err(Error::invalid)
        }
    };
    let columns = origins.iter().zip(schema.fields()).map(column).try_collect()?;
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    RecordBatch::try_new_with_options(schema.clone(), columns, &options).map_err(Error::invalid)
}
