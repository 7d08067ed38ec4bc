//! The columns of many files together.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_schema::{Field, FieldRef, Schema};
use itertools::Itertools;
use vortex_array_core::{Result, bail};
use vortex_arrow::{pandas, type_name};

use super::shape::Shape;
use super::widen::{same_type, widen};
use crate::{Location, hive};

/// What some files say of one column.
#[derive(Default)]
struct Column<'a> {
    name: &'a str,
    /// Its field in each shape, with the first file that has that shape.
    with_values: Vec<(&'a FieldRef, &'a Location)>,
    void: Vec<&'a FieldRef>,
}

/// Every column of any file, in the order of their first appearance.
pub(crate) fn unify(shapes: &[(&Shape, &Location)]) -> Result<Shape> {
    let (mut columns, mut positions) = (Vec::<Column<'_>>::new(), HashMap::new());
    for &(shape, location) in shapes {
        for ((key, field), is_void) in shape.keys().zip(shape.schema.fields()).zip(&shape.is_void) {
            let position = *positions.entry(key).or_insert_with(|| {
                columns.push(Column { name: key.0, ..Column::default() });
                columns.len() - 1
            });
            match is_void {
                true => columns[position].void.push(field),
                false => columns[position].with_values.push((field, location)),
            }
        }
    }
    let fields: Vec<_> = columns.iter().map(|column| column.field(shapes.len())).try_collect()?;

    let schemas = shapes.iter().map(|(shape, _)| shape.schema.metadata());
    let mut metadata = schemas.clone().next().cloned().unwrap_or_default();
    metadata.retain(|key, value| {
        !hive::is_declaration(key) && schemas.clone().all(|other| other.get(key) == Some(value))
    });
    let parts = shapes.iter().map(|(shape, _)| &*shape.schema).collect_vec();
    Ok(Shape {
        schema: Arc::new(pandas::after_union(&parts, Schema::new_with_metadata(fields, metadata))),
        names: columns.iter().map(|column| column.name.to_owned()).collect(),
        is_void: vec![false; columns.len()],
    })
}

impl Column<'_> {
    /// A file whose column is all null widens the type if it can, and is never a conflict: the
    /// type of an empty column in a CSV file is a guess.
    fn field(&self, shapes: usize) -> Result<Field> {
        let mut all = self.with_values.iter().map(|(field, _)| field).chain(&self.void);
        let mut common = Field::clone(all.next().expect("a column is in some file"));
        for (at, (field, location)) in self.with_values.iter().enumerate().skip(1) {
            let Some(wider) = widen(&common, field) else {
                let earlier = &self.with_values[..at];
                let conflict = earlier.iter().find(|(other, _)| widen(other, field).is_none());
                let widest = || earlier.iter().rfind(|(other, _)| !same_type(other, field));
                let (other, elsewhere) = conflict.or_else(widest).unwrap_or(&earlier[0]);
                bail!(
                    "column {:?} is {} in {elsewhere} but {} in {location}, and no type holds both \
                     exactly",
                    self.name,
                    type_name(other),
                    type_name(field)
                );
            };
            common = wider;
        }
        for field in &self.void {
            common = widen(&common, field).unwrap_or_else(|| common.with_nullable(true));
        }
        let is_nullable = common.is_nullable() || self.with_values.len() + self.void.len() < shapes;
        Ok(common.with_nullable(is_nullable))
    }
}
