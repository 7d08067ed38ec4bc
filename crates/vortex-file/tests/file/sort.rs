//! The external sort.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Int8Type, Int64Type};
use arrow_array::*;
use arrow_schema::{Field, Schema};
use arrow_select::concat::concat_batches;
use arrow_select::take::take_record_batch;
use vortex_arrow::UInt256;
use vortex_file::Sorter;

use crate::support::{ledger, noise, table};

/// Memory for all rows, for a few runs, and for more runs than are merged at once.
const MEMORIES: [usize; 3] = [1 << 30, 1 << 17, 1 << 13];

fn sorted(batch: &RecordBatch, by: &[&str], memory: usize) -> RecordBatch {
    let mut sorter = Sorter::new(batch.schema(), by).unwrap().with_memory(memory);
    for start in (0..batch.num_rows()).step_by(300) {
        sorter.push(&batch.slice(start, 300.min(batch.num_rows() - start))).unwrap();
    }
    let batches = sorter.finish().unwrap();
    concat_batches(&batches.schema(), &batches.map(Result::unwrap).collect::<Vec<_>>()).unwrap()
}

fn ids(batch: &RecordBatch) -> Vec<i64> {
    batch["id"].as_primitive::<Int64Type>().values().to_vec()
}

#[test]
fn rows_come_in_stable_order_with_nulls_last_in_any_memory() {
    let batch = ledger(1000);
    let (notes, settled) = (batch["note"].as_string_view(), batch["settled"].as_boolean());
    let mut order: Vec<_> = (0..1000).collect();
    order.sort_by_key(|&row| {
        let note = notes.is_valid(row).then(|| notes.value(row));
        (note.is_none(), note, settled.is_null(row), settled.is_valid(row) && settled.value(row))
    });
    let order = UInt64Array::from_iter_values(order.into_iter().map(|row| row as u64));
    let wanted = take_record_batch(&batch, &order).unwrap();
    for &memory in &MEMORIES[..2] {
        assert_eq!(sorted(&batch, &["note", "settled"], memory), wanted, "{memory}");
    }
    let batch = batch.slice(0, 100);
    for key in batch.schema().fields() {
        let [whole, spilled] = [1 << 30, 1 << 15].map(|bytes| sorted(&batch, &[key.name()], bytes));
        assert_eq!(whole, spilled, "{key}");
    }
}

#[test]
fn long_keys_differ_only_at_their_ends() {
    let key =
        |row: usize| format!("{}{}", "x".repeat(noise(row) as usize % 3 * 50), noise(row) % 90);
    let batch = table([
        ("id", Arc::new(Int64Array::from_iter_values(0..2000))),
        ("key", Arc::new(StringArray::from_iter_values((0..2000).map(key)))),
    ]);
    let mut wanted: Vec<_> = (0..2000).collect();
    wanted.sort_by_key(|&row| key(row as usize));
    for memory in MEMORIES {
        assert_eq!(ids(&sorted(&batch, &["key"], memory)), wanted);
    }
}

#[test]
fn floats_and_uint256_order_as_predicates_do() {
    let floats = [Some(0.0), Some(-f64::NAN), None, Some(-0.0), Some(f64::INFINITY), Some(-1.0)];
    let wide = [u128::MAX, 256, 1, 0, 255, 1 << 64]
        .map(|high| [high.to_be_bytes(), 7_u128.to_be_bytes()].concat());
    let columns: Vec<ArrayRef> = vec![
        Arc::new(Int64Array::from_iter_values(0..6)),
        Arc::new(Float64Array::from_iter(floats)),
        Arc::new(FixedSizeBinaryArray::try_from_iter(wide.iter()).unwrap()),
    ];
    let field = |name, index: usize| Field::new(name, columns[index].data_type().clone(), true);
    let schema = Schema::new(vec![field("id", 0), field("f", 1), UInt256::field("u", false)]);
    let batch = RecordBatch::try_new(schema.into(), columns).unwrap();
    assert_eq!(ids(&sorted(&batch, &["f"], 1 << 20)), [5, 0, 3, 4, 1, 2]);
    assert_eq!(ids(&sorted(&batch, &["u"], 1 << 20)), [3, 2, 4, 1, 5, 0]);
}

#[test]
fn an_ordered_dictionary_keeps_its_order() {
    let values = Arc::new(StringArray::from(vec!["low", "middle", "high"]));
    let levels = DictionaryArray::new(Int8Array::from(vec![1, 0, 2]), values.clone());
    let field = Field::new("level", levels.data_type().clone(), false).with_dict_is_ordered(true);
    let batch = RecordBatch::try_new(Schema::new(vec![field]).into(), vec![Arc::new(levels)]);
    let found = sorted(&batch.unwrap(), &["level"], 1 << 20);
    let found = found["level"].as_dictionary::<Int8Type>();
    assert_eq!(found.values().as_string::<i32>(), &*values);
    assert_eq!(found.keys().values(), &[2, 0, 1]);
}

#[test]
fn no_rows_give_no_batch_and_mistakes_are_named() {
    let batch = ledger(500);
    assert_eq!(Sorter::new(batch.schema(), ["id"]).unwrap().finish().unwrap().count(), 0);
    let error = Sorter::new(batch.schema(), ["amont"]).unwrap_err().to_string();
    assert!(error.contains("the nearest is \"amount\""), "{error}");

    let folder = tempfile::tempdir().unwrap();
    let sorter = |folder| Sorter::new(batch.schema(), ["id"]).unwrap().with_folder(folder);
    let error = sorter(folder.path().join("absent")).with_memory(1 << 14).push(&batch).unwrap_err();
    assert!(error.to_string().contains("the temporary file of a sort"), "{error}");
    let mut spilling = sorter(folder.path().into()).with_memory(1 << 14);
    spilling.push(&batch).unwrap();
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}
