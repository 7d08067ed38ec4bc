//! What the tests of each format share.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use arrow_array::*;
use arrow_schema::DataType;
use arrow_select::concat::concat_batches;
use vortex_array_core::Result;
use vortex_convert::{ColumnTypes, CsvOutput, Format, InputOptions, Source, create_sink};

pub(crate) fn table<const N: usize>(columns: [(&str, ArrayRef); N]) -> RecordBatch {
    RecordBatch::try_from_iter_with_nullable(columns.map(|(name, array)| (name, array, true)))
        .unwrap()
}

/// Unscaled values, which need not fit the precision.
pub(crate) fn decimals(values: &[i128], precision: u8, scale: i8) -> ArrayRef {
    let array = Decimal128Array::from(values.to_vec());
    Arc::new(array.with_data_type(DataType::Decimal128(precision, scale)))
}

pub(crate) fn write(format: Format, batches: &[RecordBatch], csv: CsvOutput) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut sink = create_sink(format, &mut bytes, batches[0].schema_ref(), &csv)?;
    batches.iter().try_for_each(|batch| sink.write(batch))?;
    sink.finish()?;
    Ok(bytes)
}

/// The options of the command's flags, which are split as a shell would split them.
pub(crate) fn input_options(flags: &str) -> Result<InputOptions> {
    let mut options = InputOptions::default();
    let (mut words, mut types) = (shlex::split(flags).unwrap().into_iter(), Vec::new());
    while let Some(flag) = words.next() {
        let (mut value, csv) = (|| words.next().unwrap(), &mut options.csv);
        match flag.as_str() {
            "--type" => types.push(ColumnTypes::parse_one(&value())?),
            "--format" => options.format = Some(value().parse()?),
            "--encoding" => options.encoding = Some(value().parse()?),
            "--separator" => csv.separator = value().replace("tab", "\t").bytes().next(),
            "--escape" => csv.escape = value().bytes().next(),
            "--null" => csv.nulls.push(value()),
            "--skip-lines" => csv.skip_lines = value().parse().ok(),
            "--skip-footer" => csv.skip_footer = value().parse().ok(),
            "--decimal-mark" => csv.decimal_mark = Some(value().parse()?),
            "--date-order" => csv.date_order = Some(value().parse()?),
            "--drop-lines" => {
                csv.drop_lines = value().split(',').flat_map(str::parse::<u64>).collect()
            }
            "--keep-totals" => csv.keep_totals = true,
            "--header" => csv.header = true,
            "--quotes" => csv.quotes = true,
            "--no-header" => csv.no_header = true,
            "--no-quotes" => csv.no_quotes = true,
            "--pad-rows" => csv.pad_rows = true,
            "--trim" => csv.trim = true,
            "--raw" => csv.raw = true,
            other => panic!("unknown flag {other}"),
        }
    }
    options.types = types.into_iter().collect();
    Ok(options)
}

/// Hands `look` the open file.
pub(crate) fn with_source<T>(
    name: &str,
    bytes: &[u8],
    flags: &str,
    look: impl FnOnce(Source, &Path) -> Result<T>,
) -> Result<T> {
    let directory = tempfile::tempdir()?;
    let path = directory.path().join(name);
    fs::write(&path, bytes)?;
    look(Source::open(&path.as_path().into(), &input_options(flags)?, 1)?, &path)
}

/// The whole table, and the warnings about it.
pub(crate) fn read(name: &str, bytes: &[u8], flags: &str) -> Result<(RecordBatch, Vec<String>)> {
    with_source(name, bytes, flags, |source, _| {
        let batches = source.batches.collect::<Result<Vec<_>>>()?;
        assert!(batches.iter().all(|batch| batch.num_rows() <= 1 << 16));
        Ok((concat_batches(&source.schema, &batches).unwrap(), source.warnings.take()))
    })
}

/// A table in a text format.
pub(crate) fn printed(format: Format, batch: RecordBatch) -> String {
    String::from_utf8(write(format, &[batch], CsvOutput::default()).unwrap()).unwrap()
}

pub(crate) fn format_of(name: &str) -> Result<Format> {
    Format::of(&Path::new(name).into())
}

#[track_caller]
pub(crate) fn assert_fails<T>(result: Result<T>, parts: &[&str]) {
    let message = format!("{:#}", result.err().expect("an error"));
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
}

pub(crate) fn round_trip(name: &str, batches: &[RecordBatch]) -> Result<RecordBatch> {
    let bytes = write(format_of(name)?, batches, CsvOutput::default())?;
    Ok(read(name, &bytes, "")?.0)
}
