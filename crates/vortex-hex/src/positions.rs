//! Lists of strings, with a stream for each position in a list.

use std::ops::Range;
use std::sync::OnceLock;

use vortex_array_core::arrays::slot_ptype;
use vortex_array_core::compute::stream;
use vortex_array_core::{
    Array, ArrayId, ArrayView, DType, Deserializer, Offsets, Plain, Result, Serialized, Slots,
    VTable, Validity, Values, bail, ensure,
};

use crate::metadata_generated::{PositionsMetadata, PositionsMetadataArgs};
use crate::pieces::take_groups;
use crate::rows;
use crate::streams::{
    INDEX_BYTES_PER_ROW, STREAM, Streams, check_stream_count, restore_streams, stream_lengths,
};

const LENGTHS: &str = "lengths";

/// `vxc.positions`: lists of strings, whose first elements are one stream, whose second are another,
/// and so on. The last stream takes all further elements.
#[derive(Clone, Copy, Debug)]
pub struct Positions;

impl Positions {
    /// Deals the elements of lists into `stream_count` streams.
    ///
    /// `compress` makes each child: the lengths, which may come back as any integers, each stream, and
    /// the validity if a list is null.
    ///
    /// # Errors
    ///
    /// If the rows are no lists of strings, an element is null, the streams are none or too many, or
    /// `compress` fails or changes another dtype.
    pub fn encode(
        rows: &Plain,
        stream_count: usize,
        mut compress: impl FnMut(Plain) -> Result<Array>,
    ) -> Result<Array> {
        check_stream_count(stream_count)?;
        let Values::List(offsets, elements) = rows.values() else {
            bail!("{} is no list", rows.dtype())
        };
        let elements = elements.slice(offsets.span())?;
        rows::valid_strings(&elements)?;
        let lengths = Plain::primitive(offsets.ranges().map(|list| list.len() as u32).collect());
        let mut slots = Slots::new().with(LENGTHS, compress(lengths)?);
        for stream in Streams::deal(&elements, &Self::tags(offsets, stream_count), stream_count)? {
            slots = slots.with(STREAM, compress(stream)?);
        }
        let validity = rows.validity().bitmap().map(|valid| compress(Plain::bools(valid.clone())));
        let slots = slots.with_validity(validity.transpose()?);
        Array::new::<Self>(rows.dtype().clone(), rows.len(), OnceLock::new(), slots)
    }

    /// The stream of each element of some lists.
    pub fn tags(lists: &Offsets, stream_count: usize) -> Vec<u8> {
        let last = stream_count.saturating_sub(1);
        let mut tags = Vec::with_capacity(lists.span().len());
        for list in lists.ranges() {
            tags.extend((0..list.len()).map(|position| position.min(last) as u8));
        }
        tags
    }
}

/// The array as offsets into one column of elements. It is made when a row is first read.
#[derive(Debug)]
pub struct Lists {
    offsets: Offsets,
    elements: Array,
}

impl Lists {
    fn of<'a>(array: ArrayView<'a, Positions>) -> Result<&'a Self> {
        array.data().get_or_init(|| Self::new(&array)).as_ref().map_err(Clone::clone)
    }

    fn new(array: &Array) -> Result<Self> {
        let lengths = array.slot(LENGTHS)?.to_buffer::<i64>()?;
        let offsets = Offsets::from_lengths(lengths.iter().map(|&length| length as usize))?;
        let streams: Vec<_> = array.slots().all(STREAM).cloned().collect();
        let (wanted, found) = (offsets.span().end, streams.iter().map(Array::len).sum::<usize>());
        ensure!(wanted == found, "the lists have {wanted} elements, and the streams {found}");
        let tags = Plain::primitive(Positions::tags(&offsets, streams.len())).into_array()?;
        let elements = Streams::array(element_dtype(array.dtype())?.clone(), tags, streams)?;
        Ok(Self { offsets, elements })
    }
}

fn element_dtype(dtype: &DType) -> Result<&DType> {
    let DType::List(element, _) = dtype else { bail!("{dtype} is no list") };
    rows::check_string(element).map(|()| &**element)
}

fn lists(array: &Array, offsets: Offsets, elements: Plain, validity: Validity) -> Result<Plain> {
    Plain::new(
        array.dtype().clone(),
        offsets.len(),
        Values::List(offsets, elements.into()),
        validity,
    )
}

impl VTable for Positions {
    const ID: ArrayId = ArrayId::new("vxc.positions");
    type Data = OnceLock<Result<Lists>>;

    fn validate(array: ArrayView<'_, Self>) -> Result<()> {
        let dtype = element_dtype(array.dtype())?.non_nullable();
        let mut streams = array.slots().all(STREAM);
        check_stream_count(streams.clone().count())?;
        ensure!(streams.all(|stream| *stream.dtype() == dtype), "a stream is not {dtype}");
        array.check_integer_slot(LENGTHS, array.len()).map(drop)
    }

    fn serialize(array: ArrayView<'_, Self>) -> Result<Serialized> {
        let lengths_type = slot_ptype(&array, LENGTHS)? as u8;
        Ok(Serialized::of(&array).with_flatbuffer(|builder| {
            let stream_lengths = Some(builder.create_vector(&stream_lengths(&array)));
            PositionsMetadata::create(
                builder,
                &PositionsMetadataArgs { stream_lengths, lengths_type },
            )
        }))
    }

    fn deserialize(node: &Deserializer<'_>) -> Result<Array> {
        let metadata = node.flatbuffer::<PositionsMetadata<'_>>()?;
        let lengths = metadata.stream_lengths().unwrap_or_default();
        check_stream_count(lengths.len())?;
        node.reserve(node.rows(), size_of::<i32>())?;
        lengths.iter().try_for_each(|len| node.reserve(len as usize, INDEX_BYTES_PER_ROW))?;
        let slots = Slots::new()
            .with(LENGTHS, node.primitive_child(0, metadata.lengths_type().into(), node.rows())?)
            .with_all(STREAM, restore_streams(node, lengths.iter(), element_dtype(node.dtype())?)?)
            .with_validity(node.validity_after(1 + lengths.len())?);
        node.build::<Self>(OnceLock::new(), slots)
    }

    fn decode(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Plain> {
        let Lists { offsets, elements } = Lists::of(array)?;
        let offsets = Offsets::new(offsets.positions().slice(rows.start..rows.end + 1))?;
        let elements = elements.slice(offsets.span())?.decode()?;
        lists(&array, offsets.rebased(), elements, Self::validity(array, rows)?)
    }

    fn take(array: ArrayView<'_, Self>, indices: &[usize]) -> Result<Plain> {
        let Lists { offsets, elements } = Lists::of(array)?;
        let (offsets, elements) =
            take_groups(elements, indices.iter().map(|&row| offsets.range(row)))?;
        lists(&array, offsets, elements, stream::take_validity(&array, indices)?)
    }
}
