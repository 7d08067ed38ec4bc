//! Round trips, determinism, editions and the summary.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::builder::{Int32Builder, MapBuilder, StringBuilder};
use arrow_array::types::Int32Type;
use arrow_array::*;
use arrow_schema::{DataType, Field, Schema};
use vortex_array_core::edition::{CORE_2025_05_0, CORE_2025_06_0, CORE_2026_08_3};
use vortex_array_core::{
    DType, Edition, ErrorKind, Limits, Nullability, PType, Plain, Scalar, Validity, Values,
};
use vortex_file::{Predicate, ReadOptions, Role, WriteOptions};

use crate::support::*;

#[test]
fn every_edition_round_trips_and_needs_no_newer_one() {
    for (age, edition) in Edition::all().iter().enumerate() {
        for rows in [0, 1, 300, 301] {
            let batch = ledger(rows);
            let (bytes, summary) = try_write(chunks_of(100).with_edition(edition), &batch).unwrap();
            assert_eq!((summary.rows, summary.bytes), (rows as u64, bytes.len() as u64));
            assert!(Edition::all()[..=age].contains(&summary.requirement.edition.unwrap()));
            let file = open(bytes);
            assert_eq!(read(&file.scan()).unwrap(), batch);
            assert_eq!(file.edition().unwrap(), Some(*edition));
            let inspected = file.inspect().unwrap().requirement;
            assert_eq!(inspected.edition, summary.requirement.edition);
            assert_eq!(inspected.release, summary.requirement.release);
            assert!(file.verify().unwrap().faults.is_empty());
        }
    }
}

#[test]
fn bytes_depend_on_neither_threads_nor_batches() {
    let batch = ledger(2500);
    let expected = write(chunks_of(1024).with_threads(1), &batch);
    for (threads, step) in [(1, 1), (0, 333), (3, 1024), (8, 2000)] {
        let mut bytes = Vec::new();
        let options = chunks_of(1024).with_threads(threads);
        let mut writer = options.writer(&mut bytes, batch.schema()).unwrap();
        for start in (0..2500).step_by(step) {
            writer.write_batch(&batch.slice(start, step.min(2500 - start))).unwrap();
        }
        writer.finish().unwrap();
        assert!(bytes == expected, "{threads} threads, batches of {step}");
    }
}

#[test]
fn writers_and_scans_inside_a_busy_pool_do_not_stall() {
    use rayon::prelude::*;
    let batch = ledger(200);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    let round_trip = |_| read(&open(write(chunks_of(50), &batch)).scan()).unwrap() == batch;
    assert!(pool.install(|| (0..8).into_par_iter().all(round_trip)));
}

#[test]
fn junk_under_nulls_changes_no_byte() {
    let with_junk = |junk: i128| {
        let valid = vec![true, false, true, false];
        let values = Decimal128Array::new(vec![1, junk, 5, -junk].into(), Some(valid.into()));
        let batch = table([("x", Arc::new(values.with_precision_and_scale(3, 0).unwrap()))]);
        let (bytes, summary) = try_write(chunks_of(2), &batch).unwrap();
        assert!(summary.beyond_precision.is_empty());
        bytes
    };
    assert!(with_junk(0) == with_junk(10_i128.pow(30)));
}

#[test]
fn the_arrow_schema_comes_back() {
    let metadata = |key: &str| HashMap::from([(key.to_owned(), "1".to_owned())]);
    let fields = vec![
        Field::new("x", DataType::LargeUtf8, true).with_metadata(metadata("field")),
        Field::new("x", DataType::FixedSizeBinary(20), false),
        Field::new("wait", DataType::Duration(arrow_schema::TimeUnit::Second), true),
    ];
    let schema = Arc::new(Schema::new(fields).with_metadata(metadata("table")));
    let file = open(write(WriteOptions::new(), &RecordBatch::new_empty(schema.clone())));
    assert_eq!(file.schema().unwrap(), schema);
}

