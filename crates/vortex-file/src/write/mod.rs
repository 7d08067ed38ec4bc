//! Writing a file as a stream.

mod chunker;
mod dict_layout;
pub(crate) mod dictionaries;
mod encoder;
mod indexes;
mod limits;
mod options;
mod plan;
mod profile;
mod sink;
mod sketch;
mod stages;
mod table;
mod warnings;

use std::io::{self, Write};
use std::sync::Arc;

use arrow_array::{RecordBatch, StructArray};
use vortex_array_core::edition::{Member, PREVIEW_2026_11_0};
use vortex_array_core::{DType, Error, Nullability, Plain, Result, Values, ensure};

use self::chunker::Chunker;
use self::dictionaries::{Dictionaries, Settled};
use self::encoder::Encoder;
use self::indexes::Indexes;
pub use self::options::{TableType, WriteOptions};
use self::sink::Sink;
use self::stages::Stages;
use self::table::{ColumnState, TableState};
use crate::format::layout_ids::{INDEXED, PREDICTED, PREDICTED_V2, SHARED_DICT};
use crate::format::layout_plan::LayoutPlan;
use crate::format::tail::Parts;
use crate::format::{dtype, file_stats, narrow, orders, schema};
use crate::pipeline::{CHUNK_BYTES, Workers, rows_that_fit};
use crate::requirement::require;
use crate::sort::RowSorter;
use crate::{Caveat, Requirement};

/// What a [`Writer`] wrote.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct WriteSummary {
    /// The number of rows.
    pub rows: u64,
    /// The size of the file.
    pub bytes: u64,
    /// The oldest edition and Vortex release that read the file.
    pub requirement: Requirement,
    /// The columns with decimals beyond their declared precision. Those are kept exactly, but other
    /// readers may refuse them.
    pub beyond_precision: Vec<String>,
    /// The columns with decimals wider than 64 bits that stayed plain, because the edition has no
    /// encoding for them.
    pub plain_wide_decimals: Vec<String>,
    /// Why the oldest release of the edition does not read the file, if it does not.
    pub caveats: Vec<Caveat>,
    /// The columns with an ordered dictionary that comes back unordered, because its batches disagree
    /// on the order, or it has more than 2^20 values or 64 MiB.
    pub unordered_dictionaries: Vec<String>,
}

/// Writes a file, from rows in batches of any size. [`WriteOptions`] makes one.
///
/// Only [`finish`](Self::finish) makes the output a valid file, and it refuses after any error.
pub struct Writer<W: Write> {
    dtype: DType,
    /// Those of the Arrow schema, if that says more than the stored dtype.
    dictionaries: Option<Dictionaries>,
    encoder: Arc<Encoder>,
    sorter: Option<RowSorter>,
    indexes: Indexes,
    chunker: Chunker,
    stages: Stages,
    table: TableState<W>,
    close: fn(W) -> io::Result<()>,
    failure: Option<Error>,
}

