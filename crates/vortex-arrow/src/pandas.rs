//! Keeps true what pandas records in a schema's metadata.
//!
//! Under the key `pandas`, pyarrow stores the dtype of each column of a frame, and its index: the
//! names of columns, or a range of labels. Reading applies them unchecked, so stale metadata puts
//! labels on other rows or fails, and without any, nullable integers become floats.

use std::collections::HashMap;

use arrow_schema::{DataType, Schema};
use serde_json::{Map, Value, json};

const KEY: &str = "pandas";

type Description = Map<String, Value>;

/// The schema for rows that were chosen, reordered or joined by others: without a range of labels.
pub fn without_row_labels(schema: Schema) -> Schema {
    let description = description_of(&schema).map(|mut description| {
        if let Some(Value::Array(levels)) = description.get_mut("index_columns") {
            levels.retain(Value::is_string);
        }
        description
    });
    described(schema, description)
}

/// `schema` with the metadata of the one whose columns were cast to its types.
pub fn after_cast(before: &Schema, schema: Schema) -> Schema {
    match before.fields() == schema.fields() {
        true => schema,
        false => merge(&[before], schema),
    }
}

/// `schema` with the metadata of those whose rows it holds together.
pub fn after_union(parts: &[&Schema], schema: Schema) -> Schema {
    without_row_labels(merge(parts, schema))
}

fn merge(sources: &[&Schema], schema: Schema) -> Schema {
    let sources = sources.iter().filter_map(|source| Some((*source, description_of(source)?)));
    let (sources, descriptions): (Vec<_>, Vec<_>) = sources.unzip();
    let Some(mut merged) = descriptions.first().cloned() else { return described(schema, None) };
    merged.retain(|key, value| descriptions.iter().all(|other| other.get(key) == Some(value)));
    merged.entry("index_columns").or_insert(json!([]));

    let types = types_by_name(&schema);
    let mut columns = Map::new();
    for (source, description) in sources.into_iter().zip(&descriptions) {
        let old_types = types_by_name(source);
        for column in description.get("columns").and_then(Value::as_array).into_iter().flatten() {
            let Some(name) = column["field_name"].as_str().or(column["name"].as_str()) else {
                continue;
            };
            // A file does not hold the keys of its partition, which keep their types.
            let column = match (old_types.get(name), types.get(name)) {
                (Some(old), Some(new)) if old != new => retyped(column.clone(), new),
                _ => column.clone(),
            };
            if !columns.contains_key(name) || is_nullable_integer(&column) {
                columns.insert(name.to_owned(), column);
            }
        }
    }
    merged.insert("columns".to_owned(), columns.into_values().collect());
    described(schema, Some(merged))
}

/// A nullable integer stays one. For any other column, `object` leaves the dtype to pyarrow.
fn retyped(mut column: Value, to: &DataType) -> Value {
    // Arrow and pandas have the same names for these.
    let is_integer = to.is_integer() && is_nullable_integer(&column);
    let dtype = if is_integer { to.to_string() } else { "object".to_owned() };
    column["pandas_type"] = dtype.to_lowercase().into();
    column["numpy_type"] = dtype.into();
    column["metadata"] = Value::Null;
    column
}

fn is_nullable_integer(column: &Value) -> bool {
    let dtype = column["numpy_type"].as_str().unwrap_or_default();
    let is_in_arrow =
        dtype.ends_with("[pyarrow]") && dtype.trim_start_matches('u').starts_with("int");
    is_in_arrow || dtype.parse().is_ok_and(|dtype: DataType| dtype.is_integer())
}

fn types_by_name(schema: &Schema) -> HashMap<&str, &DataType> {
    schema.fields().iter().map(|field| (field.name().as_str(), field.data_type())).collect()
}

fn description_of(schema: &Schema) -> Option<Description> {
    serde_json::from_str(schema.metadata().get(KEY)?).ok()
}

fn described(mut schema: Schema, description: Option<Description>) -> Schema {
    match description {
        Some(description) => schema.metadata.insert(KEY, Value::from(description).to_string()),
        None => schema.metadata.remove(KEY),
    };
    schema
}
