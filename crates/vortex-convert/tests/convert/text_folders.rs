//! The text files of a folder have one reading.

use std::fs;

use arrow_select::concat::concat_batches;
use vortex_array_core::Result;
use vortex_convert::{ConvertOptions, Converter, Format, InputOptions};

use crate::support::{assert_fails, input_options, printed};

/// The rows of some files as CSV, which must be the same once they are converted file by file.
fn rows(files: &[(&str, &str)], flags: &str) -> Result<String> {
    let folder = tempfile::tempdir()?;
    let (lake, out) = (folder.path().join("lake"), folder.path().join("out/"));
    fs::create_dir(&lake)?;
    files.iter().try_for_each(|(name, text)| fs::write(lake.join(name), text))?;
    let (lake, out) = (lake.as_path().into(), out.as_path().into());
    let read = |location, options: &InputOptions| {
        let source = Converter::new().open(location, options)?;
        let batches = source.batches.collect::<Result<Vec<_>>>()?;
        Ok(printed(Format::Csv, concat_batches(&source.schema, &batches).unwrap()))
    };
    let options = ConvertOptions { input: input_options(flags)?, ..ConvertOptions::default() };
    let merged: Result<String> = read(&lake, &options.input);
    let converted = Converter::new().convert(&lake, &out, &options);
    assert_eq!(merged.is_ok(), converted.is_ok(), "{merged:?}");
    if let Ok(merged) = &merged {
        assert_eq!(read(&out, &InputOptions::default())?, *merged);
    }
    merged
}

#[test]
fn one_file_settles_what_another_leaves_open() {
    let marks = [("a.csv", "k;x\na;1.234,56\n"), ("b.csv", "k;x\nb;2.500\n")];
    assert_eq!(rows(&marks, "").unwrap(), "k,x\na,1234.56\nb,2500.00\n");
    let orders = [("a.csv", "x\n01/02/2024\n"), ("b.csv", "x\n01/31/2024\n")];
    assert_eq!(rows(&orders, "").unwrap(), "x\n2024-01-02\n2024-01-31\n");
}

#[test]
fn files_that_disagree_are_refused() {
    let marks = [("a.csv", "k;x\na;1.234,56\n"), ("b.csv", "k,x\nb,2.500\n")];
    assert_fails(rows(&marks, ""), &["b.csv", "2.500", "--decimal-mark"]);
    let orders =
        [("a.csv", "x\n31/01/2024\n"), ("b.csv", "x\n01/31/2024\n"), ("c.csv", "x\n01/02/2024\n")];
    assert_fails(rows(&orders, ""), &["c.csv", "--date-order"]);
    for euros in [("b.csv", "x\n€5\n"), ("b.jsonl", r#"{"x":"€5"}"#)] {
        let currencies = [("a.csv", "x\n$5\n"), euros];
        assert_fails(rows(&currencies, "--type x=int8"), &["$", "€", "--type x=text"]);
    }
}

#[test]
fn files_without_rows_or_values_have_no_say() {
    let files = [
        ("a.csv", ""),
        ("b.csv", "k,x\n"),
        ("c.csv", "k,x\na,\n"),
        ("d.csv", "k,x\nb,1.5\n"),
        ("e.jsonl", ""),
    ];
    assert_eq!(rows(&files, "").unwrap(), "k,x\na,\nb,1.5\n");
}