impl<W: Write> Writer<W> {
    fn new(
        options: WriteOptions,
        table: TableType,
        out: W,
        close: fn(W) -> io::Result<()>,
    ) -> Result<Self> {
        ensure!(options.chunk_rows > 0, "a chunk needs at least one row");
        let edition = options.edition.unwrap_or(&PREVIEW_2026_11_0);
        if !options.index.is_empty() {
            require(edition, Member::Layout, INDEXED, "an index")?;
        }
        let (dtype, arrow) = match table {
            TableType::DType(dtype) => (dtype, None),
            TableType::Arrow(arrow) if !options.sort_by.is_empty() => {
                let arrow = vortex_arrow::pandas::without_row_labels(Arc::unwrap_or_clone(arrow));
                (vortex_arrow::dtype_from_schema(&arrow)?, Some(arrow.into()))
            }
            TableType::Arrow(arrow) => (vortex_arrow::dtype_from_schema(&arrow)?, Some(arrow)),
        };
        let stored = schema::with_distinct_names(&dtype);
        let arrow = match arrow {
            None if stored != dtype => vortex_arrow::schema_from_dtype(&dtype).ok().map(Arc::new),
            Some(arrow) if vortex_arrow::schema_from_dtype(&stored)? == *arrow => None,
            arrow => arrow,
        };
        let session = options.session.unwrap_or_else(vortex_btrblocks::session);
        // What a reader with the same limits would refuse is not written.
        dtype::decode(&dtype::encode(&stored)?, session.limits())?;
        if let Some(arrow) = &arrow {
            let columns = schema::table_dtype(schema::columns_of(&stored));
            schema::decode(&schema::encode(arrow), &columns, session.limits())?;
        }
        let chunk_bytes = limits::chunk_bytes(session.limits());
        let is_table = matches!(dtype, DType::Struct(_, Nullability::NonNullable));
        let permitted = edition.permitted();
        let encoder = Arc::new(Encoder {
            edition,
            compressor: options.compressor.retain_allowed_encodings(&permitted).build()?,
            permitted,
            session,
            workers: options
                .pool
                .map_or_else(|| Workers::new(options.threads), |pool| Ok(pool.into()))?,
            columns: if is_table {
                schema::columns_of(&dtype)
            } else {
                vec![schema::only_column(&dtype)]
            },
            is_table,
            predicts: options.prediction && edition.contains(Member::Layout, PREDICTED),
            predicts_codes: edition.contains(Member::Layout, PREDICTED_V2),
            shares_dictionaries: edition.contains(Member::Layout, SHARED_DICT),
        });
        encoder.check_dtypes()?;
        let zone_rows = rows_that_fit(&dtype, options.chunk_rows);
        let sorter =
            (!options.sort_by.is_empty()).then(|| RowSorter::new(dtype.clone(), &options.sort_by));
        Ok(Self {
            sorter: sorter.transpose()?,
            indexes: Indexes::new(&encoder, &options.index, narrow(zone_rows, "rows in a chunk")?)?,
            dtype,
            dictionaries: arrow.map(|arrow| match options.unused_categories {
                true => Dictionaries::new(arrow),
                false => Dictionaries::new(arrow).dropping_unused(),
            }),
            chunker: Chunker::new(zone_rows, chunk_bytes),
            stages: Stages::new(encoder.clone()),
            table: TableState::new(
                encoder.clone(),
                narrow(zone_rows, "rows in a chunk")?,
                Sink::new(out, options.checksums)?,
            ),
            close,
            encoder,
            failure: None,
        })
    }

    /// The dtype of the rows.
    pub fn dtype(&self) -> &DType {
        &self.dtype
    }

    /// Adds the rows of an Arrow batch.
    ///
    /// # Errors
    ///
    /// As [`write`](Self::write).
    pub fn write_batch(&mut self, batch: &RecordBatch) -> Result<()> {
        self.unless_failed(|writer| {
            writer.add_batch(batch)?;
            writer.dictionaries.as_mut().map_or(Ok(()), |dictionaries| dictionaries.observe(batch))
        })
    }

    /// Adds rows of the writer's [`dtype`](Self::dtype).
    ///
    /// # Errors
    ///
    /// If they have another dtype, the edition cannot express them, a reader with the same limits
    /// would refuse them, or the output fails. As chunks are compressed in the background, the error
    /// may be that of earlier rows.
    pub fn write(&mut self, rows: &Plain) -> Result<()> {
        self.dictionaries.iter_mut().for_each(Dictionaries::observe_plain_rows);
        self.unless_failed(|writer| writer.add(without_hidden_values(rows)?))
    }

    /// Completes the file. If it goes to a path, it is durable once this returns.
    ///
    /// # Errors
    ///
    /// As [`write`](Self::write), or if any earlier call failed.
    pub fn finish(mut self) -> Result<WriteSummary> {
        self.unless_failed(Self::store_all_rows)?;
        let stored = schema::with_distinct_names(&self.dtype);
        let mut parts = self.tail_parts(&stored)?;
        let mut unordered_dictionaries = Vec::new();
        if let Some(Settled { schema, orders, unordered }) =
            self.dictionaries.as_ref().map(Dictionaries::settle)
        {
            parts.arrow_schema = Some(schema::encode(&schema));
            parts.orders =
                (!orders.is_empty()).then(|| orders::encode(&schema, orders)).transpose()?;
            unordered_dictionaries = unordered;
        }
        let fields = if self.encoder.is_table {
            schema::columns_of(&stored)
        } else {
            self.encoder.columns.clone()
        };
        let named = |flag: fn(&ColumnState) -> bool| {
            let flagged = self.table.columns.iter().zip(&fields).filter(|(state, _)| flag(state));
            flagged.map(|(_, field)| field.name.to_string()).collect()
        };
        let beyond_precision = named(|column| column.beyond_precision);
        let plain_wide_decimals = named(|column| column.wide_and_plain);
        let caveats = self.table.sink.needs.caveats(&fields, self.encoder.edition);
        let requirement = self.table.sink.needs.clone().requirement(&fields);
        let (out, bytes) = self.table.sink.finish(&parts)?;
        (self.close)(out)?;
        Ok(WriteSummary {
            rows: self.table.rows,
            bytes,
            requirement,
            beyond_precision,
            plain_wide_decimals,
            caveats,
            unordered_dictionaries,
        })
    }

