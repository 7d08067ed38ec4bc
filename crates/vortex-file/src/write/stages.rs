//! The way of a chunk from plain rows to serialized arrays.
//!
//! 1. Workers profile its columns.
//! 2. The caller's thread, which sees the chunks in order, gives it its dictionary codes.
//! 3. Workers compress it by the current plan. Now and then a chunk revises the plan, and the next
//!    ones wait for it.
//!
//! Which chunks those are depends only on their numbers, so no byte depends on the threads.

use std::sync::Arc;

use vortex_array_core::{PType, Plain, Result};
use vortex_predicted::Column;

use super::chunker::{Chunk, weight};
use super::dict_layout::{DictionaryPlanner, Page};
use super::encoder::{Encoded, Encoder, Stored};
use super::limits;
use super::plan::Plan;
use super::profile::{ColumnChunk, Summary};
use crate::pipeline::Pipeline;

/// What is ready to be stored.
pub(super) enum Output {
    Chunk { rows: usize, columns: Vec<EncodedColumn> },
    Page { dictionary: usize, column: usize, values: Encoded },
}

/// One column of one chunk.
pub(super) struct EncodedColumn {
    pub(super) stored: Stored,
    /// The number of the dictionary whose codes are stored, and their type.
    pub(super) dictionary: Option<(usize, PType)>,
    pub(super) summary: Summary,
}

struct Profiled {
    rows: usize,
    columns: Vec<ColumnChunk>,
}

pub(super) struct Stages {
    encoder: Arc<Encoder>,
    profiling: Pipeline<Result<Profiled>>,
    /// A chunk waits for the next, which shows whether its values return.
    waiting: Option<Profiled>,
    dictionaries: DictionaryPlanner,
    plan: Arc<Plan>,
    /// The number of the next chunk to be compressed, and of the next to revise the plan.
    next_chunk: usize,
    next_revision: usize,
    compressing: Pipeline<Result<Output>>,
}

impl Stages {
    pub(super) fn new(encoder: Arc<Encoder>) -> Self {
        let max_bytes = limits::dictionary_bytes(encoder.session.limits());
        Self {
            profiling: Pipeline::new(encoder.workers.clone()),
            waiting: None,
            dictionaries: DictionaryPlanner::new(encoder.clone(), max_bytes),
            plan: Arc::default(),
            next_chunk: 0,
            next_revision: 0,
            compressing: Pipeline::new(encoder.workers.clone()),
            encoder,
        }
    }

    /// Starts on a chunk, and hands to `store` what has to make room for it.
    pub(super) fn push(
        &mut self,
        chunk: Chunk,
        is_last: bool,
        store: &mut impl FnMut(Output) -> Result<()>,
    ) -> Result<()> {
        let is_only = is_last && self.waiting.is_none() && self.profiling.is_empty();
        let encoder = self.encoder.clone();
        self.profiling.push(chunk.bytes, move || profile(&encoder, &chunk.pieces, is_only));
        while self.profiling.is_busy() {
            self.advance(store)?;
        }
        Ok(())
    }

    /// Hands all that is left to `store`.
    pub(super) fn finish(&mut self, store: &mut impl FnMut(Output) -> Result<()>) -> Result<()> {
        while self.waiting.is_some() || !self.profiling.is_empty() {
            self.advance(store)?;
        }
        std::iter::from_fn(|| self.compressing.pop()).try_for_each(|output| store(output?))
    }

    /// Moves the waiting chunk on, and lets the next one wait.
    fn advance(&mut self, store: &mut impl FnMut(Output) -> Result<()>) -> Result<()> {
        let next = self.profiling.pop().transpose()?;
        let Some(mut chunk) = std::mem::replace(&mut self.waiting, next) else { return Ok(()) };
        let (encoder, plan) = (&self.encoder, &self.plan);
        let may_start = |index: usize| {
            let is_number = encoder.columns[index].dtype.is_number();
            !(is_number && encoder.predicts && plan.needs_numbers_of(index))
        };
        let next = self.waiting.as_ref().map(|next| &next.columns[..]);
        for Page { dictionary, column, values } in
            self.dictionaries.assign(&mut chunk.columns, next, may_start)?
        {
            let encoder = self.encoder.clone();
            self.compressing.push(values.nbytes(), move || {
                let values = encoder.encode(&values).map_err(encoder.in_column(column))?;
                Ok(Output::Page { dictionary, column, values })
            });
            self.make_room(store)?;
        }
        self.compress(chunk)?;
        self.make_room(store)
    }

    fn compress(&mut self, chunk: Profiled) -> Result<()> {
        let number = self.next_chunk;
        self.next_chunk += 1;
        if number == self.next_revision {
            let (least, most) = if self.encoder.compressor.is_compact() { (2, 8) } else { (4, 16) };
            self.next_revision += (number / 4).clamp(least, most);
            let (stored, plan) =
                self.plan.revise(&self.encoder, &chunk.for_prediction()?, number)?;
            self.plan = plan.into();
            self.compressing.push_done(Ok(chunk.into_output(stored)));
        } else {
            let (encoder, plan) = (self.encoder.clone(), self.plan.clone());
            let bytes = chunk.columns.iter().map(|column| column.rows.nbytes()).sum();
            self.compressing.push(bytes, move || {
                let stored = plan.follow(&encoder, &chunk.for_prediction()?)?;
                Ok(chunk.into_output(stored))
            });
        }
        Ok(())
    }

    fn make_room(&mut self, store: &mut impl FnMut(Output) -> Result<()>) -> Result<()> {
        while self.compressing.is_full()
            && let Some(output) = self.compressing.pop()
        {
            store(output?)?;
        }
        Ok(())
    }
}

fn profile(encoder: &Encoder, pieces: &[Plain], is_only_chunk: bool) -> Result<Profiled> {
    let columns = encoder.each_column(|index| {
        let pieces = pieces.iter().map(|piece| encoder.column_of(piece, index).clone());
        let rows = Plain::concat(&encoder.columns[index].dtype, &pieces.collect::<Vec<_>>())?;
        let may_use_dictionary = !is_only_chunk
            && encoder.may_use_dictionary(rows.dtype())
            && weight(&rows, 0..rows.len()) <= limits::chunk_bytes(encoder.session.limits());
        ColumnChunk::new(rows, may_use_dictionary)
    })?;
    Ok(Profiled { rows: pieces.iter().map(Plain::len).sum(), columns })
}

impl Profiled {
    fn for_prediction(&self) -> Result<vortex_predicted::Chunk> {
        vortex_predicted::Chunk::new(self.columns.iter().map(|column| Column {
            rows: column.rows.clone(),
            distinct: column.distinct.clone(),
            is_codes: column.dictionary.is_some(),
        }))
    }

    fn into_output(self, stored: Vec<Stored>) -> Output {
        let columns = self.columns.into_iter().zip(stored).map(|(column, stored)| EncodedColumn {
            stored,
            dictionary: column.dictionary.zip(column.rows.dtype().ptype()),
            summary: column.summary,
        });
        Output::Chunk { rows: self.rows, columns: columns.collect() }
    }
}
