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
