//! Turns tokens and raw bits into numbers of up to 32 bits, eight rows at a time on AVX2.

#![allow(unsafe_code)]

use std::arch::x86_64::*;

use bytemuck::{cast, pod_read_unaligned};
use vortex_array_core::simd::Level;
use vortex_array_core::{BLOCK, Word};

use super::bits::BitReader;
use super::decode::BinTable;
use super::fit::FEW_BINS;
use super::weights::SYMBOLS;

/// The low bits of a shape, which count a bin's raw bits.
const COUNT_BITS: u32 = 5;

/// The bins of an array, for a processor that has AVX2.
pub(super) struct NarrowBins {
    bases: [u32; SYMBOLS],
    /// A bin's step, or its base if `holds_bases`, above the number of its raw bits.
    shapes: [u32; SYMBOLS],
    /// Whether all steps are one and bases are short, so that a row takes one look-up.
    holds_bases: bool,
    /// Whether the bins fit registers, from which they are picked far faster than from memory.
    are_few: bool,
}

impl NarrowBins {
    /// The bins of so many tokens, if the level has AVX2 and they are narrow enough.
    pub(super) fn new<C: Word>(
        level: Level,
        table: &BinTable<C>,
        tokens: usize,
        span_bits: u32,
    ) -> Option<Box<Self>> {
        if !level.has_avx2() || span_bits > 32 || table.max_bits >> COUNT_BITS > 0 {
            return None;
        }
        let holds_bases = !table.has_steps && span_bits + COUNT_BITS <= 32;
        let (bases, shapes, are_few) = ([0; SYMBOLS], [0; SYMBOLS], tokens <= FEW_BINS);
        let mut narrow = Box::new(Self { bases, shapes, holds_bases, are_few });
        for (token, bin) in table.bins.iter().enumerate().take(tokens) {
            let [base, step] = [bin.base, bin.step].map(|word| word.resize::<i32>() as u32);
            if bin.bits > 0 && step.leading_zeros() < COUNT_BITS {
                return None;
            }
            narrow.bases[token] = base;
            narrow.shapes[token] = if holds_bases { base } else { step } << COUNT_BITS | bin.bits;
        }
        Some(narrow)
    }

    /// As [`BinTable::read`], in the low `span_bits` of each number. The rest of `out` is arbitrary.
    /// The stream needs [slack](super::bits::with_slack).
    pub(super) fn read(
        &self,
        stream: &mut BitReader<'_>,
        tokens: &[u8],
        anchor: Option<i32>,
        out: &mut [i32; BLOCK],
    ) {
        let (groups, rest) = tokens.as_chunks::<8>();
        let mut last = [0; 8];
        last[..rest.len()].copy_from_slice(rest);
        let (outs, last_out) = out.as_chunks_mut().0.split_at_mut(groups.len());
        // SAFETY: `new` has checked that the processor has AVX2.
        let anchor = unsafe { self.read_groups(stream, groups, anchor, outs) };
        if !rest.is_empty() {
            // SAFETY: as above.
            unsafe { self.read_groups(&mut stream.clone(), &[last], anchor, last_out) };
            let bits = |&token: &u8| self.shapes[usize::from(token)] % (1 << COUNT_BITS);
            stream.skip(rest.iter().map(bits).sum());
        }
    }

    /// Returns the anchor of the rows that follow.
    #[target_feature(enable = "avx2")]
    fn read_groups(
        &self,
        stream: &mut BitReader<'_>,
        groups: &[[u8; 8]],
        anchor: Option<i32>,
        outs: &mut [[i32; 8]],
    ) -> Option<i32> {
        let all = |value: i32| _mm256_set1_epi32(value);
        let (mut bits, mut total) = (*stream, all(anchor.unwrap_or(0)));
        for (out, &tokens) in outs.iter_mut().zip(groups) {
            let tokens = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(i64::from_le_bytes(tokens)));
            let shapes = look_up(&self.shapes, tokens, self.are_few);
            let widths = _mm256_and_si256(shapes, all((1 << COUNT_BITS) - 1));
            let Some(raw) = read_fields(&mut bits, widths) else { break };
            let upper = _mm256_srli_epi32::<{ COUNT_BITS as i32 }>(shapes);
            let mut numbers = if self.holds_bases {
                _mm256_add_epi32(upper, raw)
            } else {
                let bases = look_up(&self.bases, tokens, self.are_few);
                _mm256_add_epi32(bases, _mm256_mullo_epi32(upper, raw))
            };
            if anchor.is_some() {
                let sums = running_sums(numbers);
                numbers = _mm256_add_epi32(total, sums);
                total = _mm256_add_epi32(total, _mm256_permutevar8x32_epi32(sums, all(7)));
            }
            *out = cast(numbers);
        }
        *stream = bits;
        anchor.map(|_| _mm256_cvtsi256_si32(total))
    }
}

