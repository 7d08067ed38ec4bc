//! Rows of text to integers, and back.

use std::ops::RangeInclusive;

use vortex_array_core::compute::stream::for_each_block;
use vortex_array_core::{
    Array, Bitmap, Offsets, Plain, Result, Strings, Validity, Word, ensure, i256, vectorized,
};

use super::digits::{self, Limbs, MAX_DIGITS};
use crate::rows::{self, INTEGERS};

/// The digits that a number is written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Digits {
    /// `0` to `9`.
    Decimal,
    /// Those, and `a` to `f`.
    LowerHex,
    /// Those, and `A` to `F`.
    UpperHex,
}

/// How an integer is written as text: a prefix, a minus if it is negative, its digits with or without
/// a point, and a suffix. Each integer has one text, and each text at most one integer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Template {
    pub(super) prefix: String,
    pub(super) suffix: String,
    pub(super) digits: Digits,
    pub(super) min_digits: u8,
    pub(super) scale: u8,
    pub(super) min_scale: u8,
}

/// Parts of a row are copied this many bytes at a time, and the next part overwrites the excess.
const STRIDE: usize = 16;

impl Template {
    /// The most bytes of a prefix, and of a suffix.
    pub const MAX_AFFIX: usize = 64;

    /// Whole numbers without leading zeros.
    ///
    /// # Errors
    ///
    /// If the prefix or the suffix is too long.
    pub fn new(prefix: &str, digits: Digits, suffix: &str) -> Result<Self> {
        let longest = prefix.len().max(suffix.len());
        ensure!(longest <= Self::MAX_AFFIX, "a prefix or suffix of {longest} bytes is too long");
        let (prefix, suffix) = (prefix.to_owned(), suffix.to_owned());
        Ok(Self { prefix, suffix, digits, min_digits: 1, scale: 0, min_scale: 0 })
    }

    /// Pads the whole part with zeros to `min_digits`, and gives the fraction as few digits of the
    /// range `scales` as it needs. The integer counts units of the largest scale.
    ///
    /// # Errors
    ///
    /// If `min_digits` is 0, the range is empty, or the two reach past 80 digits together.
    pub fn with_places(self, min_digits: u8, scales: RangeInclusive<u8>) -> Result<Self> {
        let (min_scale, scale) = scales.into_inner();
        let fit = usize::from(min_digits) + usize::from(scale) <= MAX_DIGITS;
        ensure!(
            fit && min_digits > 0 && min_scale <= scale,
            "a number cannot have {min_digits} digits before its point and {min_scale} to {scale} after"
        );
        Ok(Self { min_digits, scale, min_scale, ..self })
    }

    /// Which rows are written this way, and their integers as `decimal(76,0)`.
    ///
    /// # Errors
    ///
    /// None for any text.
    pub fn parse(&self, text: &Strings) -> Result<(Bitmap, Plain)> {
        let mut integers = Vec::with_capacity(text.len());
        let fits =
            text.iter().map(|row| self.integer_of(row).map(|one| integers.push(one)).is_some());
        let fits = fits.collect();
        Ok((fits, Plain::numbers(INTEGERS, integers, Validity::ALL_VALID)?))
    }

    #[inline(always)]
    pub(super) fn integer_of(&self, row: &[u8]) -> Option<i256> {
        let (prefix, rest) = row.split_at_checked(self.prefix.len())?;
        let (number, suffix) = rest.split_at(rest.len().checked_sub(self.suffix.len())?);
        if !(prefix.iter().eq(self.prefix.as_bytes()) && suffix.iter().eq(self.suffix.as_bytes())) {
            return None;
        }
        let (negative, number) =
            number.strip_prefix(b"-").map_or((false, number), |rest| (true, rest));
        let point =
            (self.scale > 0).then(|| number.iter().position(|&byte| byte == b'.')).flatten();
        let (whole, fraction) =
            point.map_or((number, &[][..]), |at| (&number[..at], &number[at + 1..]));
        let padding = usize::from(self.scale).checked_sub(fraction.len())?;
        let is_shortest = |digits: &[u8], least: u8, outer: Option<&u8>| {
            digits.len() == least.into() || (digits.len() > least.into() && outer != Some(&b'0'))
        };
        if !is_shortest(whole, self.min_digits, whole.first())
            || !is_shortest(fraction, self.min_scale, fraction.last())
            || point.is_some() == fraction.is_empty()
        {
            return None;
        }
        let mut magnitude = [0; 4];
        for digits in [whole, fraction, &[b'0'; MAX_DIGITS][..padding]] {
            self.append(&mut magnitude, digits)?;
        }
        let magnitude = i256::from_limbs(magnitude);
        let integer = if negative { magnitude.wrapping_neg() } else { magnitude };
        // This refuses a negative zero, and what does not fit.
        (integer.is_negative() == negative).then_some(integer)
    }

