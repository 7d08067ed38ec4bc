//! A checkpoint: the actions that make up one version, as a Parquet file.

use std::sync::Arc;

use arrow_json::{LineDelimitedWriter, ReaderBuilder};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use bytes::Bytes;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::basic::Compression;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use vortex_array_core::{Error, Result};

use crate::action::Action;
use crate::checksum;

const BATCH_ROWS: usize = 1024;

pub(crate) fn encode(actions: &[Action]) -> Result<Vec<u8>> {
    let blank = KeyValue::new("vxc.checksum".to_owned(), checksum::BLANK.to_owned());
    let properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_dictionary_enabled(false)
        .set_statistics_enabled(EnabledStatistics::None)
        .set_key_value_metadata(Some(vec![blank]));
    let options = ArrowWriterOptions::new().with_properties(properties.build());
    let options = options.with_skip_arrow_metadata(true);
    let mut writer =
        ArrowWriter::try_new_with_options(Vec::new(), schema(), options).map_err(Error::invalid)?;
    let mut decoder = ReaderBuilder::new(schema()).build_decoder().map_err(Error::invalid)?;
    for actions in actions.chunks(BATCH_ROWS) {
        decoder.serialize(actions).map_err(Error::invalid)?;
        if let Some(batch) = decoder.flush().map_err(Error::invalid)? {
            writer.write(&batch).map_err(Error::invalid)?;
        }
    }
    let mut file = writer.into_inner().map_err(Error::invalid)?;
    checksum::seal(&mut file);
    Ok(file)
}

/// Other programs may write checkpoints, and theirs have no checksum. The rows pass through JSON,
/// so that one parser validates every action.
pub(crate) fn decode(file: Bytes) -> Result<Vec<Action>> {
    checksum::verify(&file)?;
    let reader = ParquetRecordBatchReaderBuilder::try_new(file).and_then(|reader| reader.build());
    let mut actions = Vec::new();
    for batch in reader.map_err(Error::invalid)? {
        let mut lines = LineDelimitedWriter::new(Vec::new());
        batch.and_then(|batch| lines.write(&batch)).map_err(Error::invalid)?;
        actions.extend(Action::parse_lines(&lines.into_inner())?);
    }
    Ok(actions)
}

fn schema() -> SchemaRef {
    use DataType::{Boolean, Int32, Int64, Utf8};
    let field = |name, data_type| Field::new(name, data_type, true);
    let list = |name| Field::new_list(name, field("element", Utf8), true);
    let key = || Field::new("key", Utf8, false);
    let map = |name| Field::new_map(name, "key_value", key(), field("value", Utf8), false, true);
    let group = |name, fields: Vec<Field>| Field::new_struct(name, fields, true);
    let protocol = vec![
        field("minReaderVersion", Int32),
        field("minWriterVersion", Int32),
        list("readerFeatures"),
        list("writerFeatures"),
    ];
    let metadata = vec![
        field("id", Utf8),
        group("format", vec![field("provider", Utf8), map("options")]),
        field("schemaString", Utf8),
        list("partitionColumns"),
        map("configuration"),
    ];
    let add = vec![
        field("path", Utf8),
        map("partitionValues"),
        field("size", Int64),
        field("modificationTime", Int64),
        field("dataChange", Boolean),
        field("stats", Utf8),
        map("tags"),
    ];
    let remove =
        vec![field("path", Utf8), field("deletionTimestamp", Int64), field("dataChange", Boolean)];
    Arc::new(Schema::new(vec![
        group("protocol", protocol),
        group("metaData", metadata),
        group("txn", vec![field("appId", Utf8), field("version", Int64)]),
        group("add", add),
        group("remove", remove),
    ]))
}
