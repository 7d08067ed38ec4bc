//! Dictionaries that span chunks: which columns get one, and when it ends.
//!
//! A column uses one while its values return from chunk to chunk. Values are stored page by page
//! as they arrive, so a dictionary that ends has only its last page left to write.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use vortex_array_core::{DType, DictionaryBuilder, PType, Plain, Result, Words};

use super::chunker::weight;
use super::encoder::Encoder;
use super::profile::{ColumnChunk, DistinctValues, sample};
use super::sketch::Sketch;

/// About the memory of the values in one segment, which is what a look-up of one of them reads.
const PAGE_BYTES: usize = 512 << 10;

/// In shorter chunks, the segments of a dictionary cost more than it saves.
const MIN_ROWS: usize = 256;

/// A column leaves its dictionary after so many chunks in a row that gained nothing from it.
const MAX_UNPAID_CHUNKS: usize = 3;

/// The next values of a dictionary.
pub(super) struct Page {
    pub(super) dictionary: usize,
    /// The column that started the dictionary.
    pub(super) column: usize,
    pub(super) values: Plain,
}

pub(super) struct DictionaryPlanner {
    encoder: Arc<Encoder>,
    max_bytes: usize,
    columns: Vec<History>,
    /// By their numbers, which count up through the file.
    open: BTreeMap<usize, Dictionary>,
    started: usize,
    pages: Vec<Page>,
}

#[derive(Clone, Default)]
struct History {
    seen: Sketch,
    dictionary: Option<usize>,
    unpaid_chunks: usize,
    /// The stored bytes of a value for each of its plain bytes, once that has been estimated.
    compression: Option<f64>,
    /// For numbers, what a chunk took by itself for each byte that it was expected to.
    correction: Option<f64>,
}

struct Dictionary {
    builder: DictionaryBuilder,
    column: usize,
    code_type: PType,
    /// The number of values that are in pages.
    paged: usize,
    /// Those of the chunks that used it, and the distinct values of the last one.
    seen: Sketch,
    last_count: usize,
}

impl DictionaryPlanner {
    /// The dictionaries that stay open from one chunk to the next take at most `max_bytes`.
    pub(super) fn new(encoder: Arc<Encoder>, max_bytes: usize) -> Self {
        let columns = vec![History::default(); encoder.columns.len()];
        Self { encoder, max_bytes, columns, open: BTreeMap::new(), started: 0, pages: Vec::new() }
    }

    /// Replaces the rows of some columns by codes, and returns the pages that are complete. `next`
    /// is the chunk after this one. A column for which `may_start` is false gets no new dictionary.
    pub(super) fn assign(
        &mut self,
        chunk: &mut [ColumnChunk],
        next: Option<&[ColumnChunk]>,
        may_start: impl Fn(usize) -> bool,
    ) -> Result<Vec<Page>> {
        for (index, column) in chunk.iter_mut().enumerate() {
            let Some(values) = column.values.take() else {
                self.columns[index].dictionary = None;
                continue;
            };
            let next = next.and_then(|next| next[index].values.as_ref());
            if self.columns[index].dictionary.is_some() {
                self.review(index, &column.rows, &values, next)?;
            } else if column.rows.len() >= MIN_ROWS && may_start(index) {
                self.columns[index].dictionary = self.start(index, &column.rows, &values, next)?;
            }
            self.encode(index, column, &values)?;
            self.columns[index].seen.add(&values.sketch);
        }
        let in_use = self.columns.iter().filter_map(|column| column.dictionary);
        let in_use: BTreeSet<_> = in_use.filter(|_| next.is_some()).collect();
        let ending: Vec<_> = self.open.keys().copied().filter(|it| !in_use.contains(it)).collect();
        ending.into_iter().try_for_each(|number| self.close(number))?;
        while let Some(largest) = self.largest_if_too_large() {
            self.close(largest)?;
        }
        for (&number, dictionary) in &mut self.open {
            self.pages.extend(dictionary.take_pages(number, false)?);
        }
        Ok(std::mem::take(&mut self.pages))
    }

