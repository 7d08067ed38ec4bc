//! Round trips through files, and the helpers that the tests of each format share.

use std::fs;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int8Type;
use arrow_array::*;
use arrow_buffer::{OffsetBuffer, i256};
use arrow_ipc::CompressionType;
use arrow_ipc::writer::{FileWriter, IpcWriteOptions, StreamWriter};
use arrow_schema::{DataType, Field, TimeUnit};
use arrow_select::concat::concat_batches;

use super::*;

pub(super) fn table<const N: usize>(columns: [(&str, ArrayRef); N]) -> RecordBatch {
    RecordBatch::try_from_iter_with_nullable(columns.map(|(name, array)| (name, array, true)))
        .unwrap()
}

/// Unscaled values, which need not fit the precision.
pub(super) fn decimals(values: &[i128], precision: u8, scale: i8) -> ArrayRef {
    let array = Decimal128Array::from(values.to_vec());
    Arc::new(array.with_data_type(DataType::Decimal128(precision, scale)))
}

pub(super) fn write(format: Format, batches: &[RecordBatch], csv: CsvOutput) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut sink = create_sink(format, &mut bytes, batches[0].schema_ref(), &csv)?;
    batches.iter().try_for_each(|batch| sink.write(batch))?;
    sink.finish()?;
    Ok(bytes)
}

/// The whole table, and the warnings about it.
pub(super) fn read(name: &str, bytes: &[u8], csv: &CsvInput) -> Result<(RecordBatch, Vec<String>)> {
    let directory = tempfile::tempdir()?;
    let path = directory.path().join(name);
    fs::write(&path, bytes)?;
    let source = Source::open(&path, csv)?;
    let batches = source.batches.collect::<Result<Vec<_>>>()?;
    assert!(batches.iter().all(|batch| batch.num_rows() <= 1 << 16));
    Ok((concat_batches(&source.schema, &batches)?, source.warnings))
}

#[track_caller]
pub(super) fn assert_fails<T>(result: Result<T>, parts: &[&str]) {
    let message = format!("{:#}", result.err().expect("an error"));
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
}

fn round_trip(name: &str, batches: &[RecordBatch]) -> Result<RecordBatch> {
    let bytes = write(Format::of(Path::new(name))?, batches, CsvOutput::default())?;
    Ok(read(name, &bytes, &CsvInput::default())?.0)
}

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
    assert_eq!(Format::of(Path::new("a.b.FEATHER")).unwrap(), Format::Arrow);
    assert_eq!(Format::of(Path::new("a.Tsv")).unwrap(), Format::Tsv);
    assert_fails(Format::of(Path::new("a.xlsx")), &["a.xlsx", ".parquet"]);
}

#[test]
fn long_and_tiny_batches_keep_values_and_metadata() {
    let whole = sample(70_000);
    let pieces = [(0, 5), (5, 0), (5, 7), (12, 69_988)].map(|(at, rows)| whole.slice(at, rows));
    for name in ["t.arrow", "t.parquet"] {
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
            assert_eq!(read("t.ipc", &bytes, &CsvInput::default()).unwrap().0, batch);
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
        assert_eq!(read("t.arrow", &bytes, &CsvInput::default()).unwrap().0, batch);
    }
}

#[test]
fn damaged_files_never_panic() {
    for (name, format) in [("t.arrow", Format::Arrow), ("t.parquet", Format::Parquet)] {
        let bytes = write(format, &[sample(4)], CsvOutput::default()).unwrap();
        for position in (0..bytes.len()).step_by(3) {
            assert_fails(read(name, &bytes[..position], &CsvInput::default()), &[name]);
            let mut damaged = bytes.clone();
            damaged[position] ^= 0x81;
            if let error @ Err(_) = read(name, &damaged, &CsvInput::default()) {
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
    let words = leaves::cast(back.column(0).as_list::<i32>().values(), &DataType::Utf8).unwrap();
    assert_eq!(words.as_string::<i32>().iter().collect::<Vec<_>>(), pairs.concat());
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
