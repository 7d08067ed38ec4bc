//! Parquet as other programs write it.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int8Type;
use arrow_array::*;
use arrow_schema::extension::{Json, Uuid};
use arrow_schema::{DataType, Field, Schema, TimeUnit};
use bytes::Bytes;
use itertools::Itertools;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::arrow::{ARROW_SCHEMA_META_KEY, ArrowWriter, encode_arrow_schema};
use parquet::basic::LogicalType;
use parquet::data_type::{ByteArrayType, Int96, Int96Type};
use parquet::file::metadata::{KeyValue, ParquetMetaData, ParquetMetaDataReader};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use vortex_array_core::Result;
use vortex_arrow::{cast, parse_type};
use vortex_convert::{ColumnTypes, CsvOutput, Format, create_sink};

use crate::support::*;

/// A file with a row group for each batch, which claims that its table had the schema `original`.
fn foreign(groups: &[RecordBatch], original: Option<&Schema>) -> Vec<u8> {
    let hint =
        |schema| vec![KeyValue::new(ARROW_SCHEMA_META_KEY.into(), encode_arrow_schema(schema))];
    let properties = WriterProperties::builder().set_key_value_metadata(original.map(hint));
    let options = ArrowWriterOptions::new()
        .with_skip_arrow_metadata(true)
        .with_properties(properties.build());
    let mut writer =
        ArrowWriter::try_new_with_options(vec![], groups[0].schema(), options).unwrap();
    for group in groups {
        writer.write(group).unwrap();
        writer.flush().unwrap();
    }
    writer.into_inner().unwrap()
}

fn schema_of(data_type: DataType) -> Schema {
    Schema::new(vec![Field::new("x", data_type, true)])
}

fn parse(bytes: &[u8]) -> Result<RecordBatch> {
    Ok(read("t.parquet", bytes, "")?.0)
}

fn footer(batch: RecordBatch) -> ParquetMetaData {
    let bytes = write(Format::Parquet, &[batch], CsvOutput::default()).unwrap();
    ParquetMetaDataReader::new().parse_and_finish(&Bytes::from(bytes)).unwrap()
}

/// A row for each pair of days since 1970 and nanoseconds, as a timestamp and in a list.
fn int96(values: &[(i32, u32)]) -> Result<RecordBatch> {
    int96_with_keys(values, &[])
}

fn with_keys(keys: &[(&str, &str)]) -> WriterProperties {
    let pair = |(key, value): &(&str, &str)| {
        KeyValue::new(format!("org.apache.spark.{key}"), value.to_string())
    };
    WriterProperties::builder()
        .set_key_value_metadata(Some(keys.iter().map(pair).collect()))
        .build()
}

fn int96_with_keys(values: &[(i32, u32)], keys: &[(&str, &str)]) -> Result<RecordBatch> {
    let schema = "message spark { optional int96 at; repeated int96 all; }";
    let schema = Arc::new(parse_message_type(schema).unwrap());
    let mut writer = SerializedFileWriter::new(vec![], schema, with_keys(keys).into()).unwrap();
    for &(day, nanoseconds) in values {
        let mut group = writer.next_row_group().unwrap();
        let value = Int96::from(vec![nanoseconds, 0, (day + 2_440_588) as u32]);
        while let Some(mut column) = group.next_column().unwrap() {
            column.typed::<Int96Type>().write_batch(&[value], Some(&[1]), Some(&[0])).unwrap();
            column.close().unwrap();
        }
        group.close().unwrap();
    }
    parse(&writer.into_inner().unwrap())
}

#[test]
fn int96_keeps_far_dates_and_nanoseconds() {
    let text = |values| printed(Format::Csv, int96(values).unwrap());
    assert!(
        text(&[(0, 1000), (2_932_896, 0)])
            .ends_with("\n9999-12-31T00:00:00,\"[\"\"9999-12-31T00:00:00\"\"]\"\n")
    );
    assert!(text(&[(-719_162, 0)]).contains("\n0001-01-01T00:00:00,"));
    assert!(text(&[(0, 1)]).contains("\n1970-01-01T00:00:00.000000001,"));
    assert_fails(int96(&[(0, 1), (2_932_896, 0)]), &["\"at\"", "both nanoseconds and years"]);
}

#[test]
fn int96_goes_back_as_microseconds_unless_a_value_needs_more() {
    for (nanoseconds, unit) in [(1000, TimeUnit::Microsecond), (1, TimeUnit::Nanosecond)] {
        let batch = int96(&[(19_753, nanoseconds)]).unwrap();
        assert_eq!(*batch.column(0).data_type(), DataType::Timestamp(TimeUnit::Nanosecond, None));
        let back = round_trip("t.parquet", std::slice::from_ref(&batch)).unwrap();
        for leaf in [back.column(0), back.column(1).as_list::<i32>().values()] {
            assert_eq!(*leaf.data_type(), DataType::Timestamp(unit, None));
        }
        assert_eq!(printed(Format::Csv, back), printed(Format::Csv, batch));
    }
}

