//! Drops the categories that no row has from ordered dictionaries.
//!
//! Which those are is known only after the last row, and their order forbids adding them as they
//! come. So the rows wait in a temporary file.

use std::collections::BTreeSet;
use std::io::Seek;
use std::iter;

use arrow_array::cast::AsArray;
use arrow_array::types::UInt64Type;
use arrow_array::{AnyDictionaryArray, Array, ArrayRef, RecordBatch, UInt64Array, make_array};
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::DataType;
use arrow_select::take::take;
use itertools::Itertools;

use super::dictionary::{GrowingDictionary, has_order, map_dictionaries};
use crate::error::{Result, foreign};
use crate::formats::leaves::cast;
use crate::formats::source::{Batches, Source};

impl Source {
    /// The same rows, whose ordered dictionaries have only the values that some row has.
    ///
    /// Rows that were chosen need this before they are written as Arrow, which keeps all values of
    /// an ordered dictionary. The first batch then comes once the last has been read.
    #[must_use]
    pub fn without_unused_categories(self) -> Self {
        if !has_order(&self.schema).contains(&true) {
            return self;
        }
        let (schema, batches) = (self.schema.clone(), self.batches);
        let trimmed = iter::once_with(move || trimmed(&schema, batches)).flatten_ok();
        Self { batches: Box::new(trimmed.map(Result::flatten)), ..self }
    }
}

/// All values of a dictionary, and the keys of those that rows have.
struct Categories {
    all: GrowingDictionary,
    used: BTreeSet<u64>,
}

impl Categories {
    fn keys(&mut self, array: &dyn AnyDictionaryArray) -> Result<UInt64Array> {
        Ok(cast(&self.all.keys(array)?, &DataType::UInt64)?.as_primitive::<UInt64Type>().clone())
    }
}

fn trimmed(schema: &arrow_schema::Schema, batches: Batches) -> Result<Batches> {
    let mut dictionaries: Vec<Option<Categories>> =
        has_order(schema).iter().map(|_| None).collect();
    let mut file = tempfile::tempfile()?;
    let mut spool = StreamWriter::try_new_buffered(&mut file, schema).map_err(foreign)?;
    for batch in batches {
        let batch = map_dictionaries(&batch?, |position, is_ordered, array| {
            if is_ordered {
                let categories = dictionaries[position].get_or_insert_with(|| Categories {
                    all: GrowingDictionary::new(array.values().clone()),
                    used: BTreeSet::new(),
                });
                let keys = categories.keys(array)?;
                categories.used.extend(keys.iter().flatten());
            }
            Ok(None)
        })?;
        spool.write(&batch).map_err(foreign)?;
    }
    spool.finish().and_then(|()| spool.flush()).map_err(foreign)?;
    drop(spool);
    file.rewind()?;

    let kept = |categories: &mut Option<Categories>| -> Result<_> {
        let Some(Categories { all, used }) = categories else { return Ok(None) };
        let used = UInt64Array::from_iter_values(used.iter().copied());
        Ok(Some((take(&all.values()?, &used, None).map_err(foreign)?, used)))
    };
    let kept: Vec<_> = dictionaries.iter_mut().map(kept).try_collect()?;
    let mut renumber = move |batch: RecordBatch| {
        map_dictionaries(&batch, |position, _, array| {
            let (Some(categories), Some((values, used))) =
                (&mut dictionaries[position], &kept[position])
            else {
                return Ok(None);
            };
            let keys = categories.keys(array)?;
            let keys = keys.unary_opt::<_, UInt64Type>(|key| {
                Some(used.values().binary_search(&key).ok()? as u64)
            });
            let keys = cast(&(std::sync::Arc::new(keys) as ArrayRef), array.keys().data_type())?;
            let data = keys.to_data().into_builder().data_type(array.data_type().clone());
            Ok(Some(make_array(data.child_data(vec![values.to_data()]).build().map_err(foreign)?)))
        })
    };
    let spooled = StreamReader::try_new_buffered(file, None).map_err(foreign)?;
    Ok(Box::new(spooled.map(move |batch| renumber(batch.map_err(foreign)?))))
}
