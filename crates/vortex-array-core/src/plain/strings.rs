//! Rows of varying length.

use std::fmt;
use std::ops::Range;
use std::sync::OnceLock;

use bytes::Bytes;

use crate::{Buffer, Error, ErrorKind, Result, Validity, bail, ensure, vectorized};

/// Where each row starts, and where the last one ends: ascending, and not always from zero.
#[derive(Clone, Debug)]
pub struct Offsets(Buffer<i32>);

impl Offsets {
    /// Wraps one more position than there are rows.
    ///
    /// # Errors
    ///
    /// If there is no position, or they are negative or decrease.
    pub fn new(positions: Buffer<i32>) -> Result<Self> {
        let Some((&first, rest)) = positions.split_first() else { bail!("offsets are empty") };
        let pairs = positions.iter().zip(rest);
        let ascend = vectorized!(pairs.fold(true, |ascend, (start, end)| ascend & (start <= end)));
        ensure!(first >= 0 && ascend, "offsets are negative or decrease");
        Ok(Self(positions))
    }

    /// The offsets of rows that lie back to back.
    ///
    /// # Errors
    ///
    /// If the lengths add up to 2^31 or more.
    pub fn from_lengths(lengths: impl IntoIterator<Item = usize>) -> Result<Self> {
        let mut total = 0_usize;
        let ends = lengths.into_iter().map(|length| {
            total = total.saturating_add(length);
            total as i32
        });
        let positions = std::iter::once(0).chain(ends).collect();
        check_total(total).map(|()| Self(positions))
    }

    /// Like [`from_lengths`](Self::from_lengths), but faster, for a known number of rows.
    pub fn from_exact_lengths(lengths: impl ExactSizeIterator<Item = usize>) -> Result<Self> {
        let count = lengths.len();
        let positions = Buffer::filled(count + 1, |positions| {
            let (mut total, mut written) = (0_u64, 0);
            positions[0] = 0;
            for (position, length) in positions[1..].iter_mut().zip(lengths) {
                total += u64::from(length.try_into().unwrap_or(u32::MAX));
                (*position, written) = (total as i32, written + 1);
            }
            ensure!(written == count, "{written} lengths for {count} rows");
            check_total(total as usize)
        });
        positions.map(Self)
    }

    /// The offsets of `count` rows of one length. The errors are those of
    /// [`from_lengths`](Self::from_lengths).
    pub fn uniform(count: usize, length: usize) -> Result<Self> {
        /// Codes, addresses and hashes come in chunks of up to so many rows, which all share one
        /// buffer for each length.
        const SHARED_ROWS: usize = 1 << 16;
        static SHARED: [OnceLock<Offsets>; 67] = [const { OnceLock::new() }; _];
        check_total(count.saturating_mul(length))?;
        let new = |count| Self((0..count + 1).map(|row| (row * length) as i32).collect());
        let is_shared = (SHARED_ROWS / 16..=SHARED_ROWS).contains(&count);
        Ok(match SHARED.get(length).filter(|_| is_shared) {
            Some(shared) => {
                // Made before the cell is locked, as a `fork` meanwhile would leave it so.
                let all = shared.get().cloned().unwrap_or_else(|| new(SHARED_ROWS));
                shared.get_or_init(|| all).slice(0..count)
            }
            None => new(count),
        })
    }

    /// The positions.
    pub fn positions(&self) -> &Buffer<i32> {
        &self.0
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.0.len() - 1
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The items of a row, which must exist.
    #[inline]
    pub fn range(&self, row: usize) -> Range<usize> {
        self.0[row] as usize..self.0[row + 1] as usize
    }

    /// The items of each row.
    pub fn ranges(&self) -> impl ExactSizeIterator<Item = Range<usize>> + Clone + '_ {
        self.0.array_windows().map(|&[start, end]| start as usize..end as usize)
    }

    /// The items of all rows together.
    pub fn span(&self) -> Range<usize> {
        self.0[0] as usize..self.0[self.len()] as usize
    }

    /// The shortest and the longest row's number of items.
    pub(super) fn extreme_lengths(&self) -> (usize, usize) {
        let lengths = self.0.iter().zip(&self.0[1..]).map(|(start, end)| end - start);
        let (least, most) = vectorized!(
            lengths.fold((i32::MAX, 0), |(least, most), it| (least.min(it), most.max(it)))
        );
        (least as usize, most as usize)
    }