#[test]
fn a_root_need_not_be_a_table() {
    let field = vortex_array_core::Field::new("x", PType::I32.into());
    let nullable = DType::Struct([field].into(), Nullability::Nullable);
    let records = [Scalar::List(vec![Scalar::Int(7.into())]), Scalar::Null];
    let cases = [
        (Plain::primitive(vec![7_i32, 8]), "value", vec![Some(7), Some(8)]),
        (Plain::from_scalars(&nullable, &records).unwrap(), "x", vec![Some(7), None]),
    ];
    for (rows, name, expected) in cases {
        let mut bytes = Vec::new();
        let mut writer = chunks_of(1).writer(&mut bytes, rows.dtype().clone()).unwrap();
        writer.write(&rows).unwrap();
        writer.finish().unwrap();
        let file = open(bytes);
        assert_eq!(file.dtype(), rows.dtype());
        let nulls = read(&file.scan().with_predicate(Predicate::is_null(name))).unwrap();
        assert_eq!(nulls.num_rows(), expected.iter().filter(|value| value.is_none()).count());
        assert_eq!(
            read(&file.scan()).unwrap(),
            table([(name, Arc::new(Int32Array::from(expected)))])
        );
    }
}

#[test]
fn five_thousand_columns_round_trip_within_the_limit() {
    let column =
        |at: i64| (format!("c{at}"), Arc::new(Int64Array::from(vec![at, -at])) as ArrayRef);
    let batch = RecordBatch::try_from_iter((0..5000).map(column)).unwrap();
    let bytes = write(WriteOptions::new(), &batch);
    assert_eq!(read(&open(bytes.clone()).scan()).unwrap(), batch);

    let mut limits = Limits::default();
    limits.max_columns = 4999;
    let session = vortex_btrblocks::session().with_limits(limits);
    let reading = ReadOptions::new().with_session(session.clone()).open_bytes(bytes);
    assert_eq!(reading.unwrap_err().kind(), ErrorKind::Limit);
    let writing = try_write(WriteOptions::new().with_session(session), &batch);
    assert_eq!(writing.unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn what_an_edition_lacks_is_refused_before_any_output() {
    let mut map = MapBuilder::new(None, StringBuilder::new(), Int32Builder::new());
    let pairs = FixedSizeListArray::from_iter_primitive::<Int32Type, _, [_; 0]>(
        [] as [Option<[_; 2]>; 0],
        2,
    );
    let uuid = HashMap::from([("ARROW:extension:name".to_owned(), "arrow.uuid".to_owned())]);
    let cases = [
        (Field::new("c", map.finish().data_type().clone(), true), "core2026.08.2"),
        (Field::new("c", pairs.data_type().clone(), true), "core2025.10.0"),
        (Field::new("c", DataType::FixedSizeBinary(16), true).with_metadata(uuid), "core2026.08.3"),
    ];
    for (field, first) in cases {
        let (schema, mut bytes) = (Schema::new(vec![field]), Vec::new());
        let writer = |edition| WriteOptions::new().with_edition(edition);
        let error = writer(&CORE_2025_05_0).writer(&mut bytes, schema.clone()).err().unwrap();
        let message = error.to_string();
        assert_eq!(error.kind(), ErrorKind::NotPermitted);
        assert!(message.starts_with("column \"c\"") && message.ends_with(first), "{message}");
        assert!(bytes.is_empty());
        assert!(writer(Edition::named(first).unwrap()).writer(&mut bytes, schema).is_ok());
    }
}

#[test]
fn the_oldest_edition_takes_a_nullable_struct_only_without_nulls() {
    let points = |valid: Vec<bool>| {
        let fields = vec![Field::new("x", DataType::Int32, false)].into();
        let column = StructArray::new(
            fields,
            vec![Arc::new(Int32Array::from(vec![1, 2]))],
            Some(valid.into()),
        );
        RecordBatch::try_from_iter_with_nullable([("point", Arc::new(column) as ArrayRef, true)])
            .unwrap()
    };
    let under =
        |edition, valid| try_write(WriteOptions::new().with_edition(edition), &points(valid));
    assert!(under(&CORE_2025_05_0, vec![true, true]).is_ok());
    assert!(under(&CORE_2025_06_0, vec![true, false]).is_ok());
    let message = under(&CORE_2025_05_0, vec![true, false]).unwrap_err().to_string();
    assert!(
        message.starts_with("column \"point\"") && message.ends_with("core2025.06.0"),
        "{message}"
    );
}

#[test]
fn the_summary_names_columns_that_deserve_a_warning() {
    let wide = || (0..2000).map(|row| Some((1 << 70) + i128::from(noise(row) >> 20)));
    let batch =
        table([("wide", decimals(wide(), 38, 0)), ("beyond", decimals((0..2000).map(Some), 3, 0))]);

    let (bytes, old) =
        try_write(WriteOptions::new().with_edition(&CORE_2026_08_3), &batch).unwrap();
    assert_eq!(
        (old.beyond_precision, old.plain_wide_decimals),
        (vec!["beyond".into()], vec!["wide".into()])
    );
    assert_eq!(read(&open(bytes).scan()).unwrap(), batch);

    let (_, new) = try_write(WriteOptions::new(), &batch).unwrap();
    assert!(new.plain_wide_decimals.is_empty());
    assert_eq!(new.requirement.release, Some("0.87.0"));
    assert_eq!(new.requirement.column.as_deref(), Some("wide"));
    assert_eq!(new.requirement.id.as_deref(), Some("vortex.decimal_byte_parts.v2"));
}

#[test]
fn only_columns_whose_zones_differ_get_a_zone_map() {
    let batch = table([
        ("rising", Arc::new(Int32Array::from_iter_values(0..100))),
        ("constant", Arc::new(Int32Array::from(vec![1; 100]))),
    ]);
    let roles = |chunk_rows| {
        let columns = open(write(chunks_of(chunk_rows), &batch)).inspect().unwrap().columns;
        let roles = columns.iter().map(|column| column.segments.iter().map(|s| s.role).collect());
        roles.collect::<Vec<Vec<_>>>()
    };
    assert_eq!(roles(100), [[Role::Data], [Role::Data]]);
    assert_eq!(roles(50), [vec![Role::Data, Role::Data, Role::ZoneMap], vec![Role::Data; 2]]);
}

#[test]
fn a_writer_that_failed_cannot_finish() {
    let mut writer = WriteOptions::new().writer(Vec::new(), ledger(1).schema()).unwrap();
    let error = writer.write(&Plain::primitive(vec![1_u8])).unwrap_err();
    assert_eq!(writer.finish().unwrap_err().to_string(), error.to_string());
}

#[test]
fn rows_are_sorted_stably_before_they_are_indexed() {
    let keys = Int64Array::from_iter((0..300).map(|row| Some(row % 3).filter(|&key| key != 1)));
    let rows = Int64Array::from_iter_values(0..300);
    let batch = table([("key", Arc::new(keys)), ("row", Arc::new(rows))]);
    let options = chunks_of(64).with_sort_by(["key"]).with_index(["row"]);
    let refusal = try_write(options.clone(), &batch).unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::NotPermitted);
    assert!(refusal.to_string().ends_with("vxc2027.01.0"), "{refusal}");

    let file = open(write(options.with_edition(Edition::named("vxc2027.01.0").unwrap()), &batch));
    let sorted = [0, 2, 1].into_iter().flat_map(|first| (first..300).step_by(3));
    assert_eq!(*read(&file.scan()).unwrap()["row"], Int64Array::from_iter_values(sorted));
    assert_eq!(file.scan().with_predicate("row = 4".parse().unwrap()).count().unwrap(), 1);
    assert!(file.verify().unwrap().faults.is_empty());
}

#[test]
fn text_under_a_null_struct_is_in_no_file() {
    let text = DType::Utf8(Nullability::NonNullable);
    let names = ["shown", "secret"].map(|name| Scalar::Bytes(name.into()));
    let of = |field: Plain, nullability, validity| {
        let fields = [vortex_array_core::Field::new("x", field.dtype().clone())];
        let dtype = DType::Struct(fields.into(), nullability);
        Plain::new(dtype, 2, Values::Struct(vec![field]), validity).unwrap()
    };
    let names = Plain::from_scalars(&text, &names).unwrap();
    let masked = of(names, Nullability::Nullable, Validity::from_iter([true, false]));
    let (rows, mut bytes) = (of(masked, Nullability::NonNullable, Validity::ALL_VALID), Vec::new());
    let mut writer = WriteOptions::new().writer(&mut bytes, rows.dtype().clone()).unwrap();
    writer.write(&rows).unwrap();
    writer.finish().unwrap();
    let holds = |word: &str| bytes.windows(word.len()).any(|window| window == word.as_bytes());
    assert!(holds("shown") && !holds("secret"));
}

#[test]
fn the_edition_is_not_the_first_part_of_the_tail() {
    let batch = table([("the_only_column", Arc::new(Int32Array::from(vec![1])))]);
    let bytes = write(WriteOptions::new(), &batch);
    let find = |word: &str| bytes.windows(word.len()).position(|window| window == word.as_bytes());
    assert!(find("the_only_column").unwrap() < find("preview2026.11.0").unwrap());
}
