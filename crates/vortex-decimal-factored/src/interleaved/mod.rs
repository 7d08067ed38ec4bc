//! Each row takes the next value of the stream that its tag names.

mod streams;

use std::ops::Range;

use vortex_array_core::arrays::slot_ptype;
use vortex_array_core::compute::stream;
use vortex_array_core::{
    Array, ArrayId, ArrayView, BLOCK, Bitmap, DType, Deserializer, EncodeChild, Interval,
    Nullability, PType, Plain, Reader, Result, Serialized, Slots, Sum, VTable, Validity, Width,
    Word, ensure, i256, with_word,
};

use self::streams::{Merger, deal};
use crate::metadata_generated::{InterleavedMetadata, InterleavedMetadataArgs};
use crate::{check_decimal, integer_dtype};

const TAGS: &str = "tags";
const STARTS: &str = "starts";
const STREAM: &str = "stream";

/// `vxc.interleaved`: decimals of several kinds, each kind in a dense stream that is compressed by
/// itself.
#[derive(Clone, Copy, Debug)]
pub struct Interleaved;

impl Interleaved {
    /// The most streams that an array can have.
    pub const MAX_STREAMS: usize = 31;

    /// Sends each decimal to the stream that its tag names. Null rows, and no others, must have the
    /// tag `stream_count`.
    ///
    /// `child` may narrow the starts, which with the tags are the only children of integers.
    ///
    /// # Errors
    ///
    /// If the rows are no decimals, the tags are wrong, or `child` fails.
    pub fn encode_with(
        rows: &Plain,
        tags: Vec<u8>,
        stream_count: usize,
        child: EncodeChild<'_>,
    ) -> Result<Array> {
        check_stream_count(stream_count)?;
        let null_tag = stream_count as u8;
        let valid = Bitmap::from_values(&tags, |tag| tag < null_tag);
        let in_range = tags.iter().copied().max() <= Some(null_tag);
        ensure!(
            in_range && valid == rows.validity().to_bitmap(rows.len()),
            "the tags do not suit the rows"
        );

        let words = rows.words()?;
        let (starts, streams) =
            with_word!(words.width(), W => deal::<W>(words.as_slice(), &tags, stream_count));
        let mut slots = Slots::new()
            .with(TAGS, child(TAGS, Plain::primitive(tags))?)
            .with(STARTS, child(STARTS, Plain::primitive(starts))?);
        for stream in streams {
            let stream = Plain::numbers(
                integer_dtype(Nullability::NonNullable),
                stream,
                Validity::ALL_VALID,
            )?;
            slots = slots.with(STREAM, child(STREAM, stream)?);
        }
        Array::new::<Self>(rows.dtype().clone(), rows.len(), (), slots)
    }
}

fn check_stream_count(count: usize) -> Result<()> {
    ensure!(
        (1..=Interleaved::MAX_STREAMS).contains(&count),
        "an array cannot have {count} streams"
    );
    Ok(())
}

fn starts_len(rows: usize, stream_count: usize) -> usize {
    rows.saturating_sub(1) / BLOCK * stream_count
}

/// The rows of one stream, or an error if they are not as many as its values.
fn rows_of(array: &Array, tag: usize, stream: &Array) -> Result<Bitmap> {
    let rows = array.slot(TAGS)?.select(Some(Interval::point(i256::from(tag as u64))))?;
    ensure!(rows.count_ones() == stream.len(), "the tags do not match the length of stream {tag}");
    Ok(rows)
}

/// Applies an aggregate to each stream, with the bits of `mask` that belong to it.
fn aggregate<T>(
    array: &Array,
    mask: Option<&Bitmap>,
    of: impl Fn(&Array, Option<&Bitmap>) -> Result<T>,
) -> Result<Vec<T>> {
    let streams = array.slots().all(STREAM);
    // A mask sets only valid rows, so one that sets as many as there are values sets them all.
    let mask = mask.filter(|mask| mask.count_ones() != streams.clone().map(Array::len).sum());
    let results = streams.enumerate().map(|(tag, stream)| match mask {
        Some(mask) => of(stream, Some(&mask.filter(&rows_of(array, tag, stream)?))),
        None => of(stream, None),
    });
    results.collect()
}

impl VTable for Interleaved {
    const ID: ArrayId = ArrayId::new("vxc.interleaved");
    type Data = ();