    /// The same rows, counted from the start of their [`span`](Self::span).
    #[must_use]
    pub fn rebased(&self) -> Self {
        match self.0[0] {
            0 => self.clone(),
            first => Self(self.0.iter().map(|position| position - first).collect()),
        }
    }

    pub(super) fn slice(&self, rows: Range<usize>) -> Self {
        Self(self.0.slice(rows.start..rows.end + 1))
    }
}

fn check_total(total: usize) -> Result<()> {
    if i32::try_from(total).is_err() {
        let message = format_args!("one array holds {total} bytes or elements, over 2^31 - 1");
        return Err(Error::new(ErrorKind::Limit, message));
    }
    Ok(())
}

/// Byte strings that lie back to back. In a [`Plain`](crate::Plain) of text, every row is UTF-8,
/// null rows too.
#[derive(Clone)]
pub struct Strings {
    offsets: Offsets,
    bytes: Bytes,
    /// Set once every row has been checked, so that selecting rows needs no second check.
    known_utf8: bool,
}

impl Strings {
    /// Cuts bytes into rows.
    ///
    /// # Errors
    ///
    /// If the offsets reach past the bytes.
    pub fn new(offsets: Offsets, bytes: Bytes) -> Result<Self> {
        let (end, len) = (offsets.span().end, bytes.len());
        ensure!(end <= len, "string offsets reach byte {end} of {len}");
        Ok(Self { offsets, bytes, known_utf8: false })
    }

    /// Copies rows together. The errors are those of [`Offsets::from_lengths`].
    pub fn from_rows<'a>(rows: impl Iterator<Item = &'a [u8]> + Clone) -> Result<Self> {
        let offsets = Offsets::from_lengths(rows.clone().map(<[u8]>::len))?;
        let mut bytes = Vec::with_capacity(offsets.span().end);
        rows.for_each(|row| bytes.extend_from_slice(row));
        Self::new(offsets, bytes.into())
    }

    /// Where the rows lie in [`bytes`](Self::bytes).
    pub fn offsets(&self) -> &Offsets {
        &self.offsets
    }

    /// The memory that the offsets point into.
    pub fn bytes(&self) -> &Bytes {
        &self.bytes
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.offsets.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.offsets.is_empty()
    }

    /// The bytes of a row, which must exist.
    #[inline]
    pub fn get(&self, row: usize) -> &[u8] {
        &self.bytes[self.offsets.range(row)]
    }

    /// The bytes of each row.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> + Clone {
        self.offsets.ranges().map(|range| &self.bytes[range])
    }

    pub(super) fn slice(&self, rows: Range<usize>) -> Self {
        Self { offsets: self.offsets.slice(rows), ..self.clone() }
    }

    /// Other bytes, each row of which is a copy of one of these rows.
    pub(super) fn with_copies(&self, offsets: Offsets, bytes: Bytes) -> Self {
        Self { offsets, bytes, known_utf8: self.known_utf8 }
    }

    pub(super) fn concat(parts: &[&Self]) -> Result<Self> {
        let rows = parts.iter().flat_map(|part| part.offsets.ranges());
        let offsets = Offsets::from_lengths(rows.map(|row| row.len()))?;
        let spans: Vec<_> = parts.iter().map(|part| &part.bytes[part.offsets.span()]).collect();
        let known_utf8 = parts.iter().all(|part| part.known_utf8);
        Ok(Self { offsets, bytes: spans.concat().into(), known_utf8 })
    }

    /// Checks the valid rows, and empties the null rows if they hold anything else.
    pub(super) fn ensure_utf8(&mut self, validity: &Validity) -> Result<()> {
        if !self.known_utf8 && !self.is_utf8() {
            let rows = self.iter().enumerate();
            let rows = rows.map(|(row, bytes)| if validity.is_valid(row) { bytes } else { &[] });
            *self = Self::from_rows(rows)?;
            ensure!(self.is_utf8(), "text is not valid UTF-8");
        }
        self.known_utf8 = true;
        Ok(())
    }

    fn is_utf8(&self) -> bool {
        let span = self.offsets.span();
        let bytes = &self.bytes[span.clone()];
        let rows_start_on_characters = |text: &str| {
            self.offsets.ranges().all(|row| text.is_char_boundary(row.start - span.start))
        };
        bytes.is_ascii() || str::from_utf8(bytes).is_ok_and(rows_start_on_characters)
    }
}

impl fmt::Debug for Strings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{} strings of {} bytes]", self.len(), self.offsets.span().len())
    }
}
