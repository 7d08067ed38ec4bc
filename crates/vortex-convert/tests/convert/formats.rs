//! Round trips through files, Arrow's above all.

use std::sync::Arc;
use std::{fs, slice};

use arrow_array::cast::AsArray;
use arrow_array::types::Int8Type;
use arrow_array::*;
use arrow_buffer::{OffsetBuffer, i256};
use arrow_cast::cast;
use arrow_ipc::CompressionType;
use arrow_ipc::writer::{FileWriter, IpcWriteOptions, StreamWriter};
use arrow_schema::{DataType, Field, Schema, TimeUnit};
use vortex_array_core::Result;
use vortex_convert::{CsvOutput, Format, Source, create_sink};

use crate::support::*;

fn sample(rows: i64) -> RecordBatch {
    let amounts = Decimal256Array::from_iter_values((0..rows).map(|row| i256::from(-row) << 100));
    let notes: StringArray = (0..rows).map(|row| (row % 3 > 0).then_some("note")).collect();
    let batch = table([("amount", Arc::new(amounts)), ("note", Arc::new(notes))]);
    let mut schema = batch.schema().as_ref().clone();
    schema.metadata.insert("origin".to_owned(), "synthetic".to_owned());
    batch.with_schema(Arc::new(schema)).unwrap()
}

fn list_of(items: ArrayRef) -> ArrayRef {
    let item = Arc::new(Field::new_list_field(items.data_type().clone(), true));
    Arc::new(ListArray::new(item, OffsetBuffer::from_lengths([items.len()]), items, None))
}

#[test]
fn the_extension_names_the_format_in_any_case() {
    assert_eq!(format_of("a.b.FEATHER").unwrap(), Format::Arrow);
    assert_eq!(format_of("a.Tsv.GZ").unwrap(), Format::Tsv);
    for name in ["a.xlsx", "a.parquet.gz", "csv"] {
        assert_fails(format_of(name), &[name, "--format"]);
    }
}

#[test]
fn long_and_tiny_batches_keep_values_and_metadata() {
    let whole = sample(70_000);
    let pieces = [(0, 5), (5, 0), (5, 7), (12, 69_988)].map(|(at, rows)| whole.slice(at, rows));
    for name in ["t.arrow", "t.arrows", "t.parquet"] {
        assert_eq!(round_trip(name, &pieces).unwrap(), whole);
        assert_eq!(round_trip(name, &[sample(0)]).unwrap(), sample(0));
    }
}

#[test]
fn compressed_files_and_streams_are_read() {
    let batch = sample(100);
    for codec in [CompressionType::LZ4_FRAME, CompressionType::ZSTD] {
        let options = IpcWriteOptions::default().try_with_compression(Some(codec)).unwrap();
        let schema = batch.schema_ref();
        let mut file = FileWriter::try_new_with_options(vec![], schema, options.clone()).unwrap();
        let mut stream = StreamWriter::try_new_with_options(vec![], schema, options).unwrap();
        file.write(&batch).unwrap();
        stream.write(&batch).unwrap();
        for bytes in [file.into_inner().unwrap(), stream.into_inner().unwrap()] {
            assert_eq!(read("t.ipc", &bytes, "").unwrap().0, batch);
        }
    }
}

#[test]
fn misaligned_decimals_are_read() {
    let options = IpcWriteOptions::try_new(8, false, arrow_ipc::MetadataVersion::V5).unwrap();
    // One word of validity more or less shifts the values by half their alignment.
    for rows in [64, 128] {
        let amounts: Decimal128Array = (0..rows).map(|row| (row != 3).then_some(-row)).collect();
        let batch = table([("amount", Arc::new(amounts))]);
        let mut file =
            FileWriter::try_new_with_options(vec![], batch.schema_ref(), options.clone()).unwrap();
        file.write(&batch).unwrap();
        let bytes = file.into_inner().unwrap();
        assert_eq!(read("t.arrow", &bytes, "").unwrap().0, batch);
    }
}

