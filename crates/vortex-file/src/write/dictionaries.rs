//! Follows the Arrow dictionaries of a table from batch to batch.
//!
//! Each batch may bring other values, but a scan mixes the rows of all. So the file's schema needs
//! keys that can number every value, and for an ordered dictionary one order of them all.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap, HashMap, HashSet};
use std::slice;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, RecordBatch, make_array};
use arrow_schema::{DataType, FieldRef, Schema};
use vortex_array_core::{Plain, Result, Scalar, Values};
use vortex_arrow::fields::{child_fields, map_child_fields};

use crate::format::orders::{is_ordered, scalars_of};

/// The most values of one dictionary that are followed, and their most bytes.
const MAX_VALUES: usize = 1 << 20;
const MAX_BYTES: usize = 64 << 20;

/// The start of the keys under which Polars repeats the values of an enum in its field's metadata.
const POLARS_ENUM_VALUES: &str = "_PL_ENUM_VALUES";

pub(crate) struct Dictionaries {
    schema: Arc<Schema>,
    /// For each column, one for each of its dictionaries, depth first.
    columns: Vec<Vec<Dictionary>>,
}

/// The schema that suits all the batches.
pub(crate) struct Settled {
    pub(crate) schema: Schema,
    /// The values of each dictionary that is ordered there, depth first.
    pub(crate) orders: Vec<Vec<Scalar>>,
    /// The columns with a dictionary that is no longer ordered.
    pub(crate) unordered: Vec<String>,
}

impl Dictionaries {
    pub(crate) fn new(schema: Arc<Schema>) -> Self {
        let columns = schema.fields().iter().map(dictionaries_in).collect();
        Self { schema, columns }
    }

    /// Ordered dictionaries then keep only the values that [`mark_used`](Self::mark_used) meets.
    pub(crate) fn dropping_unused(mut self) -> Self {
        let ordered = self.columns.iter_mut().flatten().filter(|dictionary| dictionary.ordered);
        ordered.for_each(|dictionary| dictionary.used = Some(HashSet::new()));
        self
    }

    /// Notes the values of rows that are written.
    pub(crate) fn mark_used(&mut self, table: &Plain) -> Result<()> {
        let Values::Struct(rows) = table.values() else { return Ok(()) };
        let columns = self.schema.fields().iter().zip(&mut self.columns).zip(rows);
        for ((field, dictionaries), rows) in columns {
            if dictionaries.iter().any(|dictionary| dictionary.used.is_some()) {
                mark_used(field, rows, &mut dictionaries.iter_mut())?;
            }
        }
        Ok(())
    }

    pub(crate) fn observe(&mut self, batch: &RecordBatch) -> Result<()> {
        let columns = self.schema.fields().iter().zip(&mut self.columns).zip(batch.columns());
        for ((field, dictionaries), array) in columns {
            if !dictionaries.is_empty() {
                observe(field, Some(array), &mut dictionaries.iter_mut())?;
            }
        }
        Ok(())
    }

    /// Notes rows that came without dictionaries.
    pub(crate) fn observe_plain_rows(&mut self) {
        self.columns.iter_mut().flatten().for_each(|dictionary| dictionary.incomplete = true);
    }

    pub(crate) fn settle(&self) -> Settled {
        let (mut orders, mut unordered) = (Vec::new(), Vec::new());
        let fields = self.schema.fields().iter().zip(&self.columns).map(|(field, dictionaries)| {
            let known = orders.len();
            let settled = settle(field, &mut dictionaries.iter(), &mut orders);
            if orders.len() - known < dictionaries.iter().filter(|found| found.ordered).count() {
                unordered.push(field.name().clone());
            }
            settled
        });
        let fields: Vec<_> = fields.collect();
        let schema = Schema::new_with_metadata(fields, self.schema.metadata().clone());
        Settled { schema, orders, unordered }
    }
}

fn dictionaries_in(field: &FieldRef) -> Vec<Dictionary> {
    match field.data_type() {
        DataType::Dictionary(keys, _) => {
            let narrow = keys.primitive_width() < Some(size_of::<u32>());
            vec![Dictionary { ordered: is_ordered(field), narrow, ..Dictionary::default() }]
        }
        other => child_fields(other).iter().flat_map(dictionaries_in).collect(),
    }
}

fn observe(
    field: &FieldRef,
    array: Option<&ArrayRef>,
    dictionaries: &mut slice::IterMut<'_, Dictionary>,
) -> Result<()> {
    if let DataType::Dictionary(..) = field.data_type()
        && let Some(dictionary) = dictionaries.next()
    {
        match array.and_then(|array| array.as_any_dictionary_opt()) {
            Some(array) => dictionary.observe(array.values())?,
            None => dictionary.incomplete = true,
        }
        return Ok(());
    }
    let data = array.filter(|array| array.as_any_dictionary_opt().is_none()).map(|a| a.to_data());
    for (index, field) in child_fields(field.data_type()).iter().enumerate() {
        let child = data.as_ref().and_then(|data| data.child_data().get(index).cloned());
        observe(field, child.map(make_array).as_ref(), dictionaries)?;
    }
    Ok(())
}

