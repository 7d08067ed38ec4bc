//! A table of any format, as plain rows.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use vortex_array_core::arrays::Struct;
use vortex_array_core::{DType, Plain};
use vortex_file::{TableType, VortexFile};

use crate::commands::{Threads, cannot_read, open_vortex};
use crate::formats::{CsvInput, Format, Source};
use crate::terminal;

pub(super) struct Input {
    pub(super) table: TableType,
    pub(super) rows: Option<u64>,
    /// Their errors name the file.
    pub(super) batches: Box<dyn Iterator<Item = Result<Plain>> + Send>,
}

impl Input {
    pub(super) fn open(path: &Path, csv: &CsvInput, threads: Threads) -> Result<Self> {
        let context = cannot_read(path);
        let input = if Format::of(path)? == Format::Vortex {
            ensure!(!csv.declares_types(), "{context}: --type applies only to CSV and TSV input");
            Self::from_vortex(&open_vortex(path, threads)?, context.clone())
        } else {
            Self::from_source(Source::open(path, csv)?, context.clone())
        };
        input.context(context)
    }

    fn from_source(source: Source, context: String) -> Result<Self> {
        source.warnings.iter().for_each(terminal::warning);
        let dtype = vortex_arrow::dtype_from_schema(&source.schema)?;
        let batches = source.batches.map(move |batch| {
            vortex_arrow::from_record_batch(&batch?, &dtype).with_context(|| context.clone())
        });
        Ok(Self { table: source.schema.into(), rows: source.rows, batches: Box::new(batches) })
    }

    /// The rows bypass Arrow, which would lose extension types and a root that is no struct.
    fn from_vortex(file: &VortexFile, context: String) -> Result<Self> {
        let (arrays, schema) = (file.scan().arrays()?, file.schema()?);
        let is_table = matches!(file.dtype(), DType::Struct(..));
        let dtype = if is_table { arrays.dtype() } else { file.dtype() }.clone();
        let schema_suits = vortex_arrow::dtype_from_schema(&schema)? == dtype;
        let table = if schema_suits { schema.into() } else { dtype.into() };
        let batches = arrays.map(move |array| {
            let decoded = array.and_then(|array| match is_table {
                true => array.decode(),
                false => array.slot(Struct::FIELD)?.decode(),
            });
            decoded.with_context(|| context.clone())
        });
        Ok(Self { table, rows: Some(file.rows()), batches: Box::new(batches) })
    }
}
