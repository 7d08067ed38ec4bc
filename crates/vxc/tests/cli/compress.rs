//! Tables go in and come back.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::types::Int8Type;
use arrow_array::*;
use vortex_array_core::{Edition, Plain};
use vortex_file::{VortexFile, WriteOptions};

use crate::folder::{Folder, LEDGER, assert_transcript, table, wide_table};

#[test]
fn the_summary_names_the_edition_and_the_oldest_reader() {
    let folder = Folder::with_table(&wide_table(5000));
    assert_transcript!(folder.transcript(&[
        "compress in.arrow out.vortex",
        "compress in.arrow out.vortex --edition core2025.05.0",
        "compress in.arrow out.vortex --quiet",
    ]));
}

#[test]
fn the_summary_counts_the_bytes_of_both_files() {
    let folder = Folder::with_table(&wide_table(5000));
    let (before, after) = (folder.read("in.arrow").len(), folder.read("in.vortex").len());
    let saved = (before - after) as f64 * 100.0 / before as f64;
    let summary = folder.transcript(&["compress in.arrow in.vortex"]).replace(',', "");
    assert!(summary.contains(&format!("{before} -> {after} (saved {saved:.1}%)")), "{summary}");
}

#[test]
fn every_format_carries_the_ledger() {
    let folder = Folder::with_ledger();
    for name in [
        "a.parquet",
        "a.arrow",
        "a.arrow_file",
        "a.feather",
        "a.ipc",
        "a.tsv",
        "A.CSV",
        "a.arrows",
        "a.jsonl",
        "a.csv.gz",
        "a.ndjson.zst",
    ] {
        folder.output(&format!("decompress ledger.vortex {name}"));
        folder.output(&format!("compress {name} again.vortex"));
        let totals = folder.output("decompress again.vortex - --columns id,day,account,amount");
        assert_eq!(
            totals,
            folder.output("decompress ledger.vortex - --columns id,day,account,amount")
        );
    }
    assert_eq!(folder.output("decompress ledger.vortex -"), LEDGER);
}

#[test]
fn a_file_is_rewritten_in_place_for_every_edition_and_keeps_its_schema() {
    let hashes = FixedSizeBinaryArray::try_from_iter([[1; 4], [2; 4]].into_iter()).unwrap();
    let table = table([
        ("same", wide_table(2).column(0).clone()),
        ("same", Arc::new(hashes)),
        ("kind", Arc::new(DictionaryArray::<Int8Type>::from_iter(["a", "b"]))),
        ("wait", Arc::new(DurationSecondArray::from(vec![Some(1), None]))),
    ]);
    let metadata = HashMap::from([("source".to_owned(), "synthetic".to_owned())]);
    let schema = table.schema().as_ref().clone().with_metadata(metadata);
    let table = table.with_schema(schema.into()).unwrap();
    let folder = Folder::with_table(&table);
    for edition in Edition::all() {
        folder.output(&format!(
            "compress in.vortex in.vortex --compact --edition {}",
            edition.name()
        ));
        assert_eq!(folder.decompressed("in.vortex"), table);
    }
}

#[test]
fn a_root_that_is_no_struct_is_one_column_and_survives_a_rewrite() {
    let (folder, rows) = (Folder::new(), Plain::primitive(vec![3_u8, 4]));
    let mut writer =
        WriteOptions::new().create(folder.path("a.vortex"), rows.dtype().clone()).unwrap();
    writer.write(&rows).unwrap();
    writer.finish().unwrap();
    folder.output("compress a.vortex b.vortex");
    assert_eq!(VortexFile::open(folder.path("b.vortex")).unwrap().dtype(), rows.dtype());
    assert_eq!(folder.output("decompress b.vortex -"), "value\n3\n4\n");
}

#[test]
fn the_bytes_do_not_depend_on_the_threads() {
    let table = wide_table(140_000);
    let folder = Folder::with_table(&table);
    for threads in [1, 3] {
        folder.output(&format!("compress in.arrow again.vortex --threads {threads}"));
        assert!(folder.read("again.vortex") == folder.read("in.vortex"));
    }
    assert_eq!(folder.decompressed("in.vortex"), table);
}