    fn unless_failed(&mut self, step: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        if self.failure.is_none() {
            self.failure = step(self).err();
        }
        self.failure.clone().map_or(Ok(()), Err)
    }

    /// Imports a batch in parts, as its dictionaries and views may stand for more than fits an array.
    fn add_batch(&mut self, batch: &RecordBatch) -> Result<()> {
        let rows = batch.num_rows();
        if rows > 1 && vortex_arrow::decoded_size(&StructArray::from(batch.clone())) > CHUNK_BYTES {
            // At a power of two, so that chunks need not be joined from both sides of the cut.
            let cut = rows.next_power_of_two() / 2;
            self.add_batch(&batch.slice(0, cut))?;
            return self.add_batch(&batch.slice(cut, rows - cut));
        }
        self.add(vortex_arrow::from_record_batch(batch, &self.dtype)?)
    }

    fn add(&mut self, rows: Plain) -> Result<()> {
        ensure!(
            *rows.dtype() == self.dtype,
            "rows of {} for a file of {}",
            rows.dtype(),
            self.dtype
        );
        self.dictionaries.iter_mut().try_for_each(|dictionaries| dictionaries.mark_used(&rows))?;
        match &mut self.sorter {
            Some(sorter) => sorter.push(rows),
            None => self.add_in_order(rows),
        }
    }

    fn add_in_order(&mut self, rows: Plain) -> Result<()> {
        self.indexes.push(&self.encoder, &rows)?;
        self.chunker.push(rows);
        self.start_chunks(false)
    }

    fn start_chunks(&mut self, at_end: bool) -> Result<()> {
        while let Some(chunk) = self.chunker.pop(at_end)? {
            limits::check_chunk(&chunk, self.encoder.session.limits())?;
            self.stages.push(chunk, at_end, &mut |output| self.table.store(output))?;
        }
        Ok(())
    }

    fn store_all_rows(&mut self) -> Result<()> {
        if let Some(sorter) = self.sorter.take() {
            sorter.finish()?.try_for_each(|rows| self.add_in_order(rows?))?;
        }
        self.start_chunks(true)?;
        self.stages.finish(&mut |output| self.table.store(output))
    }

    fn tail_parts(&mut self, stored: &DType) -> Result<Parts<Vec<u8>>> {
        let indexes =
            std::mem::take(&mut self.indexes).store(&self.encoder, &mut self.table.sink)?;
        let mut columns = self.table.finish_columns(indexes)?;
        let layout = match self.encoder.is_table {
            true => LayoutPlan::table(self.table.rows, columns),
            false => columns.remove(0),
        };
        self.table.sink.needs.layout_count = layout.count();
        let layout = layout.encode(&mut self.table.sink.footer.layout_ids);
        let fields = &self.encoder.columns;
        let stats =
            self.table.columns.iter().zip(fields).map(|(state, field)| state.stats(&field.dtype));
        let statistics = file_stats::encode(fields, &stats.collect::<Vec<_>>())?;
        // Readers expect statistics for each field of a struct, and a nullable one was not split.
        let per_column = self.encoder.is_table || !matches!(self.dtype, DType::Struct(..));
        Ok(Parts {
            dtype: dtype::encode(stored)?,
            layout,
            statistics: per_column.then_some(statistics),
            footer: self.table.sink.footer.encode(),
            arrow_schema: None,
            orders: None,
            edition: Some(self.encoder.edition.name().into()),
        })
    }
}

/// The rows with nothing under a null struct or list, at any depth. Arrow's import does the same.
fn without_hidden_values(rows: &Plain) -> Result<Plain> {
    let values = match rows.values() {
        _ if rows.validity().bitmap().is_some() => {
            return vortex_arrow::clear_under_null_parents(rows.clone());
        }
        Values::Struct(fields) => {
            Values::Struct(fields.iter().map(without_hidden_values).collect::<Result<_>>()?)
        }
        Values::List(offsets, items) => {
            Values::List(offsets.clone(), without_hidden_values(items)?.into())
        }
        Values::FixedSizeList(items) => Values::FixedSizeList(without_hidden_values(items)?.into()),
        _ => return Ok(rows.clone()),
    };
    Plain::new(rows.dtype().clone(), rows.len(), values, rows.validity().clone())
}
