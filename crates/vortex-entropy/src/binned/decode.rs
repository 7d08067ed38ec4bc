//! Decodes a block in three passes: its tokens, then the raw bits of each row, then the minimum.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use vortex_array_core::simd::Level;
use vortex_array_core::word::write_limbs;
use vortex_array_core::{
    BLOCK, Bitmap, Interval, Reader, Result, Validity, Width, Word, blocks, ensure, i256,
    vectorized,
};

use super::bits::{BitReader, SHORT, low_mask, with_slack};
use super::model::Model;
use super::rans::{Page, Pages};
use super::tans;
use super::weights::SYMBOLS;

/// The encoded rows of a [`Binned`](crate::Binned) array.
#[derive(Debug)]
pub struct Blocks {
    pub(crate) model: Model,
    pub(crate) bytes: Bytes,
    /// Where each block starts in `bytes`, and where the last ends. Just zero if all are empty.
    pub(crate) starts: Vec<usize>,
    /// The tokens of `vxc.binned_v2`. In `vxc.binned` each block starts with its own.
    pub(crate) pages: Option<Pages>,
    pub(crate) len: usize,
    decoder: OnceLock<tans::Decoder>,
    model_bytes: OnceLock<usize>,
}

impl Blocks {
    pub(crate) fn new(
        model: Model,
        bytes: Bytes,
        starts: Vec<usize>,
        pages: Option<Pages>,
        len: usize,
    ) -> Self {
        Self {
            model,
            bytes,
            starts,
            pages,
            len,
            decoder: OnceLock::new(),
            model_bytes: OnceLock::new(),
        }
    }

    /// The size of the serialized model, which a compressor asks for at each level of a cascade.
    pub(crate) fn model_bytes(&self) -> usize {
        *self.model_bytes.get_or_init(|| self.model.to_bytes().len())
    }

    /// The values that rows can have, unless they wrap.
    pub(crate) fn bounds(&self) -> Option<Interval> {
        let Model { min, span_bits, .. } = self.model;
        Interval::non_empty(min, min.checked_add(low_mask(span_bits))?)
    }

    /// Which of the rows have another token than `null`.
    pub(crate) fn validity(&self, rows: Range<usize>, null: u8) -> Result<Bitmap> {
        let first = rows.start / BLOCK * BLOCK;
        let (mut tokens, mut words) = (Tokens::new(), vec![0; (rows.end - first).div_ceil(64)]);
        for block in blocks(first..rows.end) {
            let (tokens, _) = tokens.read(self, block.start / BLOCK)?;
            let words = &mut words[(block.start - first) / 64..];
            Bitmap::pack(&tokens[..block.len()], words, move |token| token != null);
        }
        Ok(Bitmap::from_words(words, rows.end - first).slice(rows.start - first..rows.end - first))
    }

    /// A reader whose arithmetic is no wider than the span and `W` need.
    pub(crate) fn reader<W: Word>(self: &Arc<Self>, level: Level) -> Reader<W> {
        if const { size_of::<W>() <= 8 } || self.model.span_bits <= 64 {
            self.reader_in::<i64, W>(level)
        } else if const { size_of::<W>() <= 16 } || self.model.span_bits <= 128 {
            self.reader_in::<i128, W>(level)
        } else {
            self.reader_in::<i256, W>(level)
        }
    }

    #[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
    fn reader_in<C: Word, W: Word>(self: &Arc<Self>, level: Level) -> Reader<W> {
        let (model, blocks, frame) = (&self.model, self.clone(), Frame::of(self));
        let (table, mut tokens) = (BinTable::<C>::new(model), Tokens::new());
        if !model.differences && table.max_bits == 0 {
            let mut values = Box::new([W::ZERO; SYMBOLS]);
            let offsets: Vec<C> = table.bins.iter().map(|bin| bin.base).collect();
            frame.apply(&offsets, &mut values[..]);
            return Reader::from_blocks(move |index, out| {
                let (tokens, stream) = tokens.read(&blocks, index)?;
                out.iter_mut().zip(tokens).for_each(|(out, &at)| *out = values[usize::from(at)]);
                blocks.check_end(index, &stream)
            });
        }
        #[cfg(target_arch = "x86_64")]
        if const { size_of::<C>() == 8 }
            && let Some(bins) =
                super::narrow::NarrowBins::new(level, &table, model.token_count(), model.span_bits)
        {
            let mut offsets = Box::new([0; BLOCK]);
            return Reader::from_blocks(move |index, out| {
                let (tokens, mut stream) = tokens.read(&blocks, index)?;
                let anchor = blocks.anchor(&mut stream);
                bins.read(&mut stream, tokens, anchor, &mut offsets);
                frame.apply(&offsets[..tokens.len()], out);
                blocks.check_end(index, &stream)
            });
        }
        let mut offsets = Box::new([C::ZERO; BLOCK]);
        Reader::from_blocks(move |index, out| {
            let (tokens, mut stream) = tokens.read(&blocks, index)?;
            let (offsets, anchor) = (&mut offsets[..tokens.len()], blocks.anchor(&mut stream));
            table.read(&mut stream, tokens, anchor, offsets);
            frame.apply(offsets, out);
            blocks.check_end(index, &stream)
        })
    }