fn mark_used(
    field: &FieldRef,
    rows: &Plain,
    dictionaries: &mut slice::IterMut<'_, Dictionary>,
) -> Result<()> {
    match (field.data_type(), rows.values()) {
        (DataType::Dictionary(..), _) => {
            if let Some(Dictionary {
                used: Some(used), overflowed: false, incomplete: false, ..
            }) = dictionaries.next()
            {
                used.extend(rows.scalars());
            }
            Ok(())
        }
        (nested, values) => {
            let children = match values {
                Values::Struct(fields) => fields.clone(),
                Values::List(offsets, elements) => vec![elements.slice(offsets.span())?],
                Values::FixedSizeList(elements) => vec![Plain::clone(elements)],
                _ => Vec::new(),
            };
            let mut children = child_fields(nested).iter().zip(&children);
            children.try_for_each(|(field, rows)| mark_used(field, rows, dictionaries))
        }
    }
}

fn settle(
    field: &FieldRef,
    dictionaries: &mut slice::Iter<'_, Dictionary>,
    orders: &mut Vec<Vec<Scalar>>,
) -> FieldRef {
    let settled = field.as_ref().clone();
    if let DataType::Dictionary(keys, values) = field.data_type()
        && let Some(dictionary) = dictionaries.next()
    {
        let order = dictionary.order();
        let data_type = DataType::Dictionary(dictionary.key_type(keys).into(), values.clone());
        let mut settled = settled.with_data_type(data_type).with_dict_is_ordered(order.is_some());
        if dictionary.used.is_some()
            && order.as_ref().map(Vec::len) != Some(dictionary.numbers.len())
        {
            settled.metadata_mut().retain(|key, _| !key.starts_with(POLARS_ENUM_VALUES));
        }
        orders.extend(order);
        return settled.into();
    }
    let data_type =
        map_child_fields(field.data_type(), |child| settle(child, dictionaries, orders));
    settled.with_data_type(data_type).into()
}

#[derive(Default)]
struct Dictionary {
    ordered: bool,
    /// Whether the keys have fewer than 32 bits, and so may be too few.
    narrow: bool,
    /// The values of the last batch, and how often they have changed.
    last: Option<ArrayRef>,
    changes: usize,
    /// The number of each value, in the order of arrival.
    numbers: HashMap<Scalar, usize>,
    bytes: usize,
    /// The numbers of each pair of values that were neighbours in some batch.
    neighbours: BTreeSet<(usize, usize)>,
    /// The values that some row has, if only those are to be kept.
    used: Option<HashSet<Scalar>>,
    /// Whether there were too many values to follow.
    overflowed: bool,
    /// Whether some rows came without a dictionary.
    incomplete: bool,
}

impl Dictionary {
    fn observe(&mut self, values: &ArrayRef) -> Result<()> {
        let is_same = |last: &ArrayRef| last.to_data().ptr_eq(&values.to_data()) || last == values;
        if !(self.ordered || self.narrow) || self.last.as_ref().is_some_and(is_same) {
            return Ok(());
        }
        self.changes += usize::from(self.last.replace(values.clone()).is_some());
        self.overflowed |= values.len() > MAX_VALUES;
        if self.overflowed {
            return Ok(());
        }
        let (mut before, mut met) = (None, BTreeSet::new());
        for value in scalars_of(values)?.into_iter().filter(|value| *value != Scalar::Null) {
            let next = self.numbers.len();
            let number = *self.numbers.entry(value).or_insert_with_key(|value| {
                self.bytes += if let Scalar::Bytes(bytes) = value { bytes.len() } else { 0 };
                next
            });
            if self.ordered && met.insert(number) {
                self.neighbours.extend(before.replace(number).map(|before| (before, number)));
            }
        }
        let count = self.numbers.len().max(self.neighbours.len());
        self.overflowed = count > MAX_VALUES || self.bytes > MAX_BYTES;
        Ok(())
    }

    /// The given type, or the next wider one that can number all values.
    fn key_type(&self, given: &DataType) -> DataType {
        use DataType::{Int8, Int16, Int32, UInt8, UInt16, UInt32};
        let count = match self.overflowed {
            true if self.changes == 0 => 0,
            true => usize::MAX,
            false => self.numbers.len(),
        };
        match given {
            Int8 | Int16 if count > 1 << 15 => Int32,
            UInt8 | UInt16 if count > 1 << 16 => UInt32,
            Int8 if count > 1 << 7 => Int16,
            UInt8 if count > 1 << 8 => UInt16,
            _ => given.clone(),
        }
    }

    /// All values in an order that agrees with every batch, if there is one. It is a topological
    /// sort, in which the earlier arrival goes first where the batches leave a choice.
    fn order(&self) -> Option<Vec<Scalar>> {
        if !self.ordered || self.overflowed || self.incomplete {
            return None;
        }
        let mut values = vec![&Scalar::Null; self.numbers.len()];
        self.numbers.iter().for_each(|(value, &number)| values[number] = value);
        let mut waits_for = vec![0_usize; values.len()];
        self.neighbours.iter().for_each(|&(_, after)| waits_for[after] += 1);

        let mut ready: BinaryHeap<_> =
            (0..values.len()).filter(|&number| waits_for[number] == 0).map(Reverse).collect();
        let mut order = Vec::new();
        while let Some(Reverse(number)) = ready.pop() {
            order.push(values[number].clone());
            for &(_, after) in self.neighbours.range((number, 0)..(number + 1, 0)) {
                waits_for[after] -= 1;
                ready.extend((waits_for[after] == 0).then_some(Reverse(after)));
            }
        }
        let is_total = order.len() == values.len();
        order.retain(|value| self.used.as_ref().is_none_or(|used| used.contains(value)));
        is_total.then_some(order)
    }
}
