//! `row = base + factor * multiple`

use std::ops::Range;

use vortex_array_core::compute::stream;
use vortex_array_core::word::{from_signed_bytes, to_signed_bytes, write_limbs};
use vortex_array_core::{
    Array, ArrayId, ArrayView, Bitmap, DType, Deserializer, Interval, Reader, Result, Serialized,
    Slots, Sum, VTable, Validity, Width, Word, ensure, i256, vectorized,
};

use crate::metadata_generated::{AffineMetadata, AffineMetadataArgs};
use crate::{check_decimal, integer_dtype};

const MULTIPLES: &str = "multiples";

/// `vxc.affine`: decimals as multiples of a common factor, counted from a base.
#[derive(Clone, Copy, Debug)]
pub struct Affine;

/// The base and the factor of an [`Affine`] array.
#[derive(Clone, Copy, Debug)]
pub struct Line {
    base: i256,
    factor: i256,
}

impl Line {
    /// The values of a range of multiples, unless they wrap.
    fn image(self, multiples: Interval) -> Option<Interval> {
        multiples.map(|multiple| multiple.checked_mul(self.factor)?.checked_add(self.base))
    }
}

impl Affine {
    /// Decimals whose `multiples` are of [`integer_dtype`], and carry the validity.
    ///
    /// # Errors
    ///
    /// If a dtype is wrong, or the factor is not positive.
    pub fn array(dtype: DType, base: i256, factor: i256, multiples: Array) -> Result<Array> {
        let len = multiples.len();
        Array::new::<Self>(
            dtype,
            len,
            Line { base, factor },
            Slots::new().with(MULTIPLES, multiples),
        )
    }
}

/// Some of the multiples, if no row wraps, so that the line can be applied to any result.
fn without_wrapping(array: ArrayView<'_, Affine>, rows: &Range<usize>) -> Result<Option<Array>> {
    Affine::bounds(array).map(|_| array.slot(MULTIPLES)?.slice(rows.clone())).transpose()
}

impl VTable for Affine {
    const ID: ArrayId = ArrayId::new("vxc.affine");
    type Data = Line;

    fn validate(array: ArrayView<'_, Self>) -> Result<()> {
        check_decimal(array.dtype())?;
        ensure!(array.data().factor > 0, "the factor {} is not positive", array.data().factor);
        array
            .check_slot(MULTIPLES, &integer_dtype(array.dtype().nullability()), array.len())
            .map(drop)
    }

    fn serialize(array: ArrayView<'_, Self>) -> Result<Serialized> {
        Ok(Serialized::of(&array).with_flatbuffer(|builder| {
            let base = Some(builder.create_vector(&to_signed_bytes(array.data().base)));
            let factor = Some(builder.create_vector(&to_signed_bytes(array.data().factor)));
            AffineMetadata::create(builder, &AffineMetadataArgs { base, factor })
        }))
    }

    fn deserialize(node: &Deserializer<'_>) -> Result<Array> {
        let metadata = node.flatbuffer::<AffineMetadata<'_>>()?;
        let [base, factor] = [metadata.base(), metadata.factor()]
            .map(|bytes| from_signed_bytes(bytes.map(|bytes| bytes.bytes()).unwrap_or_default()));
        node.expect_children(1)?;
        let multiples = node.child(0, &integer_dtype(node.dtype().nullability()), node.rows())?;
        Self::array(node.dtype().clone(), base?, factor?, multiples)
    }

    fn nbytes(array: ArrayView<'_, Self>) -> usize {
        to_signed_bytes(array.data().base).len() + to_signed_bytes(array.data().factor).len()
    }

