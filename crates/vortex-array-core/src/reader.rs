//! Decoding by blocks, into the caller's memory.

use std::ops::Range;

use crate::simd::{CACHE_LINE, prefetch};
use crate::word::convert;
use crate::{Buffer, Result, Word, ensure};

/// The rows in a block: few enough that every step of a cascade works in the first-level cache.
pub const BLOCK: usize = 1024;

/// Cuts a range of rows at the multiples of [`BLOCK`].
#[inline]
pub fn blocks(rows: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let mut start = rows.start;
    std::iter::from_fn(move || {
        let block = start..rows.end.min((start | (BLOCK - 1)).saturating_add(1));
        start = block.end;
        (!block.is_empty()).then_some(block)
    })
}

type Fill<W> = Box<dyn FnMut(usize, &mut [W]) -> Result<()> + Send>;

enum Source<W> {
    Memory(Buffer<W>),
    Decoder(Fill<W>),
}

/// Reads the numbers of an array, from any row and in any order. What it gives for a null row is
/// arbitrary.
///
/// A parent's reader owns those of its children, so a cascade needs no full-length temporary.
pub struct Reader<W> {
    source: Source<W>,
    len: usize,
    scratch: Vec<W>,
}

impl<W: Word> Reader<W> {
    /// A reader that calls `fill(start, out)` to write the rows from `start` on into `out`. Those
    /// rows exist, are at least one, and lie within one of the [`blocks`]. `out` may hold values of
    /// an earlier read, so all of it has to be written, for null rows too.
    pub fn new(fill: impl FnMut(usize, &mut [W]) -> Result<()> + Send + 'static) -> Self {
        Self { source: Source::Decoder(Box::new(fill)), len: usize::MAX, scratch: Vec::new() }
    }

    /// A reader for an encoding that decodes only whole blocks: `fill(index, out)` writes one. The
    /// last block that was read in part is kept.
    pub fn from_blocks(
        mut fill: impl FnMut(usize, &mut [W; BLOCK]) -> Result<()> + Send + 'static,
    ) -> Self {
        let mut kept = KeptBlock::default();
        Self::new(move |start, out| kept.read(start, out, &mut fill))
    }