#[test]
fn damaged_files_never_panic() {
    for (name, format) in [("t.arrow", Format::Arrow), ("t.parquet", Format::Parquet)] {
        let bytes = write(format, &[sample(4)], CsvOutput::default()).unwrap();
        for position in (0..bytes.len()).step_by(3) {
            assert_fails(read(name, &bytes[..position], ""), &[name]);
            let mut damaged = bytes.clone();
            damaged[position] ^= 0x81;
            if let error @ Err(_) = read(name, &damaged, "") {
                assert_fails(error, &[name]);
            }
        }
    }
}

#[test]
fn nested_dictionaries_may_change_between_batches() {
    let pairs = [[None, None], [Some("a"), Some("b")], [Some("c"), None], [Some("b"), Some("a")]];
    // More batches than the keys could number, were repeated values not merged.
    let pairs = pairs.repeat(100);
    let batch = |pair: &[Option<&str>; 2]| {
        let words: DictionaryArray<Int8Type> = pair.iter().copied().collect();
        table([("tags", list_of(Arc::new(words)))])
    };
    let batches: Vec<_> = pairs.iter().map(batch).collect();
    let back = round_trip("t.arrow", &batches).unwrap();
    assert_eq!(back.schema(), batches[0].schema());
    let words = cast(back.column(0).as_list::<i32>().values(), &DataType::Utf8).unwrap();
    assert_eq!(words.as_string::<i32>().iter().collect::<Vec<_>>(), pairs.concat());
}

#[test]
fn a_dictionary_that_keeps_growing_comes_back_beside_a_small_one() {
    let words = |batch: i32| (0..30_000).map(move |row| (batch * 25_000 + row).to_string());
    let batch = |batch| {
        let column = |words: Vec<String>| -> ArrayRef {
            let keys = words.iter().map(String::as_str);
            Arc::new(keys.collect::<DictionaryArray<arrow_array::types::Int32Type>>())
        };
        table([
            ("id", column(words(batch).collect())),
            ("batch", column(vec![batch.to_string(); 30_000])),
        ])
    };
    let batches: Vec<_> = (0..5).map(batch).collect();
    let back = round_trip("t.arrow", &batches).unwrap();
    for (index, written) in batches.iter().enumerate() {
        assert!(back.slice(30_000 * index, 30_000) == *written);
    }
}

#[test]
fn a_dictionary_that_outgrows_its_keys_is_refused() {
    let batch = |number: i32| {
        let words = DictionaryArray::<Int8Type>::from_iter([number.to_string().as_str()]);
        table([("tag", Arc::new(words))])
    };
    let batches: Vec<_> = (0..200).map(batch).collect();
    assert_fails(round_trip("t.arrow", &batches), &["\"tag\"", "Int8"]);
}

#[test]
fn decimals_beyond_their_precision_are_kept_or_refused() {
    let largest_that_fits = [(3, i32::MAX.into()), (18, i64::MAX.into()), (19, (1 << 71) - 1)];
    for (precision, max) in largest_that_fits {
        let batch = |value| [table([("fee", decimals(&[value], precision, 2))])];
        for value in [max, -max - 1] {
            assert_eq!([round_trip("t.parquet", &batch(value)).unwrap()], batch(value));
        }
        for value in [max + 1, -max - 2] {
            assert_eq!([round_trip("t.arrow", &batch(value)).unwrap()], batch(value));
            assert_fails(round_trip("t.parquet", &batch(value)), &["\"fee\"", "more digits"]);
        }
    }
}

#[test]
fn parquet_refuses_a_negative_scale_before_writing() {
    let schema = table([("lots", list_of(decimals(&[1], 5, -5)))]).schema();
    let mut bytes = Vec::new();
    let sink = create_sink(Format::Parquet, &mut bytes, &schema, &CsvOutput::default());
    assert_fails(sink, &["\"lots\"", "negative scale"]);
    assert!(bytes.is_empty());
}