    /// The dictionary for a column that has none, if one pays.
    fn start(
        &mut self,
        index: usize,
        rows: &Plain,
        values: &DistinctValues,
        next: Option<&DistinctValues>,
    ) -> Result<Option<usize>> {
        /// A dictionary is slower to read, unless the chunk would have one of its own anyway.
        const MIN_GAIN: f64 = 0.03;
        /// A column of numbers in a dictionary is lost to formulas and to encodings of their steps.
        const MIN_RECURRING_NUMBERS: f64 = 0.4;
        const MIN_GAIN_OF_NUMBERS: f64 = 0.25;
        let (count, recurring) = (values.count(), self.recurring(index, values, next));
        let is_number = rows.dtype().is_number();
        let least = if is_number { MIN_RECURRING_NUMBERS } else { MIN_GAIN };
        let shared = self.shared_with(values);
        let recurring = shared.map_or(recurring, |(_, share)| share.max(recurring));
        if count < 2 || recurring < least {
            return Ok(None);
        }
        let known = shared.map_or(0, |(number, _)| self.open[&number].builder.len());
        let gain = self.gain(index, rows, values, recurring, known)?;
        let least_gain = match recurring > 0.5 && 2 * count < rows.len() {
            _ if is_number => MIN_GAIN_OF_NUMBERS,
            true => 0.0,
            false => MIN_GAIN,
        };
        if gain < least_gain {
            return Ok(None);
        }
        self.columns[index].unpaid_chunks = 0;
        if let Some((number, _)) = shared {
            return Ok(Some(number));
        }
        // Codes cannot grow wider later, so they get room for many chunks as new as the next.
        const CHUNKS: f64 = 32.0;
        let new =
            next.map_or(0.0, |it| it.count() as f64 * (1.0 - it.sketch.share_in(&values.sketch)));
        self.open_dictionary(index, 2 * count + (CHUNKS * new) as usize).map(Some)
    }

    /// Takes a column out of a dictionary that no longer pays.
    fn review(
        &mut self,
        index: usize,
        rows: &Plain,
        values: &DistinctValues,
        next: Option<&DistinctValues>,
    ) -> Result<()> {
        let Some(dictionary) = self.columns[index].dictionary.map(|number| &self.open[&number])
        else {
            return Ok(());
        };
        let known = dictionary.builder.len();
        let recurring =
            self.recurring(index, values, next).max(values.sketch.share_in(&dictionary.seen));
        let pays = values.count() < 2 || self.gain(index, rows, values, recurring, known)? > 0.0;
        let history = &mut self.columns[index];
        history.unpaid_chunks = if pays { 0 } else { history.unpaid_chunks + 1 };
        history.dictionary.take_if(|_| history.unpaid_chunks > MAX_UNPAID_CHUNKS);
        Ok(())
    }

    /// The share of a chunk's distinct values that the column has had, or has in the next chunk.
    fn recurring(
        &self,
        index: usize,
        values: &DistinctValues,
        next: Option<&DistinctValues>,
    ) -> f64 {
        let mut others = self.columns[index].seen.clone();
        next.inspect(|next| others.add(&next.sketch));
        values.sketch.share_in(&others)
    }