    fn validate(array: ArrayView<'_, Self>) -> Result<()> {
        check_decimal(array.dtype())?;
        let (streams, len) = (array.slots().all(STREAM), array.len());
        check_stream_count(streams.clone().count())?;
        let dtype = integer_dtype(Nullability::NonNullable);
        ensure!(streams.clone().all(|stream| *stream.dtype() == dtype), "a stream is not {dtype}");
        let total: usize = streams.clone().map(Array::len).sum();
        let suits = total == len || (total < len && array.dtype().is_nullable());
        ensure!(suits, "the streams have {total} values for {len} rows");
        array.check_slot(TAGS, &DType::from(PType::U8), len)?;
        let starts = array.check_integer_slot(STARTS, starts_len(len, streams.count()))?;
        ensure!(starts.dtype().is_unsigned(), "the starts are signed");
        Ok(())
    }

    fn serialize(array: ArrayView<'_, Self>) -> Result<Serialized> {
        let starts_type = slot_ptype(&array, STARTS)? as u8;
        let lengths: Vec<_> = array.slots().all(STREAM).map(|stream| stream.len() as u64).collect();
        Ok(Serialized::of(&array).with_flatbuffer(|builder| {
            let stream_lengths = Some(builder.create_vector(&lengths));
            InterleavedMetadata::create(
                builder,
                &InterleavedMetadataArgs { stream_lengths, starts_type },
            )
        }))
    }

    fn deserialize(node: &Deserializer<'_>) -> Result<Array> {
        let metadata = node.flatbuffer::<InterleavedMetadata<'_>>()?;
        let lengths = metadata.stream_lengths().unwrap_or_default();
        check_stream_count(lengths.len())?;
        node.expect_children(2 + lengths.len())?;
        let starts_len = starts_len(node.rows(), lengths.len());
        let mut slots = Slots::new()
            .with(TAGS, node.child(0, &PType::U8.into(), node.rows())?)
            .with(STARTS, node.primitive_child(1, metadata.starts_type().into(), starts_len)?);
        for (index, len) in (2..).zip(lengths) {
            let stream =
                node.child(index, &integer_dtype(Nullability::NonNullable), len as usize)?;
            slots = slots.with(STREAM, stream);
        }
        node.build::<Self>((), slots)
    }

    fn validity(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Validity> {
        let last_stream = i256::from(array.slots().all(STREAM).count() as u64 - 1);
        Ok(array
            .slot(TAGS)?
            .slice(rows)?
            .select(Interval::non_empty(i256::ZERO, last_stream))?
            .into())
    }

    fn reader<W: Word>(array: ArrayView<'_, Self>) -> Result<Option<Reader<W>>> {
        // Values are moved one by one, so that is done in the narrowest width that pays.
        let width = array.width().max(Width::W32).min(W::WIDTH);
        with_word!(width, V => Ok(Some(Merger::<V>::new(&array)?.into_reader().convert(false))))
    }

    fn bounds(array: ArrayView<'_, Self>) -> Option<Interval> {
        let streams = array.slots().all(STREAM).filter(|stream| !stream.is_empty());
        streams.map(Array::bounds).reduce(Interval::hull)
    }

    fn select(array: ArrayView<'_, Self>, rows: Range<usize>, wanted: Interval) -> Result<Bitmap> {
        if rows.len() < array.len() {
            return stream::select(&array, rows, wanted);
        }
        let mut found = Bitmap::filled(false, array.len());
        for (tag, stream) in array.slots().all(STREAM).enumerate() {
            let hits = stream.select(Some(wanted))?;
            if hits.count_ones() > 0 {
                found = &found | &hits.spread(&rows_of(&array, tag, stream)?);
            }
        }
        Ok(found)
    }

    fn sum(array: ArrayView<'_, Self>, rows: Range<usize>, mask: Option<&Bitmap>) -> Result<Sum> {
        if rows.len() < array.len() {
            return stream::sum(&array, rows, mask);
        }
        Ok(aggregate(&array, mask, Array::sum_of)?.into_iter().sum())
    }

    fn min_max(
        array: ArrayView<'_, Self>,
        rows: Range<usize>,
        mask: Option<&Bitmap>,
    ) -> Result<Option<Interval>> {
        if rows.len() < array.len() {
            return stream::min_max(&array, rows, mask);
        }
        Ok(aggregate(&array, mask, Array::min_max_of)?.into_iter().flatten().reduce(Interval::hull))
    }
}
