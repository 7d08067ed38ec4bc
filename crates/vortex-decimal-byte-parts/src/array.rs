//! `value = msp * 2^(64k) + lower[0] * 2^(64(k-1)) + ... + lower[k-1]`

use std::ops::{Deref, Range};

use vortex_array_core::compute::stream;
use vortex_array_core::simd::Level;
use vortex_array_core::{
    Array, ArrayId, ArrayView, BLOCK, Bitmap, Buffer, DType, DecimalType, Deserializer, Error,
    Interval, PType, Plain, Reader, Result, Serialized, Slots, Sum, VTable, Validity, Width, Word,
    Words, bail, ensure, with_word,
};

use crate::{compute, kernels};

/// The most lower parts that 256 bits have room for.
pub const MAX_LOWER_PARTS: usize = 3;

const MSP: &str = "msp";
const LOWER: &str = "lower";

/// The in-memory encoding of a [`DecimalBytePartsArray`].
///
/// It has several wire formats, and so is not its own plugin: register
/// [`DecimalBytePartsPlugin`](crate::DecimalBytePartsPlugin).
#[derive(Clone, Copy, Debug)]
pub struct DecimalByteParts;

/// Decimals cut at 64-bit boundaries, so that each part can be compressed as an integer.
///
/// The most significant part (MSP) is signed and carries the validity. Each of the zero to three
/// lower parts is unsigned and non-nullable. It stands for 64 bits, whatever type it is stored in.
///
/// It dereferences to [`Array`], which has `slice`, `take`, `filter` and `scalar_at`.
#[derive(Clone, Debug)]
pub struct DecimalBytePartsArray {
    array: Array,
    msp: Array,
}

impl DecimalBytePartsArray {
    /// Puts parts together, the lower ones from the most significant to the least.
    ///
    /// # Errors
    ///
    /// If a part has the wrong type or length, or there are too many.
    pub fn try_new(decimal: DecimalType, msp: Array, lower_parts: Vec<Array>) -> Result<Self> {
        let dtype = DType::Decimal(decimal, msp.dtype().nullability());
        let slots = Slots::new().with(MSP, msp.clone()).with_all(LOWER, lower_parts);
        Ok(Self { array: Array::new::<DecimalByteParts>(dtype, msp.len(), (), slots)?, msp })
    }

    /// The most significant part.
    pub fn msp(&self) -> &Array {
        &self.msp
    }

    /// The lower parts, from the most significant to the least.
    pub fn lower_parts(&self) -> impl Iterator<Item = &Array> {
        self.array.slots().all(LOWER)
    }
}

impl Deref for DecimalBytePartsArray {
    type Target = Array;

    fn deref(&self) -> &Array {
        &self.array
    }
}

impl From<DecimalBytePartsArray> for Array {
    fn from(parts: DecimalBytePartsArray) -> Self {
        parts.array
    }
}

impl TryFrom<Array> for DecimalBytePartsArray {
    type Error = Error;

    fn try_from(array: Array) -> Result<Self> {
        ensure!(array.view::<DecimalByteParts>().is_some(), "{} is not byte parts", array.id());
        Ok(Self { msp: array.slot(MSP)?.clone(), array })
    }
}

/// The physical type of each part. Every wire format, and every array, passes through here.
#[derive(Debug)]
pub(crate) struct Layout {
    pub(crate) decimal: DecimalType,
    pub(crate) msp: PType,
    pub(crate) lower: Vec<PType>,
}

impl Layout {
    pub(crate) fn new(dtype: &DType, msp: PType, lower: Vec<PType>) -> Result<Self> {
        let &DType::Decimal(decimal, _) = dtype else { bail!("the dtype {dtype} is no decimal") };
        ensure!(!msp.is_float(), "the MSP is the float {msp}, not a signed integer");
        ensure!(msp.is_signed(), "the MSP is the unsigned {msp}, not a signed integer");
        let count = lower.len();
        ensure!(count <= MAX_LOWER_PARTS, "{count} lower parts are more than {MAX_LOWER_PARTS}");
        for (index, ptype) in lower.iter().enumerate() {
            ensure!(ptype.is_unsigned(), "lower part {index} is {ptype}, not an unsigned integer");
        }
        Ok(Self { decimal, msp, lower })
    }

    pub(crate) fn of(array: &Array) -> Result<Self> {
        let ptype = |part: &Array| match part.dtype() {
            DType::Primitive(ptype, _) => Ok(*ptype),
            other => bail!("a part is {other}, not an integer"),
        };
        let lower = array.slots().all(LOWER).map(ptype).collect::<Result<_>>()?;
        Self::new(array.dtype(), ptype(array.slot(MSP)?)?, lower)
    }
}

/// Some rows of every part, from the most significant to the least.
fn parts(array: &Array, rows: &Range<usize>) -> Result<Vec<Array>> {
    let parts = array.slots().all(MSP).chain(array.slots().all(LOWER));
    parts.map(|part| part.slice(rows.clone())).collect()
}