    /// Like [`from_blocks`](Self::from_blocks), for an encoding that has a faster way to the value at
    /// one row. Both functions work on `decoder`.
    pub fn from_blocks_or_rows<D: Send + 'static>(
        mut decoder: D,
        fill: impl Fn(&mut D, usize, &mut [W; BLOCK]) -> Result<()> + Send + 'static,
        value_at: impl Fn(&mut D, usize) -> Result<W> + Send + 'static,
    ) -> Self {
        let mut kept = KeptBlock::default();
        Self::new(move |start, out| match out {
            [only] => value_at(&mut decoder, start).map(|value| *only = value),
            _ => kept.read(start, out, |index, block| fill(&mut decoder, index, block)),
        })
    }

    /// A reader whose row 0 is this one's row `offset`.
    #[must_use]
    pub fn skip(mut self, offset: usize) -> Self {
        if offset == 0 {
            return self;
        }
        Self::new(move |start, out| self.read(start.saturating_add(offset), out))
    }

    /// A reader of the same rows in another width, as [`Word::extend`] gives them.
    pub fn convert<V: Word>(mut self, unsigned: bool) -> Reader<V> {
        if let Some(same) = (&mut self as &mut dyn std::any::Any).downcast_mut::<Reader<V>>() {
            return std::mem::replace(same, Buffer::default().into());
        }
        Reader::new(move |start, out| {
            convert(self.block(start..start + out.len())?, unsigned, out);
            Ok(())
        })
    }

    /// Fills `out` with the rows from `start` on.
    ///
    /// # Errors
    ///
    /// If the rows are out of bounds, or their encoded form is broken.
    pub fn read(&mut self, start: usize, out: &mut [W]) -> Result<()> {
        let rows = self.checked(start, out.len())?;
        match &mut self.source {
            Source::Memory(values) => out.copy_from_slice(&values[rows]),
            Source::Decoder(fill) => {
                for block in blocks(rows) {
                    fill(block.start, &mut out[block.start - start..block.end - start])?;
                }
            }
        }
        Ok(())
    }

    /// Lends some rows, usually one block, from the reader's own memory. The errors are those of
    /// [`read`](Self::read).
    pub fn block(&mut self, rows: Range<usize>) -> Result<&[W]> {
        self.checked(rows.start, rows.len())?;
        if matches!(self.source, Source::Decoder(_)) {
            let mut scratch = std::mem::take(&mut self.scratch);
            let filled = self.read(rows.start, aligned(&mut scratch, rows.len()));
            self.scratch = scratch;
            filled?;
        }
        Ok(match &self.source {
            Source::Memory(values) => &values[rows],
            Source::Decoder(_) => aligned(&mut self.scratch, rows.len()),
        })
    }

    /// Lends every row of an array's reader, which decodes them only the first time. The caller
    /// answers for their size, and the errors are those of [`read`](Self::read).
    pub fn all(&mut self) -> Result<&[W]> {
        if matches!(self.source, Source::Decoder(_)) {
            ensure!(self.len < usize::MAX, "a reader of no array has no last row");
            *self = self.buffer(0..self.len)?.into();
        }
        self.block(0..self.len)
    }

    /// Says that some rows, which need not exist, will be read next.
    pub fn prefetch(&self, rows: Range<usize>) {
        if let Source::Memory(values) = &self.source {
            prefetch(values.get(rows).unwrap_or_default());
        }
    }

    /// The value at a row. The errors are those of [`read`](Self::read).
    pub fn get(&mut self, row: usize) -> Result<W> {
        let mut value = [W::ZERO];
        self.read(row, &mut value)?;
        Ok(value[0])
    }

    pub(crate) fn with_len(self, len: usize) -> Self {
        Self { len: len.min(self.len), ..self }
    }

    pub(crate) fn buffer(&mut self, rows: Range<usize>) -> Result<Buffer<W>> {
        self.checked(rows.start, rows.len())?;
        if let Source::Memory(values) = &self.source {
            return Ok(values.slice(rows));
        }
        Buffer::filled(rows.len(), |values| self.read(rows.start, values))
    }

    #[inline]
    fn checked(&self, start: usize, count: usize) -> Result<Range<usize>> {
        let len = self.len;
        ensure!(
            start <= len && count <= len - start,
            "{count} rows from {start} exceed {len} rows"
        );
        Ok(start..start + count)
    }
}

impl<W: Word> From<Buffer<W>> for Reader<W> {
    /// A reader of values that are already decoded.
    fn from(values: Buffer<W>) -> Self {
        Self { len: values.len(), source: Source::Memory(values), scratch: Vec::new() }
    }
}

/// The last block that was read in part.
#[derive(Default)]
struct KeptBlock<W> {
    index: Option<usize>,
    scratch: Vec<W>,
}

impl<W: Word> KeptBlock<W> {
    fn read(
        &mut self,
        start: usize,
        out: &mut [W],
        fill: impl FnOnce(usize, &mut [W; BLOCK]) -> Result<()>,
    ) -> Result<()> {
        let index = start / BLOCK;
        if let Ok(whole) = out.try_into() {
            return fill(index, whole);
        }
        let block = aligned(&mut self.scratch, BLOCK);
        if self.index.take() != Some(index) {
            fill(index, &mut block.as_chunks_mut().0[0])?;
        }
        self.index = Some(index);
        out.copy_from_slice(&block[start % BLOCK..][..out.len()]);
        Ok(())
    }
}

/// `len` values of `scratch`, starting on a cache line where the element size allows it.
fn aligned<W: Word>(scratch: &mut Vec<W>, len: usize) -> &mut [W] {
    let slack = CACHE_LINE / size_of::<W>();
    if scratch.len() < len + slack {
        scratch.resize(len + slack, W::ZERO);
    }
    let skip = scratch.as_ptr().addr().wrapping_neg() % CACHE_LINE / size_of::<W>();
    &mut scratch[skip..][..len]
}
