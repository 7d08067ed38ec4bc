//! Cuts plain decimals into parts.

use vortex_array_core::simd::Level;
use vortex_array_core::{
    Array, DType, Interval, PType, Plain, Result, Validity, Word, bail, blocks, compute, ensure,
    i256, with_word,
};

use crate::{DecimalBytePartsArray, MAX_LOWER_PARTS, kernels};

/// The fewest lower parts that hold a range of values beside an MSP of 64 bits.
pub fn lower_parts_needed(values: Interval) -> usize {
    (values.signed_bits() as usize - 1) / 64
}

/// Cuts decimals into an `i64` MSP, which has their validity, and `lower_parts` parts of `u64`.
/// Bits above the MSP are dropped, so take the count from [`lower_parts_needed`].
///
/// # Errors
///
/// If the rows are no decimals, or the count is above [`MAX_LOWER_PARTS`].
pub fn split(rows: &Plain, lower_parts: usize) -> Result<(Plain, Vec<Plain>)> {
    ensure!(rows.dtype().decimal().is_some(), "the dtype {} is no decimal", rows.dtype());
    ensure!(lower_parts <= MAX_LOWER_PARTS, "{lower_parts} lower parts are too many");
    let words = rows.words()?;
    let mut limbs =
        with_word!(words.width(), W => limbs_of::<W>(words.as_slice(), lower_parts + 1));
    let lower = limbs.drain(..lower_parts).rev();
    let lower = lower.map(|limb| Plain::numbers(PType::U64.into(), limb, Validity::ALL_VALID));
    let lower = lower.collect::<Result<_>>()?;
    let msp_dtype = DType::Primitive(PType::I64, rows.dtype().nullability());
    Ok((Plain::numbers(msp_dtype, limbs.remove(0), rows.validity().clone())?, lower))
}

/// Works block by block, so that the values leave memory once for all limbs.
fn limbs_of<W: Word>(values: &[W], count: usize) -> Vec<Vec<i64>> {
    let mut limbs: Vec<_> = (0..count).map(|_| Vec::with_capacity(values.len())).collect();
    for rows in blocks(0..values.len()) {
        for (index, limb) in limbs.iter_mut().enumerate() {
            limb.resize(rows.end, 0);
            kernels::extract(
                Level::current(),
                &values[rows.clone()],
                index,
                &mut limb[rows.start..],
            );
        }
    }
    limbs
}

impl DecimalBytePartsArray {
    /// Cuts decimals into the fewest parts, each plain and of the narrowest type. Null rows become
    /// zeros.
    ///
    /// # Errors
    ///
    /// If the rows are no decimals.
    pub fn encode(rows: &Plain) -> Result<Self> {
        let &DType::Decimal(decimal, _) = rows.dtype() else {
            bail!("the dtype {} is no decimal", rows.dtype());
        };
        let (msp, lower) = split(rows, lower_parts_needed(valid_range(rows.clone())?))?;
        let lower = lower.iter().map(|part| narrowed(part, PType::UNSIGNED, rows.validity()));
        let lower = lower.collect::<Result<_>>()?;
        Self::try_new(decimal, narrowed(&msp, PType::SIGNED, rows.validity())?, lower)
    }
}

fn valid_range(rows: Plain) -> Result<Interval> {
    Ok(compute::min_max(&rows.into_array()?, None)?.unwrap_or(Interval::point(i256::ZERO)))
}

/// A part in the first of `ptypes` that holds it, with zeros where the decimals are null.
fn narrowed(part: &Plain, ptypes: [PType; 4], decimals: &Validity) -> Result<Array> {
    let mut limbs = part.words()?.as_slice::<i64>().to_vec();
    if let Some(valid) = decimals.bitmap() {
        (!valid).ones().for_each(|row| limbs[row] = 0);
    }
    let part = Plain::numbers(part.dtype().clone(), limbs, part.validity().clone())?;
    let range = valid_range(part.clone())?;
    let fitting = ptypes.into_iter().find(|&ptype| Interval::of_ptype(ptype).covers(range));
    let ptype = fitting.unwrap_or(ptypes[3]);
    let dtype = DType::Primitive(ptype, part.dtype().nullability());
    Plain::numbers(dtype, part.words()?.resize(ptype.width(), false), part.validity().clone())?
        .into_array()
}
