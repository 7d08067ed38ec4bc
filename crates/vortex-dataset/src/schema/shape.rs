//! The columns of one file.

use std::collections::HashMap;

use arrow_schema::SchemaRef;
use vortex_array_core::Result;
use vortex_file::VortexFile;

/// A column's name, and how many columns before it have that name too.
pub(crate) type Key<'a> = (&'a str, usize);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Shape {
    pub(crate) schema: SchemaRef,
    /// The names that select the columns. They differ from the schema's only where those repeat.
    pub(crate) names: Vec<String>,
    /// Whether each column is known to hold nothing but nulls, so that its type says little.
    pub(crate) is_void: Vec<bool>,
}

impl Shape {
    pub(crate) fn of_file(file: &VortexFile) -> Result<Self> {
        let is_void = |nulls| file.rows() == 0 || nulls == Some(file.rows());
        Ok(Self {
            schema: file.schema()?,
            names: file.columns().iter().map(|column| column.name.to_string()).collect(),
            is_void: file.statistics().iter().map(|column| is_void(column.nulls)).collect(),
        })
    }

    pub(crate) fn of_schema(schema: SchemaRef) -> Self {
        let names: Vec<_> = schema.fields().iter().map(|field| field.name().clone()).collect();
        Self { is_void: vec![false; names.len()], names, schema }
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = Key<'_>> {
        let mut counts = HashMap::<_, usize>::new();
        self.names.iter().map(move |name| {
            (name.as_str(), *counts.entry(name).and_modify(|count| *count += 1).or_default())
        })
    }
}