    /// Writes a few ascending rows, for which only the tokens of their blocks are decoded in full.
    pub(crate) fn take<W: Word>(&self, rows: &[usize], out: &mut [W]) -> Result<Validity> {
        let (table, mut tokens) = (BinTable::<W>::new(&self.model), Tokens::new());
        let (mut offsets, mut valid) = (Vec::with_capacity(rows.len()), Vec::new());
        for rows in rows.chunk_by(|a, b| a / BLOCK == b / BLOCK) {
            let (tokens, mut stream) = tokens.read(self, rows[0] / BLOCK)?;
            let mut next = 0;
            for row in rows.iter().map(|row| row % BLOCK) {
                stream.skip(table.raw_bits(&tokens[next..row]));
                offsets.push(table.peek(&stream, tokens[row]));
                valid.push(Some(tokens[row]) != self.model.null_token());
                next = row;
            }
        }
        Frame::of(self).apply(&offsets, out);
        Ok(Validity::from_iter(valid))
    }

    fn anchor<C: Word>(&self, stream: &mut BitReader<'_>) -> Option<C> {
        self.model.differences.then(|| stream.read(self.model.span_bits))
    }

    fn start(&self, index: usize) -> usize {
        self.starts.get(index).copied().unwrap_or(0)
    }

    fn check_end(&self, index: usize, stream: &BitReader<'_>) -> Result<()> {
        let (read, stored) =
            (stream.position().div_ceil(8), self.start(index + 1) - self.start(index));
        ensure!(read == stored, "the rows of block {index} take {read} bytes, not {stored}");
        Ok(())
    }
}

/// A reader's memory for tokens.
struct Tokens {
    page: Page,
    unpacked: [u8; BLOCK],
    padded: Vec<u8>,
}

impl Tokens {
    fn new() -> Self {
        Self { page: Page::default(), unpacked: [0; BLOCK], padded: Vec::new() }
    }

    /// The tokens of a block, and the stream of its anchor and raw bits.
    fn read<'a>(
        &'a mut self,
        blocks: &'a Blocks,
        index: usize,
    ) -> Result<(&'a [u8], BitReader<'a>)> {
        let Model { token_bits, ref weights, .. } = blocks.model;
        let rows = BLOCK.min(blocks.len - index * BLOCK);
        let (start, end) = (blocks.start(index), blocks.start(index + 1));
        let mut stream =
            BitReader::new(with_slack(&blocks.bytes[start..], end - start, &mut self.padded));
        if let Some(pages) = &blocks.pages {
            let symbols =
                self.page.symbols_from(pages, weights, index * token_bits.symbols(BLOCK))?;
            token_bits.unpack(symbols, &mut self.unpacked);
        } else {
            let decoder = blocks.decoder.get_or_init(|| tans::Decoder::new(&weights[0]));
            let symbols = &mut [0; BLOCK][..token_bits.symbols(rows)];
            vectorized!(decoder.read(&mut stream, symbols.as_chunks_mut().0));
            token_bits.unpack(symbols, &mut self.unpacked);
        }
        Ok((&self.unpacked[..rows], stream))
    }
}

/// A bin, ready for arithmetic in `C`.
#[derive(Clone, Copy, Default)]
pub(super) struct Entry<C> {
    pub(super) base: C,
    pub(super) step: C,
    mask: C,
    pub(super) bits: u32,
}

/// Turns tokens and raw bits into offsets from the minimum.
pub(super) struct BinTable<C> {
    pub(super) bins: Box<[Entry<C>; SYMBOLS]>,
    pub(super) max_bits: u32,
    pub(super) has_steps: bool,
}

impl<C: Word> BinTable<C> {
    pub(super) fn new(model: &Model) -> Self {
        let origin = if model.differences { i256::ZERO } else { model.min };
        let centre = model.centre.wrapping_sub(origin).resize::<C>();
        let mut bins = Box::new([Entry::default(); SYMBOLS]);
        for (entry, bin) in bins.iter_mut().zip(&model.bins) {
            let (step, bits) = (bin.step.resize::<C>(), u32::from(bin.bits));
            let base = step.wrapping_mul(bin.first()).wrapping_add(centre);
            *entry = Entry { base, step, mask: low_mask(bits), bits };
        }
        let max_bits = model.bins.iter().map(|bin| u32::from(bin.bits)).max().unwrap_or(0);
        let has_steps = model.bins.iter().any(|bin| bin.bits > 0 && bin.step != 1);
        Self { bins, max_bits, has_steps }
    }