#[test]
fn refusals_name_the_file_the_column_and_the_cause() {
    let folder = Folder::with_ledger();
    let months = IntervalYearMonthArray::from(vec![1]);
    folder.write_arrow("interval.arrow", &table([("term", Arc::new(months))]));
    let pairs = FixedSizeListArray::from_iter_primitive::<Int8Type, _, _>([Some([Some(1); 2])], 2);
    folder.write_arrow("pairs.arrow", &table([("pair", Arc::new(pairs))]));
    folder.write("text.parquet", LEDGER);
    assert_transcript!(folder.transcript(&[
        "compress missing.csv out.vortex",
        "compress text.parquet out.vortex",
        "compress interval.arrow out.vortex",
        "compress pairs.arrow out.vortex --edition core2025.05.0",
        "compress ledger.vortex out.vortex --type day=int8",
        "compress ledger.csv missing/out.vortex",
        "decompress ledger.csv out.csv",
    ]));
    assert!(!folder.path("out.vortex").exists());
}

fn words(values: impl IntoIterator<Item = String>, keys: impl IntoIterator<Item = i8>) -> ArrayRef {
    let values = Arc::new(StringArray::from_iter_values(values));
    Arc::new(DictionaryArray::new(Int8Array::from_iter_values(keys), values))
}

#[test]
fn an_ordered_dictionary_keeps_its_order_through_a_rewrite() {
    let levels = words(["low", "mid", "high"].map(String::from), [2, 0, 1]);
    let field = arrow_schema::Field::new("x", levels.data_type().clone(), false);
    let schema = arrow_schema::Schema::new(vec![field.with_dict_is_ordered(true)]);
    let folder =
        Folder::with_table(&RecordBatch::try_new(schema.into(), vec![levels.clone()]).unwrap());
    folder.output("compress in.vortex in.vortex");
    let back = folder.decompressed("in.vortex");
    assert_eq!(back.schema().field(0).dict_is_ordered(), Some(true));
    assert_eq!(back["x"].to_data().child_data(), levels.to_data().child_data());
    assert_eq!(&back["x"], &levels);
}

#[test]
fn batches_with_other_dictionaries_under_narrow_keys_reach_every_format() {
    let batch =
        |first: i32| table([("x", words((first..first + 100).map(|n| format!("w{n}")), 0..100))]);
    let mut stream =
        arrow_ipc::writer::StreamWriter::try_new(Vec::new(), &batch(0).schema()).unwrap();
    [0, 100].into_iter().for_each(|first| stream.write(&batch(first)).unwrap());
    let folder = Folder::new();
    folder.write("in.arrows", stream.into_inner().unwrap());
    folder.output("compress in.arrows in.vortex");
    let expected: String = (0..200).map(|number| format!("w{number}\n")).collect();
    for name in ["out.arrow", "out.parquet", "out.csv"] {
        folder.output(&format!("decompress in.vortex {name}"));
        folder.output(&format!("compress {name} again.vortex"));
        assert_eq!(folder.output("decompress again.vortex -"), format!("x\n{expected}"));
    }
}

#[test]
fn a_file_that_its_edition_does_not_make_readable_gets_a_warning() {
    let moments = |zone: &str| Arc::new(TimestampSecondArray::from(vec![0]).with_timezone(zone));
    let folder = Folder::new();
    folder.write_arrow("utc.arrow", &table([("at", moments("UTC"))]));
    folder.write_arrow("odd.arrow", &table([("at", moments("UTC+1"))]));
    let old = folder.transcript(&["compress utc.arrow out.vortex --edition core2025.05.0"]);
    assert!(
        old.contains("column \"at\" has a time zone, which Vortex reads only from 0.54.0 on"),
        "{old}"
    );
    let odd = folder.transcript(&["compress odd.arrow out.vortex", "inspect out.vortex"]);
    assert!(odd.contains("so current Vortex releases do not open the file"), "{odd}");
    assert_eq!(odd.matches("no Vortex release").count(), 2, "{odd}");
}
