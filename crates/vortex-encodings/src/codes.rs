//! Positions in a table of values, where that of a null row may be anything.

use vortex_array_core::{
    Array, Error, ErrorKind, Reader, Result, Validity, Width, Word, ensure, vectorized,
};

use crate::{Dict, Rle};

/// Each look-up reads nullable codes once for their values and once for their nulls, so the work
/// doubles with each that is stacked on another.
const MAX_NULLABLE_LOOK_UPS: usize = 6;

/// The rows whose validity is found at once. That may decode tables, and so is too slow for a block.
const WINDOW: usize = 1 << 20;

/// Reads codes, and looks their values up.
pub(crate) struct Codes {
    reader: CodeReader,
    nulls: Nulls,
}

/// Unsigned codes of one or two bytes are read as they are, and any others in 64 bits.
enum CodeReader {
    Byte(Reader<i8>),
    Short(Reader<i16>),
    Long(Reader<i64>),
}

/// The width in which codes are read.
pub(crate) fn code_width(codes: &Array) -> Width {
    if codes.dtype().is_unsigned() && codes.width() <= Width::W16 {
        codes.width()
    } else {
        Width::W64
    }
}

/// The position that a code of that width stands for.
#[inline(always)]
pub(crate) fn position<C: Word>(code: C) -> usize {
    code.extend::<i64>(true) as usize
}

impl Codes {
    pub(crate) fn new(array: &Array) -> Result<Self> {
        let reader = match code_width(array) {
            Width::W8 => CodeReader::Byte(array.reader()?),
            Width::W16 => CodeReader::Short(array.reader()?),
            _ => CodeReader::Long(array.reader()?),
        };
        Ok(Self { reader, nulls: Nulls { codes: array.clone(), window: None } })
    }

    /// Fills `out` with the values of the rows from `start` on, which lie in one block.
    pub(crate) fn look_up<W: Word>(
        &mut self,
        values: &[W],
        start: usize,
        out: &mut [W],
    ) -> Result<()> {
        let (rows, nulls) = (start..start + out.len(), &mut self.nulls);
        match &mut self.reader {
            CodeReader::Byte(reader) => nulls.gather(values, reader.block(rows)?, start, out),
            CodeReader::Short(reader) => nulls.gather(values, reader.block(rows)?, start, out),
            CodeReader::Long(reader) => nulls.gather(values, reader.block(rows)?, start, out),
        }
    }

    /// Where a row's value lies among `count` values. A null row may have no such place.
    pub(crate) fn position(&mut self, row: usize, count: usize) -> Result<Option<usize>> {
        let code = match &mut self.reader {
            CodeReader::Byte(reader) => position(reader.get(row)?),
            CodeReader::Short(reader) => position(reader.get(row)?),
            CodeReader::Long(reader) => position(reader.get(row)?),
        };
        if code < count {
            return Ok(Some(code));
        }
        self.nulls.check_codes(&[code as i64], row, count).map(|()| None)
    }
}

/// The validity of codes, which is found only where one is out of range.
struct Nulls {
    codes: Array,
    /// The first row and the validity of the last such window.
    window: Option<(usize, Validity)>,
}

impl Nulls {
    /// Writes the value of each code, for the rows from `start` on.
    fn gather<W: Word, C: Word>(
        &mut self,
        values: &[W],
        codes: &[C],
        start: usize,
        out: &mut [W],
    ) -> Result<()> {
        if are_below(codes, values.len()) {
            let ((groups, rest), (outs, out_rest)) =
                (codes.as_chunks::<8>(), out.as_chunks_mut::<8>());
            let value = |code: C| values[position(code)];
            vectorized!(for (out, codes) in outs.iter_mut().zip(groups) {
                out.iter_mut().zip(codes).for_each(|(out, &code)| *out = value(code));
            });
            out_rest.iter_mut().zip(rest).for_each(|(out, &code)| *out = value(code));
            return Ok(());
        }
        let codes: Vec<_> = codes.iter().map(|&code| position(code) as i64).collect();
        for (out, &code) in out.iter_mut().zip(&codes) {
            *out = values.get(code as usize).copied().unwrap_or(W::ZERO);
        }
        self.check_codes(&codes, start, values.len())
    }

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

/// Whether every code is the position of one of `count` values.
pub(crate) fn are_below<C: Word>(codes: &[C], count: usize) -> bool {
    let largest = vectorized!(codes.iter().fold(C::MIN, |most, &code| most.max(code ^ C::MIN)));
    position(largest ^ C::MIN) < count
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
