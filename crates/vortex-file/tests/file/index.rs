//! Indexed columns.

use std::sync::Arc;

use arrow_array::*;
use arrow_buffer::i256;
use arrow_schema::{Field, Schema};
use arrow_select::filter::filter_record_batch;
use bytes::Bytes;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use vortex_array_core::ErrorKind;
use vortex_array_core::edition::VXC_2027_01_0;
use vortex_arrow::UInt256;
use vortex_file::{Literal, Predicate, ReadOptions, Role, Step, WriteOptions};

use crate::support::*;

fn indexing(chunk_rows: usize, columns: &[&str]) -> WriteOptions {
    let options = chunks_of(chunk_rows).with_edition(&VXC_2027_01_0).with_prediction(false);
    options.with_index(columns.iter().copied())
}

/// A column of each kind that can be indexed. Values repeat now and then, and some are null.
fn kinds(rows: usize) -> RecordBatch {
    let draws = || {
        let draw = |row| noise((noise(row) >> 40) as usize % rows);
        (0..rows).map(move |row| Some(draw(row)).filter(|draw| draw % 9 > 0))
    };
    let each = |draw: fn(u64) -> u64| draws().map(move |it| it.map(draw));
    let floats = [0.0, -0.0, f32::NAN, -f32::NAN, 1.5, -1.5, f32::INFINITY];
    let wide = draws().map(|it| it.map(|it| i256::from_parts(it.into(), (it % 3) as i128 - 1)));
    let hashes = draws().map(|it| it.map(|it| it.to_be_bytes().repeat(4)));
    let hashes = FixedSizeBinaryArray::try_from_sparse_iter_with_size(hashes, 32).unwrap();
    let times = draws().map(|it| it.map(|it| (it >> 34) as i64));
    let columns: [(_, ArrayRef); 10] = [
        (
            "text",
            Arc::new(StringArray::from_iter(draws().map(|it| it.map(|it| format!("{it:#x}"))))),
        ),
        ("bytes", Arc::new(BinaryArray::from_iter(draws().map(|it| it.map(u64::to_le_bytes))))),
        ("i8", Arc::new(Int8Array::from_iter(draws().map(|it| it.map(|it| it as i8))))),
        ("u64", Arc::new(UInt64Array::from_iter(each(|it| it)))),
        ("small", decimals(each(|it| it >> 50).map(|it| it.map(|it| it as i128 - 99)), 38, 2)),
        (
            "wide",
            Arc::new(Decimal256Array::from_iter(wide).with_precision_and_scale(76, 0).unwrap()),
        ),
        (
            "float",
            Arc::new(Float32Array::from_iter(
                each(|it| it % 7).map(|it| Some(floats[it? as usize])),
            )),
        ),
        ("at", Arc::new(TimestampSecondArray::from_iter(times))),
        ("flag", Arc::new(BooleanArray::from_iter(draws().map(|it| it.map(|it| it % 50 == 1))))),
        ("uint256", Arc::new(hashes)),
    ];
    let fields = columns.iter().map(|(name, column)| match *name {
        "uint256" => UInt256::field(*name, true),
        _ => Field::new(*name, column.data_type().clone(), true),
    });
    let schema = Schema::new(Vec::from_iter(fields));
    RecordBatch::try_new(schema.into(), columns.map(|(_, column)| column).into()).unwrap()
}

fn literal(batch: &RecordBatch, column: usize, row: usize) -> Option<Literal> {
    let (array, field) = (batch.column(column), batch.schema_ref().field(column));
    array.is_valid(row).then(|| Literal::from_arrow(array, field, row).unwrap())
}

#[test]
fn an_index_loses_no_row_of_any_type() {
    let all = kinds(200);
    let (batch, schema) = (all.slice(0, 150), all.schema());
    let names: Vec<_> = schema.fields().iter().map(|field| field.name().as_str()).collect();
    let bytes = Bytes::from(write(indexing(32, &names), &batch));
    let file = ReadOptions::new().with_threads(1).open_source(bytes).unwrap();
    assert!(file.verify().unwrap().faults.is_empty());

    let term = (0..names.len(), prop::collection::vec(0..200_usize, 1..4), 0..5_u8);
    let config = Config {
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..Config::with_cases(120)
    };
    proptest!(config, |(terms in prop::collection::vec(term, 1..3), is_any: bool)| {
        let terms = terms.into_iter().map(|(column, rows, negated)| {
            let values = rows.into_iter().filter_map(|row| literal(&all, column, row));
            let term = Predicate::is_in(names[column], values);
            if negated == 0 { !term } else { term }
        });
        let predicate = if is_any { Predicate::any(terms) } else { Predicate::all(terms) };
        let wanted = filter_record_batch(&batch, &predicate.evaluate(&batch)?).unwrap();
        prop_assert_eq!(read(&file.scan().with_predicate(predicate))?, wanted);
    });
}

