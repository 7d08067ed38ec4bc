use arrow_schema::{DataType, Field, Schema};
use serde_json::{Value, json};
use vortex_arrow::pandas::{after_cast, after_union, without_row_labels};

fn plain(data_type: DataType) -> Schema {
    Schema::new(vec![Field::new("n", data_type, true)])
}

fn frame(data_type: DataType, dtype: &str, index: Value) -> Schema {
    let column = json!({"name": "n", "field_name": "n", "numpy_type": dtype});
    let description = json!({"index_columns": [index], "columns": [column]});
    let mut schema = plain(data_type);
    schema.metadata.insert("pandas", description.to_string());
    schema
}

fn labels(stop: u64) -> Value {
    json!({"kind": "range", "name": null, "start": 10, "stop": stop, "step": 1})
}

/// The dtype of the column, and the levels of the index.
fn described(schema: &Schema) -> (Value, Value) {
    let description: Value = serde_json::from_str(schema.metadata.get("pandas").unwrap()).unwrap();
    (description["columns"][0]["numpy_type"].clone(), description["index_columns"].clone())
}

#[test]
fn chosen_rows_lose_a_range_of_labels_and_keep_an_index_column() {
    let ranged = without_row_labels(frame(DataType::Int64, "Int64", labels(12)));
    assert_eq!(described(&ranged), (json!("Int64"), json!([])));
    let indexed = without_row_labels(frame(DataType::Int64, "int64", json!("n")));
    assert_eq!(described(&indexed).1, json!(["n"]));
}

#[test]
fn a_cast_changes_the_dtype_and_keeps_the_labels() {
    let before = frame(DataType::Int64, "Int64", labels(12));
    for (to, dtype) in [(DataType::UInt32, "UInt32"), (DataType::Utf8, "object")] {
        assert_eq!(described(&after_cast(&before, plain(to))), (json!(dtype), json!([labels(12)])));
    }
    assert_eq!(after_cast(&before, before.clone()), before);
}

#[test]
fn an_integer_that_is_nullable_in_any_part_stays_so() {
    let nullable = frame(DataType::Int32, "Int32", labels(12));
    let other = frame(DataType::Int64, "int64", labels(11));
    for parts in [[&nullable, &other], [&other, &nullable], [&plain(DataType::Int64), &nullable]] {
        let union = after_union(&parts, plain(DataType::Int64));
        assert_eq!(described(&union), (json!("Int64"), json!([])));
    }
}

#[test]
fn metadata_that_cannot_be_read_is_dropped() {
    for text in ["{", "[]"] {
        let mut schema = plain(DataType::Int64);
        schema.metadata.insert("pandas", text);
        assert_eq!(without_row_labels(schema), plain(DataType::Int64));
    }
}
