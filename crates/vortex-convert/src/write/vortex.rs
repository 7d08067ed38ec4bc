//! Rows of any format, on their way into a Vortex file.

use std::io::Write;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::extension::{ExtensionType as _, Uuid};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use vortex_array_core::arrays::Struct;
use vortex_array_core::edition::{self, Member};
use vortex_array_core::{DType, Edition, ExtensionType, Plain};
use vortex_arrow::cast;
use vortex_arrow::fields::map_leaf_fields;
use vortex_btrblocks::BtrBlocksCompressorBuilder;
use vortex_dataset::Location;
use vortex_file::{ReadOptions, TableType, VortexFile, WriteOptions, WriteSummary};

use super::cannot_write;
use crate::Converter;
use crate::error::{Context, Result};
use crate::formats::{Format, InputOptions, Opened, Source, Warnings};
use crate::names::{column_names, field_names};

/// The edition of a new file, unless another is chosen.
pub static DEFAULT_EDITION: &Edition = &edition::PREVIEW_2026_11_0;

/// How to write Vortex files.
#[derive(Clone, Debug, Default)]
pub struct VortexOptions {
    /// The edition whose readers must open the files. Without one, a folder or a file that is
    /// rewritten keeps its own, and anything new gets [`DEFAULT_EDITION`].
    pub edition: Option<&'static Edition>,
    /// Also tries Pco and zstd, for smaller files that are slower to write and to read.
    pub compact: bool,
    /// Stores each column by itself, even where the edition could predict it from others.
    pub no_predict: bool,
    /// The columns that the rows of each file are sorted by. Here and in other options, a name that
    /// no column has is split at commas.
    pub sort_by: Vec<String>,
    /// The columns that get an index.
    pub index: Vec<String>,
    /// Whether the rows were chosen from more. Ordered dictionaries then keep only their values.
    pub is_subset: bool,
}

impl VortexOptions {
    /// The options for writing some sources to a target. A file that replaces itself keeps its edition.
    pub(crate) fn for_rewriting(&self, sources: &[Location], target: &Location) -> Result<Self> {
        let is_target = |source: &&Location| source.is_within(target) && target.is_within(source);
        let is_vortex = Format::of(target).is_ok_and(|format| format == Format::Vortex);
        let Some(source) = sources.iter().find(is_target).filter(|_| is_vortex) else {
            return Ok(self.clone());
        };
        if self.edition.is_some() {
            return Ok(self.clone());
        }
        let file = source.open(&ReadOptions::new().with_threads(1));
        let edition = file.and_then(|file| file.edition()).context(Source::cannot_read(source))?;
        Ok(Self { edition, ..self.clone() })
    }

    pub(crate) fn edition(&self) -> &'static Edition {
        self.edition.unwrap_or(DEFAULT_EDITION)
    }

    pub(crate) fn write_options(&self, table: &TableType, threads: usize) -> WriteOptions {
        let names = |lists| match table {
            TableType::Arrow(schema) => field_names(lists, schema),
            _ => column_names(lists, &[""; 0]),
        };
        let compressor = BtrBlocksCompressorBuilder::default();
        let options = WriteOptions::new()
            .with_compressor(if self.compact { compressor.compact() } else { compressor })
            .with_prediction(!self.no_predict)
            .with_sort_by(names(&self.sort_by))
            .with_index(names(&self.index))
            .with_unused_categories(!self.is_subset)
            .with_threads(threads);
        self.edition.into_iter().fold(options, WriteOptions::with_edition)
    }
}

/// A table in the form that the writer takes.
pub(crate) struct VortexInput {
    table: TableType,
    pub(crate) rows: Option<u64>,
    pub(crate) bytes: Option<u64>,
    /// More may come up to the last row.
    pub(crate) warnings: Warnings,
    /// Their errors name the file.
    batches: Box<dyn Iterator<Item = Result<Rows>> + Send>,
}

enum Rows {
    Plain(Plain),
    /// The writer has to see dictionaries, to keep their order and to choose their keys.
    Arrow(RecordBatch),
}

