//! Writing a file as a stream.

mod chunker;
mod column;
pub(crate) mod dictionaries;
mod encoder;
mod limits;
mod options;
mod sink;
mod warnings;

use std::io::{self, Write};
use std::sync::Arc;

use arrow_array::{RecordBatch, StructArray};
use vortex_array_core::edition::{Member, PREVIEW_2026_11_0};
use vortex_array_core::{DType, Error, Nullability, Plain, Result, ensure};

use self::chunker::Chunker;
use self::column::ColumnState;
use self::dictionaries::{Dictionaries, Settled};
use self::encoder::{EncodedColumn, Encoder};
pub use self::options::{TableType, WriteOptions};
use self::sink::Sink;
use crate::format::layout_ids::PREDICTED;
use crate::format::layout_plan::LayoutPlan;
use crate::format::tail::Parts;
use crate::format::{dtype, file_stats, narrow, orders, schema};
use crate::pipeline::{CHUNK_BYTES, Pipeline, Workers, rows_that_fit};
use crate::requirement::require;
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
    zone_rows: u32,
    chunker: Chunker,
    pipeline: Pipeline<Result<(usize, Vec<EncodedColumn>)>>,
    sink: Sink<W>,
    close: fn(W) -> io::Result<()>,
    columns: Vec<ColumnState>,
    rows: u64,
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
            require(edition, Member::Layout, "vxc.indexed", "an index")?;
        }
        if !options.sort_by.is_empty() || !options.index.is_empty() {
            return Err(Error::unsupported("files cannot be sorted or indexed yet"));
        }
        let (dtype, arrow) = match table {
            TableType::DType(dtype) => (dtype, None),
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
        let encoder = Encoder {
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
        };
        encoder.check_dtypes()?;
        let zone_rows = rows_that_fit(&dtype, options.chunk_rows);
        Ok(Self {
            dtype,
            dictionaries: arrow.map(|arrow| match options.unused_categories {
                true => Dictionaries::new(arrow),
                false => Dictionaries::new(arrow).dropping_unused(),
            }),
            zone_rows: narrow(zone_rows, "rows in a chunk")?,
            chunker: Chunker::new(zone_rows, chunk_bytes),
            pipeline: Pipeline::new(encoder.workers.clone()),
            sink: Sink::new(out, options.checksums)?,
            close,
            columns: encoder.columns.iter().map(|_| ColumnState::default()).collect(),
            encoder: encoder.into(),
            rows: 0,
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
        self.unless_failed(|writer| writer.add(rows.clone()))
    }

    /// Completes the file. If it goes to a path, it is durable once this returns.
    ///
    /// # Errors
    ///
    /// As [`write`](Self::write), or if any earlier call failed.
    pub fn finish(mut self) -> Result<WriteSummary> {
        self.unless_failed(|writer| writer.start_chunks(true))?;
        while self.store_chunk()? {}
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
            let flagged = self.columns.iter().zip(&fields).filter(|(state, _)| flag(state));
            flagged.map(|(_, field)| field.name.to_string()).collect()
        };
        let beyond_precision = named(|column| column.beyond_precision);
        let plain_wide_decimals = named(|column| column.wide_and_plain);
        let caveats = self.sink.needs.caveats(&fields, self.encoder.edition);
        let requirement = self.sink.needs.clone().requirement(&fields);
        let (out, bytes) = self.sink.finish(&parts)?;
        (self.close)(out)?;
        Ok(WriteSummary {
            rows: self.rows,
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
            self.add_batch(&batch.slice(0, rows / 2))?;
            return self.add_batch(&batch.slice(rows / 2, rows - rows / 2));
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
        self.chunker.push(rows);
        self.start_chunks(false)
    }

    fn start_chunks(&mut self, at_end: bool) -> Result<()> {
        while let Some(chunk) = self.chunker.pop(at_end)? {
            limits::check_chunk(&chunk, self.encoder.session.limits())?;
            let encoder = self.encoder.clone();
            self.pipeline.push(chunk.bytes, move || {
                Ok((
                    chunk.pieces.iter().map(Plain::len).sum(),
                    encoder.encode_chunk(&chunk.pieces)?,
                ))
            });
            while self.pipeline.is_full() {
                self.store_chunk()?;
            }
        }
        Ok(())
    }

    /// Waits for the oldest chunk and writes it. Returns whether there was one.
    fn store_chunk(&mut self) -> Result<bool> {
        let Some((rows, encoded)) = self.pipeline.pop().transpose()? else { return Ok(false) };
        let starts_zone = self.rows.is_multiple_of(self.zone_rows.into());
        for (index, chunk) in encoded.into_iter().enumerate() {
            let layout = self.sink.append_chunk(&chunk.stored, index)?;
            self.columns[index].add(chunk, layout, starts_zone);
        }
        self.rows += rows as u64;
        Ok(true)
    }

    /// Writes the zone maps, and returns the layout of the whole file.
    fn store_zone_maps(&mut self) -> Result<LayoutPlan> {
        let (encoder, states, zone_rows) = (&*self.encoder, &self.columns, self.zone_rows);
        let zone_maps = encoder.workers.map(states.len(), |index| {
            states[index].zone_map(&encoder.columns[index].dtype, zone_rows, encoder)
        })?;
        let mut layouts = Vec::new();
        for (index, zone_map) in zone_maps.into_iter().enumerate() {
            let mut layout = LayoutPlan::chunked(std::mem::take(&mut self.columns[index].chunks));
            if let Some((map, table)) = zone_map {
                self.sink.needs.note(Member::Layout, map.layout_id, Some(index));
                layout = layout.zoned(&map, self.sink.append(&table, index)?);
            }
            layouts.push(layout);
        }
        Ok(if encoder.is_table { LayoutPlan::table(self.rows, layouts) } else { layouts.remove(0) })
    }

    fn tail_parts(&mut self, stored: &DType) -> Result<Parts<Vec<u8>>> {
        let layout = self.store_zone_maps()?;
        self.sink.needs.layout_count = layout.count();
        let layout = layout.encode(&mut self.sink.footer.layout_ids);
        let fields = &self.encoder.columns;
        let stats = self.columns.iter().zip(fields).map(|(state, field)| state.stats(&field.dtype));
        let statistics = file_stats::encode(fields, &stats.collect::<Vec<_>>())?;
        // Readers expect statistics for each field of a struct, and a nullable one was not split.
        let per_column = self.encoder.is_table || !matches!(self.dtype, DType::Struct(..));
        Ok(Parts {
            dtype: dtype::encode(stored)?,
            layout,
            statistics: per_column.then_some(statistics),
            footer: self.sink.footer.encode(),
            arrow_schema: None,
            orders: None,
            edition: Some(self.encoder.edition.name().into()),
        })
    }
}
