use vortex_array_core::{Array, DType, Plain, Result, Strings, VTable};
use vortex_hex::{Pieces, Streams};

use super::model::{self, Excerpt, WORD};
use super::streams;
use crate::{Cascade, Input, Output, Scheme, SchemeId};

/// Cuts byte strings of many shapes into 32-byte words, and compresses the words of all rows as one
/// column. It suits the calls that are too rare for [`FieldsScheme`](super::FieldsScheme).
#[derive(Clone, Copy, Debug)]
pub struct PiecesScheme;

impl PiecesScheme {
    /// Whether most of the bytes are in rows of several words.
    pub(super) fn suits(rows: &Strings) -> bool {
        let in_words = rows.iter().filter(|row| row.len() > WORD && model::is_words(row));
        2 * in_words.map(<[u8]>::len).sum::<usize>() > rows.offsets().span().len()
    }
}

impl Scheme for PiecesScheme {
    fn id(&self) -> SchemeId {
        SchemeId::new("pieces")
    }

    fn produces(&self) -> Vec<Output> {
        vec![Pieces::ID.into(), Streams::ID.into()]
    }

    fn matches(&self, dtype: &DType) -> bool {
        matches!(dtype, DType::Binary(_))
    }

    fn estimate(&self, input: &Input, _: &Cascade<'_>) -> Result<Option<f64>> {
        // A word has to say what kind it is, which a column of one kind of word need not.
        const BYTES_PER_WORD: f64 = 0.5;
        let excerpt = Excerpt::of(input)?;
        let rows = excerpt.rows()?;
        if !Self::suits(rows) {
            return Ok(None);
        }
        let words = (rows.offsets().span().len() / WORD) as f64 / rows.len() as f64;
        model::total_bytes(input, model::value_bytes(rows) + BYTES_PER_WORD * words).map(Some)
    }

    fn compress(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<Array>> {
        let encode = |rows: &Plain| {
            Pieces::encode(rows, model::widths, |child| streams::compress_child(child, cascade))
        };
        streams::without_nulls(input.rows(), cascade, &encode).map(Some)
    }
}