#[test]
fn parquet_holds_seconds_as_milliseconds() {
    let batch = |seconds| [table([("at", Arc::new(TimestampSecondArray::from(vec![seconds])))])];
    let back = round_trip("t.parquet", &batch(7)).unwrap();
    assert_eq!(*back.column(0).data_type(), DataType::Timestamp(TimeUnit::Millisecond, None));
    assert_eq!(back, table([("at", Arc::new(TimestampMillisecondArray::from(vec![7000])))]));
    assert_fails(round_trip("t.parquet", &batch(i64::MAX)), &["\"at\""]);
}

#[test]
fn repeats_of_long_values_come_in_batches_of_bounded_size() {
    let values = Arc::new(StringArray::from_iter_values(["a", "b"].map(|c| c.repeat(40_000))));
    let keys = Int8Array::from_iter_values((0..4000).map(|row| (row % 2) as i8));
    let words: ArrayRef = Arc::new(DictionaryArray::new(keys, values));
    let views = cast(&words, &DataType::Utf8View).unwrap();
    let item = Arc::new(Field::new_list_field(words.data_type().clone(), true));
    let lists = ListArray::new(item, OffsetBuffer::from_lengths([1; 4000]), words.clone(), None);
    for column in [words, views, Arc::new(lists)] {
        for name in ["t.arrow", "t.arrows", "t.parquet"] {
            let batch = table([("x", column.clone())]);
            let bytes = write(format_of(name).unwrap(), &[batch], CsvOutput::default()).unwrap();
            let lengths = with_source(name, &bytes, "", |source, _| {
                source.batches.map(|batch| Ok(batch?.num_rows())).collect::<Result<Vec<_>>>()
            });
            let lengths = lengths.unwrap();
            assert_eq!(lengths.iter().sum::<usize>(), 4000);
            assert!(lengths.iter().all(|rows| rows * 40_000 <= 64 << 20), "{name}");
        }
    }
}

#[test]
fn a_row_that_no_file_could_hold_is_refused() {
    let values = Arc::new(StringArray::from(vec!["a".repeat(1 << 20)]));
    let words = DictionaryArray::new(Int8Array::from(vec![0; 1100]), values);
    let batch = table([("x", list_of(Arc::new(words)))]);
    assert_fails(round_trip("t.arrow", &[batch]), &["\"x\"", "the limit is"]);
}

#[test]
fn a_big_endian_stream_is_refused() {
    use arrow_ipc::{Endianness, Message, MessageArgs, MessageHeader, MetadataVersion, SchemaArgs};
    // Arrow's own builder, as its version of `flatbuffers` may not be ours.
    let mut builder = arrow_ipc::convert::IpcSchemaEncoder::new().schema_to_fb(&sample(0).schema());
    builder.reset();
    let field = arrow_ipc::Field::create(&mut builder, &Default::default());
    let fields = Some(builder.create_vector(&[field]));
    let schema = SchemaArgs { endianness: Endianness::Big, fields, ..Default::default() };
    let header = Some(arrow_ipc::Schema::create(&mut builder, &schema).as_union_value());
    let (version, header_type) = (MetadataVersion::V5, MessageHeader::Schema);
    let message = MessageArgs { version, header_type, header, ..Default::default() };
    let message = Message::create(&mut builder, &message);
    builder.finish_size_prefixed(message, None);
    for marker in [&[0xff; 4][..], &[]] {
        assert_fails(
            read("t.arrow", &[marker, builder.finished_data()].concat(), ""),
            &["big-endian"],
        );
    }
}

#[test]
fn a_second_stream_in_a_file_is_not_dropped() {
    let stream = write(Format::ArrowStream, &[sample(4)], CsvOutput::default()).unwrap();
    assert_fails(read("t.arrows", &stream.repeat(2), ""), &["follows the end"]);
}

