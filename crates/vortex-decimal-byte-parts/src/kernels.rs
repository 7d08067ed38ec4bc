//! Wide values to 64-bit limbs and back. Limbs run from the least significant to the most.

use vortex_array_core::Word;
use vortex_array_core::simd::Level;
use vortex_array_core::word::{cast, write_limbs};

/// Writes limb `index` of each value, sign-extended.
pub(crate) fn extract<W: Word>(level: Level, values: &[W], index: usize, out: &mut [i64]) {
    #[inline(always)]
    fn strided<const N: usize>(limbs: &[i64], index: usize, out: &mut [i64]) {
        let (index, shift) = if index < N { (index, 0) } else { (N - 1, 63) };
        // Starting at the limb gives the loop a constant stride, whatever the index.
        let (values, last) = limbs[index..].as_chunks::<N>();
        out.iter_mut().zip(values).for_each(|(out, value)| *out = value[0] >> shift);
        if let Some(value) = last.first() {
            out[values.len()] = value >> shift;
        }
    }

    level.run(
        #[inline(always)]
        || match size_of::<W>() {
            _ if values.is_empty() => {}
            32 => strided::<4>(cast(values), index, out),
            16 => strided::<2>(cast(values), index, out),
            _ => out
                .iter_mut()
                .zip(values)
                .for_each(|(out, value)| *out = value.limbs()[index] as i64),
        },
    );
}

/// Joins two to four limbs of each value, and extends the sign of the last.
pub(crate) fn assemble<W: Word>(level: Level, limbs: &[&[i64]], out: &mut [W]) {
    level.run(
        #[inline(always)]
        || match *limbs {
            [a, b] => write_limbs(out, a.iter().zip(b), |(&a, &b)| bits([a, b, b >> 63, b >> 63])),
            [a, b, c] => {
                let limbs = a.iter().zip(b).zip(c);
                write_limbs(out, limbs, |((&a, &b), &c)| bits([a, b, c, c >> 63]));
            }
            [a, b, c, d] => {
                let limbs = a.iter().zip(b).zip(c).zip(d);
                write_limbs(out, limbs, |(((&a, &b), &c), &d)| bits([a, b, c, d]));
            }
            _ => unreachable!("a wide value has two to four limbs"),
        },
    );
}

#[inline(always)]
fn bits([a, b, c, d]: [i64; 4]) -> [u64; 4] {
    [a as u64, b as u64, c as u64, d as u64]
}

#[cfg(test)]
mod tests {
    use vortex_array_core::i256;

    use super::*;

    fn agrees_with_shifts<W: Word>(count: usize) {
        let spare = W::WIDTH.bits() - 64 * count as u32;
        let odd = i256::MAX / 0x1234_5677;
        let values: Vec<W> =
            (0..77).map(|i| odd.wrapping_mul(i256::new(i << 40)).resize::<W>() >> spare).collect();
        for level in Level::available() {
            let mut limbs = vec![vec![0; values.len()]; 4];
            for (index, limb) in limbs.iter_mut().enumerate() {
                extract(level, &values, index, limb);
                let shifted =
                    values.iter().map(|value| (value.resize::<i256>() >> (64 * index)).as_i64());
                assert!(shifted.eq(limb.iter().copied()), "{level:?}, limb {index}");
            }
            let mut joined = vec![W::ZERO; values.len()];
            assemble(
                level,
                &limbs[..count].iter().map(Vec::as_slice).collect::<Vec<_>>(),
                &mut joined,
            );
            assert_eq!(joined, values, "{level:?}");
        }
    }

    #[test]
    fn every_level_agrees_with_plain_shifts() {
        agrees_with_shifts::<i128>(2);
        (2..=4).for_each(agrees_with_shifts::<i256>);
    }
}