impl VortexInput {
    /// Opens one file or pipe.
    pub(crate) fn open(
        source: &Location,
        (input, output): (&InputOptions, &VortexOptions),
        threads: usize,
    ) -> Result<Self> {
        let context = Source::cannot_read(source);
        match input.open(source, threads)? {
            Opened::Vortex { file, bytes } => {
                Self::from_vortex(&file, bytes, context.clone()).context(context)
            }
            Opened::Batches(source) => Self::from_source(source, output, context),
        }
    }

    /// `context` is put in front of the errors that do not come from the source itself.
    pub(crate) fn from_source(
        source: Source,
        options: &VortexOptions,
        context: String,
    ) -> Result<Self> {
        let Source { schema, rows, bytes, warnings, batches } = source;
        let schema = with_storable_uuids(schema, options.edition(), &warnings);
        let dtype = vortex_arrow::dtype_from_schema(&schema).context(&context)?;
        let has_dictionaries = has_dictionaries(&schema);
        let batches = batches.map(move |batch| match has_dictionaries {
            true => batch.map(Rows::Arrow),
            false => {
                vortex_arrow::from_record_batch(&batch?, &dtype).map(Rows::Plain).context(&context)
            }
        });
        Ok(Self { table: schema.into(), rows, bytes, warnings, batches: Box::new(batches) })
    }

    /// Changes the metadata of its Arrow schema, if it has one.
    pub(crate) fn map_schema(mut self, change: impl FnOnce(SchemaRef) -> SchemaRef) -> Self {
        if let TableType::Arrow(schema) = &mut self.table {
            *schema = change(schema.clone());
        }
        self
    }

    /// The rows bypass Arrow, which would lose extension types and a root that is no struct, unless
    /// the file's Arrow schema has dictionaries or repeated names.
    fn from_vortex(file: &VortexFile, bytes: Option<u64>, context: String) -> Result<Self> {
        let (arrays, schema) = (file.scan().arrays()?, file.schema()?);
        let is_table = matches!(file.dtype(), DType::Struct(..));
        let dtype = if is_table { arrays.dtype() } else { file.dtype() }.clone();
        let schema_suits = vortex_arrow::dtype_from_schema(&schema)? == dtype;
        let is_stored = vortex_arrow::schema_from_dtype(arrays.dtype())? != *schema;
        let needs_arrow = is_stored && (!schema_suits || has_dictionaries(&schema));
        let batches: Box<dyn Iterator<Item = Result<Rows>> + Send> = match needs_arrow {
            true => Box::new(file.scan().batches()?.map(|batch| batch.map(Rows::Arrow))),
            false => Box::new(arrays.map(move |array| match is_table {
                true => array?.decode().map(Rows::Plain),
                false => array?.slot(Struct::FIELD)?.decode().map(Rows::Plain),
            })),
        };
        Ok(Self {
            table: if needs_arrow || schema_suits { schema.into() } else { dtype.into() },
            rows: Some(file.rows()),
            bytes,
            warnings: Warnings::default(),
            batches: Box::new(batches.map(move |rows| rows.context(&context))),
        })
    }
}

impl Converter {
    /// Writes a file into `out`, which goes to `target`, and tells `advance` the rows of each batch.
    pub(crate) fn write_vortex(
        &self,
        input: VortexInput,
        (out, target): (impl Write, &Location),
        options: &VortexOptions,
        mut advance: impl FnMut(u64),
    ) -> Result<WriteSummary> {
        let context = || cannot_write(target);
        let options = options.write_options(&input.table, self.threads);
        let mut writer = options.writer(out, input.table).with_context(context)?;
        self.read_ahead(input.batches, |batches| {
            for rows in batches {
                let written = match rows? {
                    Rows::Plain(rows) => writer.write(&rows).map(|()| rows.len()),
                    Rows::Arrow(batch) => writer.write_batch(&batch).map(|()| batch.num_rows()),
                };
                advance(written.with_context(context)? as u64);
                self.check_stop()?;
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
pub(crate) fn with_storable_uuids(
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
