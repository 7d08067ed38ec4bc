//! Decoded values: what every encoding decodes to, and what compression starts from.

mod concat;
mod gather;
mod scalars;
mod strings;
mod take;

use std::ops::Range;

pub use self::strings::{Offsets, Strings};
use crate::{
    Bitmap, Buffer, DType, DecimalType, NativePType, Nullability, Result, Validity, Word, Words,
    bail, ensure,
};

/// The memory behind a [`Plain`]. What lies under a null row is arbitrary.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Values {
    /// Nothing, for [`DType::Null`].
    Null,
    /// Booleans.
    Bool(Bitmap),
    /// Primitives in their own width, or unscaled decimals in any width.
    Numbers(Words),
    /// Text or byte strings.
    Strings(Strings),
    /// The fields of a struct.
    Struct(Vec<Plain>),
    /// Lists or maps: row `i` is the elements in `offsets.range(i)`.
    List(Offsets, Box<Plain>),
    /// The elements of lists of one size, back to back.
    FixedSizeList(Box<Plain>),
}

/// Uncompressed rows of any dtype, laid out as in Arrow. An extension has its storage's values.
///
/// Two are equal if they have the same dtype and the same rows, however those are stored.
///
/// ```
/// use vortex_array_core::{DecimalType, Plain, Scalar, Validity};
///
/// let validity = Validity::from_iter([true, false]);
/// let amounts = Plain::decimal(vec![12345_i32, 0], DecimalType::new(38, 2)?, validity)?;
/// assert_eq!(amounts.scalar_at(0)?, Scalar::Int(12345.into()));
/// assert_eq!(amounts.scalar_at(1)?, Scalar::Null);
/// # Ok::<(), vortex_array_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Plain {
    dtype: DType,
    len: usize,
    values: Values,
    validity: Validity,
}

impl Plain {
    /// Puts `len` rows together.
    ///
    /// # Errors
    ///
    /// If the values or the validity do not suit the dtype and the length, or text is not UTF-8.
    pub fn new(
        dtype: DType,
        len: usize,
        mut values: Values,
        mut validity: Validity,
    ) -> Result<Self> {
        if let Some(valid) = validity.bitmap() {
            ensure!(dtype.is_nullable(), "null rows in the non-nullable dtype {dtype}");
            ensure!(valid.len() == len, "a validity of {} rows for {len} rows", valid.len());
        }
        ensure!(suits(&values, &dtype, len), "the values are not {len} rows of {dtype}");
        match (&mut values, dtype.storage()) {
            (Values::Strings(strings), DType::Utf8(_)) => strings.ensure_utf8(&validity)?,
            (Values::Null, _) => validity = Validity::all_null(len),
            _ => {}
        }
        Ok(Self { dtype, len, values, validity })
    }

    /// Numbers of any dtype. The errors are those of [`new`](Self::new).
    pub fn numbers(dtype: DType, words: impl Into<Words>, validity: Validity) -> Result<Self> {
        let words = words.into();
        Self::new(dtype, words.len(), Values::Numbers(words), validity)
    }

    /// Non-nullable integers or floats.
    pub fn primitive<T: NativePType>(values: Vec<T>) -> Self {
        let len = values.len();
        let values = Values::Numbers(values.into());
        Self { dtype: T::PTYPE.into(), len, values, validity: Validity::ALL_VALID }
    }

    /// Unscaled decimals of any width, which are nullable if one of them is null.
    ///
    /// # Errors
    ///
    /// If the validity has another length.
    pub fn decimal<W: Word>(
        values: impl Into<Buffer<W>>,
        decimal: DecimalType,
        validity: Validity,
    ) -> Result<Self> {
        let dtype = DType::Decimal(decimal, validity.bitmap().is_some().into());
        Self::numbers(dtype, values.into(), validity)
    }

    /// Non-nullable booleans.
    pub fn bools(bits: Bitmap) -> Self {
        let dtype = DType::Bool(Nullability::NonNullable);
        Self { dtype, len: bits.len(), values: Values::Bool(bits), validity: Validity::ALL_VALID }
    }

