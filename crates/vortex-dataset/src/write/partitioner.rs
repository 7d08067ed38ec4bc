//! Sorts rows into partitions, in bounded memory.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{DataType, Field, FieldRef};
use itertools::Itertools;
use vortex_array_core::{DType, Error, Plain, Result, ensure};
use vortex_arrow::fields::{value_type, without_dictionary};
use vortex_arrow::text::ValueFormatter;
use vortex_arrow::{UInt256, in_column, type_name};
use vortex_totals::Groups;

use super::spill::Spill;
use crate::fields::import;
use crate::{Location, hive, parallel};

/// The longest name that common file systems take.
const MAX_NAME_BYTES: usize = 255;
/// Polars keeps the order of an `Enum` under keys that start like this.
const POLARS_ENUM: &str = "_PL_ENUM";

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
        keys.iter().try_for_each(|key| check_key(key))?;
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
        columns.clone().try_for_each(|(values, key)| check_zeros(values, key))?;
        let arrays: Vec<_> =
            columns.clone().map(|(values, key)| import(values, key)).try_collect()?;
        let formatters: Vec<_> =
            columns.map(|(values, key)| ValueFormatter::new(values, key)).try_collect()?;
        let nulls = keys.columns().iter().map(|values| values.logical_nulls()).collect_vec();
        let groups = self.groups.intern(arrays.iter(), rows.len())?;
        self.partitions.resize_with(self.groups.len(), Partition::default);
        for row in 0..rows.len() {
            let partition = &mut self.partitions[groups.get(row) as usize];
            if partition.is_empty() {
                for ((key, formatter), nulls) in self.keys.iter().zip(&formatters).zip(&nulls) {
                    let is_valid = nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
                    let name = folder_name(key.name(), is_valid.then_some(formatter), row);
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

/// Checks that the names of folders give a key's values back, in their type and their order.
fn check_key(key: &Field) -> Result<()> {
    let (name, data_type) = (key.name(), value_type(key));
    ensure!(!name.is_empty(), "a column without a name cannot name folders");
    let is_ordered = key.dict_is_ordered() == Some(true)
        || key.metadata().keys().any(|key| key.starts_with(POLARS_ENUM));
    ensure!(
        !is_ordered,
        "column {name:?} has ordered categories, and the names of folders would lose their order; \
         cast it to its plain values first"
    );
    let is_plain = !data_type.is_nested()
        && !data_type.is_binary()
        && !matches!(data_type, DataType::FixedSizeBinary(_))
        && key.extension_type_name().is_none();
    let reads_back = hive::typed(&[None], &without_dictionary(key)).is_ok();
    ensure!(
        reads_back && (is_plain || UInt256::marks(key)),
        "column {name:?} is {}, which cannot name folders",
        type_name(key)
    );
    Ok(())
}

/// Rows are grouped by equality, so -0.0 would come back as 0.0.
fn check_zeros(values: &ArrayRef, key: &Field) -> Result<()> {
    if value_type(key).is_floating() {
        let floats = arrow_cast::cast(values, &DataType::Float64).map_err(Error::invalid)?;
        let mut floats = floats.as_primitive::<Float64Type>().iter().flatten();
        let has_negative_zero = floats.any(|float| float == 0.0 && float.is_sign_negative());
        ensure!(!has_negative_zero, "column {:?} has -0.0, which cannot name a folder", key.name());
    }
    Ok(())
}

fn folder_name(key: &str, formatter: Option<&ValueFormatter<'_>>, row: usize) -> Result<String> {
    let mut text = String::new();
    let value = formatter.map(|formatter| formatter.push(row, &mut text)).transpose()?;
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
    /// Adds a partition of no rows, whose keys are null.
    pub(super) fn add_empty(&mut self, keys: &[String]) {
        let path = keys.iter().map(|key| hive::folder_name(key, None) + "/").collect();
        self.partitions.push(Partition { path, ..Partition::default() });
    }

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