    /// How many raw bits the rows with these tokens have.
    fn raw_bits(&self, tokens: &[u8]) -> u32 {
        let tokens = if self.max_bits == 0 { &[] } else { tokens };
        tokens.iter().map(|&token| self.bins[usize::from(token)].bits).sum()
    }

    /// The number of the row whose raw bits are next.
    fn peek(&self, stream: &BitReader<'_>, token: u8) -> C {
        let bin = &self.bins[usize::from(token)];
        bin.base.wrapping_add((stream.peek::<C>() & bin.mask).wrapping_mul(bin.step))
    }

    /// With an `anchor`, the numbers are steps from it.
    fn read(&self, stream: &mut BitReader<'_>, tokens: &[u8], anchor: Option<C>, out: &mut [C]) {
        let read = match (self.has_steps, anchor.is_some()) {
            (false, false) => Self::read_as::<false, false>,
            (false, true) => Self::read_as::<false, true>,
            (true, false) => Self::read_as::<true, false>,
            (true, true) => Self::read_as::<true, true>,
        };
        *stream = read(self, *stream, tokens, anchor.unwrap_or(C::ZERO), out);
    }

    fn read_as<'a, const STEPS: bool, const RUNNING: bool>(
        &self,
        stream: BitReader<'a>,
        tokens: &[u8],
        anchor: C,
        out: &mut [C],
    ) -> BitReader<'a> {
        vectorized!({
            let (mut stream, mut total) = (stream, anchor);
            let mut number = |bin: &Entry<C>, raw: C| {
                let number =
                    bin.base.wrapping_add(if STEPS { raw.wrapping_mul(bin.step) } else { raw });
                total = if RUNNING { total.wrapping_add(number) } else { number };
                total
            };
            let done = match SHORT / self.max_bits.max(1) {
                0 => 0,
                1 => self.read_short::<1>(&mut stream, tokens, out, &mut number),
                2 | 3 => self.read_short::<2>(&mut stream, tokens, out, &mut number),
                _ => self.read_short::<4>(&mut stream, tokens, out, &mut number),
            };
            for (out, &token) in out[done..].iter_mut().zip(&tokens[done..]) {
                let bin = &self.bins[usize::from(token)];
                *out = number(bin, stream.peek::<C>() & bin.mask);
                stream.skip(bin.bits);
            }
            stream
        })
    }

    /// Reads groups of `N` rows, whose raw bits one load holds, and returns the number of rows.
    #[inline(always)]
    fn read_short<const N: usize>(
        &self,
        stream: &mut BitReader<'_>,
        tokens: &[u8],
        out: &mut [C],
        number: &mut impl FnMut(&Entry<C>, C) -> C,
    ) -> usize {
        let (bins, groups) = (&*self.bins, out.as_chunks_mut::<N>().0);
        for (out, tokens) in groups.iter_mut().zip(tokens.as_chunks::<N>().0) {
            let mut window = stream.peek_short();
            for (out, &token) in out.iter_mut().zip(tokens) {
                let bin = &bins[usize::from(token)];
                *out = number(bin, C::from_limbs([window & bin.mask.limbs()[0], 0, 0, 0]));
                window >>= bin.bits;
                stream.skip(bin.bits);
            }
        }
        N * groups.len()
    }
}

/// Cuts offsets to the span, which keeps even damaged rows within the bounds, and adds the minimum.
#[derive(Clone, Copy)]
struct Frame<W> {
    min: W,
    mask: W,
    fits_64_bits: bool,
}

impl<W: Word> Frame<W> {
    fn of(blocks: &Blocks) -> Self {
        let fits_64_bits = blocks.bounds().is_some_and(|bounds| bounds.width() <= Width::W64);
        Self {
            min: blocks.model.min.resize(),
            mask: low_mask(blocks.model.span_bits),
            fits_64_bits,
        }
    }

    fn apply<C: Word>(self, offsets: &[C], out: &mut [W]) {
        let Self { min, mask, fits_64_bits } = self;
        if const { size_of::<W>() > 8 && size_of::<C>() <= 8 } && fits_64_bits {
            let (min, mask) = (min.resize::<i64>(), mask.resize::<i64>());
            return vectorized!(write_limbs(out, offsets, move |&at| (at.resize::<i64>() & mask)
                .wrapping_add(min)
                .limbs()));
        }
        vectorized!(for (out, offset) in out.iter_mut().zip(offsets) {
            *out = (offset.resize::<W>() & mask).wrapping_add(min);
        });
    }
}