/// One part, as 64-bit words. Upper parts are often constant, and then need no decoding.
enum Limb {
    Constant(Vec<i64>),
    Varying(Reader<i64>),
}

impl Limb {
    fn new(part: &Array) -> Result<Self> {
        let bounds = part.bounds();
        if bounds.min() == bounds.max() {
            return Ok(Self::Constant(vec![bounds.min().as_i64(); BLOCK]));
        }
        part.reader().map(Self::Varying)
    }

    fn block(&mut self, rows: Range<usize>) -> Result<&[i64]> {
        match self {
            Self::Constant(block) => Ok(&block[..rows.len()]),
            Self::Varying(reader) => {
                reader.prefetch(rows.end..rows.end + rows.len());
                reader.block(rows)
            }
        }
    }
}

fn use_the_plugin() -> Error {
    Error::unsupported(
        "DecimalByteParts has several wire formats and cannot choose one: register \
         DecimalBytePartsPlugin instead, or call vortex_decimal_byte_parts::initialize",
    )
}

impl VTable for DecimalByteParts {
    const ID: ArrayId = ArrayId::new("vortex.decimal_byte_parts");
    type Data = ();

    fn validate(array: ArrayView<'_, Self>) -> Result<()> {
        let (layout, len) = (Layout::of(&array)?, array.len());
        array.check_slot(MSP, &DType::Primitive(layout.msp, array.dtype().nullability()), len)?;
        for (index, part) in array.slots().all(LOWER).enumerate() {
            ensure!(!part.dtype().is_nullable(), "lower part {index} is nullable");
            ensure!(part.len() == len, "lower part {index} has {} rows, not {len}", part.len());
        }
        Ok(())
    }

    fn serialize(_: ArrayView<'_, Self>) -> Result<Serialized> {
        Err(use_the_plugin())
    }

    fn deserialize(_: &Deserializer<'_>) -> Result<Array> {
        Err(use_the_plugin())
    }

    fn validity(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Validity> {
        array.slot(MSP)?.slice(rows)?.validity()
    }

    fn reader<W: Word>(array: ArrayView<'_, Self>) -> Result<Option<Reader<W>>> {
        let mut limbs = parts(&array, &(0..array.len()))?;
        limbs.reverse();
        limbs.truncate(W::WIDTH.max(Width::W64).bytes() / 8);
        if let [only] = &limbs[..] {
            return only.reader().map(Some);
        }
        let mut readers = limbs.iter().map(Limb::new).collect::<Result<Vec<_>>>()?;
        Ok(Some(Reader::new(move |start, out| {
            let mut limbs = [&[][..]; MAX_LOWER_PARTS + 1];
            let count = readers.len();
            for (limb, reader) in limbs.iter_mut().zip(&mut readers) {
                *limb = reader.block(start..start + out.len())?;
            }
            kernels::assemble(Level::current(), &limbs[..count], out);
            Ok(())
        })))
    }

    fn slice(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Option<Array>> {
        let mut parts = parts(&array, &rows)?;
        let msp = parts.remove(0);
        Ok(Some(DecimalBytePartsArray::try_new(Layout::of(&array)?.decimal, msp, parts)?.into()))
    }

    fn take(array: ArrayView<'_, Self>, indices: &[usize]) -> Result<Plain> {
        if !stream::are_few(indices, &array) {
            return stream::take(&array, indices);
        }
        let parts =
            array.slots().all(MSP).chain(array.slots().all(LOWER)).map(|part| part.take(indices));
        let parts = parts.collect::<Result<Vec<_>>>()?;
        let limbs =
            parts.iter().rev().map(|part| Ok(part.words()?.to_buffer(part.dtype().is_unsigned())));
        let limbs: Vec<Buffer<i64>> = limbs.collect::<Result<_>>()?;
        let words: Words = with_word!(stream::decoded_width(&array), W => match &limbs[..] {
            [only] => Words::from(only.clone()).resize(W::WIDTH, false),
            _ => {
                let limbs: Vec<_> = limbs.iter().map(|limb| &limb[..]).collect();
                let mut values = vec![W::ZERO; indices.len()];
                kernels::assemble(Level::current(), &limbs, &mut values);
                values.into()
            }
        });
        Plain::numbers(array.dtype().clone(), words, parts[0].validity().clone())
    }

    fn bounds(array: ArrayView<'_, Self>) -> Option<Interval> {
        Some(compute::bounds(array.slots().all(MSP).chain(array.slots().all(LOWER))))
    }

    fn select(array: ArrayView<'_, Self>, rows: Range<usize>, wanted: Interval) -> Result<Bitmap> {
        compute::select(&parts(&array, &rows)?, wanted, None)
    }

    fn sum(array: ArrayView<'_, Self>, rows: Range<usize>, mask: Option<&Bitmap>) -> Result<Sum> {
        compute::sum(&parts(&array, &rows)?, mask)
    }

    fn min_max(
        array: ArrayView<'_, Self>,
        rows: Range<usize>,
        mask: Option<&Bitmap>,
    ) -> Result<Option<Interval>> {
        compute::min_max(&parts(&array, &rows)?, mask)
    }
}