    fn validity(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Validity> {
        array.slot(MULTIPLES)?.slice(rows)?.validity()
    }

    fn reader<W: Word>(array: ArrayView<'_, Self>) -> Result<Option<Reader<W>>> {
        let (multiples, line) = (array.slot(MULTIPLES)?, *array.data());
        Ok(Some(if const { size_of::<W>() <= 8 } {
            in_one_width(multiples, line)?
        } else if array.width() <= Width::W64 {
            in_one_width::<i64>(multiples, line)?.convert(false)
        } else if multiples.width() <= Width::W32 {
            widening::<i32, W>(multiples, line)?
        } else if multiples.width() == Width::W64 {
            widening::<i64, W>(multiples, line)?
        } else if array.width() == Width::W128 {
            in_one_width::<i128>(multiples, line)?.convert(false)
        } else {
            in_one_width(multiples, line)?
        }))
    }

    fn bounds(array: ArrayView<'_, Self>) -> Option<Interval> {
        array.data().image(array.slots().get(MULTIPLES)?.bounds())
    }

    fn select(array: ArrayView<'_, Self>, rows: Range<usize>, wanted: Interval) -> Result<Bitmap> {
        let Some(multiples) = without_wrapping(array, &rows)? else {
            return stream::select(&array, rows, wanted);
        };
        let Line { base, factor } = *array.data();
        let (low, high) = (wanted.min() - base, wanted.max() - base);
        let first = low.div_euclid(factor) + i128::from(low.rem_euclid(factor) != 0);
        multiples.select(Interval::non_empty(first, high.div_euclid(factor)))
    }

    fn sum(array: ArrayView<'_, Self>, rows: Range<usize>, mask: Option<&Bitmap>) -> Result<Sum> {
        let Some(multiples) = without_wrapping(array, &rows)? else {
            return stream::sum(&array, rows, mask);
        };
        let Line { base, factor } = *array.data();
        let count = mask.map_or(rows.len(), Bitmap::count_ones);
        Ok(multiples.sum_of(mask)? * factor.into() + Sum::from(base) * count.into())
    }

    fn min_max(
        array: ArrayView<'_, Self>,
        rows: Range<usize>,
        mask: Option<&Bitmap>,
    ) -> Result<Option<Interval>> {
        match without_wrapping(array, &rows)? {
            Some(multiples) => {
                Ok(multiples.min_max_of(mask)?.and_then(|found| array.data().image(found)))
            }
            None => stream::min_max(&array, rows, mask),
        }
    }
}

/// Applies the line in place.
fn in_one_width<W: Word>(multiples: &Array, line: Line) -> Result<Reader<W>> {
    let mut multiples = multiples.reader::<W>()?;
    let (base, factor) = (line.base.resize::<W>(), line.factor.resize::<W>());
    Ok(Reader::new(move |start, out| {
        multiples.read(start, out)?;
        if line.factor == 1 {
            vectorized!(out.iter_mut().for_each(move |value| *value = value.wrapping_add(base)));
        } else {
            vectorized!(for value in out {
                *value = value.wrapping_mul(factor).wrapping_add(base);
            });
        }
        Ok(())
    }))
}

/// Applies the line to multiples of at most one limb, of which the factor usually has one or two.
fn widening<M: Word, W: Word>(multiples: &Array, line: Line) -> Result<Reader<W>> {
    let mut multiples = multiples.reader::<M>()?;
    // Flipping the sign bit adds to a multiple what makes it unsigned, and the base takes that back.
    let base = line.base.wrapping_sub(line.factor << (M::WIDTH.bits() - 1)).limbs();
    let factor = line.factor.limbs();
    Ok(Reader::new(move |start, out| {
        let multiples = multiples.block(start..start + out.len())?;
        match factor {
            [low, 0, 0, 0] => multiply_add(multiples, [low], base, out),
            [low, high, 0, 0] => multiply_add(multiples, [low, high], base, out),
            _ => multiply_add(multiples, factor, base, out),
        }
        Ok(())
    }))
}

fn multiply_add<M: Word, W: Word, const N: usize>(
    multiples: &[M],
    factor: [u64; N],
    base: [u64; 4],
    out: &mut [W],
) {
    vectorized!(write_limbs(
        out,
        multiples,
        #[inline(always)]
        move |&multiple| {
            let multiple = (multiple ^ M::MIN).extend::<i64>(true) as u64;
            let (mut value, mut carry) = (base, 0);
            for (index, limb) in value.iter_mut().enumerate() {
                (*limb, carry) = match factor.get(index) {
                    Some(&digit) if size_of::<M>() <= 4 => by_halves(multiple, digit, *limb, carry),
                    Some(&digit) => multiple.carrying_mul_add(digit, *limb, carry),
                    None => (limb.wrapping_add(carry), u64::from(carry > !*limb)),
                };
            }
            value
        }
    ));
}

/// `short * digit + limb + carry`, where `short` and `carry` fit 32 bits. Vector instructions have
/// no product of whole limbs, but do have one of halves.
#[inline(always)]
fn by_halves(short: u64, digit: u64, limb: u64, carry: u64) -> (u64, u64) {
    const HALF: u64 = u32::MAX as u64;
    let low = short * (digit & HALF) + (limb & HALF) + carry;
    let high = short * (digit >> 32) + (limb >> 32) + (low >> 32);
    (high << 32 | low & HALF, high >> 32)
}
