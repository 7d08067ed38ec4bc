//! Rows of text to bytes, and back.

use vortex_array_core::simd::Level;
use vortex_array_core::{Array, Bitmap, Offsets, Plain, Result, Strings, bail, ensure, vectorized};

use super::capitals::{self, ADDRESS_DIGITS, CHECKSUM};
use super::digits::{self, Seen};
use crate::rows::{self, BYTES};

const MAX_PREFIX: usize = 8;

/// The case of the digits `a` to `f`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Case {
    /// All are small letters.
    Lower,
    /// All are capitals.
    Upper,
    /// Each row says which are capitals.
    Mixed,
}

/// How bytes are written as text: a prefix, and then two hex digits for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spelling {
    /// Padded, so that it is written with one store.
    prefix: [u8; MAX_PREFIX],
    prefix_len: usize,
    case: Case,
}

/// Those rows of some text that have one [`Spelling`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Parsed {
    /// Which rows they are.
    pub fits: Bitmap,
    /// Their bytes, as non-nullable `binary`.
    pub bytes: Plain,
    /// In [mixed](Case::Mixed) case, the capitals of each.
    pub capitals: Option<Vec<i64>>,
}

impl Spelling {
    /// The most digits of a row that has a capital, in [mixed](Case::Mixed) case.
    pub const MAX_MIXED_DIGITS: usize = capitals::MAX_DIGITS;

    /// Creates a spelling.
    ///
    /// # Errors
    ///
    /// If the prefix has more than 8 bytes.
    pub fn new(prefix: &str, case: Case) -> Result<Self> {
        let (prefix_len, mut padded) = (prefix.len(), [0; MAX_PREFIX]);
        ensure!(prefix_len <= MAX_PREFIX, "a prefix of {prefix_len} bytes is too long");
        padded[..prefix_len].copy_from_slice(prefix.as_bytes());
        Ok(Self { prefix: padded, prefix_len, case })
    }

    pub(super) fn prefix(&self) -> &str {
        str::from_utf8(&self.prefix[..self.prefix_len]).expect("the prefix came from text")
    }

    pub(super) fn case(&self) -> Case {
        self.case
    }

    /// Reads the rows that are spelt this way, and leaves out the others.
    ///
    /// # Errors
    ///
    /// None for any text: rows only grow shorter.
    pub fn parse(&self, text: &Strings) -> Result<Parsed> {
        let (mut fits, mut capitals) = (vec![0_u64; text.len().div_ceil(64)], Vec::new());
        let mut bytes = vec![0; text.offsets().span().len() / 2];
        let mut ends = Vec::with_capacity(text.len() + 1);
        ends.push(0);
        let (level, source, mut end) = (Level::current(), &text.bytes()[..], 0);
        vectorized!(for (row, range) in text.offsets().ranges().enumerate() {
            let Some(digits) = self.digits_of(&source[range]) else { continue };
            let seen = digits::parse(digits, &mut bytes[end..][..digits.len() / 2]);
            match self.case {
                _ if !self.allows(seen) => continue,
                Case::Lower | Case::Upper => {}
                Case::Mixed if !seen.upper => capitals.push(0),
                Case::Mixed if digits.len() > capitals::MAX_DIGITS => continue,
                Case::Mixed => capitals.push(capitals::read(level, digits)),
            }
            end += digits.len() / 2;
            ends.push(end as i32);
            fits[row / 64] |= 1 << (row % 64);
        });
        bytes.truncate(end);
        Ok(Parsed {
            fits: Bitmap::from_words(fits, text.len()),
            bytes: rows::strings(&BYTES, Offsets::new(ends.into())?, bytes.into())?,
            capitals: (self.case == Case::Mixed).then_some(capitals),
        })
    }

    /// The bytes of one row, if it is spelt this way.
    pub(super) fn bytes_of(&self, row: &[u8]) -> Option<Vec<u8>> {
        let digits = self.digits_of(row)?;
        let mut bytes = vec![0; digits.len() / 2];
        self.allows(digits::parse(digits, &mut bytes)).then_some(bytes)
    }

    #[inline(always)]
    fn allows(&self, seen: Seen) -> bool {
        let wrong_case = match self.case {
            Case::Lower => seen.upper,
            Case::Upper => seen.lower,
            Case::Mixed => false,
        };
        !(seen.other || wrong_case)
    }

    /// What follows the prefix, if it can be whole bytes.
    #[inline(always)]
    fn digits_of<'a>(&self, row: &'a [u8]) -> Option<&'a [u8]> {
        let (prefix, digits) = row.split_at_checked(self.prefix_len)?;
        let same = prefix.iter().zip(self.prefix).all(|(&found, wanted)| found == wanted);
        (same && digits.len().is_multiple_of(2)).then_some(digits)
    }

    /// Rows of `array`, from their bytes and, in mixed case, their capitals.
    pub(super) fn print(&self, array: &Array, bytes: &Strings, capitals: &[i64]) -> Result<Plain> {
        let total = 2 * bytes.offsets().span().len() + self.prefix_len * bytes.len();
        rows::check_bytes(array, total)?;
        let (positions, prefix_len) = (bytes.offsets().positions(), self.prefix_len as i32);
        let first = positions[0];
        let starts = positions.iter().enumerate();
        let starts = starts.map(|(row, at)| 2 * (at - first) + prefix_len * row as i32);
        let offsets = Offsets::new(starts.collect())?;

        let ten = if self.case == Case::Upper { b'A' } else { b'a' };
        let text = rows::filled(total + MAX_PREFIX, |text| {
            let (source, mut at) = (&bytes.bytes()[..], 0);
            vectorized!(for range in bytes.offsets().ranges() {
                text[at..][..MAX_PREFIX].copy_from_slice(&self.prefix);
                let digits = &mut text[at + self.prefix_len..][..2 * range.len()];
                at += self.prefix_len + digits.len();
                digits::print(&source[range], ten, digits);
            });
            self.capitalize(text, &offsets, capitals)
        })?;
        rows::strings(array.dtype(), offsets, text.slice(..total))
    }

    fn capitalize(&self, text: &mut [u8], offsets: &Offsets, capitals: &[i64]) -> Result<()> {
        let level = Level::current();
        vectorized!({
            for (row, &capitals) in offsets.ranges().zip(capitals) {
                let digits = &mut text[row.start + self.prefix_len..row.end];
                if let Ok(capitals) = capitals.try_into() {
                    capitals::apply(level, capitals, digits);
                    continue;
                }
                match digits.as_mut_array() {
                    Some(address) if capitals == CHECKSUM => capitals::apply_checksum(address),
                    _ => bail!("{capitals} names no capitals of this row"),
                }
            }
            Ok(())
        })
    }
}

impl Parsed {
    /// Marks the addresses whose capitals are those of EIP-55, in place of listing them. That takes a
    /// Keccak for each address, now and whenever it is decoded.
    ///
    /// # Errors
    ///
    /// If the bytes have been replaced by rows that are no strings.
    pub fn find_checksums(&mut self) -> Result<()> {
        let Some(capitals) = &mut self.capitals else { return Ok(()) };
        for (bytes, capitals) in self.bytes.strings()?.iter().zip(capitals) {
            if bytes.len() == ADDRESS_DIGITS / 2 {
                let mut address = [0; ADDRESS_DIGITS];
                digits::print(bytes, b'a', &mut address);
                capitals::apply_checksum(&mut address);
                if capitals::read(Level::current(), &address) == *capitals {
                    *capitals = CHECKSUM;
                }
            }
        }
        Ok(())
    }
}
