//! The reader's limits, as the writer applies them.

use vortex_array_core::serde::ArrayNode;
use vortex_array_core::{Array, Error, ErrorKind, Limits, Plain, Result, Session, Values};

use super::chunker::{Chunk, weight};
use crate::pipeline::CHUNK_BYTES;

/// Decoding takes up to eight bytes for each value of one, and tables besides. Rows that stay this
/// many times below the limit on decoded bytes are safe.
const MARGIN: usize = 16;

/// The most plain bytes in a chunk of more than one row.
pub(super) fn chunk_bytes(limits: &Limits) -> usize {
    CHUNK_BYTES.min(limits.max_decoded_bytes / MARGIN)
}

/// The most memory of the dictionaries that stay open from one chunk to the next.
pub(super) fn dictionary_bytes(limits: &Limits) -> usize {
    2 * chunk_bytes(limits)
}

/// Fails if a chunk, which is then a single row, is too large to be read. It names the largest column.
pub(super) fn check_chunk(chunk: &Chunk, limits: &Limits) -> Result<()> {
    let (bytes, limit) = (chunk.bytes, limits.max_decoded_bytes);
    if bytes <= limit {
        return Ok(());
    }
    let message = format_args!("one row takes {bytes} bytes, and readers decode at most {limit}");
    let error = Error::new(ErrorKind::Limit, message);
    let row = &chunk.pieces[0];
    let (Some(fields), Values::Struct(columns)) = (row.dtype().fields(), row.values()) else {
        return Err(error);
    };
    Err(match fields.iter().zip(columns).max_by_key(|(_, column)| column.nbytes()) {
        Some((field, _)) => error.context(format_args!("column {:?}", field.name)),
        None => error,
    })
}

/// Fails if a reader would refuse an array, which `tree` is the serialized form of.
pub(super) fn check_array(
    rows: &Plain,
    array: &Array,
    tree: &ArrayNode,
    session: &Session,
) -> Result<()> {
    let limits = session.limits();
    // Only a huge row or a deep cascade comes near a limit, and then the reader itself decides.
    if weight(rows, 0..rows.len()) > chunk_bytes(limits) || cascade(array) > limits.max_cascade {
        let decoded =
            session.deserialize(tree, array.dtype(), array.len()).and_then(|a| a.decode());
        decoded.map_err(|error| error.context("the rows could not be read again"))?;
    }
    Ok(())
}

/// At least the most encodings that are stacked on the same values.
fn cascade(array: &Array) -> usize {
    1 + array.slots().iter().map(|(_, child)| cascade(child)).max().unwrap_or(0)
}
