//! Questions about Arrow fields, and the one walk through nested ones.

use std::slice;
use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef, Schema, TimeUnit};

use crate::UInt256;

/// The key in a field's metadata that marks nanoseconds as whole microseconds, with the value `us`.
pub(crate) const NEEDED_UNIT_KEY: &str = "vxc.parquet_unit";

/// The type of a field's values, whether or not they are in a dictionary.
pub fn value_type(field: &Field) -> &DataType {
    match field.data_type() {
        DataType::Dictionary(_, values) => values,
        other => other,
    }
}

/// The field with its [`value_type`].
pub fn without_dictionary(field: &Field) -> Field {
    field.clone().with_data_type(value_type(field).clone())
}

/// Whether a field holds integers, decimals, uint256 or floats.
pub fn is_number(field: &Field) -> bool {
    value_type(field).is_numeric() || UInt256::marks(field)
}

/// The scale of a field of exact numbers: integers, decimals or uint256.
pub fn exact_scale(field: &Field) -> Option<i8> {
    use DataType::{Decimal32, Decimal64, Decimal128, Decimal256};
    match value_type(field) {
        Decimal32(_, s) | Decimal64(_, s) | Decimal128(_, s) | Decimal256(_, s) => Some(*s),
        other => (other.is_integer() || UInt256::marks(field)).then_some(0),
    }
}

/// The type in microseconds of a timestamp in nanoseconds that is [marked](marked_as_microseconds).
pub fn needed_type(field: &Field) -> Option<DataType> {
    let DataType::Timestamp(TimeUnit::Nanosecond, zone) = field.data_type() else { return None };
    let is_marked = field.metadata().get(NEEDED_UNIT_KEY).is_some_and(|unit| unit == "us");
    is_marked.then(|| DataType::Timestamp(TimeUnit::Microsecond, zone.clone()))
}

/// Marks a timestamp in nanoseconds as holding only whole microseconds, as Spark's INT96 does.
pub fn marked_as_microseconds(mut field: Field) -> Field {
    field.metadata_mut().insert(NEEDED_UNIT_KEY, "us");
    field
}

/// The fields one level down in a list, a map or a struct. A dictionary has none.
pub fn child_fields(data_type: &DataType) -> &[FieldRef] {
    use DataType::*;
    match data_type {
        List(item) | LargeList(item) | ListView(item) | LargeListView(item) => {
            slice::from_ref(item)
        }
        FixedSizeList(item, _) | Map(item, _) | RunEndEncoded(_, item) => slice::from_ref(item),
        Struct(fields) => fields,
        _ => &[],
    }
}

/// The type with each of its [`child_fields`] replaced.
pub fn map_child_fields(
    data_type: &DataType,
    mut map: impl FnMut(&FieldRef) -> FieldRef,
) -> DataType {
    use DataType::*;
    let mut mapped = data_type.clone();
    match &mut mapped {
        List(item) | LargeList(item) | ListView(item) | LargeListView(item) => *item = map(item),
        FixedSizeList(item, _) | Map(item, _) | RunEndEncoded(_, item) => *item = map(item),
        Struct(fields) => *fields = fields.iter().map(map).collect(),
        _ => {}
    }
    mapped
}

/// The schema with what `map` makes of each of its [`leaf_fields`]. It is also given the name of the
/// leaf's column.
pub fn map_leaf_fields(schema: &Schema, mut map: impl FnMut(&str, &Field) -> Field) -> Schema {
    fn visit(field: &FieldRef, map: &mut dyn FnMut(&Field) -> Field) -> FieldRef {
        if is_leaf(field) {
            return Arc::new(map(field));
        }
        let data_type = map_child_fields(field.data_type(), |child| visit(child, map));
        Arc::new(Field::clone(field).with_data_type(data_type))
    }
    let columns = schema.fields().iter();
    let columns = columns.map(|column| visit(column, &mut |leaf| map(column.name(), leaf)));
    Schema::new_with_metadata(columns.collect::<Vec<_>>(), schema.metadata().clone())
}

/// The fields that hold no others, depth first.
pub fn leaf_fields(schema: &Schema) -> Vec<&FieldRef> {
    fn visit(field: &FieldRef) -> Vec<&FieldRef> {
        let children = child_fields(field.data_type());
        if is_leaf(field) { vec![field] } else { children.iter().flat_map(visit).collect() }
    }
    schema.fields().iter().flat_map(visit).collect()
}

fn is_leaf(field: &Field) -> bool {
    child_fields(field.data_type()).is_empty() && !matches!(field.data_type(), DataType::Struct(_))
}