#[test]
fn the_row_groups_count_the_rows() {
    let batch = table([("x", Arc::new(Int32Array::from(vec![7; 50])))]);
    let mut bytes = foreign(std::slice::from_ref(&batch), None);
    // In Thrift: the number 50, and then a list of one row group.
    let count = bytes.windows(4).rposition(|window| window == [0x16, 100, 0x19, 0x1c]).unwrap();
    for wrong in [0, 2, 120] {
        bytes[count + 1] = wrong;
        assert_eq!(parse(&bytes).unwrap(), batch);
    }
}

#[test]
fn the_lists_and_maps_of_old_writers_are_read() {
    for (columns, expected) in [
        ("repeated binary x (UTF8);", r#"["a"]"#),
        ("repeated group x { required binary y (UTF8); }", r#"[{"y":"a"}]"#),
        (
            "optional group x { repeated group y { optional binary z (UTF8); } }",
            r#"{"y":[{"z":"a"}]}"#,
        ),
        ("optional group x (LIST) { repeated binary item (UTF8); }", r#"["a"]"#),
        (
            "optional group x (LIST) { repeated group array { required binary y (UTF8); } }",
            r#"[{"y":"a"}]"#,
        ),
        (
            "optional group x (LIST) { repeated group x_tuple { required binary y (UTF8); } }",
            r#"[{"y":"a"}]"#,
        ),
        (
            "optional group x (LIST) { repeated group array (LIST) { repeated binary array (UTF8); } }",
            r#"[["a"]]"#,
        ),
        (
            "optional group x (MAP) { repeated group pairs { required binary key (UTF8); } }",
            r#"["a"]"#,
        ),
        (
            "optional group x (MAP_KEY_VALUE) { repeated group map { required binary k (UTF8); optional binary v (UTF8); } }",
            r#"[{"k":"a","v":"a"}]"#,
        ),
    ] {
        let schema = Arc::new(parse_message_type(&format!("message old {{ {columns} }}")).unwrap());
        let mut writer = SerializedFileWriter::new(vec![], schema, Arc::default()).unwrap();
        let mut group = writer.next_row_group().unwrap();
        while let Some(mut column) = group.next_column().unwrap() {
            let values = column.typed::<ByteArrayType>();
            let level = values.get_descriptor().max_def_level();
            values.write_batch(&["a".into()], Some(&[level]), Some(&[0])).unwrap();
            column.close().unwrap();
        }
        group.close().unwrap();
        let batch = parse(&writer.into_inner().unwrap()).expect(columns);
        assert_eq!(printed(Format::JsonLines, batch), format!("{{\"x\":{expected}}}\n"));
    }
}

#[test]
fn a_page_that_fails_its_checksum_is_an_error() {
    let mut bytes = include_bytes!("../../../vxc/tests/data/spark.parquet").to_vec();
    assert_eq!(parse(&bytes).unwrap().num_rows(), 3);
    let value = bytes.windows(8).position(|window| window == 2000_i64.to_le_bytes()).unwrap();
    bytes[value] ^= 1;
    assert_fails(parse(&bytes), &["checksum"]);
}

#[test]
fn a_zone_is_kept_where_the_unit_is_not() {
    let stored = TimestampMillisecondArray::from(vec![7000]).with_timezone("UTC");
    let original =
        schema_of(DataType::Timestamp(TimeUnit::Second, Some("America/New_York".into())));
    let bytes = foreign(&[table([("x", Arc::new(stored.clone()))])], Some(&original));
    assert_eq!(
        parse(&bytes).unwrap(),
        table([("x", Arc::new(stored.with_timezone("America/New_York")))])
    );
}

#[test]
fn logical_types_and_footer_keys_come_back() {
    let schema = Arc::new(Schema::new(vec![
        Field::new("id", DataType::FixedSizeBinary(16), false).with_extension_type(Uuid),
        Field::new("doc", DataType::Utf8, false).with_extension_type(Json::default()),
    ]));
    let ids = FixedSizeBinaryArray::try_from_iter([[7; 16]].into_iter()).unwrap();
    let columns: Vec<ArrayRef> = vec![Arc::new(ids), Arc::new(StringArray::from(vec!["{}"]))];
    let batch = RecordBatch::try_new(schema.clone(), columns).unwrap();
    let back = parse(&foreign(std::slice::from_ref(&batch), None)).unwrap();
    assert_eq!(back, batch);

    let geo = HashMap::from([("geo".to_owned(), "{}".to_owned())]);
    let footer =
        footer(back.with_schema(schema.as_ref().clone().with_metadata(geo).into()).unwrap());
    let columns = footer.file_metadata().schema_descr().columns().iter();
    let types = columns.map(|column| column.logical_type_ref().unwrap()).collect_vec();
    assert_eq!(types, [&LogicalType::Uuid, &LogicalType::Json]);
    assert_eq!(footer.file_metadata().key_value_metadata().unwrap()[0].key, "geo");
}

#[test]
fn dictionaries_of_any_values_are_read() {
    let words = |range: std::ops::Range<i32>| -> ArrayRef {
        Arc::new(StringArray::from_iter_values(range.map(|number| number.to_string())))
    };
    for groups in [
        vec![decimals(&[150, -1, 150], 38, 2)],
        vec![Arc::new(BooleanArray::from(vec![Some(true), None]))],
        vec![Arc::new(Int64Array::from_iter_values(0..300))],
        vec![words(0..100), words(100..200)],
        vec![words(0..300)],
    ] {
        let values = groups[0].data_type().clone();
        let original = schema_of(DataType::Dictionary(DataType::Int8.into(), values.into()));
        let groups = groups.into_iter().map(|values| table([("x", values)])).collect_vec();
        let text = with_source("t.parquet", &foreign(&groups, Some(&original)), "", |source, _| {
            write(Format::Csv, &source.batches.try_collect::<_, Vec<_>, _>()?, CsvOutput::default())
        });
        assert_eq!(text.unwrap(), write(Format::Csv, &groups, CsvOutput::default()).unwrap());
    }
}

#[test]
fn an_order_that_parquet_would_lose_is_not_claimed() {
    let levels = Arc::new(StringArray::from(vec!["low", "high"]));
    let column = DictionaryArray::<Int8Type>::new(vec![1, 0].into(), levels);
    let field = Field::new("x", column.data_type().clone(), true).with_dict_is_ordered(true);
    let batch =
        RecordBatch::try_new(Arc::new(Schema::new(vec![field])), vec![Arc::new(column)]).unwrap();
    let sink = create_sink(Format::Parquet, vec![], batch.schema_ref(), &CsvOutput::default());
    assert!(sink.unwrap().warnings()[0].contains("\"x\" loses the order"));
    let back = round_trip("t.parquet", &[batch]).unwrap();
    assert_eq!(back.schema().field(0).dict_is_ordered(), Some(false));
}

#[test]
fn very_wide_tables_come_back() {
    let column = |index: i32| {
        (index.to_string(), Arc::new(Int32Array::from_iter_values(index..index + 10)) as ArrayRef)
    };
    let batch = RecordBatch::try_from_iter((0..1007).map(column)).unwrap();
    assert_eq!(round_trip("t.parquet", std::slice::from_ref(&batch)).unwrap(), batch);
}

#[test]
fn the_int96_of_spark_holds_instants() {
    let batch = int96_with_keys(&[(19_753, 0)], &[("version", "3.5.1")]).unwrap();
    let back = round_trip("t.parquet", &[batch]).unwrap();
    let instants = DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into()));
    assert_eq!(*back.column(0).data_type(), instants);
}

#[test]
fn the_legacy_calendar_of_spark_gives_the_same_date_or_is_refused() {
    let dates = |days: &[i32], keys: &[(&str, &str)]| {
        let batch = table([("x", Arc::new(Date32Array::from(days.to_vec())))]);
        let mut writer =
            ArrowWriter::try_new(vec![], batch.schema(), Some(with_keys(keys))).unwrap();
        writer.write(&batch).unwrap();
        let read = parse(&writer.into_inner().unwrap())?;
        Ok(printed(Format::Csv, round_trip("t.parquet", &[read])?))
    };
    for keys in [&[("version", "3.5.1"), ("legacyDateTime", "")][..], &[("version", "2.4.8")]] {
        let text: Result<String> =
            dates(&[-719_164, -354_222, -354_220, -141_428, -141_427, 0], keys);
        assert_eq!(
            text.unwrap(),
            "x\n0001-01-01\n1000-02-28\n1000-03-01\n1582-10-04\n1582-10-15\n1970-01-01\n"
        );
        assert_fails(dates(&[-354_221], keys), &["\"x\"", "29 February 1000"]);
    }
    assert_eq!(dates(&[-719_162], &[("version", "3.5.1")]).unwrap(), "x\n0001-01-01\n");
    let legacy = [("version", "3.5.1"), ("legacyINT96", "")];
    assert_fails(int96_with_keys(&[(-719_164, 0)], &legacy), &["\"at\"", "legacy calendar"]);
    assert!(int96_with_keys(&[(0, 0)], &legacy).is_ok());
}

#[test]
fn a_type_that_engines_misread_is_warned_of_with_one_that_they_read() {
    let warnings = |field: &Field| {
        let schema = Schema::new(vec![field.clone()]).into();
        create_sink(Format::Parquet, vec![], &schema, &CsvOutput::default())
            .unwrap()
            .warnings()
            .concat()
    };
    for name in ["decimal(39,2)", "decimal(76,50)", "uint256", "timestamp(ns,UTC)", "list(uint256)"]
    {
        let field = parse_type("x", name).unwrap();
        let warning = warnings(&field);
        let portable =
            ColumnTypes::parse_one(&format!("x={}", warning.split('\'').nth(1).unwrap())).unwrap();
        assert!(warning.contains("--type x=") && warnings(&portable).is_empty(), "{warning}");
        cast::column(&new_empty_array(field.data_type()), &field, &portable, 0).unwrap();
    }
    assert_eq!(warnings(&parse_type("x", "decimal256(38,18)").unwrap()), "");
}