#[test]
fn an_input_that_changes_is_an_error() {
    for name in ["t.csv", "t.jsonl", "t.parquet", "t.arrows", "t.arrow"] {
        let bytes = write(format_of(name).unwrap(), &[sample(3000)], CsvOutput::default()).unwrap();
        for length in [bytes.len() - 20, bytes.len() + 20] {
            let result = with_source(name, &bytes, "", |source, path| {
                fs::File::options().write(true).open(path)?.set_len(length as u64)?;
                source.batches.collect::<Result<Vec<_>>>()
            });
            assert_fails(result, &[name, "the input changed"]);
        }
    }
}

#[test]
fn every_format_takes_declared_types() {
    let batch = table([
        ("value", Arc::new(StringArray::from(vec!["0xff", "1e77"]))),
        ("fee", decimals(&[1500, 1255], 9, 3)),
    ]);
    for name in ["t.parquet", "t.arrow", "t.jsonl", "t.csv"] {
        let bytes = write(format_of(name).unwrap(), slice::from_ref(&batch), CsvOutput::default());
        let bytes = bytes.unwrap();
        let (cast, _) =
            read(name, &bytes, "--type value=uint256 --type fee=decimal(50,4)").unwrap();
        let expected = format!("value,fee\n255,1.5000\n1{},1.2550\n", "0".repeat(77));
        assert_eq!(printed(Format::Csv, cast), expected, "{name}");
        let place = match name {
            "t.csv" => "line 3",
            "t.jsonl" => "line 2",
            _ => "row 1",
        };
        assert_fails(read(name, &bytes, "--type fee=decimal(9,2)"), &["\"fee\"", "1.255", place]);
        assert_fails(read(name, &bytes, "--type fe=int8"), &["\"fe\"", "\"fee\""]);
    }
}

#[test]
fn a_stream_that_is_cut_is_an_error_or_says_so() {
    let stream = write(Format::ArrowStream, &[sample(2), sample(2)], CsvOutput::default()).unwrap();
    let whole_messages =
        (0..stream.len()).filter_map(|length| read("t.arrows", &stream[..length], "").ok());
    let found: Vec<_> =
        whole_messages.map(|(batch, warnings)| (batch.num_rows(), warnings.len())).collect();
    assert_eq!(found, [(0, 1), (2, 1), (4, 1)]);
}

#[test]
fn arrow_output_holds_no_value_of_another_row() {
    const SECRET: &str = "the name of another client";
    let names = || StringArray::from(vec![SECRET, "alice", "bob"]);
    let dictionary: ArrayRef =
        Arc::new(DictionaryArray::new(Int8Array::from(vec![2, 1]), Arc::new(names())));
    let (offsets, bytes, _) = names().slice(0, 2).into_parts();
    let masked = StringArray::new(offsets, bytes, Some(vec![false, true].into()));
    let columns = [
        (dictionary.clone(), true),
        (list_of(dictionary.clone()), false),
        (dictionary, false),
        (Arc::new(StringViewArray::from(&names()).slice(1, 2)), false),
        (Arc::new(masked), false),
    ];
    for (column, is_ordered) in columns {
        let field =
            Field::new("x", column.data_type().clone(), true).with_dict_is_ordered(is_ordered);
        let batch = RecordBatch::try_new(Schema::new(vec![field]).into(), vec![column]).unwrap();
        for name in ["t.arrow", "t.arrows"] {
            let source = Source::new(batch.schema(), None, [Ok(batch.clone())].into_iter());
            let batches = source.without_unused_categories().batches.collect::<Result<Vec<_>>>();
            let bytes =
                write(format_of(name).unwrap(), &batches.unwrap(), CsvOutput::default()).unwrap();
            assert!(
                !bytes.windows(SECRET.len()).any(|part| part == SECRET.as_bytes()),
                "{batch:?}"
            );
            let back = read(name, &bytes, "").unwrap().0;
            assert_eq!(back, batch);
            if is_ordered {
                assert_eq!(
                    back.column(0).as_any_dictionary().values().as_string::<i32>(),
                    &names().slice(1, 2)
                );
            }
        }
    }
}
