//! Sorts rows into partitions, in bounded memory.

use std::ops::Range;

use arrow_array::RecordBatch;
use arrow_schema::{DataType, FieldRef};
use itertools::Itertools;
use vortex_array_core::{DType, Plain, Result, ensure};
use vortex_totals::Groups;

use super::spill::Spill;
use crate::cast::Speller;
use crate::fields::{import, in_column, without_dictionary};
use crate::{Location, hive, parallel};

/// The longest name that common file systems take.
const MAX_NAME_BYTES: usize = 255;

pub(super) struct Partitioner {
    keys: Vec<FieldRef>,
    groups: Groups,
    /// One for each group.
    partitions: Vec<Partition>,
    dtype: DType,
    pending: Vec<Plain>,
    pending_rows: usize,
    pending_bytes: usize,
    spill: Option<Spill>,
}

#[derive(Default)]
pub(super) struct Partition {
    /// Its folders, each with a slash after it.
    pub(super) path: String,
    spilled: Vec<Range<u64>>,
    /// Its rows among those that are pending.
    pending: Vec<usize>,
}

impl Partition {
    fn is_empty(&self) -> bool {
        self.pending.is_empty() && self.spilled.is_empty()
    }
}

impl Partitioner {
    /// Takes the fields of the keys, and the dtype of the other columns.
    pub(super) fn new(keys: Vec<FieldRef>, dtype: DType) -> Result<Self> {
        for key in &keys {
            let (name, data_type) = (key.name(), without_dictionary(key).data_type().clone());
            ensure!(!name.is_empty(), "a column without a name cannot name folders");
            let reads_back = hive::typed(&[None], &without_dictionary(key)).is_ok()
                && !data_type.is_nested()
                && (!data_type.is_binary() && !matches!(data_type, DataType::FixedSizeBinary(_))
                    || vortex_arrow::UInt256::marks(key));
            let type_name = crate::cast::type_name(key);
            ensure!(reads_back, "column {name:?} is {type_name}, which cannot name folders");
        }
        Ok(Self {
            groups: Groups::new(keys.iter().map(|key| &**key))?,
            partitions: Vec::new(),
            pending: Vec::new(),
            pending_rows: 0,
            pending_bytes: 0,
            spill: None,
            keys,
            dtype,
        })
    }

    pub(super) fn pending_bytes(&self) -> usize {
        self.pending_bytes
    }

    /// Adds rows, given their keys and their other columns.
    pub(super) fn add(&mut self, keys: &RecordBatch, rows: Plain) -> Result<()> {
        let columns = keys.columns().iter().zip(&self.keys);
        let arrays: Vec<_> =
            columns.clone().map(|(values, key)| import(values, key)).try_collect()?;
        let spellers: Vec<_> =
            columns.map(|(values, key)| Speller::new(values, key)).try_collect()?;
        let nulls = keys.columns().iter().map(|values| values.logical_nulls()).collect_vec();
        let groups = self.groups.intern(arrays.iter(), rows.len())?;
        self.partitions.resize_with(self.groups.len(), Partition::default);
        for row in 0..rows.len() {
            let partition = &mut self.partitions[groups.get(row) as usize];
            if partition.is_empty() {
                for ((key, speller), nulls) in self.keys.iter().zip(&spellers).zip(&nulls) {
                    let is_valid = nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
                    let name = folder_name(key.name(), is_valid.then_some(speller), row);
                    partition.path += &(name.map_err(in_column(key.name()))? + "/");
                }
            }
            partition.pending.push(self.pending_rows + row);
        }
        self.pending_rows += rows.len();
        self.pending_bytes += rows.nbytes() + rows.len() * size_of::<usize>();
        self.pending.push(rows);
        Ok(())
    }

    /// Moves the pending rows to disk, each partition's together.
    pub(super) fn spill(&mut self, folder: &Location, threads: usize) -> Result<()> {
        let pending = self.take_pending()?;
        let spill = match &mut self.spill {
            Some(spill) => spill,
            none => none.insert(Spill::new(folder)?),
        };
        let mut waiting =
            self.partitions.iter_mut().filter(|own| !own.pending.is_empty()).collect_vec();
        let runs = parallel::try_map(threads, waiting.len(), |index| {
            spill.write(&pending.take(&waiting[index].pending)?)
        })?;
        for (partition, run) in waiting.iter_mut().zip(runs) {
            partition.pending = Vec::new();
            partition.spilled.push(run);
        }
        Ok(())
    }

    pub(super) fn finish(mut self) -> Result<Partitioned> {
        let pending = self.take_pending()?;
        self.partitions.retain(|partition| !partition.is_empty());
        self.partitions.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        Ok(Partitioned { partitions: self.partitions, pending, spill: self.spill })
    }

    fn take_pending(&mut self) -> Result<Plain> {
        (self.pending_rows, self.pending_bytes) = (0, 0);
        Plain::concat(&self.dtype, &std::mem::take(&mut self.pending))
    }
}

fn folder_name(key: &str, speller: Option<&Speller<'_>>, row: usize) -> Result<String> {
    let mut text = String::new();
    let value = speller.map(|speller| speller.push(row, &mut text)).transpose()?;
    let name = hive::folder_name(key, value.map(|()| text.as_str()));
    let start: String = text.chars().take(20).collect();
    ensure!(
        name.len() <= MAX_NAME_BYTES,
        "the value that starts with {start:?} needs a folder name of more than {MAX_NAME_BYTES} bytes"
    );
    Ok(name)
}

/// All rows, by partition.
pub(super) struct Partitioned {
    pub(super) partitions: Vec<Partition>,
    pending: Plain,
    spill: Option<Spill>,
}

impl Partitioned {
    /// Hands the rows of a partition to `write`, in the order in which they came.
    pub(super) fn read(
        &self,
        partition: &Partition,
        mut write: impl FnMut(&Plain) -> Result<()>,
    ) -> Result<()> {
        for (spill, run) in self.spill.iter().cartesian_product(&partition.spilled) {
            spill.read(run)?.try_for_each(|rows| write(&rows?))?;
        }
        write(&self.pending.take(&partition.pending)?)
    }
}
