//! The values of ordered Arrow dictionaries. Rows are stored as plain values, so the order that a
//! dictionary gives them is kept beside the Arrow schema. The README has the format.

use std::collections::HashMap;
use std::slice;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, make_array};
use arrow_schema::{DataType, FieldRef, Schema};
use arrow_select::take::take;
use vortex_array_core::{DType, Error, Field, Nullability, Plain, Result, Scalar, bail};
use vortex_arrow::fields::child_fields;
use vortex_arrow::{from_arrow, to_arrow};

use super::schema::table_dtype;

pub(crate) const KEY: &str = "vxc.dictionary_orders";

/// The record of these values of each ordered dictionary of a schema, depth first.
pub(crate) fn encode(schema: &Schema, orders: Vec<Vec<Scalar>>) -> Result<Vec<u8>> {
    Scalar::List(orders.into_iter().map(Scalar::List).collect()).to_protobuf(&record_dtype(schema)?)
}

/// The orders of each column of a schema.
pub(crate) fn decode(bytes: &[u8], schema: &Schema) -> Result<Vec<Vec<Order>>> {
    let broken = |error: Error| error.context("the record of dictionary orders is broken");
    let record = Scalar::from_protobuf(bytes, &record_dtype(schema)?).map_err(broken)?;
    let mut lists = items(record).into_iter();
    let of_column = |column| {
        let orders = ordered_dictionaries(column).into_iter().zip(&mut lists);
        orders.map(|(types, values)| Order::new(types, items(values)).map_err(broken)).collect()
    };
    schema.fields().iter().map(of_column).collect()
}

fn items(list: Scalar) -> Vec<Scalar> {
    if let Scalar::List(items) = list { items } else { Vec::new() }
}

fn record_dtype(schema: &Schema) -> Result<DType> {
    let lists = schema.fields().iter().flat_map(ordered_dictionaries).map(|(_, values)| {
        Ok(Field::new("", DType::List(dtype_of(values)?.into(), Nullability::NonNullable)))
    });
    lists.collect::<Result<Vec<_>>>().map(table_dtype)
}

/// The types of the keys and the values of each ordered dictionary in a field, depth first.
fn ordered_dictionaries(field: &FieldRef) -> Vec<(&DataType, &DataType)> {
    match field.data_type() {
        DataType::Dictionary(keys, values) if is_ordered(field) => vec![(keys, values)],
        other => child_fields(other).iter().flat_map(ordered_dictionaries).collect(),
    }
}

pub(crate) fn is_ordered(field: &FieldRef) -> bool {
    field.dict_is_ordered() == Some(true)
}

/// The nullable dtype of an Arrow type.
fn dtype_of(data_type: &DataType) -> Result<DType> {
    let column = arrow_schema::Field::new("", data_type.clone(), true);
    let table = vortex_arrow::dtype_from_schema(&Schema::new(vec![column]))?;
    let Some([column]) = table.fields() else { bail!("{table} is not one column") };
    Ok(column.dtype.clone())
}

pub(crate) fn scalars_of(values: &ArrayRef) -> Result<Vec<Scalar>> {
    Ok(from_arrow(values, &dtype_of(values.data_type())?)?.scalars().collect())
}

fn array_of(scalars: &[Scalar], data_type: &DataType) -> Result<ArrayRef> {
    to_arrow(&Plain::from_scalars(&dtype_of(data_type)?, scalars)?, data_type)
}

/// One ordered dictionary.
pub(crate) struct Order {
    key_type: DataType,
    values: ArrayRef,
    keys: HashMap<Scalar, u64>,
}

impl Order {
    fn new((key_type, value_type): (&DataType, &DataType), values: Vec<Scalar>) -> Result<Self> {
        Ok(Self {
            key_type: key_type.clone(),
            values: array_of(&values, value_type)?,
            keys: values.into_iter().zip(0..).collect(),
        })
    }

    /// The same rows of a dictionary array, with keys into these values.
    fn apply(&self, array: &ArrayRef) -> Result<ArrayRef> {
        let dictionary = array.as_any_dictionary();
        let key = |value| self.keys.get(value).map(|&key| Scalar::Int(key.into()));
        let keys: Option<Vec<_>> = scalars_of(dictionary.values())?.iter().map(key).collect();
        let Some(keys) = keys else { bail!("an ordered dictionary lacks the value of a row") };
        let keys = take(&array_of(&keys, &self.key_type)?, dictionary.keys(), None);
        let data = keys.map_err(Error::invalid)?.to_data().into_builder();
        let data =
            data.data_type(array.data_type().clone()).child_data(vec![self.values.to_data()]);
        data.build().map(make_array).map_err(Error::invalid)
    }
}

/// Gives each ordered dictionary within a column the next of the `orders`.
pub(crate) fn restore(
    array: ArrayRef,
    field: &FieldRef,
    orders: &mut slice::Iter<'_, Order>,
) -> Result<ArrayRef> {
    if orders.len() == 0 {
        return Ok(array);
    }
    if is_ordered(field)
        && let Some(order) = orders.next()
    {
        return order.apply(&array);
    }
    let (fields, data) = (child_fields(field.data_type()), array.to_data());
    if fields.is_empty() {
        return Ok(array);
    }
    let children = data
        .child_data()
        .iter()
        .zip(fields)
        .map(|(child, field)| Ok(restore(make_array(child.clone()), field, orders)?.to_data()));
    let children = children.collect::<Result<_>>()?;
    data.into_builder().child_data(children).build().map(make_array).map_err(Error::invalid)
}