#[test]
fn a_look_up_reads_one_page_and_one_chunk() {
    const ROWS: usize = 40_000;
    let batch = table([("hash", Arc::new(UInt64Array::from_iter_values((0..ROWS).map(noise))))]);
    let bytes = write(indexing(4096, &["hash"]), &batch);
    let segments = open(bytes.clone()).inspect().unwrap().columns.remove(0).segments;
    let of_role = |role| segments.iter().filter(move |segment| segment.role == role);
    let index_bytes: u64 = of_role(Role::Index).map(|it| it.bytes.end - it.bytes.start).sum();
    assert!(of_role(Role::Index).count() == 3 && index_bytes < 3 * ROWS as u64);

    let bytes = Bytes::from(bytes);
    let roles_read = |value: u64| {
        let file = ReadOptions::new().open_source(bytes.clone()).unwrap();
        let (mut roles, mut rows) = (Vec::new(), 0);
        for mut split in
            file.scan().with_predicate(Predicate::is_in("hash", [value])).splits().unwrap()
        {
            loop {
                match split.step().unwrap() {
                    Step::Need(ranges) => ranges.into_iter().for_each(|range| {
                        roles.push(segments.iter().find(|it| it.bytes == range).unwrap().role);
                        split.supply(
                            range.start,
                            &bytes.slice(range.start as usize..range.end as usize),
                        );
                    }),
                    Step::Ready(batch) => rows += batch.num_rows(),
                    Step::Done => break,
                }
            }
        }
        roles.retain(|role| *role != Role::ZoneMap);
        (roles, rows)
    };
    for row in [0, 4095, 4096, ROWS - 1] {
        assert_eq!(roles_read(noise(row)), (vec![Role::Index, Role::Data], 1));
    }
    assert_eq!(roles_read(noise(ROWS)), (vec![Role::Index], 0));
}

#[test]
fn damage_to_an_index_is_an_error_for_only_the_scans_that_use_it() {
    let batch = kinds(40).project(&[3]).unwrap();
    let row = (0..40).find_map(|row| literal(&batch, 0, row)).unwrap();
    let predicate = Predicate::is_in("u64", [row]);
    for checksums in [true, false] {
        let bytes = write(indexing(16, &["u64"]).with_checksums(checksums), &batch);
        let segments = open(bytes.clone()).inspect().unwrap().columns.remove(0).segments;
        let page = segments.iter().find(|segment| segment.role == Role::Index).unwrap();
        let wanted = read(&open(bytes.clone()).scan().with_predicate(predicate.clone())).unwrap();
        for at in page.bytes.clone().step_by(3) {
            let mut damaged = bytes.clone();
            damaged[at as usize] ^= 1 << (at % 8);
            let file = ReadOptions::new().with_threads(1).open_bytes(damaged).unwrap();
            assert_eq!(read(&file.scan()).unwrap(), batch);
            match read(&file.scan().with_predicate(predicate.clone())) {
                Err(error) if checksums => assert_eq!(error.kind(), ErrorKind::Damaged),
                Ok(found) if found == wanted => assert!(!checksums, "byte {at}"),
                _ => assert!(!checksums && !file.verify().unwrap().faults.is_empty(), "byte {at}"),
            }
        }
    }
}

#[test]
fn a_column_without_values_can_be_indexed_and_a_nested_one_cannot() {
    for rows in [0, 5] {
        let batch = table([("key", Arc::new(Int32Array::new_null(rows)))]);
        let file = open(write(indexing(2, &["key"]), &batch));
        assert!(file.verify().unwrap().faults.is_empty());
        assert_eq!(file.scan().with_predicate(Predicate::is_in("key", [0])).count().unwrap(), 0);
    }
    let error = try_write(indexing(2, &["legs"]), &ledger(4)).unwrap_err().to_string();
    assert!(error.contains("legs") && error.contains("can be indexed"), "{error}");
}
