//! Each row takes the next string of the stream that its tag names.

use std::ops::Range;
use std::sync::OnceLock;

use vortex_array_core::compute::{StringTest, stream};
use vortex_array_core::{
    Array, ArrayId, ArrayView, BLOCK, Bitmap, Buffer, DType, Deserializer, Offsets, PType, Plain,
    Result, Serialized, Slots, Strings, VTable, Validity, Values, ensure, vectorized,
};

use crate::metadata_generated::{StreamsMetadata, StreamsMetadataArgs};
use crate::rows::{self, copy_short};

const TAGS: &str = "tags";
pub(crate) const STREAM: &str = "stream";

/// The streams, and the tag that marks a null.
const MAX_TAGS: usize = Streams::MAX_STREAMS + 1;

/// A number for each tag.
type Counts = [usize; MAX_TAGS];

/// `vxc.streams`: strings of several kinds, each kind in a dense stream that is compressed by itself.
#[derive(Clone, Copy, Debug)]
pub struct Streams;

impl Streams {
    /// The most streams that an array can have.
    pub const MAX_STREAMS: usize = 31;

    /// Merges streams by a `u8` tag for each row. The tag after that of the last stream marks a null.
    ///
    /// # Errors
    ///
    /// If the dtype is no string, or the streams are too many, too long, or not of its non-nullable
    /// form.
    pub fn array(dtype: DType, tags: Array, streams: Vec<Array>) -> Result<Array> {
        let len = tags.len();
        let slots = Slots::new().with(TAGS, tags).with_all(STREAM, streams);
        Array::new::<Self>(dtype, len, OnceLock::new(), slots)
    }

    /// The non-nullable rows that have each of the first `stream_count` tags.
    ///
    /// # Errors
    ///
    /// If the rows are no strings, or there is not a tag for each.
    pub fn deal(rows: &Plain, tags: &[u8], stream_count: usize) -> Result<Vec<Plain>> {
        ensure!(tags.len() == rows.len(), "{} tags for {} rows", tags.len(), rows.len());
        let mut members = vec![Vec::new(); stream_count];
        for (row, &tag) in tags.iter().enumerate() {
            if let Some(members) = members.get_mut(usize::from(tag)) {
                members.push(row);
            }
        }
        let rows = rows.retyped(rows.dtype().non_nullable(), Validity::ALL_VALID)?;
        members.iter().map(|members| rows.take(members)).collect()
    }
}

pub(crate) fn check_stream_count(count: usize) -> Result<()> {
    ensure!((1..=Streams::MAX_STREAMS).contains(&count), "an array cannot have {count} streams");
    Ok(())
}

/// The tags, checked against the streams and counted. It is made when a row is first read.
#[derive(Debug)]
pub struct Index {
    tags: Buffer<u8>,
    /// How many rows before each block have each tag.
    starts: Vec<Counts>,
}

impl Index {
    fn of<'a>(array: ArrayView<'a, Streams>) -> Result<&'a Self> {
        array.data().get_or_init(|| Self::new(&array)).as_ref().map_err(Clone::clone)
    }

    fn new(array: &Array) -> Result<Self> {
        let tags = Buffer::<u8>::from_bytes(array.slot(TAGS)?.to_buffer::<i8>()?.bytes().clone())?;
        let (mut counts, streams) = ([0; MAX_TAGS], array.slots().all(STREAM));
        let (mut starts, stream_count) = (vec![counts], streams.clone().count());
        for block in tags.chunks(BLOCK) {
            for (tag, count) in (0..=stream_count as u8).zip(&mut counts) {
                *count += count_in(block, tag);
            }
            starts.push(counts);
        }
        let all_named = counts.iter().sum::<usize>() == tags.len();
        let lengths_agree = streams.zip(counts).all(|(stream, count)| stream.len() == count);
        ensure!(all_named && lengths_agree, "the tags do not match the lengths of the streams");
        Ok(Self { tags, starts })
    }

    /// How many rows before this one have a tag.
    fn rank(&self, row: usize, tag: usize) -> usize {
        self.starts[row / BLOCK][tag] + count_in(&self.tags[row - row % BLOCK..row], tag as u8)
    }

    /// The values of each stream that belong to some rows.
    fn shares(&self, array: &Array, rows: Range<usize>) -> impl Iterator<Item = Result<Array>> {
        array.slots().all(STREAM).enumerate().map(move |(tag, stream)| {
            stream.slice(self.rank(rows.start, tag)..self.rank(rows.end, tag))
        })
    }
}

fn count_in(block: &[u8], tag: u8) -> usize {
    vectorized!(block.iter().map(|&found| u16::from(found == tag)).sum::<u16>()).into()
}

fn validity_of(array: &Array, tags: &[u8]) -> Validity {
    let null_tag = array.slots().all(STREAM).count() as u8;
    Bitmap::from_values(tags, |tag| tag != null_tag).into()
}

