//! Finds the row of a dataset that each row of its source should be: the next one of its partition.

use std::collections::VecDeque;
use std::ops::Range;

use arrow_array::{Array, ArrayRef, new_null_array};
use arrow_schema::Field;
use itertools::Itertools;
use vortex_array_core::Result;
use vortex_arrow::text::parse_value;
use vortex_totals::Groups;

use super::values::longest;
use crate::fields::import;
use crate::{Dataset, cast};
use vortex_arrow::fields::without_dictionary;

pub(super) struct Router {
    /// The partition columns that every file has a folder for, and their positions.
    keys: Vec<Field>,
    key_columns: Vec<usize>,
    groups: Groups,
    /// For each group, its rows of the dataset that are still to come.
    unused: Vec<VecDeque<Range<u64>>>,
}

impl Router {
    pub(super) fn new(dataset: &Dataset) -> Result<Self> {
        let inventory = dataset.inventory()?;
        let (common, fields) = (&inventory.common, inventory.common.shape.schema.fields());
        let is_key = |name: &String| match dataset.table_metadata() {
            Some(table) => table.partition_by.contains(name),
            None => common.files.iter().all(|file| file.has_partition(name)),
        };
        let key_columns = common.shape.names.iter().positions(is_key).collect_vec();
        let keys = key_columns.iter().map(|&at| without_dictionary(&fields[at])).collect_vec();
        let (mut groups, mut unused, mut start) = (Groups::new(keys.iter())?, Vec::new(), 0);
        for (index, slice) in
            inventory.slices.iter().enumerate().filter(|(_, slice)| slice.len() > 0)
        {
            let value = |key: &Field| match dataset.logged_files().get(index) {
                Some(file) => match file.partition_value(key.name()) {
                    Some(text) => parse_value(text, key),
                    None => Ok(new_null_array(key.data_type(), 1)),
                },
                None => {
                    let value = common.partitions.value(index, &common.files[index], key.name());
                    Ok(value.expect("every file has this key"))
                }
            };
            let values = keys.iter().map(|key| import(&value(key)?, key));
            let group = groups.intern(values.collect::<Result<Vec<_>>>()?.iter(), 1)?.get(0);
            unused.resize_with(groups.len(), VecDeque::new);
            unused[group as usize].push_back(start..start + slice.len());
            start += slice.len();
        }
        Ok(Self { keys, key_columns, groups, unused })
    }

    pub(super) fn has_partitions(&self) -> bool {
        !self.keys.is_empty()
    }

    pub(super) fn key_columns(&self) -> &[usize] {
        &self.key_columns
    }

    /// Appends the dataset's row for each of so many rows of the source, given their keys. It stops
    /// at the first that has none, and returns whether there was no such row.
    pub(super) fn route(
        &mut self,
        keys: &[(ArrayRef, Field)],
        len: usize,
        rows: &mut Vec<u64>,
    ) -> Result<bool> {
        let typed = |len: usize| {
            let typed = keys.iter().zip(&self.keys).map(|((values, source), key)| {
                import(&cast::column(&values.slice(0, len), source, key, 0)?, key)
            });
            typed.collect::<Result<Vec<_>>>()
        };
        let fitting = if typed(len).is_ok() { len } else { longest(len, |len| typed(len).is_ok()) };
        if fitting == 0 {
            return Ok(len == 0);
        }
        let columns = typed(fitting)?;
        let groups = self.groups.intern(columns.iter(), fitting)?;
        self.unused.resize_with(self.groups.len(), VecDeque::new);
        for row in 0..fitting {
            let unused = &mut self.unused[groups.get(row) as usize];
            let Some(next) = unused.front_mut().and_then(Range::next) else { return Ok(false) };
            unused.pop_front_if(|range| range.is_empty());
            rows.push(next);
        }
        Ok(fitting == len)
    }

    pub(super) fn first_unused(&self) -> Option<u64> {
        self.unused.iter().filter_map(|unused| Some(unused.front()?.start)).min()
    }
}