    /// The logical type of the rows.
    pub fn dtype(&self) -> &DType {
        &self.dtype
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The memory behind the rows.
    pub fn values(&self) -> &Values {
        &self.values
    }

    /// Which rows are not null.
    pub fn validity(&self) -> &Validity {
        &self.validity
    }

    /// The values, or an error if they are not numbers.
    pub fn words(&self) -> Result<&Words> {
        let Values::Numbers(words) = &self.values else { bail!("{} is no number", self.dtype) };
        Ok(words)
    }

    /// The values, or an error if they are not booleans.
    pub fn bits(&self) -> Result<&Bitmap> {
        let Values::Bool(bits) = &self.values else { bail!("{} is no boolean", self.dtype) };
        Ok(bits)
    }

    /// The values, or an error if they are not strings.
    pub fn strings(&self) -> Result<&Strings> {
        let Values::Strings(strings) = &self.values else { bail!("{} is no string", self.dtype) };
        Ok(strings)
    }

    /// The same memory under another dtype and validity. The errors are those of
    /// [`new`](Self::new).
    pub fn retyped(&self, dtype: DType, validity: Validity) -> Result<Self> {
        Self::new(dtype, self.len, self.values.clone(), validity)
    }

    /// The bytes that the rows take.
    pub fn nbytes(&self) -> usize {
        let values = match &self.values {
            Values::Null => 0,
            Values::Bool(bits) => bits.len().div_ceil(8),
            Values::Numbers(words) => words.bytes().len(),
            Values::Strings(strings) => strings.offsets().span().len() + 4 * (self.len + 1),
            Values::Struct(fields) => fields.iter().map(Self::nbytes).sum(),
            Values::List(offsets, elements) => {
                elements.slice_in_bounds(offsets.span()).nbytes() + 4 * (self.len + 1)
            }
            Values::FixedSizeList(elements) => elements.nbytes(),
        };
        values + self.validity.bitmap().map_or(0, |valid| valid.len().div_ceil(8))
    }

    /// A range of the rows, which shares their memory.
    ///
    /// # Errors
    ///
    /// If the range is out of bounds.
    pub fn slice(&self, rows: Range<usize>) -> Result<Self> {
        check_rows(&rows, self.len)?;
        Ok(self.slice_in_bounds(rows))
    }

    fn slice_in_bounds(&self, rows: Range<usize>) -> Self {
        let (len, validity) = (rows.len(), self.validity.slice(rows.clone()));
        let values = match &self.values {
            Values::Null => Values::Null,
            Values::Bool(bits) => Values::Bool(bits.slice(rows)),
            Values::Numbers(words) => Values::Numbers(words.slice(rows)),
            Values::Strings(strings) => Values::Strings(strings.slice(rows)),
            Values::Struct(fields) => Values::Struct(
                fields.iter().map(|field| field.slice_in_bounds(rows.clone())).collect(),
            ),
            Values::List(offsets, elements) => Values::List(offsets.slice(rows), elements.clone()),
            Values::FixedSizeList(elements) => {
                let size = list_size(&self.dtype);
                Values::FixedSizeList(
                    elements.slice_in_bounds(rows.start * size..rows.end * size).into(),
                )
            }
        };
        Self { dtype: self.dtype.clone(), len, values, validity }
    }
}

impl PartialEq for Plain {
    fn eq(&self, other: &Self) -> bool {
        (&self.dtype, self.len) == (&other.dtype, other.len) && self.scalars().eq(other.scalars())
    }
}

pub(crate) fn check_rows(rows: &Range<usize>, len: usize) -> Result<()> {
    ensure!(rows.start <= rows.end && rows.end <= len, "rows {rows:?} are not within {len} rows");
    Ok(())
}

pub(crate) fn check_indices(indices: &[usize], len: usize) -> Result<()> {
    match crate::vectorized!(indices.iter().copied().max()) {
        Some(row) if row >= len => bail!("row {row} is not within {len} rows"),
        _ => Ok(()),
    }
}

/// The number of elements in each row of a fixed-size list.
pub(crate) fn list_size(dtype: &DType) -> usize {
    match dtype.storage() {
        DType::FixedSizeList(_, size, _) => *size as usize,
        _ => 0,
    }
}

fn suits(values: &Values, dtype: &DType, len: usize) -> bool {
    match (values, dtype.storage()) {
        (Values::Null, DType::Null) => true,
        (Values::Bool(bits), DType::Bool(_)) => bits.len() == len,
        (Values::Numbers(words), DType::Primitive(ptype, _)) => {
            words.len() == len && words.width() == ptype.width()
        }
        (Values::Numbers(words), DType::Decimal(..)) => words.len() == len,
        (Values::Strings(strings), DType::Utf8(_) | DType::Binary(_)) => strings.len() == len,
        (Values::Struct(columns), DType::Struct(fields, _)) => {
            let found = columns.iter().map(|column| (&column.dtype, column.len));
            found.eq(fields.iter().map(|field| (&field.dtype, len)))
        }
        (Values::List(offsets, elements), DType::List(entry, _) | DType::Map { entry, .. }) => {
            offsets.len() == len && offsets.span().end <= elements.len && elements.dtype == **entry
        }
        (Values::FixedSizeList(elements), DType::FixedSizeList(element, size, _)) => {
            len.checked_mul(*size as usize) == Some(elements.len) && elements.dtype == **element
        }
        _ => false,
    }
}
