//! Tables to and from files, and how two of them compare.

use std::fs::File;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_ipc::reader::FileReader;
use arrow_ipc::writer::FileWriter;
use itertools::Itertools;
use vortex_array_core::{DType, Plain};
use vortex_arrow::{dtype_from_schema, from_record_batch, schema_from_dtype, to_record_batch};
use vortex_file::{VortexFile, WriteOptions};

pub(crate) fn to_batch(table: &Plain) -> Result<RecordBatch> {
    Ok(to_record_batch(table, &schema_from_dtype(table.dtype())?.into())?)
}

pub(crate) fn from_batches(batches: impl RecordBatchReader) -> Result<Plain> {
    let dtype = dtype_from_schema(&batches.schema())?;
    let parts = batches.map(|batch| Ok(from_record_batch(&batch?, &dtype)?));
    Ok(Plain::concat(&dtype, &parts.collect::<Result<Vec<_>>>()?)?)
}

pub(crate) fn write_arrow(table: &Plain, path: &Path) -> Result<()> {
    let batch = to_batch(table)?;
    let mut writer = FileWriter::try_new_buffered(File::create(path)?, &batch.schema())?;
    writer.write(&batch)?;
    Ok(writer.finish()?)
}

pub(crate) fn read_arrow(path: &Path) -> Result<Plain> {
    from_batches(FileReader::try_new_buffered(File::open(path)?, None)?)
}

pub(crate) fn write_vortex(table: &Plain, options: WriteOptions) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut writer = options.writer(&mut bytes, table.dtype().clone())?;
    writer.write(table)?;
    writer.finish()?;
    Ok(bytes)
}

pub(crate) fn read_vortex(file: &VortexFile) -> Result<Plain> {
    let arrays = file.scan().arrays()?;
    let dtype = arrays.dtype().clone();
    let parts: Vec<_> = arrays.map(|array| array?.decode()).try_collect()?;
    Ok(Plain::concat(&dtype, &parts)?)
}

/// Fails at the first difference in type or in value. Some releases infer whether a column is
/// nullable from its values, so that does not count.
pub(crate) fn ensure_same(found: &Plain, expected: &Plain) -> Result<()> {
    let (found_type, expected_type) = (column_types(found.dtype()), column_types(expected.dtype()));
    ensure!(found_type == expected_type, "found {}, not {}", found.dtype(), expected.dtype());
    ensure!(found.len() == expected.len(), "found {} rows, not {}", found.len(), expected.len());
    match found.scalars().zip(expected.scalars()).find_position(|(one, other)| one != other) {
        Some((row, (found, expected))) => bail!("row {row} is {found:?}, not {expected:?}"),
        None => Ok(()),
    }
}

fn column_types(dtype: &DType) -> Vec<(&str, DType)> {
    match dtype.fields() {
        Some(fields) => fields.iter().map(|f| (&*f.name, f.dtype.non_nullable())).collect(),
        None => vec![("", dtype.clone())],
    }
}
