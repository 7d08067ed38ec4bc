//! Arrays end to end.

use std::ops::Range;

use vortex_array_core::compute::StringTest;
use vortex_array_core::{
    Array, ArrayId, ArrayView, Bitmap, DType, Deserializer, Interval, PType, Plain, Reader, Result,
    Serialized, Slots, Sum, VTable, Validity, Word, ensure,
};

const CHUNK: &str = "chunk";

/// `vortex.chunked`: the rows of several arrays of one dtype, each in an encoding of its own.
#[derive(Clone, Copy, Debug)]
pub struct Chunked;

impl Chunked {
    /// The chunks, one after another.
    ///
    /// # Errors
    ///
    /// If a chunk has another dtype.
    pub fn array(dtype: DType, chunks: Vec<Array>) -> Result<Array> {
        let len = chunks.iter().map(Array::len).fold(0, usize::saturating_add);
        Array::new::<Self>(dtype, len, (), Slots::new().with_all(CHUNK, chunks))
    }
}

impl VTable for Chunked {
    const ID: ArrayId = ArrayId::new("vortex.chunked");
    type Data = ();

    fn validate(array: ArrayView<'_, Self>) -> Result<()> {
        let mut len = 0_usize;
        for chunk in array.slots().all(CHUNK) {
            ensure!(
                chunk.dtype() == array.dtype(),
                "a chunk of {} in {}",
                chunk.dtype(),
                array.dtype()
            );
            len = len.saturating_add(chunk.len());
        }
        ensure!(len == array.len(), "the chunks have {len} rows, not {}", array.len());
        Ok(())
    }

    fn serialize(array: ArrayView<'_, Self>) -> Result<Serialized> {
        let starts = placed(&array).map(|(rows, _)| rows.start as u64);
        let offsets =
            Plain::primitive(starts.chain([array.len() as u64]).collect()).into_array()?;
        let children = std::iter::once(offsets).chain(array.slots().all(CHUNK).cloned());
        Ok(Serialized::of(&array).with_children(children.collect()))
    }

    fn deserialize(node: &Deserializer<'_>) -> Result<Array> {
        let offsets = node.child(0, &PType::U64.into(), node.child_count())?.to_buffer::<i64>()?;
        let chunks = offsets.array_windows().zip(1..).map(|(&[start, end], index)| {
            node.child(index, node.dtype(), end.wrapping_sub(start) as usize)
        });
        Self::array(node.dtype().clone(), chunks.collect::<Result<_>>()?)
    }

    fn validity(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Validity> {
        let parts =
            map_pieces(&array, rows, |_, piece| Ok(piece.validity()?.to_bitmap(piece.len())))?;
        Ok(Bitmap::concat(&parts).into())
    }

    fn reader<W: Word>(array: ArrayView<'_, Self>) -> Result<Option<Reader<W>>> {
        let chunks: Vec<_> = placed(&array).map(|(held, chunk)| (held, chunk.clone())).collect();
        let mut open: Option<(usize, Reader<W>)> = None;
        Ok(Some(Reader::new(move |mut start, mut out| {
            while !out.is_empty() {
                let index = chunks.partition_point(|(held, _)| held.end <= start);
                let (held, chunk) = &chunks[index];
                let mut reader = match open.take() {
                    Some((kept, reader)) if kept == index => reader,
                    _ => chunk.reader()?,
                };
                let (piece, rest) = out.split_at_mut(out.len().min(held.end - start));
                reader.read(start - held.start, piece)?;
                (open, start, out) = (Some((index, reader)), start + piece.len(), rest);
            }
            Ok(())
        })))
    }

    fn decode(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Plain> {
        let mut total = 0;
        let parts = map_pieces(&array, rows, |_, piece| {
            let part = piece.decode()?;
            total += part.nbytes();
            array.check_size(total, 1).map(|()| part)
        })?;
        Plain::concat(array.dtype(), &parts)
    }

    fn bounds(array: ArrayView<'_, Self>) -> Option<Interval> {
        array.slots().all(CHUNK).map(Array::bounds).reduce(Interval::hull)
    }

    fn select(array: ArrayView<'_, Self>, rows: Range<usize>, wanted: Interval) -> Result<Bitmap> {
        Ok(Bitmap::concat(&map_pieces(&array, rows, |_, piece| piece.select(Some(wanted)))?))
    }

    fn select_strings(
        array: ArrayView<'_, Self>,
        rows: Range<usize>,
        test: StringTest<'_>,
    ) -> Result<Bitmap> {
        Ok(Bitmap::concat(&map_pieces(&array, rows, |_, piece| piece.select_strings(test))?))
    }

    fn sum(array: ArrayView<'_, Self>, rows: Range<usize>, mask: Option<&Bitmap>) -> Result<Sum> {
        let sum = |at, piece: Array| piece.sum_of(mask.map(|mask| mask.slice(at)).as_ref());
        Ok(map_pieces(&array, rows, sum)?.into_iter().sum())
    }
}

/// Each chunk, with the rows that it holds.
fn placed(array: &Array) -> impl Iterator<Item = (Range<usize>, &Array)> {
    array.slots().all(CHUNK).scan(0, |end, chunk| {
        *end += chunk.len();
        Some((*end - chunk.len()..*end, chunk))
    })
}

/// Visits what each chunk holds of `rows`, with its place among them.
fn map_pieces<T>(
    array: &Array,
    rows: Range<usize>,
    mut visit: impl FnMut(Range<usize>, Array) -> Result<T>,
) -> Result<Vec<T>> {
    let pieces = placed(array).filter_map(|(held, chunk)| {
        let (start, end) = (held.start.max(rows.start), held.end.min(rows.end));
        (start < end).then(|| {
            visit(
                start - rows.start..end - rows.start,
                chunk.slice(start - held.start..end - held.start)?,
            )
        })
    });
    pieces.collect()
}
