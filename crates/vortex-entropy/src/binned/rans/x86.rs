//! [`Lanes::decode_plainly`] on AVX2 and AVX-512.

#![allow(unsafe_code)]

use std::arch::x86_64::*;

use bytemuck::cast;

use super::{LANES, Lanes, MIN_STATE, Quads, Table};
use crate::binned::bits::window;

/// For each set of eight lanes, the shuffle that deals a word to each of them, and zero to the rest.
static DEAL: [[u8; 32]; 256] = {
    let (mut shuffles, mut index) = ([[0x80; 32]; 256], 0);
    while index < 256 * 8 {
        let (set, lane) = (index / 8, index % 8);
        if set >> lane & 1 == 1 {
            let first_byte = 2 * (set as u32 & ((1 << lane) - 1)).count_ones() as u8;
            (shuffles[set][4 * lane], shuffles[set][4 * lane + 1]) = (first_byte, first_byte + 1);
        }
        index += 1;
    }
    shuffles
};

impl Lanes<'_> {
    #[target_feature(enable = "avx2,popcnt")]
    pub(super) fn decode_avx2(&mut self, table: &Table, active: usize, out: &mut [Quads]) {
        let is_active: [u32; LANES] =
            std::array::from_fn(|lane| if lane < active { !0 } else { 0 });
        let [mut states, mut quads, is_active]: [[__m256i; 4]; 3] =
            cast([self.states, self.quads, is_active]);
        let all = |value: u32| _mm256_set1_epi32(value as i32);
        let (scale, slots) = (all(table.scale), all((1 << table.scale) - 1));
        let (last_context, mut position) = (all(table.last_context), self.position);
        let (entries, stream) = (table.entries.as_ptr().cast(), self.stream);
        'all: for out in out {
            for _ in 0..4 {
                for ((state, quad), &is_active) in states.iter_mut().zip(&mut quads).zip(&is_active)
                {
                    let mut index = _mm256_and_si256(*state, slots);
                    if table.last_context > 0 {
                        let context =
                            _mm256_min_epu32(_mm256_srli_epi32::<24>(*quad), last_context);
                        index = _mm256_or_si256(index, _mm256_sllv_epi32(context, scale));
                    }
                    // SAFETY: the table has `2^scale` entries for each context up to the last.
                    let entry = unsafe { _mm256_i32gather_epi32::<4>(entries, index) };
                    *quad = _mm256_or_si256(
                        _mm256_srli_epi32::<8>(*quad),
                        _mm256_slli_epi32::<24>(entry),
                    );
                    let rest = _mm256_add_epi32(
                        _mm256_mullo_epi32(
                            _mm256_srli_epi32::<20>(entry),
                            _mm256_srlv_epi32(*state, scale),
                        ),
                        _mm256_and_si256(_mm256_srli_epi32::<8>(entry), all(0xfff)),
                    );
                    let is_low = _mm256_cmpeq_epi32(_mm256_srli_epi32::<16>(rest), all(0));
                    let reads = _mm256_and_si256(is_low, is_active);
                    let set = _mm256_movemask_ps(_mm256_castsi256_ps(reads)) as u8;
                    let Some(&words) = window::<16>(stream, position) else { break 'all };
                    *state = _mm256_or_si256(
                        _mm256_sllv_epi32(rest, _mm256_and_si256(reads, all(16))),
                        _mm256_shuffle_epi8(
                            _mm256_broadcastsi128_si256(cast(words)),
                            cast(DEAL[usize::from(set)]),
                        ),
                    );
                    position += 2 * set.count_ones() as usize;
                }
            }
            *out = cast(quads);
        }
        [self.states, self.quads] = cast([states, quads]);
        self.position = position;
    }

    #[target_feature(enable = "avx512f,popcnt")]
    pub(super) fn decode_avx512(&mut self, table: &Table, active: usize, out: &mut [Quads]) {
        let is_active = ((1_u64 << active) - 1) as u32;
        let is_active = [is_active as u16, (is_active >> 16) as u16];
        let [mut states, mut quads]: [[__m512i; 2]; 2] = cast([self.states, self.quads]);
        let all = |value: u32| _mm512_set1_epi32(value as i32);
        let (scale, slots) = (all(table.scale), all((1 << table.scale) - 1));
        let (last_context, mut position) = (all(table.last_context), self.position);
        let (entries, stream) = (table.entries.as_ptr().cast(), self.stream);
        'all: for out in out {
            for _ in 0..4 {
                for ((state, quad), &is_active) in states.iter_mut().zip(&mut quads).zip(&is_active)
                {
                    let context = _mm512_min_epu32(_mm512_srli_epi32::<24>(*quad), last_context);
                    let index = _mm512_or_si512(
                        _mm512_and_si512(*state, slots),
                        _mm512_sllv_epi32(context, scale),
                    );
                    // SAFETY: the table has `2^scale` entries for each context up to the last.
                    let entry = unsafe { _mm512_i32gather_epi32::<4>(index, entries) };
                    *quad = _mm512_or_si512(
                        _mm512_srli_epi32::<8>(*quad),
                        _mm512_slli_epi32::<24>(entry),
                    );
                    let rest = _mm512_add_epi32(
                        _mm512_mullo_epi32(
                            _mm512_srli_epi32::<20>(entry),
                            _mm512_srlv_epi32(*state, scale),
                        ),
                        _mm512_and_si512(_mm512_srli_epi32::<8>(entry), all(0xfff)),
                    );
                    let reads = _mm512_mask_cmplt_epu32_mask(is_active, rest, all(MIN_STATE));
                    let Some(&words) = window::<32>(stream, position) else { break 'all };
                    let words =
                        _mm512_maskz_expand_epi32(reads, _mm512_cvtepu16_epi32(cast(words)));
                    *state =
                        _mm512_or_si512(_mm512_mask_slli_epi32::<16>(rest, reads, rest), words);
                    position += 2 * reads.count_ones() as usize;
                }
            }
            *out = cast(quads);
        }
        [self.states, self.quads] = cast([states, quads]);
        self.position = position;
    }
}
