//! What is known of a dataset's files before any row is read: one schema, and the rows of each.

use std::ops::Range;
use std::sync::Arc;

use vortex_array_core::{Result, ensure};
use vortex_file::VortexFile;

use super::{Dataset, Members};
use crate::schema::{CommonSchema, Origin, Shape};

pub(crate) struct Inventory {
    pub(crate) common: CommonSchema,
    /// One for each file.
    pub(crate) slices: Vec<FileSlice>,
}

/// The rows of a file that belong to a dataset: all of them, unless it is a split.
#[derive(Clone)]
pub(crate) struct FileSlice {
    pub(crate) rows: Range<u64>,
    pub(crate) file_rows: u64,
}

impl FileSlice {
    pub(super) fn whole(file_rows: u64) -> Self {
        Self { rows: 0..file_rows, file_rows }
    }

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

impl Inventory {
    pub(super) fn new(common: CommonSchema, slices: Vec<FileSlice>) -> Result<Self> {
        let rows = slices.iter().map(FileSlice::len).try_fold(0, u64::checked_add);
        ensure!(rows.is_some(), "the files claim more than {} rows together", u64::MAX);
        Ok(Self { common, slices })
    }

    pub(crate) fn rows(&self) -> u64 {
        self.slices.iter().map(FileSlice::len).sum()
    }

    /// The origin of each column in the file at an index.
    pub(crate) fn origins(&self, index: usize, file: &VortexFile) -> Result<Vec<Origin>> {
        let expected = (self.slices[index].file_rows, self.common.files[index].entry.size());
        ensure!((file.rows(), file.size()) == expected, "the file has changed since it was listed");
        Ok(self.common.origins(index, &Shape::of_file(file)?))
    }
}

impl Dataset {
    /// Some rows of some files, with the same schema.
    pub(super) fn part(
        &self,
        common: &CommonSchema,
        slices: Vec<(usize, FileSlice)>,
    ) -> Result<Self> {
        let (indices, slices): (Vec<_>, Vec<_>) = slices.into_iter().unzip();
        let members = self.some_members(&indices, common.partitions.keys());
        Self::with_shape(members, &common.shape, slices)
    }

    pub(super) fn with_shape(
        members: Members,
        shape: &Arc<Shape>,
        slices: Vec<FileSlice>,
    ) -> Result<Self> {
        let (keys, files) = (members.keys.clone(), members.files.clone());
        let inventory =
            Inventory::new(CommonSchema::of_shape(shape.clone(), keys, files)?, slices)?;
        Ok(Self(Members { inventory: Arc::new(inventory).into(), ..members }.into()))
    }
}
