//! Gathers JSON values into arrays that have text at their leaves.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::builder::StringBuilder;
use arrow_array::{Array, ArrayRef, ListArray, NullArray, StructArray};
use arrow_buffer::{NullBufferBuilder, OffsetBuffer};
use arrow_schema::{DataType, Field, Fields};
use itertools::Itertools;
use serde_json::value::RawValue;

use super::value::{Members, Value};
use crate::error::{Context, Result, bail, foreign};
use crate::formats::batching::check_value_size;

/// What a slot is counted as, which is the widest type that it may be cast to.
const SLOT_BYTES: usize = 32;
const UNEXPECTED: &str = "a value differs from the one that the first pass saw";

enum Column {
    Nulls(usize),
    Text(StringBuilder),
    List { items: Box<Column>, lengths: Vec<usize>, nulls: NullBufferBuilder },
    Struct(Objects),
}

/// The columns of a struct, or of the table.
pub(super) struct Objects {
    columns: Vec<(String, Column)>,
    positions: HashMap<String, usize>,
    nulls: NullBufferBuilder,
}

impl Objects {
    pub(super) fn new(fields: &Fields) -> Self {
        let names = || fields.iter().map(|field| field.name().clone());
        Self {
            columns: names().zip(fields.iter().map(|f| Column::new(f.data_type()))).collect(),
            positions: names().zip(0..).collect(),
            nulls: NullBufferBuilder::new(0),
        }
    }

    /// Appends an object or a null, and returns the most bytes that it takes once it is cast.
    pub(super) fn append(&mut self, members: Option<Members<'_>>) -> Result<usize> {
        self.nulls.append(members.is_some());
        let mut values = vec![None; self.columns.len()];
        for (guess, (key, value)) in members.unwrap_or_default().0.into_iter().enumerate() {
            let is_in_place = self.columns.get(guess).is_some_and(|(name, _)| *name == key);
            let position = if is_in_place { Some(&guess) } else { self.positions.get(&*key) };
            values[*position.context(UNEXPECTED)?] = Some(value);
        }
        self.columns.iter_mut().zip(values).map(|((_, column), value)| column.append(value)).sum()
    }

    /// Takes the objects so far.
    pub(super) fn take(&mut self) -> Result<StructArray> {
        let arrays: Vec<_> =
            self.columns.iter_mut().map(|(_, column)| column.take()).try_collect()?;
        let fields = self.columns.iter().zip(&arrays);
        let fields = fields.map(|((name, _), a)| Field::new(name, a.data_type().clone(), true));
        let length = self.nulls.len();
        StructArray::try_new_with_length(fields.collect(), arrays, self.nulls.finish(), length)
            .map_err(foreign)
    }
}

impl Column {
    fn new(data_type: &DataType) -> Self {
        match data_type {
            DataType::Null => Self::Nulls(0),
            DataType::List(item) => Self::List {
                items: Box::new(Self::new(item.data_type())),
                lengths: Vec::new(),
                nulls: NullBufferBuilder::new(0),
            },
            DataType::Struct(fields) => Self::Struct(Objects::new(fields)),
            _ => Self::Text(StringBuilder::with_capacity(0, 0)),
        }
    }

    fn append(&mut self, raw: Option<&RawValue>) -> Result<usize> {
        let value = raw.map_or(Ok(Value::Null), Value::parse)?;
        let json = raw.map_or("", RawValue::get);
        let mut bytes = SLOT_BYTES;
        match (self, value) {
            (Self::Nulls(count), Value::Null) => *count += 1,
            (Self::Text(texts), Value::Null) => texts.append_null(),
            (Self::Text(texts), value) => {
                texts.append_value(if let Value::Text(text) = &value { text } else { json });
                bytes += json.len();
            }
            (Self::List { lengths, nulls, .. }, Value::Null) => {
                lengths.push(0);
                nulls.append_null();
            }
            (Self::List { items, lengths, nulls }, Value::List(values)) => {
                lengths.push(values.len());
                nulls.append_non_null();
                for value in values {
                    bytes += items.append(Some(value))?;
                    check_value_size(bytes)?;
                }
            }
            (Self::Struct(objects), Value::Null) => bytes += objects.append(None)?,
            (Self::Struct(objects), Value::Object(members)) => {
                bytes += objects.append(Some(members))?;
            }
            _ => bail!("{UNEXPECTED}"),
        }
        Ok(bytes)
    }

    fn take(&mut self) -> Result<ArrayRef> {
        Ok(match self {
            Self::Nulls(count) => Arc::new(NullArray::new(std::mem::take(count))),
            Self::Text(texts) => Arc::new(texts.finish()),
            Self::List { items, lengths, nulls } => {
                let (items, offsets) =
                    (items.take()?, OffsetBuffer::from_lengths(lengths.drain(..)));
                let item = Arc::new(Field::new_list_field(items.data_type().clone(), true));
                Arc::new(ListArray::try_new(item, offsets, items, nulls.finish()).map_err(foreign)?)
            }
            Self::Struct(objects) => Arc::new(objects.take()?),
        })
    }
}
