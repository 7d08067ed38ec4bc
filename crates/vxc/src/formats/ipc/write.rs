//! Writes Arrow IPC files.

use std::collections::HashMap;
use std::io::BufWriter;
use std::sync::Arc;

use anyhow::{Context, Result};
use arrow_array::cast::AsArray;
use arrow_array::{AnyDictionaryArray, Array, ArrayRef, RecordBatch, UInt64Array, make_array};
use arrow_ipc::writer::{DictionaryHandling, FileWriter, IpcWriteOptions};
use arrow_row::{RowConverter, SortField};
use arrow_schema::Schema;
use arrow_select::concat::concat;
use arrow_select::dictionary::garbage_collect_any_dictionary;
use arrow_select::take::take;

use crate::formats::leaves::{cast, map_columns, map_leaves};
use crate::formats::sink::{Output, Sink};

pub(in crate::formats) struct IpcSink<'a> {
    /// The buffer gathers headers and padding. Columns are larger, and bypass it.
    writer: FileWriter<BufWriter<Output<'a>>>,
    /// One for each dictionary in the schema, depth first.
    dictionaries: Vec<GrowingDictionary>,
}

impl<'a> IpcSink<'a> {
    pub(in crate::formats) fn new(out: Output<'a>, schema: &Schema) -> Result<Self> {
        let options =
            IpcWriteOptions::default().with_dictionary_handling(DictionaryHandling::Delta);
        let writer = FileWriter::try_new_with_options(BufWriter::new(out), schema, options)?;
        Ok(Self { writer, dictionaries: Vec::new() })
    }
}

impl Sink for IpcSink<'_> {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let mut position = 0;
        let mut unify = |array: &ArrayRef| {
            let Some(array) = array.as_any_dictionary_opt() else { return Ok(None) };
            if position == self.dictionaries.len() {
                self.dictionaries.push(GrowingDictionary::new(array.values().clone()));
            }
            position += 1;
            self.dictionaries[position - 1].encode(array).map(Some)
        };
        let batch = map_columns(batch, |column| map_leaves(column, &mut unify))?;
        Ok(self.writer.write(&batch)?)
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        Ok(self.writer.finish()?)
    }
}

/// The one dictionary that a file has for a field: it may be extended, but never replaced.
struct GrowingDictionary {
    values: ArrayRef,
    /// The key of each value, by its row encoding. Empty until a second dictionary appears.
    keys: HashMap<Box<[u8]>, u64>,
}

impl GrowingDictionary {
    fn new(values: ArrayRef) -> Self {
        Self { values, keys: HashMap::new() }
    }

    /// The same values as `array`, with keys into this dictionary.
    fn encode(&mut self, array: &dyn AnyDictionaryArray) -> Result<ArrayRef> {
        let (ours, theirs) = (self.values.to_data(), array.values().to_data());
        if ours.ptr_eq(&theirs) || ours == theirs {
            return Ok(array.with_values(self.values.clone()));
        }
        let used = garbage_collect_any_dictionary(array)?;
        let used = used.as_any_dictionary();
        let keys = take(&self.intern(used.values())?, used.keys(), None)?;
        let key_type = used.keys().data_type();
        let keys = cast(&keys, key_type).ok().with_context(|| {
            format!(
                "an Arrow file has one dictionary for a column, and {key_type} keys cannot \
                 number its {} values; write Parquet or CSV instead",
                self.values.len()
            )
        })?;
        let encoded = keys.to_data().into_builder().data_type(array.data_type().clone());
        Ok(make_array(encoded.child_data(vec![self.values.to_data()]).build()?))
    }

    /// The key of each of `values`, of which the new ones are appended.
    fn intern(&mut self, values: &ArrayRef) -> Result<UInt64Array> {
        let converter = RowConverter::new(vec![SortField::new(values.data_type().clone())])?;
        if self.keys.is_empty() {
            let rows = converter.convert_columns(&[Arc::clone(&self.values)])?;
            self.keys = rows.iter().map(|row| row.data().into()).zip(0..).collect();
        }
        let mut added = Vec::new();
        let mut keys = Vec::with_capacity(values.len());
        for (row, index) in converter.convert_columns(&[Arc::clone(values)])?.iter().zip(0_u64..) {
            keys.push(*self.keys.entry(row.data().into()).or_insert_with(|| {
                added.push(index);
                (self.values.len() + added.len() - 1) as u64
            }));
        }
        if !added.is_empty() {
            let added = take(values, &UInt64Array::from(added), None)?;
            self.values = concat(&[&self.values, &added])?;
        }
        Ok(keys.into())
    }
}
