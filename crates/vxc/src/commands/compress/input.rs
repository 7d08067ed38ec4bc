//! A table of any format as plain rows, on its way into a Vortex file.

use std::io::Write;
use std::sync::Arc;

use anyhow::{Context, Result};
use arrow_array::RecordBatch;
use arrow_schema::extension::{ExtensionType as _, Uuid};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use vortex_array_core::arrays::Struct;
use vortex_array_core::edition::Member;
use vortex_array_core::{DType, Edition, ExtensionType, Plain};
use vortex_convert::{InputOptions, Opened, Source, Warnings, map_leaf_fields};
use vortex_dataset::{Location, cast};
use vortex_file::{TableType, VortexFile, WriteSummary};

use super::Storage;
use crate::ahead::with_read_ahead;
use crate::commands::{Threads, cannot_write};
use crate::interrupt;

pub(in crate::commands) struct Input {
    table: TableType,
    pub(in crate::commands) rows: Option<u64>,
    pub(in crate::commands) bytes: Option<u64>,
    /// More may come up to the last row.
    pub(in crate::commands) warnings: Warnings,
    /// Their errors name the file.
    batches: Box<dyn Iterator<Item = Result<Rows>> + Send>,
}

enum Rows {
    Plain(Plain),
    /// The writer has to see dictionaries, to keep their order and to choose their keys.
    Arrow(RecordBatch),
}

impl Input {
    pub(in crate::commands) fn open(
        location: &Location,
        options: &InputOptions,
        storage: Storage,
        threads: Threads,
    ) -> Result<Self> {
        let context = Source::cannot_read(location);
        match options.open(location, threads.count())? {
            Opened::Vortex { file, bytes } => {
                Self::from_vortex(&file, context.clone()).map(|input| Self { bytes, ..input })
            }
            Opened::Batches(source) => Self::from_source(source, storage, context.clone()),
        }
        .context(context)
    }

    /// `context` is put in front of the errors that do not come from the source itself.
    pub(in crate::commands) fn from_source(
        source: Source,
        storage: Storage,
        context: String,
    ) -> Result<Self> {
        let Source { schema, rows, bytes, warnings, batches } = source;
        let schema = with_storable_uuids(schema, storage.edition, &warnings);
        let dtype = vortex_arrow::dtype_from_schema(&schema)?;
        let has_dictionaries = has_dictionaries(&schema);
        let batches = batches.map(move |batch| match has_dictionaries {
            true => Ok(Rows::Arrow(batch?)),
            false => {
                let rows = vortex_arrow::from_record_batch(&batch?, &dtype);
                rows.map(Rows::Plain).with_context(|| context.clone())
            }
        });
        Ok(Self { table: schema.into(), rows, bytes, warnings, batches: Box::new(batches) })
    }

    /// The rows bypass Arrow, which would lose extension types and a root that is no struct, unless
    /// the file's Arrow schema has dictionaries or repeated names.
    fn from_vortex(file: &VortexFile, context: String) -> Result<Self> {
        let (arrays, schema) = (file.scan().arrays()?, file.schema()?);
        let is_table = matches!(file.dtype(), DType::Struct(..));
        let dtype = if is_table { arrays.dtype() } else { file.dtype() }.clone();
        let schema_suits = vortex_arrow::dtype_from_schema(&schema)? == dtype;
        let (rows, warnings) = (Some(file.rows()), Warnings::default());
        let is_kept = vortex_arrow::schema_from_dtype(arrays.dtype())? != *schema;
        if is_kept && (!schema_suits || has_dictionaries(&schema)) {
            let batches = file.scan().batches()?;
            let batches =
                batches.map(move |batch| batch.map(Rows::Arrow).with_context(|| context.clone()));
            return Ok(Self {
                table: schema.into(),
                rows,
                bytes: None,
                warnings,
                batches: Box::new(batches),
            });
        }
        let table = if schema_suits { schema.into() } else { dtype.into() };
        let batches = arrays.map(move |array| {
            let decoded = array.and_then(|array| match is_table {
                true => array.decode(),
                false => array.slot(Struct::FIELD)?.decode(),
            });
            decoded.map(Rows::Plain).with_context(|| context.clone())
        });
        Ok(Self { table, rows, bytes: None, warnings, batches: Box::new(batches) })
    }

    /// Writes the file into `out`, which goes to `destination`. It prints nothing, and tells
    /// `progress` the rows of each batch.
    pub(in crate::commands) fn write(
        self,
        out: impl Write,
        destination: &Location,
        storage: Storage,
        threads: Threads,
        progress: impl Fn(u64),
    ) -> Result<WriteSummary> {
        let context = || cannot_write(destination);
        let options = storage.options().with_threads(threads.count());
        let mut writer = options.writer(out, self.table).with_context(context)?;
        with_read_ahead(threads.count(), self.batches, |batches| {
            for rows in batches {
                let written = match rows? {
                    Rows::Plain(rows) => writer.write(&rows).map(|()| rows.len()),
                    Rows::Arrow(batch) => writer.write_batch(&batch).map(|()| batch.num_rows()),
                };
                progress(written.with_context(context)? as u64);
                interrupt::check()?;
            }
            writer.finish().with_context(context)
        })
    }
}

fn has_dictionaries(schema: &Schema) -> bool {
    let fields = schema.flattened_fields();
    fields.iter().any(|field| matches!(field.data_type(), DataType::Dictionary(..)))
}

/// Makes UUIDs plain bytes for the editions that came before the type.
pub(super) fn with_storable_uuids(
    schema: SchemaRef,
    edition: &Edition,
    warnings: &Warnings,
) -> SchemaRef {
    if edition.contains(Member::DType, ExtensionType::UUID) {
        return schema;
    }
    Arc::new(map_leaf_fields(&schema, |name, leaf| {
        if leaf.extension_type_name() != Some(Uuid::NAME) {
            return leaf.clone();
        }
        let edition = edition.name();
        warnings.push(format!("column {name:?} is stored as bytes, since {edition} has no UUIDs"));
        cast::retyped(leaf, &Field::new(name, leaf.data_type().clone(), true))
    }))
}
