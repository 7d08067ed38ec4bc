//! The Arrow types of a Parquet file's columns.

use std::fs::File;
use std::sync::Arc;

use arrow_cast::base64::{BASE64_STANDARD, Engine};
use arrow_schema::{DataType, Schema};
use parquet::arrow::{ARROW_SCHEMA_META_KEY, parquet_to_arrow_schema};
use parquet::basic::Type as PhysicalType;
use parquet::file::metadata::{FileMetaData, ParquetMetaData};
use vortex_arrow::fields::{leaf_fields, map_leaf_fields};
use vortex_arrow::in_column;

use super::{int96, spark};
use crate::error::Result;
use crate::formats::panics::decoded;

/// The schema of the table. It has a leaf for each of the file's columns.
pub(super) fn table_schema(file: &Arc<File>, metadata: &ParquetMetaData) -> Result<Schema> {
    let footer = metadata.file_metadata();
    let schema =
        decoded(|| parquet_to_arrow_schema(footer.schema_descr(), footer.key_value_metadata()))?;
    let leaves = leaf_fields(&schema);
    let original = original_schema(footer);
    let originals = original.as_ref().map(leaf_fields);
    let originals = originals.filter(|originals| originals.len() == leaves.len());

    let mut mended = Vec::with_capacity(leaves.len());
    for (index, (leaf, column)) in
        leaves.into_iter().zip(footer.schema_descr().columns()).enumerate()
    {
        let is_int96 = column.physical_type() == PhysicalType::INT96;
        let original = originals.as_ref().map(|originals| originals[index].data_type());
        let data_type = match leaf.data_type() {
            DataType::Dictionary(_, values) if is_int96 || !can_be_packed(values) => values,
            other => other,
        };
        let data_type = with_original_zone(data_type, original);
        let mut leaf = leaf.as_ref().clone().with_data_type(data_type);
        if is_int96 {
            let fitted = int96::fitted(spark::int96_field(leaf, &schema), file, metadata, index);
            leaf = fitted.map_err(in_column(&column.path().string()))?;
        }
        mended.push(leaf);
    }
    let mut mended = mended.into_iter();
    Ok(map_leaf_fields(&schema, |_, leaf| mended.next().unwrap_or_else(|| leaf.clone())))
}

/// Seconds are stored as milliseconds, and the `parquet` crate keeps a zone only with its unit.
fn with_original_zone(stored: &DataType, original: Option<&DataType>) -> DataType {
    match (stored, original) {
        (_, Some(DataType::Dictionary(_, values))) => with_original_zone(stored, Some(values)),
        (DataType::Timestamp(unit, Some(_)), Some(DataType::Timestamp(_, zone @ Some(_)))) => {
            DataType::Timestamp(*unit, zone.clone())
        }
        _ => stored.clone(),
    }
}

/// The types that pages are decoded to, and from which a cast leads to those of the table.
///
/// Views and wide keys hold any page, and do not write out the repeats of a long value.
pub(super) fn decoded_schema(table: &Schema) -> Schema {
    use DataType::*;
    map_leaf_fields(table, |_, leaf| {
        leaf.clone().with_data_type(match leaf.data_type() {
            Utf8 | LargeUtf8 => Utf8View,
            Binary | LargeBinary => BinaryView,
            Dictionary(_, values)
                if matches!(**values, Utf8 | LargeUtf8 | Binary | LargeBinary) =>
            {
                Dictionary(Int32.into(), values.clone())
            }
            Dictionary(_, values) => values.as_ref().clone(),
            other => other.clone(),
        })
    })
}

/// Whether Arrow can make a dictionary of such values.
fn can_be_packed(values: &DataType) -> bool {
    let dictionary = DataType::Dictionary(DataType::Int32.into(), values.clone().into());
    arrow_cast::cast(&arrow_array::new_null_array(values, 1), &dictionary).is_ok()
}

/// The schema that the writer's table had, if the writer was Arrow.
fn original_schema(footer: &FileMetaData) -> Option<Schema> {
    let pair =
        footer.key_value_metadata()?.iter().find(|pair| pair.key == ARROW_SCHEMA_META_KEY)?;
    let message = BASE64_STANDARD.decode(pair.value.as_ref()?).ok()?;
    decoded(|| arrow_ipc::convert::try_schema_from_ipc_buffer(&message)).ok()
}
