//! Decodes a block in three passes: its tokens, then the raw bits of each row, then the minimum.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use vortex_array_core::word::write_limbs;
use vortex_array_core::{
    BLOCK, Bitmap, Interval, Reader, Result, Width, Word, blocks, ensure, i256, vectorized,
};

use crate::ans::{self, LANES, SYMBOLS};
use crate::bits::{BitReader, SHORT, low_mask};
use crate::model::Model;

/// The encoded rows of a [`Binned`](crate::Binned) array.
#[derive(Debug)]
pub struct Blocks {
    pub(crate) model: Model,
    pub(crate) bytes: Bytes,
    /// Where each block starts in `bytes`, and where the last ends.
    pub(crate) starts: Vec<usize>,
    pub(crate) len: usize,
    decoder: OnceLock<ans::Decoder>,
}

impl Blocks {
    pub(crate) fn new(model: Model, bytes: Bytes, starts: Vec<usize>, len: usize) -> Self {
        Self { model, bytes, starts, len, decoder: OnceLock::new() }
    }

    /// The values that rows can have, unless they wrap.
    pub(crate) fn bounds(&self) -> Option<Interval> {
        let Model { min, span_bits, .. } = self.model;
        Interval::non_empty(min, min.checked_add(low_mask(span_bits))?)
    }

    /// Which of the rows have another token than `null`.
    pub(crate) fn validity(&self, rows: Range<usize>, null: u8) -> Bitmap {
        let first = rows.start / BLOCK * BLOCK;
        let (mut tokens, mut words) = ([0; BLOCK], vec![0; (rows.end - first).div_ceil(64)]);
        for block in blocks(first..rows.end) {
            self.read_tokens(block.start / BLOCK, &mut tokens);
            let words = &mut words[(block.start - first) / 64..];
            Bitmap::pack(&tokens[..block.len()], words, move |token| token != null);
        }
        Bitmap::from_words(words, rows.end - first).slice(rows.start - first..rows.end - first)
    }

    /// A reader whose arithmetic is no wider than the span and `W` need.
    pub(crate) fn reader<W: Word>(self: &Arc<Self>) -> Reader<W> {
        if const { size_of::<W>() <= 8 } || self.model.span_bits <= 64 {
            self.reader_in::<i64, W>()
        } else if const { size_of::<W>() <= 16 } || self.model.span_bits <= 128 {
            self.reader_in::<i128, W>()
        } else {
            self.reader_in::<i256, W>()
        }
    }

    fn reader_in<C: Word, W: Word>(self: &Arc<Self>) -> Reader<W> {
        let (blocks, table, frame) =
            (self.clone(), BinTable::<C>::new(&self.model), Frame::of(self));
        let mut tokens = [0; BLOCK];
        if !self.model.differences && table.max_bits == 0 {
            let mut values = Box::new([W::ZERO; SYMBOLS]);
            let offsets: Vec<C> = table.bins.iter().map(|bin| bin.base).collect();
            frame.apply(&offsets, &mut values[..]);
            return Reader::from_blocks(move |index, out| {
                let stream = blocks.read_tokens(index, &mut tokens);
                out.iter_mut().zip(&tokens).for_each(|(out, &at)| *out = values[usize::from(at)]);
                blocks.check_end(index, &stream)
            });
        }
        let mut offsets = Box::new([C::ZERO; BLOCK]);
        Reader::from_blocks(move |index, out| {
            let mut stream = blocks.read_tokens(index, &mut tokens);
            let offsets = &mut offsets[..blocks.rows_in(index)];
            let anchor = blocks.model.differences.then(|| stream.read(blocks.model.span_bits));
            table.read(&mut stream, &tokens, anchor, offsets);
            frame.apply(offsets, out);
            blocks.check_end(index, &stream)
        })
    }

    fn rows_in(&self, index: usize) -> usize {
        BLOCK.min(self.len - index * BLOCK)
    }

    /// Reads the tokens of a block, and returns the stream of what follows them.
    fn read_tokens(&self, index: usize, tokens: &mut [u8; BLOCK]) -> BitReader<'_> {
        let decoder = self.decoder.get_or_init(|| ans::Decoder::new(&self.model.weights));
        let (token_bits, mut symbols) = (self.model.token_bits, [[0; LANES]; BLOCK / LANES]);
        let symbols = &mut symbols[..token_bits.rounds(self.rows_in(index))];
        let mut stream = BitReader::new(&self.bytes[self.starts[index]..]);
        vectorized!(decoder.read(&mut stream, symbols));
        token_bits.unpack(symbols.as_flattened(), tokens);
        stream
    }

    fn check_end(&self, index: usize, stream: &BitReader<'_>) -> Result<()> {
        let (read, stored) =
            (stream.position().div_ceil(8), self.starts[index + 1] - self.starts[index]);
        ensure!(read == stored, "the rows of block {index} take {read} bytes, not {stored}");
        Ok(())
    }
}

/// A bin, ready for arithmetic in `C`.
#[derive(Clone, Copy, Default)]
struct Entry<C> {
    base: C,
    step: C,
    mask: C,
    bits: u32,
}

/// Turns tokens and raw bits into offsets from the minimum.
struct BinTable<C> {
    bins: Box<[Entry<C>; SYMBOLS]>,
    max_bits: u32,
    has_steps: bool,
}

impl<C: Word> BinTable<C> {
    fn new(model: &Model) -> Self {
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
        if const { size_of::<W>() > 8 && size_of::<C>() == 8 } && fits_64_bits {
            let (min, mask) = (min.resize::<C>(), mask.resize::<C>());
            return vectorized!(write_limbs(out, offsets, move |&at| (at & mask)
                .wrapping_add(min)
                .limbs()));
        }
        vectorized!(for (out, offset) in out.iter_mut().zip(offsets) {
            *out = (offset.resize::<W>() & mask).wrapping_add(min);
        });
    }
}