    /// Another column's dictionary that has a good share of these values, and that share. Both must
    /// have many values, or the smaller set would only get long codes and a large table to read.
    fn shared_with(&self, values: &DistinctValues) -> Option<(usize, f64)> {
        const MIN_VALUES: usize = 512;
        const MIN_SHARE: f64 = 0.15;
        /// This bounds the time at any width of the table.
        const MAX_TRIED: usize = 32;
        let count = values.count();
        let recent = self.open.iter().rev().take(MAX_TRIED).filter(|(_, other)| {
            let (fewer, more) = (count.min(other.last_count), count.max(other.last_count));
            self.encoder.shares_dictionaries
                && self.encoder.columns[other.column].dtype == *values.values.dtype()
                && fewer >= MIN_VALUES.max(more / 16)
        });
        let shares = recent.map(|(&number, other)| (number, values.sketch.share_in(&other.seen)));
        shares.filter(|(_, share)| *share >= MIN_SHARE).max_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// The share of a chunk's bytes that it saves in a dictionary of `known` values.
    fn gain(
        &mut self,
        index: usize,
        rows: &Plain,
        values: &DistinctValues,
        recurring: f64,
        known: usize,
    ) -> Result<f64> {
        /// What a chunk's own table of the codes that it uses takes for each.
        const BYTES_PER_LISTED_CODE: f64 = 1.0;
        let (values, count) = (&values.values, values.count() as f64);
        let plain_bytes = weight(values, 0..values.len()) as f64;
        let compression = match self.columns[index].compression {
            Some(known) => known,
            None => self.encoder.compressor.estimate(&sample(values)?, values.len())? / plain_bytes,
        };
        self.columns[index].compression = Some(compression);
        let value_bytes = compression * plain_bytes;
        let code_bytes = |count: f64| rows.len() as f64 * count.log2() / 8.0;
        let expected =
            (value_bytes + code_bytes(count)).min(value_bytes * rows.len() as f64 / count);
        let by_itself = expected * self.correction(index, rows, expected)?;
        let all = (known as f64 + (1.0 - recurring) * count).max(count);
        let codes = code_bytes(all).min(code_bytes(count) + BYTES_PER_LISTED_CODE * count);
        Ok(1.0 - ((1.0 - recurring) * value_bytes + codes) / by_itself)
    }

    /// By themselves numbers are sorted, factored and coded by their size, none of which shows in
    /// their distinct values. So one chunk of them is really compressed.
    fn correction(&mut self, index: usize, rows: &Plain, expected: f64) -> Result<f64> {
        let correction = match self.columns[index].correction {
            Some(known) => known,
            None if !rows.dtype().is_number() => 1.0,
            None => (self.encoder.compressor.compress(rows)?.nbytes() as f64 / expected).min(1.0),
        };
        Ok(*self.columns[index].correction.insert(correction))
    }

    fn open_dictionary(&mut self, column: usize, capacity: usize) -> Result<usize> {
        let narrow = [PType::U8, PType::U16].into_iter().find(|&it| capacity <= max_values(it));
        let dictionary = Dictionary {
            builder: DictionaryBuilder::new(&self.encoder.columns[column].dtype)?,
            column,
            code_type: narrow.unwrap_or(PType::U32),
            paged: 0,
            seen: Sketch::default(),
            last_count: 0,
        };
        self.open.insert(self.started, dictionary);
        self.started += 1;
        Ok(self.started - 1)
    }

    /// Replaces the rows by their codes in the column's dictionary, if it has one.
    fn encode(
        &mut self,
        index: usize,
        column: &mut ColumnChunk,
        values: &DistinctValues,
    ) -> Result<()> {
        let Some(number) = self.columns[index].dictionary else { return Ok(()) };
        let dictionary = self.open.get_mut(&number).expect("a dictionary in use is open");
        let before = dictionary.builder.len();
        let mut codes = dictionary.builder.insert(&values.values)?;
        let (needed, code_type) = (dictionary.builder.len(), dictionary.code_type);
        if needed > max_values(code_type) {
            dictionary.builder.truncate(before);
            let wider = self.open_dictionary(index, needed)?;
            self.columns
                .iter_mut()
                .filter(|it| it.dictionary == Some(number))
                .for_each(|it| it.dictionary = Some(wider));
            return self.encode(index, column, values);
        }
        dictionary.seen.add(&values.sketch);
        dictionary.last_count = values.count();
        if let Some(distinct) = &column.distinct {
            codes = distinct.codes.iter().map(|&local| codes[local as usize]).collect();
        }
        let dtype = DType::Primitive(code_type, column.rows.dtype().nullability());
        let codes = Words::from(codes).resize(code_type.width(), true);
        column.rows = Plain::numbers(dtype, codes, column.rows.validity().clone())?;
        column.dictionary = Some(number);
        Ok(())
    }

    fn largest_if_too_large(&self) -> Option<usize> {
        let sizes = self.open.iter().map(|(&number, it)| (it.builder.nbytes(), number));
        let total: usize = sizes.clone().map(|(bytes, _)| bytes).sum();
        sizes.max().filter(|_| total > self.max_bytes).map(|(_, number)| number)
    }

    fn close(&mut self, number: usize) -> Result<()> {
        for column in &mut self.columns {
            column.dictionary.take_if(|used| *used == number);
        }
        if let Some(mut dictionary) = self.open.remove(&number) {
            self.pages.extend(dictionary.take_pages(number, true)?);
        }
        Ok(())
    }
}

impl DistinctValues {
    fn count(&self) -> usize {
        self.values.len() - self.values.validity().null_count()
    }
}

impl Dictionary {
    /// The values that are not yet in a page, if they fill one or the dictionary ends.
    fn take_pages(&mut self, dictionary: usize, is_last: bool) -> Result<Vec<Page>> {
        let (start, len) = (self.paged, self.builder.len());
        let per_page = PAGE_BYTES.div_ceil(self.builder.nbytes().div_ceil(len.max(1)));
        let (waiting, at_least) = (len - start, usize::from(is_last && len > start));
        let count = (waiting / per_page).max(at_least);
        let pages = (0..count).map(|page| {
            self.paged = start + (page + 1) * waiting / count;
            let values = self.builder.values(start + page * waiting / count..self.paged)?;
            Ok(Page { dictionary, column: self.column, values })
        });
        pages.collect()
    }
}

/// The largest code of a type stays unused, as Vortex 0.42 and 0.54 misread it.
fn max_values(code_type: PType) -> usize {
    (u32::MAX >> (u32::BITS - code_type.width().bits())) as usize
}
