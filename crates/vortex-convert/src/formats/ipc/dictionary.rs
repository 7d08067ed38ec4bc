//! The one dictionary that an Arrow IPC file has for a field: it may be extended, but never replaced.

use std::collections::HashMap;
use std::slice;

use arrow_array::cast::AsArray;
use arrow_array::{AnyDictionaryArray, Array, ArrayRef, RecordBatch, UInt64Array, make_array};
use arrow_row::{RowConverter, SortField};
use arrow_schema::{DataType, Schema};
use arrow_select::concat::concat;
use arrow_select::dictionary::garbage_collect_any_dictionary;
use arrow_select::take::take;
use itertools::Itertools;
use vortex_arrow::fields::leaf_fields;

use crate::error::{Context, Result, foreign};
use crate::formats::leaves::{cast, map_columns, map_leaves};

/// For each dictionary of a schema, depth first, whether its values are in an order.
pub(super) fn has_order(schema: &Schema) -> Vec<bool> {
    let leaves = leaf_fields(schema).into_iter();
    let dictionaries = leaves.filter(|leaf| matches!(leaf.data_type(), DataType::Dictionary(..)));
    dictionaries.map(|leaf| leaf.dict_is_ordered() == Some(true)).collect()
}

/// The batch with what `replace` makes of each dictionary, given its position in [`has_order`] and
/// whether it is ordered. `None` keeps it.
pub(super) fn map_dictionaries(
    batch: &RecordBatch,
    mut replace: impl FnMut(usize, bool, &dyn AnyDictionaryArray) -> Result<Option<ArrayRef>>,
) -> Result<RecordBatch> {
    let mut orders = has_order(batch.schema_ref()).into_iter().enumerate();
    let mut rewrite = |array: &ArrayRef| {
        let Some(dictionary) = array.as_any_dictionary_opt() else { return Ok(None) };
        let (position, is_ordered) = orders.next().context("a batch does not match its schema")?;
        Ok(Some(replace(position, is_ordered, dictionary)?.unwrap_or_else(|| array.clone())))
    };
    map_columns(batch, |column| map_leaves(column, &mut rewrite))
}

pub(super) struct GrowingDictionary {
    /// The values, and then those that were added since they were last joined.
    parts: Vec<ArrayRef>,
    len: usize,
    /// The key of each value, by its row encoding. Empty until a second dictionary appears.
    keys: HashMap<Box<[u8]>, u64>,
}

impl GrowingDictionary {
    pub(super) fn new(values: ArrayRef) -> Self {
        Self { len: values.len(), parts: vec![values], keys: HashMap::new() }
    }

    /// Whether batches differ in their values, and those are more than a batch has rows.
    pub(super) fn has_grown_large(&self) -> bool {
        self.keys.len() > 1 << 16
    }

    pub(super) fn values(&mut self) -> Result<ArrayRef> {
        if self.parts.len() > 1 {
            let parts = self.parts.iter().map(AsRef::as_ref).collect_vec();
            self.parts = vec![concat(&parts).map_err(foreign)?];
        }
        Ok(self.parts[0].clone())
    }

    /// The same rows as `array`, with this dictionary.
    pub(super) fn encode(&mut self, array: &dyn AnyDictionaryArray) -> Result<ArrayRef> {
        if self.parts.len() == 1 && self.parts[0].to_data().ptr_eq(&array.values().to_data()) {
            return Ok(array.with_values(self.parts[0].clone()));
        }
        let keys = self.keys(array)?.to_data().into_builder();
        let data = keys.data_type(array.data_type().clone());
        Ok(make_array(data.child_data(vec![self.values()?.to_data()]).build().map_err(foreign)?))
    }

    /// The keys of the rows of `array` in this dictionary.
    pub(super) fn keys(&mut self, array: &dyn AnyDictionaryArray) -> Result<ArrayRef> {
        let (ours, theirs) = (self.parts[0].to_data(), array.values().to_data());
        if ours.ptr_eq(&theirs) || ours == theirs {
            return Ok(make_array(array.keys().to_data()));
        }
        let used = garbage_collect_any_dictionary(array).map_err(foreign)?;
        let used = used.as_any_dictionary();
        let keys = take(&self.intern(used.values())?, used.keys(), None).map_err(foreign)?;
        let key_type = used.keys().data_type();
        cast(&keys, key_type).ok().with_context(|| {
            format!(
                "an Arrow file has one dictionary for a column, and {key_type} keys cannot \
                 number its {} values; write Parquet or CSV instead",
                self.len
            )
        })
    }

    /// The key of each of `values`, of which the new ones are appended.
    fn intern(&mut self, values: &ArrayRef) -> Result<UInt64Array> {
        let converter =
            RowConverter::new(vec![SortField::new(values.data_type().clone())]).map_err(foreign)?;
        if self.keys.is_empty() {
            let rows = converter.convert_columns(&self.parts[..1]).map_err(foreign)?;
            self.keys = rows.iter().map(|row| row.data().into()).zip(0..).collect();
        }
        let mut added = Vec::new();
        let mut keys = Vec::with_capacity(values.len());
        for (row, index) in
            converter.convert_columns(slice::from_ref(values)).map_err(foreign)?.iter().zip(0_u64..)
        {
            keys.push(*self.keys.entry(row.data().into()).or_insert_with(|| {
                added.push(index);
                (self.len + added.len() - 1) as u64
            }));
        }
        if !added.is_empty() {
            self.len += added.len();
            self.parts.push(take(values, &UInt64Array::from(added), None).map_err(foreign)?);
        }
        Ok(keys.into())
    }
}
