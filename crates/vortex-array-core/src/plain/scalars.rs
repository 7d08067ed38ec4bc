//! Plain values to and from [`Scalar`]s, a row at a time.

use super::{check_indices, list_size};
use crate::{
    DType, Interval, Offsets, Plain, Result, Scalar, Strings, Validity, Values, Width, with_word,
};

impl Plain {
    /// One row for each scalar.
    ///
    /// # Errors
    ///
    /// If a scalar is no value of the dtype.
    pub fn from_scalars(dtype: &DType, scalars: &[Scalar]) -> Result<Self> {
        scalars.iter().try_for_each(|scalar| scalar.check(dtype))?;
        build(dtype, &scalars.iter().collect::<Vec<_>>())
    }

    /// The value at a row.
    ///
    /// # Errors
    ///
    /// If the row is out of bounds.
    pub fn scalar_at(&self, row: usize) -> Result<Scalar> {
        check_indices(&[row], self.len)?;
        Ok(self.scalar(row))
    }

    /// The value of each row.
    pub fn scalars(&self) -> impl ExactSizeIterator<Item = Scalar> + '_ {
        (0..self.len).map(|row| self.scalar(row))
    }

    fn scalar(&self, row: usize) -> Scalar {
        match &self.values {
            _ if !self.validity.is_valid(row) => Scalar::Null,
            Values::Null => Scalar::Null,
            Values::Bool(bits) => Scalar::Bool(bits.get(row)),
            Values::Numbers(words) => {
                with_word!(words.width(), W => Scalar::from_word(words.as_slice::<W>()[row], &self.dtype))
            }
            Values::Strings(strings) => Scalar::Bytes(strings.get(row).to_vec()),
            Values::Struct(fields) => {
                Scalar::List(fields.iter().map(|field| field.scalar(row)).collect())
            }
            Values::List(offsets, elements) => {
                Scalar::List(offsets.range(row).map(|item| elements.scalar(item)).collect())
            }
            Values::FixedSizeList(elements) => {
                let size = list_size(&self.dtype);
                Scalar::List(
                    (row * size..(row + 1) * size).map(|item| elements.scalar(item)).collect(),
                )
            }
        }
    }
}

/// Builds from checked scalars. Under a null parent, a non-nullable child gets an empty value.
fn build(dtype: &DType, scalars: &[&Scalar]) -> Result<Plain> {
    let items = scalars.iter().map(|scalar| match scalar {
        Scalar::List(items) => &items[..],
        _ => &[],
    });
    let item = |items, index| <[Scalar]>::get(items, index).unwrap_or(&Scalar::Null);
    let values = match dtype.storage() {
        DType::Bool(_) => Values::Bool(scalars.iter().map(|&s| *s == Scalar::Bool(true)).collect()),
        DType::Primitive(ptype, _) => numbers(scalars, ptype.width()),
        DType::Decimal(decimal, _) => {
            let widths = scalars.iter().map(|scalar| Interval::point(scalar.to_word()).width());
            numbers(scalars, widths.fold(decimal.natural_width(), Ord::max))
        }
        DType::Utf8(_) | DType::Binary(_) => {
            Values::Strings(Strings::from_rows(scalars.iter().map(|scalar| match scalar {
                Scalar::Bytes(bytes) => &bytes[..],
                _ => &[],
            }))?)
        }
        DType::Struct(fields, _) => {
            let fields = fields.iter().enumerate().map(|(index, field)| {
                build(
                    &field.dtype,
                    &items.clone().map(|items| item(items, index)).collect::<Vec<_>>(),
                )
            });
            Values::Struct(fields.collect::<Result<_>>()?)
        }
        DType::List(element, _) | DType::Map { entry: element, .. } => {
            let offsets = Offsets::from_lengths(items.clone().map(<[_]>::len))?;
            Values::List(offsets, build(element, &items.flatten().collect::<Vec<_>>())?.into())
        }
        DType::FixedSizeList(element, size, _) => {
            let padded = items.flat_map(|items| (0..*size as usize).map(move |at| item(items, at)));
            Values::FixedSizeList(build(element, &padded.collect::<Vec<_>>())?.into())
        }
        DType::Null | DType::Extension(_) => Values::Null,
    };
    let valid = scalars.iter().map(|&scalar| !dtype.is_nullable() || *scalar != Scalar::Null);
    Plain::new(dtype.clone(), scalars.len(), values, Validity::from_iter(valid))
}

fn numbers(scalars: &[&Scalar], width: Width) -> Values {
    with_word!(width, W => {
        Values::Numbers(scalars.iter().map(|scalar| scalar.to_word()).collect::<Vec<W>>().into())
    })
}
