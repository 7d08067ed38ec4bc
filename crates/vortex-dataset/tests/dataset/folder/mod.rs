//! The rule of writing to a folder.

mod model;
mod rules;

use std::io::Write;

use arrow_array::RecordBatch;
use itertools::Itertools;
use vortex_array_core::{Error, Result};
use vortex_dataset::{
    Dataset, DatasetWriter, Entry, Found, Listing, Location, TreeOptions, TreeWriter,
};
use vortex_file::WriteOptions;

use crate::support::{ints, table};

/// Rows of a key `k` and a value `x`.
fn rows(pairs: &[(i64, i64)]) -> RecordBatch {
    table([("k", ints(pairs.iter().map(|row| row.0))), ("x", ints(pairs.iter().map(|row| row.1)))])
}

fn total(folder: &Location) -> Result<i64> {
    let sum = Dataset::open(folder.clone())?.scan().sum("x")?;
    Ok(sum.map_or(0, |sum| sum.to_decimal_string(0).parse().unwrap()))
}

fn writer(folder: &Location, batch: &RecordBatch, keys: &[&str]) -> DatasetWriter {
    let keys = keys.iter().map(|&key| key.to_owned()).collect_vec();
    let options = || WriteOptions::new().with_threads(1);
    DatasetWriter::new(folder.clone(), batch.schema(), &keys, options).unwrap().with_threads(1)
}

fn finish(mut writer: DatasetWriter, batch: &RecordBatch) -> Result<()> {
    writer.write_batch(batch)?;
    writer.finish().map(drop)
}

fn put(file: &Location, text: &str) {
    let mut output = file.create_with_folders().unwrap();
    output.write_all(text.as_bytes()).unwrap();
    output.commit().unwrap();
}

/// The files of a source. Each is a Vortex file, or holds one number as text.
fn inputs(source: &Location) -> Result<Vec<(Entry, String)>> {
    if let Found::File(file) = source.find()? {
        return Ok(vec![(file.clone(), file.relative_path().replace(".csv", ".vortex"))]);
    }
    let files = Listing::new([source.clone()], |_| true)?.files;
    Ok(files.iter().map(|it| (it.entry().clone(), it.path().replace(".csv", ".vortex"))).collect())
}

fn value_of(input: &Entry) -> Result<i64> {
    match Dataset::is_vortex(input.relative_path()) {
        true => total(input.location()),
        false => String::from_utf8_lossy(&input.location().read()?).parse().map_err(Error::invalid),
    }
}

/// Converts a tree, and returns the number of files that were not up to date.
fn convert(source: &Location, folder: &Location, options: &TreeOptions) -> Result<usize> {
    let files = inputs(source)?;
    let tree = TreeWriter::begin(folder.clone(), source, files.clone(), options)?;
    for &index in tree.pending() {
        let batch = table([("x", ints([value_of(&files[index].0)?]))]);
        let options = WriteOptions::new().with_edition(tree.edition()).with_threads(1);
        let mut output = tree.create(index)?;
        let mut writer = options.writer(&mut output, tree.declare_keys(index, batch.schema()))?;
        writer.write_batch(&batch)?;
        writer.finish()?;
        tree.commit(index, output)?;
    }
    let converted = tree.pending().len();
    tree.finish().map(|_| converted)
}

/// Writes a source's numbers into partitions by their last digit.
fn partition(source: &Location, folder: &Location, overwrite: bool) -> Result<()> {
    let files = inputs(source)?.into_iter().map(|(file, _)| file).collect_vec();
    let pairs = files.iter().map(|file| value_of(file).map(|x| (x % 10, x)));
    let batch = rows(&pairs.collect::<Result<Vec<_>>>()?);
    let writer = writer(folder, &batch, &["k"]).with_source(source, "ledger.vortex");
    finish(writer.with_inputs(files).with_overwrite(overwrite), &batch)
}