/// Puts the rows of `shares` in the order of `tags`, which name each share as often as it has rows.
fn merge(array: &Array, tags: &[u8], shares: impl Iterator<Item = Result<Plain>>) -> Result<Plain> {
    let (mut parts, mut total) = (Vec::new(), 0);
    for share in shares {
        let share = share?.strings()?.clone();
        total += share.offsets().span().len();
        rows::check_bytes(array, total)?;
        parts.push(share);
    }
    // What is left of each share's positions. Nulls have a share of empty rows.
    let nulls = vec![0; tags.len() - parts.iter().map(Strings::len).sum::<usize>() + 1];
    let mut left = [(&nulls[..], &[][..]); MAX_TAGS];
    for (left, part) in left.iter_mut().zip(&parts) {
        *left = (part.offsets().positions(), part.bytes());
    }
    let mut ends = vec![0; tags.len() + 1];
    let bytes = rows::filled(total, |bytes| {
        let mut end = 0;
        vectorized!(for (&tag, row_end) in tags.iter().zip(&mut ends[1..]) {
            let (positions, source) = &mut left[usize::from(tag) % MAX_TAGS];
            let row = &source[positions[0] as usize..positions[1] as usize];
            *positions = &positions[1..];
            copy_short(row, &mut bytes[end..][..row.len()]);
            end += row.len();
            *row_end = end as i32;
        });
        Ok(())
    })?;
    let strings = Values::Strings(Strings::new(Offsets::new(ends.into())?, bytes)?);
    Plain::new(array.dtype().clone(), tags.len(), strings, validity_of(array, tags))
}

impl VTable for Streams {
    const ID: ArrayId = ArrayId::new("vxc.streams");
    type Data = OnceLock<Result<Index>>;

    fn validate(array: ArrayView<'_, Self>) -> Result<()> {
        rows::check_string(array.dtype())?;
        let (streams, len) = (array.slots().all(STREAM), array.len());
        check_stream_count(streams.clone().count())?;
        let dtype = array.dtype().non_nullable();
        ensure!(streams.clone().all(|stream| *stream.dtype() == dtype), "a stream is not {dtype}");
        let total: usize = streams.map(Array::len).sum();
        let suits = total == len || (total < len && array.dtype().is_nullable());
        ensure!(suits, "the streams have {total} values for {len} rows");
        array.check_slot(TAGS, &PType::U8.into(), len).map(drop)
    }

    fn serialize(array: ArrayView<'_, Self>) -> Result<Serialized> {
        Ok(Serialized::of(&array).with_flatbuffer(|builder| {
            let stream_lengths = Some(builder.create_vector(&stream_lengths(&array)));
            StreamsMetadata::create(builder, &StreamsMetadataArgs { stream_lengths })
        }))
    }

    fn deserialize(node: &Deserializer<'_>) -> Result<Array> {
        let lengths =
            node.flatbuffer::<StreamsMetadata<'_>>()?.stream_lengths().unwrap_or_default();
        check_stream_count(lengths.len())?;
        node.expect_children(1 + lengths.len())?;
        node.reserve(node.rows(), INDEX_BYTES_PER_ROW)?;
        let streams = restore_streams(node, lengths.iter(), node.dtype())?;
        Self::array(node.dtype().clone(), node.child(0, &PType::U8.into(), node.rows())?, streams)
    }

    fn validity(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Validity> {
        Ok(validity_of(&array, &Index::of(array)?.tags[rows]))
    }

    fn decode(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Plain> {
        let index = Index::of(array)?;
        let shares = index.shares(&array, rows.clone()).map(|share| share?.decode());
        merge(&array, &index.tags[rows], shares)
    }

    fn take(array: ArrayView<'_, Self>, indices: &[usize]) -> Result<Plain> {
        // Finding a row in its stream costs about as much as decoding this many.
        const ROWS_PER_SEARCH: usize = 4;
        if indices.len() >= array.len() / ROWS_PER_SEARCH {
            return stream::take(&array, indices);
        }
        let index = Index::of(array)?;
        let tags: Vec<u8> = indices.iter().map(|&row| index.tags[row]).collect();
        let mut ranks = vec![Vec::new(); MAX_TAGS];
        for (&row, &tag) in indices.iter().zip(&tags) {
            ranks[usize::from(tag)].push(index.rank(row, tag.into()));
        }
        let streams = array.slots().all(STREAM).zip(&ranks);
        merge(&array, &tags, streams.map(|(stream, ranks)| stream.take(ranks)))
    }

    fn select_strings(
        array: ArrayView<'_, Self>,
        rows: Range<usize>,
        test: StringTest<'_>,
    ) -> Result<Bitmap> {
        let index = Index::of(array)?;
        let (tags, mut found) = (&index.tags[rows.clone()], Bitmap::filled(false, rows.len()));
        for (tag, share) in (0..).zip(index.shares(&array, rows)) {
            let hits = share?.select_strings(test)?;
            if hits.count_ones() > 0 {
                found = &found | &hits.spread(&Bitmap::from_values(tags, |found| found == tag));
            }
        }
        Ok(found)
    }
}

/// A tag, and a share of the counts of its block.
pub(crate) const INDEX_BYTES_PER_ROW: usize = 2;

pub(crate) fn stream_lengths(array: &Array) -> Vec<u64> {
    array.slots().all(STREAM).map(|stream| stream.len() as u64).collect()
}

/// The children from the second on, as streams of strings like `dtype`.
pub(crate) fn restore_streams(
    node: &Deserializer<'_>,
    lengths: impl Iterator<Item = u64>,
    dtype: &DType,
) -> Result<Vec<Array>> {
    rows::check_string(dtype)?;
    let dtype = dtype.non_nullable();
    (1..).zip(lengths).map(|(index, len)| node.child(index, &dtype, len as usize)).collect()
}