    #[inline(always)]
    fn append(&self, magnitude: &mut Limbs, digits: &[u8]) -> Option<()> {
        let Some(ten) = self.ten() else {
            return digits::append(magnitude, digits, 10, |digit| digit.wrapping_sub(b'0'));
        };
        digits::append(magnitude, digits, 16, |digit| match digit.is_ascii_digit() {
            true => digit - b'0',
            false => digit.wrapping_sub(ten).saturating_add(10),
        })
    }

    /// The digit for ten, if there is one.
    fn ten(&self) -> Option<u8> {
        match self.digits {
            Digits::Decimal => None,
            Digits::LowerHex => Some(b'a'),
            Digits::UpperHex => Some(b'A'),
        }
    }

    /// Rows of `array`, from their integers.
    pub(super) fn print(&self, array: &Array, integers: &Array) -> Result<Plain> {
        let longest = self.prefix.len() + "-.".len() + MAX_DIGITS + self.suffix.len();
        let affixes =
            [&self.prefix, &self.suffix].map(|text| [text.as_bytes(), &[0; STRIDE]].concat());
        let (mut text, mut scratch) = (Vec::new(), Vec::new());
        let mut ends = vec![0; integers.len() + 1];
        for_each_block(integers, 0..integers.len(), None, |first, block: &[i256], _| {
            scratch.resize(block.len() * longest + STRIDE, 0);
            let mut cursor = Cursor { bytes: &mut scratch, len: 0 };
            vectorized!(for (&integer, end) in block.iter().zip(&mut ends[first + 1..]) {
                cursor.push(&affixes[0], self.prefix.len());
                self.print_number(integer, &mut cursor);
                cursor.push(&affixes[1], self.suffix.len());
                *end = (text.len() + cursor.len) as i32;
            });
            rows::check_bytes(array, text.len() + cursor.len)?;
            text.extend_from_slice(&cursor.bytes[..cursor.len]);
            Ok(())
        })?;
        rows::strings(array.dtype(), Offsets::new(ends.into())?, text.into())
    }

    #[inline(always)]
    fn print_number(&self, integer: i256, cursor: &mut Cursor<'_>) {
        let (magnitude, mut digits) = (integer.wrapping_abs().limbs(), [b'0'; MAX_DIGITS + STRIDE]);
        let significant = match self.ten() {
            None => digits::print_decimal(magnitude, &mut digits),
            Some(ten) => digits::print_hex(magnitude, ten, &mut digits),
        };
        let point = MAX_DIGITS - usize::from(self.scale);
        let first = (MAX_DIGITS - significant).min(point - usize::from(self.min_digits));
        cursor.push_if(b'-', integer.is_negative());
        cursor.push(&digits[first..], point - first);
        if self.scale > 0 {
            let optional = &digits[point + usize::from(self.min_scale)..MAX_DIGITS];
            let zeros = optional.iter().rev().take_while(|&&digit| digit == b'0').count();
            let places = usize::from(self.scale) - zeros;
            cursor.push_if(b'.', places > 0);
            cursor.push(&digits[point..], places);
        }
    }
}

/// Text that is being written, with a [`STRIDE`] to spare.
struct Cursor<'a> {
    bytes: &'a mut [u8],
    len: usize,
}

impl Cursor<'_> {
    /// Appends `len` bytes of a source that has a [`STRIDE`] more.
    #[inline(always)]
    fn push(&mut self, source: &[u8], len: usize) {
        let mut done = 0;
        while done < len {
            self.bytes[self.len + done..][..STRIDE].copy_from_slice(&source[done..][..STRIDE]);
            done += STRIDE;
        }
        self.len += len;
    }

    #[inline(always)]
    fn push_if(&mut self, byte: u8, wanted: bool) {
        self.bytes[self.len] = byte;
        self.len += usize::from(wanted);
    }
}
