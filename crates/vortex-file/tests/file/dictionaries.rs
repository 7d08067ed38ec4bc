//! Arrow dictionaries whose batches differ, and ordered ones.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int8Type;
use arrow_array::*;
use arrow_schema::{DataType, Field, Schema};
use vortex_file::{Predicate, VortexFile, WriteOptions, WriteSummary};

use crate::support::*;

fn dictionary(values: &[impl AsRef<str>], keys: impl IntoIterator<Item = i8>) -> ArrayRef {
    let values = StringArray::from_iter_values(values);
    Arc::new(DictionaryArray::<Int8Type>::new(Int8Array::from_iter_values(keys), Arc::new(values)))
}

fn field(ordered: bool) -> Field {
    Field::new_dictionary("x", DataType::Int8, DataType::Utf8, false).with_dict_is_ordered(ordered)
}

fn write_all(field: Field, batches: &[ArrayRef]) -> (VortexFile, WriteSummary) {
    let (schema, mut bytes) = (Arc::new(Schema::new(vec![field])), Vec::new());
    let mut writer = WriteOptions::new().writer(&mut bytes, schema.clone()).unwrap();
    for column in batches {
        let batch = RecordBatch::try_new(schema.clone(), vec![column.clone()]).unwrap();
        writer.write_batch(&batch).unwrap();
    }
    let summary = writer.finish().unwrap();
    (open(bytes), summary)
}

/// The dictionary's values, and those of the rows.
fn contents(array: &ArrayRef) -> (Vec<&str>, Vec<&str>) {
    let array = array.as_any_dictionary();
    let values: Vec<_> = array.values().as_string::<i32>().iter().flatten().collect();
    let rows = array.normalized_keys().into_iter().map(|key| values[key]).collect();
    (values, rows)
}

fn only_batch(scan: vortex_file::Scan) -> RecordBatch {
    let batches: Vec<_> = scan.batches().unwrap().map(Result::unwrap).collect();
    assert_eq!(batches.len(), 1);
    batches[0].clone()
}

#[test]
fn keys_grow_only_when_they_cannot_number_the_values_of_all_batches() {
    let names: Vec<_> = (0..200).map(|number| format!("name {number}")).collect();
    for (second, keys) in [(28, DataType::Int8), (29, DataType::Int16), (100, DataType::Int16)] {
        let parts = [&names[..100], &names[second..second + 100]];
        let (file, _) = write_all(field(false), &parts.map(|part| dictionary(part, 0..100)));
        let batch = only_batch(file.scan());
        assert_eq!(batch["x"].as_any_dictionary().keys().data_type(), &keys);
        assert_eq!(contents(&batch["x"]).1, parts.concat());
    }
}

#[test]
fn an_ordered_dictionary_keeps_its_order_and_its_unused_values() {
    let levels = ["none", "low", "mid", "high"];
    let (file, summary) = write_all(field(true), &[dictionary(&levels, [3, 1, 2])]);
    assert!(summary.unordered_dictionaries.is_empty());
    assert_eq!(file.schema().unwrap().field(0).dict_is_ordered(), Some(true));
    assert_eq!(
        contents(&only_batch(file.scan())["x"]),
        (levels.into(), vec!["high", "low", "mid"])
    );
    let mid = only_batch(file.scan().with_predicate(Predicate::is_in("x", ["mid"])));
    assert_eq!(contents(&mid["x"]), (levels.into(), vec!["mid"]));
}

#[test]
fn the_orders_of_batches_are_merged_within_a_list_too() {
    let item = Arc::new(field(true));
    let list = |values: &[&str]| -> ArrayRef {
        let lists = ListArray::from_iter_primitive::<Int8Type, _, _>([Some([Some(0), Some(0)])]);
        let offsets = lists.offsets().clone();
        Arc::new(ListArray::new(item.clone(), offsets, dictionary(values, [1, 0]), None))
    };
    let batches = [list(&["mid", "high"]), list(&["low", "high"]), list(&["low", "mid"])];
    let (file, _) = write_all(Field::new_list("x", item.clone(), false), &batches);
    let batch = only_batch(file.scan());
    let (values, rows) = contents(batch["x"].as_list::<i32>().values());
    assert_eq!(values, ["low", "mid", "high"]);
    assert_eq!(rows, ["high", "mid", "high", "low", "mid", "low"]);
}

#[test]
fn orders_that_disagree_are_dropped_and_reported() {
    let batches = [dictionary(&["a", "b"], [0]), dictionary(&["b", "a"], [0])];
    let (file, summary) = write_all(field(true), &batches);
    assert_eq!(summary.unordered_dictionaries, ["x"]);
    assert_eq!(file.schema().unwrap().field(0).dict_is_ordered(), Some(false));
    assert_eq!(contents(&only_batch(file.scan())["x"]).1, ["a", "b"]);
}

#[test]
fn a_batch_may_stand_for_more_bytes_than_one_array_holds() {
    // A sink that stops the writer early, since all 2.8 GB would take long.
    let (values, mut room) = (["a", "b"].map(|letter| letter.repeat(40_000)), [0; 1000]);
    let column = dictionary(&values, (0..70_000).map(|row| (row % 2) as i8));
    let batch = RecordBatch::try_new(Schema::new(vec![field(false)]).into(), vec![column]).unwrap();
    let options = WriteOptions::new().with_chunk_rows(4).with_threads(1);
    let mut writer = options.writer(&mut room[..], batch.schema()).unwrap();
    let error = writer.write_batch(&batch).unwrap_err();
    assert_eq!(error.kind(), vortex_array_core::ErrorKind::Io(std::io::ErrorKind::WriteZero));
}

#[test]
fn chosen_rows_bring_no_other_value_of_an_ordered_dictionary() {
    let metadata = [("_PL_ENUM_VALUES2".to_owned(), "5;carol6;secret5;alice".to_owned())];
    let schema = Schema::new(vec![field(true).with_metadata(metadata)]);
    let clients = dictionary(&["carol", "secret", "alice"], [1, 2, 0, 2]).slice(1, 3);
    let batch = RecordBatch::try_new(schema.into(), vec![clients]).unwrap();
    let bytes = write(WriteOptions::new().with_unused_categories(false), &batch);
    assert!(!bytes.windows(6).any(|window| window == b"secret"));
    assert_eq!(
        contents(&only_batch(open(bytes).scan())["x"]),
        (vec!["carol", "alice"], vec!["alice", "carol", "alice"])
    );
}
