//! What the tails of the files tell of a dataset.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use itertools::Itertools;
use vortex_array_core::{Result, Scalar, ensure};
use vortex_file::{ColumnStatistics, Extreme, VortexFile};

use super::{Dataset, Members};
use crate::Location;
use crate::fields::import;
use crate::schema::{CommonSchema, Origin, Shape, same_type};

/// Each distinct shape, with the first file that has it.
type Shapes = Vec<(Shape, usize)>;

pub(crate) struct Table {
    pub(crate) common: CommonSchema,
    /// One for each file.
    pub(crate) pieces: Vec<Piece>,
}

/// The rows of a file that belong to a dataset: all of them, unless it is a split.
#[derive(Clone)]
pub(crate) struct Piece {
    pub(crate) rows: Range<u64>,
    pub(crate) file_rows: u64,
}

impl Piece {
    pub(crate) fn len(&self) -> u64 {
        self.rows.end - self.rows.start
    }

    pub(crate) fn is_whole(&self) -> bool {
        self.len() == self.file_rows
    }

    pub(super) fn share_of(&self, bytes: u64) -> u64 {
        let share = (u128::from(bytes) * u128::from(self.len())).checked_div(self.file_rows.into());
        share.map_or(bytes, |share| share as u64)
    }
}

impl Table {
    pub(super) fn new(common: CommonSchema, pieces: Vec<Piece>) -> Result<Self> {
        let rows = pieces.iter().map(Piece::len).try_fold(0, u64::checked_add);
        ensure!(rows.is_some(), "the files claim more than {} rows together", u64::MAX);
        Ok(Self { common, pieces })
    }

    pub(crate) fn rows(&self) -> u64 {
        self.pieces.iter().map(Piece::len).sum()
    }

    /// The origin of each column in the file at an index.
    pub(crate) fn origins(&self, index: usize, file: &VortexFile) -> Result<Vec<Origin>> {
        let expected = (self.pieces[index].file_rows, self.common.files[index].entry.size());
        ensure!((file.rows(), file.size()) == expected, "the file has changed since it was listed");
        let origins = self.common.origins(index, &Shape::of_file(file)?);
        self.check_partitions(index, file, &origins).map(|()| origins)
    }

    /// A filter trusts the folders, so a file that has a partition column too must agree with them.
    fn check_partitions(&self, index: usize, file: &VortexFile, origins: &[Origin]) -> Result<()> {
        let CommonSchema { shape, partitions, files } = &self.common;
        for (origin, field) in origins.iter().zip(shape.schema.fields()) {
            if let Origin::Stored(at, own) = origin
                && let Some(value) = partitions.value(index, &files[index], field.name())
                && same_type(own, field)
            {
                let (value, known) =
                    (import(&value, field)?.scalar_at(0)?, &file.statistics()[*at]);
                ensure!(
                    may_all_be(&value, known),
                    "column {:?} has other values than the folder of that name",
                    field.name()
                );
            }
        }
        Ok(())
    }
}

fn may_all_be(value: &Scalar, known: &ColumnStatistics) -> bool {
    let allows = |end: &Option<Extreme>, beyond| match (end, value) {
        (Some(Extreme { value: end, exact: true, .. }), _) => end == value,
        (Some(Extreme { value: Scalar::Bytes(end), .. }), Scalar::Bytes(own)) => {
            own.cmp(end) != beyond
        }
        _ => true,
    };
    allows(&known.min, Ordering::Less) && allows(&known.max, Ordering::Greater)
}

impl Dataset {
    /// Reads the tail of every file.
    pub(super) fn survey(&self) -> Result<Table> {
        let (shapes, pieces) = self.shapes()?;
        self.table_of(&shapes, &[], pieces)
    }

    pub(super) fn shapes(&self) -> Result<(Shapes, Vec<Piece>)> {
        let firsts = Mutex::new(HashMap::new());
        let pieces = self.map_files(|index, file| {
            let shape = Shape::of_file(file)?;
            let mut firsts = firsts.lock().unwrap_or_else(PoisonError::into_inner);
            firsts.entry(shape).and_modify(|first| *first = index.min(*first)).or_insert(index);
            Ok(Piece { rows: 0..file.rows(), file_rows: file.rows() })
        })?;
        let firsts = firsts.into_inner().unwrap_or_else(PoisonError::into_inner);
        Ok((firsts.into_iter().sorted_by_key(|&(_, first)| first).collect(), pieces))
    }

    /// The donors give columns to the schema, but no rows.
    pub(super) fn table_of(
        &self,
        shapes: &[(Shape, usize)],
        donors: &[(Shape, Location)],
        pieces: Vec<Piece>,
    ) -> Result<Table> {
        let shapes = shapes.iter().map(|(shape, first)| (shape, self.entry(*first).location()));
        let donors = donors.iter().map(|(shape, location)| (shape, location));
        let shapes = shapes.chain(donors).collect_vec();
        Table::new(CommonSchema::of_shapes(self.0.files.clone(), &self.0.keys, &shapes)?, pieces)
    }

    /// Some rows of some files, with the same schema.
    pub(super) fn part(&self, table: &Table, pieces: Vec<(usize, Piece)>) -> Result<Self> {
        let (indices, pieces): (Vec<_>, Vec<_>) = pieces.into_iter().unzip();
        let members = self.some_members(&indices, table.common.partitions.keys());
        Self::with_shape(members, &table.common.shape, pieces)
    }

    pub(super) fn with_shape(
        members: Members,
        shape: &Arc<Shape>,
        pieces: Vec<Piece>,
    ) -> Result<Self> {
        let (keys, files) = (members.keys.clone(), members.files.clone());
        let table = Table::new(CommonSchema::of_shape(shape.clone(), keys, files)?, pieces)?;
        Ok(Self(Members { table: Arc::new(table).into(), ..members }.into()))
    }
}