#[inline]
#[target_feature(enable = "avx2")]
fn look_up(table: &[u32; SYMBOLS], tokens: __m256i, are_few: bool) -> __m256i {
    if !are_few {
        let tokens = _mm256_and_si256(tokens, _mm256_set1_epi32(0xff));
        // SAFETY: the table has an entry for every byte.
        return unsafe { _mm256_i32gather_epi32::<4>(table.as_ptr().cast(), tokens) };
    }
    let halves = table.as_chunks::<8>().0;
    let low = _mm256_permutevar8x32_ps(cast(halves[0]), tokens);
    let high = _mm256_permutevar8x32_ps(cast(halves[1]), tokens);
    cast(_mm256_blendv_ps(low, high, cast(_mm256_slli_epi32::<28>(tokens))))
}

/// The next eight fields of a stream, of up to 31 bits each.
#[inline]
#[target_feature(enable = "avx2")]
fn read_fields(stream: &mut BitReader<'_>, widths: __m256i) -> Option<__m256i> {
    let all = |value: i32| _mm256_set1_epi32(value);
    let (ends, window) = (running_sums(widths), stream.window::<36>()?);
    let starts =
        _mm256_add_epi32(_mm256_sub_epi32(ends, widths), all(stream.position() as i32 & 7));
    stream.skip(_mm256_extract_epi32::<7>(ends) as u32);

    let (word, shift) = (_mm256_srli_epi32::<5>(starts), _mm256_and_si256(starts, all(31)));
    let low = _mm256_permutevar8x32_epi32(pod_read_unaligned(&window[..32]), word);
    let high = _mm256_permutevar8x32_epi32(pod_read_unaligned(&window[4..]), word);
    let fields = _mm256_or_si256(
        _mm256_srlv_epi32(low, shift),
        _mm256_sllv_epi32(high, _mm256_sub_epi32(all(32), shift)),
    );
    Some(_mm256_andnot_si256(_mm256_sllv_epi32(all(-1), widths), fields))
}

#[inline]
#[target_feature(enable = "avx2")]
fn running_sums(values: __m256i) -> __m256i {
    let pairs = _mm256_add_epi32(values, _mm256_slli_si256::<4>(values));
    let halves = _mm256_add_epi32(pairs, _mm256_slli_si256::<8>(pairs));
    let totals = _mm256_shuffle_epi32::<0xff>(halves);
    _mm256_add_epi32(halves, _mm256_permute2x128_si256::<0x08>(totals, totals))
}

#[cfg(test)]
mod tests {
    use vortex_array_core::Plain;

    use super::super::{Binned, Goal, Plan};
    use super::*;

    #[test]
    fn vectors_give_what_the_plain_kernel_does() {
        let noise = |row: u64| (row + 1).pow(3).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29);
        let shapes: [&dyn Fn(u64) -> u64; 4] = [
            &|row| noise(row) >> 33 >> (noise(row + 9) % 30),
            &|row| noise(row) >> 50 >> (row % 3 * 4),
            &|row| (noise(row) >> 52) * [1, 1000, 100_000][row as usize % 3],
            &|row| 5000 * row + 7 * (noise(row) >> 58),
        ];
        for (shape, level) in shapes.into_iter().flat_map(|shape| {
            Level::available().into_iter().skip(1).map(move |level| (shape, level))
        }) {
            let rows = Plain::primitive((0..2 * BLOCK as u64 + 13).map(shape).collect());
            let plan = Plan::new(&rows, 32, rows.len()).unwrap();
            let array = Binned::encode_v2(&rows, &plan, Goal::Speed).unwrap();
            let blocks = array.view::<Binned>().unwrap().data();
            let (model, table) = (&blocks.model, BinTable::<i64>::new(&blocks.model));
            assert!(NarrowBins::new(level, &table, model.token_count(), model.span_bits).is_some());
            let [plain, vector] = [Level::available()[0], level].map(|level| {
                let mut out = vec![0_i64; rows.len()];
                blocks.reader(level).read(0, &mut out).map(|()| out).unwrap()
            });
            assert_eq!(vector, plain);
        }
    }
}
