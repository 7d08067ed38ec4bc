//! Positions in a table of values, where that of a null row may be anything.

use vortex_array_core::{
    Array, Error, ErrorKind, Reader, Result, Validity, Word, ensure, vectorized,
};

use crate::{Dict, Rle};

/// Each look-up reads nullable codes once for their values and once for their nulls, so the work
/// doubles with each that is stacked on another.
const MAX_NULLABLE_LOOK_UPS: usize = 6;

/// The rows whose validity is found at once. That may decode tables, and so is too slow for a block.
const WINDOW: usize = 1 << 20;

/// Reads codes, and looks their values up.
pub(crate) struct Codes {
    reader: Reader<i64>,
    nulls: Nulls,
}

impl Codes {
    pub(crate) fn new(array: &Array) -> Result<Self> {
        Ok(Self { reader: array.reader()?, nulls: Nulls { codes: array.clone(), window: None } })
    }

    /// Fills `out` with the values of the rows from `start` on, which lie in one block.
    pub(crate) fn look_up<W: Word>(
        &mut self,
        values: &[W],
        start: usize,
        out: &mut [W],
    ) -> Result<()> {
        let codes = self.reader.block(start..start + out.len())?;
        if gather(values, codes, out) {
            return Ok(());
        }
        self.nulls.check_codes(codes, start, values.len())
    }

    /// Where a row's value lies among `count` values. A null row may have no such place.
    pub(crate) fn position(&mut self, row: usize, count: usize) -> Result<Option<usize>> {
        let code = self.reader.get(row)?;
        if (code as usize) < count {
            return Ok(Some(code as usize));
        }
        self.nulls.check_codes(&[code], row, count).map(|()| None)
    }
}

/// The validity of codes, which is found only where one is out of range.
struct Nulls {
    codes: Array,
    /// The first row and the validity of the last such window.
    window: Option<(usize, Validity)>,
}

impl Nulls {
    /// [`check_codes`] for the rows from `start` on, which lie in one block.
    fn check_codes(&mut self, codes: &[i64], start: usize, count: usize) -> Result<()> {
        let first = start / WINDOW * WINDOW;
        let window = match self.window.take() {
            Some((kept, validity)) if kept == first => validity,
            _ => self.codes.slice(first..self.codes.len().min(first + WINDOW))?.validity()?,
        };
        let validity = window.slice(start - first..start - first + codes.len());
        self.window = Some((first, window));
        check_codes(codes, &validity, count)
    }
}

/// Returns whether every code was in range.
fn gather<W: Word>(values: &[W], codes: &[i64], out: &mut [W]) -> bool {
    let Some(last) = values.len().checked_sub(1) else {
        out.fill(W::ZERO);
        return false;
    };
    for (out, &code) in out.iter_mut().zip(codes) {
        *out = values[last.min(code as usize)];
    }
    vectorized!(codes.iter().fold(0, |most, &code| most.max(code as usize))) <= last
}

/// Only the code of a null row may be out of range.
pub(crate) fn check_codes(codes: &[i64], validity: &Validity, count: usize) -> Result<()> {
    codes.iter().enumerate().try_for_each(|(row, &code)| {
        ensure!(
            (code as usize) < count || !validity.is_valid(row),
            "code {code} of {count} values"
        );
        Ok(())
    })
}

/// Fails if nullable codes are themselves made of too many look-ups.
pub(crate) fn check_look_ups(codes: &Array) -> Result<()> {
    if nullable_look_ups(codes) >= MAX_NULLABLE_LOOK_UPS {
        let message =
            format_args!("more than {MAX_NULLABLE_LOOK_UPS} dictionaries with nulls are stacked");
        return Err(Error::new(ErrorKind::Limit, message));
    }
    Ok(())
}

fn nullable_look_ups(array: &Array) -> usize {
    if !array.dtype().is_nullable() {
        return 0;
    }
    let below = array.slots().iter().map(|(_, child)| nullable_look_ups(child)).max();
    below.unwrap_or(0)
        + usize::from(array.view::<Dict>().is_some() || array.view::<Rle>().is_some())
}
