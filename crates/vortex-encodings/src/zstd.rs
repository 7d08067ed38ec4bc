//! The valid rows, in zstd frames. A number is its bytes, and a string a `u32` length and its bytes.

use std::ops::Range;

use bytes::Bytes;
use vortex_array_core::compute::stream;
use vortex_array_core::edition::form;
use vortex_array_core::word::cast_mut;
use vortex_array_core::{
    Array, ArrayId, ArrayView, DType, Deserializer, EncodeChild, Error, Offsets, Plain, Reader,
    Result, Serialized, Slots, VTable, Values, Width, Word, bail, ensure,
};
use zstd::bulk::{Compressor, Decompressor};

use crate::pages::{Pages, valid_rows};
use crate::strings;

/// A frame ends with the value that takes it to this size. Frames are decoded whole.
const FRAME_BYTES: usize = 1 << 21;

/// `vortex.zstd`: strings or primitives under general-purpose compression.
#[derive(Clone, Copy, Debug)]
pub struct Zstd;

/// The frames of a [`Zstd`] array.
#[derive(Clone, Debug)]
pub struct ZstdData {
    dictionary: Bytes,
    frames: Vec<(FrameSize, Bytes)>,
}

#[derive(Clone, PartialEq, prost::Message)]
struct Metadata {
    #[prost(uint32, tag = "1")]
    dictionary_size: u32,
    #[prost(message, repeated, tag = "2")]
    frames: Vec<FrameSize>,
}

#[derive(Clone, Copy, PartialEq, prost::Message)]
struct FrameSize {
    #[prost(uint64, tag = "1")]
    bytes: u64,
    /// The first releases, which took only primitives, left this out.
    #[prost(uint64, tag = "2")]
    values: u64,
}

impl Zstd {
    /// Compresses strings or primitives at one of zstd's levels.
    ///
    /// # Errors
    ///
    /// If the rows are neither, or `child` fails on the validity.
    pub fn encode(plain: &Plain, level: i32, child: EncodeChild<'_>) -> Result<Array> {
        let (mut compressor, mut frames) = (Compressor::new(level)?, Vec::new());
        let mut add_frame = |content: &[u8], values: usize| {
            let size = FrameSize { bytes: content.len() as u64, values: values as u64 };
            let frame = compressor.compress(content)?.into_boxed_slice();
            frames.push((size, frame.into()));
            Ok::<_, Error>(())
        };
        let valid = valid_rows(plain)?;
        if let Values::Numbers(words) = valid.values() {
            for content in words.bytes().chunks(FRAME_BYTES) {
                add_frame(content, content.len() / words.width().bytes())?;
            }
        } else {
            let (mut content, mut first) = (Vec::new(), 0);
            for (end, row) in (1..).zip(valid.strings()?.iter()) {
                content.extend_from_slice(&(row.len() as u32).to_le_bytes());
                content.extend_from_slice(row);
                if content.len() >= FRAME_BYTES || end == valid.len() {
                    add_frame(&content, end - first)?;
                    content.clear();
                    first = end;
                }
            }
        }
        let slots = Slots::new().with_validity(plain.validity_child(child)?);
        let data = ZstdData { dictionary: Bytes::new(), frames };
        Array::new::<Self>(plain.dtype().clone(), plain.len(), data, slots)
    }
}

impl VTable for Zstd {
    const ID: ArrayId = ArrayId::new("vortex.zstd");
    type Data = ZstdData;

    fn validate(array: ArrayView<'_, Self>) -> Result<()> {
        match array.dtype() {
            DType::Primitive(..) => Ok(()),
            other => strings::check_dtype(other),
        }
    }

    fn serialize(array: ArrayView<'_, Self>) -> Result<Serialized> {
        let ZstdData { dictionary, frames } = array.data();
        let node = Serialized::of(&array).with_protobuf(&Metadata {
            dictionary_size: dictionary.len() as u32,
            frames: frames.iter().map(|(size, _)| *size).collect(),
        });
        let dictionary = Some(dictionary).filter(|dictionary| !dictionary.is_empty());
        let buffers = dictionary.into_iter().chain(frames.iter().map(|(_, frame)| frame));
        Ok(buffers.fold(node, |node, buffer| node.with_buffer(buffer.clone(), Width::W8)))
    }

    fn forms(array: ArrayView<'_, Self>) -> Result<Vec<ArrayId>> {
        Ok(Vec::from_iter(array.slots().get(Slots::VALIDITY).map(|_| form::ZSTD_VALIDITY)))
    }

