//! Joins plain values end to end.

use crate::{
    Bitmap, DType, Offsets, Plain, Result, Strings, Validity, Values, Words, ensure, with_word,
};

impl Plain {
    /// The rows of all parts, one after another. Decimals take the widest part's storage.
    ///
    /// # Errors
    ///
    /// If a part has another dtype, or the strings or lists grow past what [`Offsets`] hold.
    pub fn concat(dtype: &DType, parts: &[Self]) -> Result<Self> {
        for part in parts {
            ensure!(part.dtype == *dtype, "cannot join {} to {dtype}", part.dtype);
        }
        let values = match parts {
            [] => return Self::from_scalars(dtype, &[]),
            [only] => return Ok(only.clone()),
            [first, ..] => concat_values(&first.values, parts)?,
        };
        let validity = if parts.iter().any(|part| part.validity.bitmap().is_some()) {
            let valid: Vec<_> =
                parts.iter().map(|part| part.validity.to_bitmap(part.len)).collect();
            Bitmap::concat(&valid).into()
        } else {
            Validity::ALL_VALID
        };
        Ok(Self { dtype: dtype.clone(), len: parts.iter().map(Self::len).sum(), values, validity })
    }

    /// The offsets of a list, and the rows of each nested array that belong to these rows.
    fn nested(&self) -> (Option<&Offsets>, Vec<Self>) {
        match &self.values {
            Values::Struct(fields) => (None, fields.clone()),
            Values::List(offsets, elements) => {
                (Some(offsets), vec![elements.slice_in_bounds(offsets.span())])
            }
            Values::FixedSizeList(elements) => (None, vec![Self::clone(elements)]),
            _ => (None, Vec::new()),
        }
    }
}

fn concat_values(first: &Values, parts: &[Plain]) -> Result<Values> {
    let (offsets, children): (Vec<_>, Vec<_>) = parts.iter().map(Plain::nested).unzip();
    let child = |index: usize| {
        let parts: Vec<_> = children.iter().map(|children| children[index].clone()).collect();
        Plain::concat(&parts[0].dtype, &parts)
    };
    Ok(match first {
        Values::Null => Values::Null,
        Values::Bool(_) => Values::Bool(Bitmap::concat(parts.iter().flat_map(Plain::bits))),
        Values::Numbers(first) => {
            let parts = parts.iter().flat_map(Plain::words);
            let width = parts.clone().map(Words::width).fold(first.width(), Ord::max);
            with_word!(width, W => {
                let mut values = Vec::with_capacity(parts.clone().map(Words::len).sum());
                parts.for_each(|part| values.extend_from_slice(&part.to_buffer::<W>(false)));
                Values::Numbers(values.into())
            })
        }
        Values::Strings(_) => {
            let parts: Vec<_> = parts.iter().flat_map(Plain::strings).collect();
            Values::Strings(Strings::concat(&parts)?)
        }
        Values::Struct(fields) => {
            Values::Struct((0..fields.len()).map(child).collect::<Result<_>>()?)
        }
        Values::List(..) => {
            let rows = offsets.into_iter().flatten().flat_map(Offsets::ranges);
            Values::List(Offsets::from_lengths(rows.map(|row| row.len()))?, child(0)?.into())
        }
        Values::FixedSizeList(_) => Values::FixedSizeList(child(0)?.into()),
    })
}
