//! Tests on text and byte strings.

use std::ops::Range;

use crate::{Array, Bitmap, DType, Result, Strings, ensure};

/// What [`Array::select_strings`] asks of each row.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum StringTest<'a> {
    /// The row has exactly these bytes.
    Equal(&'a [u8]),
    /// A function holds for the row's bytes.
    Passes(&'a dyn Fn(&[u8]) -> bool),
}

impl StringTest<'_> {
    pub(super) fn apply(self, strings: &Strings) -> Bitmap {
        match self {
            Self::Equal(wanted) => strings.iter().map(|row| row == wanted).collect(),
            Self::Passes(test) => strings.iter().map(test).collect(),
        }
    }
}

impl Array {
    /// The rows of text or byte strings that pass a test. A dictionary tests each of its values
    /// once. The bit of a null row is arbitrary.
    ///
    /// # Errors
    ///
    /// If the rows are no strings, or fail to decode.
    pub fn select_strings(&self, test: StringTest<'_>) -> Result<Bitmap> {
        self.select_strings_in(0..self.len(), test)
    }

    pub(crate) fn select_strings_in(
        &self,
        rows: Range<usize>,
        test: StringTest<'_>,
    ) -> Result<Bitmap> {
        let dtype = self.dtype();
        ensure!(
            matches!(dtype.storage(), DType::Utf8(_) | DType::Binary(_)),
            "{dtype} is no string"
        );
        self.check_size(rows.len(), 1)?;
        if rows.is_empty() {
            return Ok(Bitmap::filled(false, 0));
        }
        self.encoding().select_strings(self, rows, test)
    }
}
