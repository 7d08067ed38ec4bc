//! Leaves out the files that their partitions rule out, before any of them is opened.

use arrow_schema::Field;
use itertools::Itertools;
use vortex_array_core::Result;
use vortex_file::Predicate;

use super::Dataset;
use crate::fields::names_part_of;
use crate::schema::{Partitions, Shape};

impl Dataset {
    /// The files whose partitions allow a predicate to be true. A scan must still apply it.
    ///
    /// If this dataset's schema is known, it is kept. Otherwise the other files are not opened, and
    /// the schema is that of the files that are left. Only if those lack one of `columns` or of the
    /// predicate's, or if none is left, are the others asked for their types.
    ///
    /// # Errors
    ///
    /// As [`schema`](Self::schema), or if a constant does not suit its partition column.
    pub fn narrowed(&self, predicate: &Predicate, columns: &[String]) -> Result<Self> {
        if let Some(table) = self.0.table.get() {
            let allowed = self.allowed(&table.common.partitions, predicate)?.into_iter();
            return self.part(table, allowed.map(|at| (at, table.pieces[at].clone())).collect());
        }
        if self.0.keys.is_empty() {
            return Ok(self.clone());
        }
        let keys = self.declared_keys(predicate)?;
        let allowed = self.allowed(&Partitions::new(keys.clone(), &self.0.files)?, predicate)?;
        let narrowed = Self(self.some_members(&allowed, keys).into());
        let (shapes, pieces) = narrowed.shapes()?;

        let mut missing =
            columns.iter().map(String::as_str).chain(predicate.columns()).collect_vec();
        missing.retain(|name| self.partition_columns().all(|key| key != *name));
        shapes.iter().for_each(|(shape, _)| missing.retain(|name| !has_column(shape, name)));
        let mut donors = Vec::new();
        // Columns are added more often than dropped, and later files tend to come last.
        for index in (0..self.0.files.len()).rev().filter(|at| allowed.binary_search(at).is_err()) {
            let has_schema = !shapes.is_empty() || !donors.is_empty();
            if missing.is_empty() && has_schema {
                break;
            }
            if let Some(shape) = self.shape_if_readable(index)?
                && (!has_schema || missing.iter().any(|name| has_column(&shape, name)))
            {
                missing.retain(|name| !has_column(&shape, name));
                donors.push((shape, self.entry(index).location().clone()));
            }
        }
        let table = narrowed.table_of(&shapes, &donors, pieces)?;
        narrowed.0.table.get_or_init(|| table.into());
        Ok(narrowed)
    }

    /// Text that looks like numbers is ordered otherwise than they are, so the types that a writer
    /// declared must be known first. A file that the inferred types allow is asked for them.
    fn declared_keys(&self, predicate: &Predicate) -> Result<Vec<Field>> {
        let inferred = Partitions::new(self.0.keys.clone(), &self.0.files)?;
        let asked = self.allowed(&inferred, predicate).unwrap_or_default().first().copied();
        let shape = self.shape_if_readable(asked.unwrap_or(0))?;
        let schemas = shape.iter().map(|shape| &*shape.schema);
        Partitions::as_declared(&self.0.keys, schemas)
    }

    fn allowed(&self, partitions: &Partitions, predicate: &Predicate) -> Result<Vec<usize>> {
        let mut allowed = Vec::new();
        for (index, file) in self.0.files.iter().enumerate() {
            if partitions.settle(predicate, index, file)?.as_constant() != Some(false) {
                allowed.push(index);
            }
        }
        Ok(allowed)
    }

    /// A file that is asked only for its types may be damaged: it fails once its rows are wanted.
    fn shape_if_readable(&self, index: usize) -> Result<Option<Shape>> {
        let shape = self.with_file(index, Shape::of_file).ok();
        self.0.options.stop.check().map(|()| shape)
    }
}

fn has_column(shape: &Shape, name: &str) -> bool {
    shape.names.iter().any(|column| names_part_of(name, column))
}
