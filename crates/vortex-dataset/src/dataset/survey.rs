//! Learns the schema of a folder's files from their footers, and which of them a predicate allows.

use std::collections::HashMap;

use arrow_array::Array;
use itertools::Itertools;
use parking_lot::Mutex;
use vortex_array_core::{ErrorKind, Result, ensure};
use vortex_file::{Literal, Predicate, VortexFile};

use super::Dataset;
use super::inventory::{FileSlice, Inventory};
use crate::parallel;
use crate::schema::{CommonSchema, Partitions, Shape};

/// What the footers that were read so far tell.
#[derive(Default)]
struct Footers {
    /// Each distinct shape, with the first file that has it.
    shapes: HashMap<Shape, usize>,
    rows: HashMap<usize, u64>,
}

impl Dataset {
    /// The files that may hold rows for which a predicate is true, going by their partitions or by a
    /// table's log. A scan must still apply it.
    ///
    /// The schema is that of the whole dataset. For it, one file is opened for each schema that the
    /// folder has on record, and every file that is not on record. Damage to a file that is left out
    /// is overlooked.
    ///
    /// # Errors
    ///
    /// As [`schema`](Self::schema), or if a constant does not suit its column.
    pub fn narrowed(&self, predicate: &Predicate) -> Result<Self> {
        if let Some(inventory) = self.0.inventory.get() {
            let allowed = self.allowed(&inventory.common, predicate)?.into_iter();
            let slices = allowed.map(|index| (index, inventory.slices[index].clone()));
            return self.part(&inventory.common, slices.collect());
        }
        if self.0.keys.is_empty() {
            return Ok(self.clone());
        }
        let files = &self.0.files;
        let samples = (0..files.len()).unique_by(|&index| files[index].schema_id.ok_or(index));
        let footers = self.read_footers(Footers::default(), samples.collect(), true)?;
        let allowed = self.allowed(&self.common_schema(&footers)?, predicate)?;
        let footers = self.read_footers(footers, allowed.clone(), false)?;
        let common = self.common_schema(&footers)?;
        self.check_stored_keys(&common, &footers)?;
        let slices = allowed.into_iter().map(|at| (at, FileSlice::whole(footers.rows[&at])));
        self.part(&common, slices.collect())
    }

    /// Reads the footer of every file.
    pub(super) fn survey(&self) -> Result<Inventory> {
        let all = 0..self.0.files.len();
        let footers = self.read_footers(Footers::default(), all.clone().collect(), false)?;
        let common = self.common_schema(&footers)?;
        self.check_stored_keys(&common, &footers)?;
        Inventory::new(common, all.map(|index| FileSlice::whole(footers.rows[&index])).collect())
    }

    /// What is left of a predicate for each of some files, once what is known of them is put in.
    pub(crate) fn residuals(
        &self,
        common: &CommonSchema,
        predicate: &Predicate,
        files: impl Iterator<Item = usize>,
    ) -> Result<Vec<Predicate>> {
        match &self.0.logged {
            _ if predicate.as_constant().is_some() => {
                Ok(files.map(|_| predicate.clone()).collect())
            }
            Some(logged) => {
                let verdicts = logged.check_bounds(predicate, &common.schema())?;
                let residual =
                    |at: usize| verdicts[at].map_or(predicate.clone(), Predicate::constant);
                Ok(files.map(residual).collect())
            }
            None => {
                files.map(|at| common.partitions.settle(predicate, at, &common.files[at])).collect()
            }
        }
    }

    fn allowed(&self, common: &CommonSchema, predicate: &Predicate) -> Result<Vec<usize>> {
        let residuals = self.residuals(common, predicate, 0..common.files.len())?;
        Ok(residuals.iter().positions(|left| left.as_constant() != Some(false)).collect())
    }

    fn read_footers(
        &self,
        footers: Footers,
        mut files: Vec<usize>,
        overlooks_damage: bool,
    ) -> Result<Footers> {
        files.retain(|index| !footers.rows.contains_key(index));
        let footers = Mutex::new(footers);
        parallel::try_map(self.files_at_once(), files.len(), |at| {
            let index = files[at];
            match self.with_file(index, |file| Ok((Shape::of_file(file)?, file.rows()))) {
                Ok((shape, rows)) => {
                    let mut footers = footers.lock();
                    let first = footers.shapes.entry(shape).or_insert(index);
                    *first = index.min(*first);
                    footers.rows.insert(index, rows);
                    Ok(())
                }
                Err(error) if overlooks_damage && !matches!(error.kind(), ErrorKind::Io(_)) => {
                    Ok(())
                }
                Err(error) => Err(error),
            }
        })?;
        Ok(footers.into_inner())
    }

    fn common_schema(&self, footers: &Footers) -> Result<CommonSchema> {
        let options = &self.0.options;
        let shapes = footers.shapes.iter().sorted_by_key(|&(_, first)| first);
        let shapes = shapes.map(|(shape, &first)| (options.retyped(shape), self.entry(first)));
        let shapes = shapes.collect_vec();
        let shapes = shapes.iter().map(|(shape, file)| (shape, file.location())).collect_vec();
        let keys = Partitions::with_types(self.0.keys.clone(), &options.types);
        let common = CommonSchema::of_shapes(self.0.files.clone(), &keys, &shapes)?;
        options.check_types(&common.by_names()).map(|()| common)
    }

    /// A filter trusts the folders, so a file that holds a partition column too must agree with them.
    fn check_stored_keys(&self, common: &CommonSchema, footers: &Footers) -> Result<()> {
        let is_key = |name: &String| self.0.keys.iter().any(|key| key.name() == name);
        if !footers.shapes.keys().any(|shape| shape.names.iter().any(is_key)) {
            return Ok(());
        }
        let readable = footers.rows.keys().copied().sorted().collect_vec();
        let check = |at: usize| {
            self.with_file(readable[at], |file| check_stored_keys(common, readable[at], file))
        };
        parallel::try_map(self.files_at_once(), readable.len(), check).map(drop)
    }
}

fn check_stored_keys(common: &CommonSchema, index: usize, file: &VortexFile) -> Result<()> {
    for key in common.partitions.keys() {
        let is_stored = file.columns().iter().any(|column| *column.name == *key.name());
        let value = common.partitions.value(index, &common.files[index], key.name());
        let Some(value) = value.filter(|_| is_stored) else { continue };
        let agrees = match value.logical_null_count() {
            0 => Predicate::is_in(key.name(), [Literal::from_arrow(&value, &key, 0)?]),
            _ => Predicate::is_null(key.name()),
        };
        ensure!(
            file.rows() == 0 || file.scan().with_predicate(agrees).count()? == file.rows(),
            "column {:?} has other values than the folder of that name",
            key.name()
        );
    }
    Ok(())
}