    fn deserialize(node: &Deserializer<'_>) -> Result<Array> {
        let Metadata { dictionary_size, frames } = node.protobuf()?;
        node.reserve(frames.iter().map(|size| size.bytes as usize).max().unwrap_or(0), 1)?;
        let (dictionary, first) =
            if dictionary_size == 0 { (Bytes::new(), 0) } else { (node.buffer(0)?, 1) };
        let frames = (first..).zip(frames).map(|(index, size)| Ok((size, node.buffer(index)?)));
        let data = ZstdData { dictionary, frames: frames.collect::<Result<_>>()? };
        node.build::<Self>(data, Slots::new().with_validity(node.validity_after(0)?))
    }

    fn nbytes(array: ArrayView<'_, Self>) -> usize {
        let ZstdData { dictionary, frames } = array.data();
        dictionary.len() + frames.iter().map(|(_, frame)| frame.len()).sum::<usize>()
    }

    fn reader<W: Word>(array: ArrayView<'_, Self>) -> Result<Option<Reader<W>>> {
        let data = array.data().clone();
        let pages =
            Pages::new(data.frames.iter().map(|(size, _)| size.bytes as usize / size_of::<W>()));
        let mut decompressor = data.decompressor()?;
        let decode =
            move |frame, out: &mut [W]| data.inflate(&mut decompressor, frame, cast_mut(out));
        pages.reader(&array, decode).map(Some)
    }

    fn decode(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Plain> {
        if array.dtype().is_number() {
            stream::decode(&array, rows)
        } else {
            decode_strings(array, rows)
        }
    }
}

impl ZstdData {
    fn decompressor(&self) -> Result<Decompressor<'static>> {
        Decompressor::with_dictionary(&self.dictionary).map_err(broken)
    }

    /// Decompresses a frame, which must fill `out` exactly.
    fn inflate(
        &self,
        decompressor: &mut Decompressor<'_>,
        frame: usize,
        out: &mut [u8],
    ) -> Result<()> {
        let written =
            decompressor.decompress_to_buffer(&self.frames[frame].1, out).map_err(broken)?;
        ensure!(written == out.len(), "a frame has {written} bytes, not {}", out.len());
        Ok(())
    }
}

fn broken(error: std::io::Error) -> Error {
    Error::invalid(error).context("broken zstd data")
}

fn decode_strings(array: ArrayView<'_, Zstd>, rows: Range<usize>) -> Result<Plain> {
    let (data, validity) = (array.data(), array.slice(rows.clone())?.validity()?);
    let first = rows.start - array.slice(0..rows.start)?.validity()?.null_count();
    let pages = Pages::new(data.frames.iter().map(|(size, _)| size.values as usize));
    let parts = pages.covering(first..first + rows.len() - validity.null_count())?;
    let size_of_frame = |frame: usize| data.frames[frame].0.bytes as usize;
    let total = parts.clone().map(|(frame, _)| size_of_frame(frame)).fold(0, usize::saturating_add);
    array.check_size(total, 1)?;

    // Each frame is inflated behind the rows so far, and its own rows then move down to join them.
    let (mut bytes, mut len, mut lengths) = (vec![0; total], 0, Vec::new());
    let mut decompressor = data.decompressor()?;
    for (frame, wanted) in parts {
        let content = &mut bytes[len..][..size_of_frame(frame)];
        data.inflate(&mut decompressor, frame, content)?;
        len += join_rows(content, wanted, &mut lengths)?;
    }
    bytes.truncate(len);
    let mut lengths = lengths.into_iter();
    let mut length_of = |row| validity.is_valid(row).then(|| lengths.next()).flatten().unwrap_or(0);
    let offsets = Offsets::from_lengths((0..rows.len()).map(|row| length_of(row) as usize))?;
    strings::assemble(&array, offsets, bytes, validity)
}

/// Moves the wanted rows of a frame to its start, without their lengths, and returns their size.
fn join_rows(content: &mut [u8], wanted: Range<usize>, lengths: &mut Vec<u32>) -> Result<usize> {
    let (mut read, mut written) = (0, 0);
    for row in 0..wanted.end {
        let Some((&length, rest)) = content[read..].split_first_chunk() else {
            bail!("a frame ends before its value {row}")
        };
        let length = u32::from_le_bytes(length) as usize;
        ensure!(length <= rest.len(), "a frame ends within its value {row}");
        read += size_of::<u32>() + length;
        if row >= wanted.start {
            content.copy_within(read - length..read, written);
            written += length;
            lengths.push(length as u32);
        }
    }
    Ok(written)
}
