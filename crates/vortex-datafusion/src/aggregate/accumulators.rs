//! Exact totals behind DataFusion's accumulators.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, BooleanArray, FixedSizeBinaryArray};
use datafusion::arrow::buffer::Buffer;
use datafusion::arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::error::Result;
use datafusion::logical_expr::{Accumulator, EmitTo, GroupsAccumulator};
use vortex_totals::{GroupSums, ResultType, Total};

use crate::blocking::external;

/// A partial total is wider than any result, so only the final one can overflow.
pub(super) const STATE: DataType = DataType::FixedSizeBinary(Total::BYTES as i32);

fn to_state(totals: &[Total]) -> ArrayRef {
    let bytes: Vec<_> = totals.iter().map(|total| total.to_bytes()).collect();
    Arc::new(FixedSizeBinaryArray::new(
        Total::BYTES as i32,
        Buffer::from_vec(bytes.into_flattened()),
        None,
    ))
}

fn from_state(state: &ArrayRef) -> impl Iterator<Item = Total> {
    let bytes = state.as_fixed_size_binary().iter();
    bytes
        .map(|bytes| bytes.and_then(<[u8]>::first_chunk).map(Total::from_bytes).unwrap_or_default())
}

/// One total, of a whole input or of a window.
#[derive(Debug)]
pub(super) struct Single {
    result: ResultType,
    total: Total,
}

impl Single {
    pub(super) fn new(result: ResultType) -> Self {
        Self { result, total: Total::default() }
    }
}

impl Accumulator for Single {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.total += Total::of(&values[0]).map_err(external)?;
        Ok(())
    }

    fn supports_retract_batch(&self) -> bool {
        true
    }

    fn retract_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.total = self.total - Total::of(&values[0]).map_err(external)?;
        Ok(())
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        Ok(vec![ScalarValue::try_from_array(&to_state(&[self.total]), 0)?])
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        from_state(&states[0]).for_each(|total| self.total += total);
        Ok(())
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        ScalarValue::try_from_array(&self.result.array(&[self.total]).map_err(external)?, 0)
    }

    fn size(&self) -> usize {
        size_of_val(self)
    }
}

/// The total of the different values.
#[derive(Debug)]
pub(super) struct Distinct {
    input: DataType,
    single: Single,
    /// A value leaves a window with its last copy.
    copies: HashMap<ScalarValue, u64>,
}

impl Distinct {
    pub(super) fn new(result: ResultType, input: DataType) -> Self {
        Self { input, single: Single::new(result), copies: HashMap::new() }
    }
}

impl Accumulator for Distinct {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        for row in (0..values[0].len()).filter(|&row| values[0].is_valid(row)) {
            let copies =
                self.copies.entry(ScalarValue::try_from_array(&values[0], row)?).or_default();
            *copies += 1;
            if *copies == 1 {
                self.single.update_batch(&[values[0].slice(row, 1)])?;
            }
        }
        Ok(())
    }

    fn supports_retract_batch(&self) -> bool {
        true
    }

    fn retract_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        for row in 0..values[0].len() {
            let value = ScalarValue::try_from_array(&values[0], row)?;
            let Entry::Occupied(mut copies) = self.copies.entry(value) else { continue };
            *copies.get_mut() -= 1;
            if *copies.get() == 0 {
                copies.remove();
                self.single.retract_batch(&[values[0].slice(row, 1)])?;
            }
        }
        Ok(())
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        let values: Vec<_> = self.copies.keys().cloned().collect();
        Ok(vec![ScalarValue::List(ScalarValue::new_list_nullable(&values, &self.input))])
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        states[0]
            .as_list::<i32>()
            .iter()
            .flatten()
            .try_for_each(|values| self.update_batch(&[values]))
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        self.single.evaluate()
    }

    fn size(&self) -> usize {
        size_of_val(self) + self.copies.capacity() * size_of::<(ScalarValue, u64)>()
    }
}

/// A total for each group.
pub(super) struct Grouped {
    result: ResultType,
    sums: GroupSums,
}

impl Grouped {
    pub(super) fn new(result: ResultType) -> Self {
        Self { result, sums: GroupSums::new() }
    }

    fn take(&mut self, groups: EmitTo) -> Vec<Total> {
        self.sums.take_first(match groups {
            EmitTo::All => self.sums.len(),
            EmitTo::First(count) => count,
        })
    }
}

impl GroupsAccumulator for Grouped {
    fn update_batch(
        &mut self,
        values: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        group_count: usize,
    ) -> Result<()> {
        self.sums.resize(group_count);
        self.sums.add(&values[0], groups, filter).map_err(external)
    }

    fn state(&mut self, groups: EmitTo) -> Result<Vec<ArrayRef>> {
        Ok(vec![to_state(&self.take(groups))])
    }

    fn convert_to_state(
        &self,
        values: &[ArrayRef],
        filter: Option<&BooleanArray>,
    ) -> Result<Vec<ArrayRef>> {
        let (mut each_row, rows) = (Self::new(self.result), values[0].len());
        each_row.update_batch(values, &Vec::from_iter(0..rows), filter, rows)?;
        each_row.state(EmitTo::All)
    }

    fn merge_batch(
        &mut self,
        states: &[ArrayRef],
        groups: &[usize],
        group_count: usize,
    ) -> Result<()> {
        self.sums.resize(group_count);
        from_state(&states[0])
            .zip(groups)
            .for_each(|(total, &group)| self.sums.add_total(group, total));
        Ok(())
    }

    fn evaluate(&mut self, groups: EmitTo) -> Result<ArrayRef> {
        let totals = self.take(groups);
        self.result.array(&totals).map_err(external)
    }

    fn size(&self) -> usize {
        self.sums.nbytes()
    }
}
