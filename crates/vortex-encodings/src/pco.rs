//! The valid rows, in Pco's wrapped format: a header, then chunks, each of metadata and pages.

use bytes::Bytes;
use half::slice::HalfBitsSliceExt;
use pco::data_types::Number;
use pco::errors::PcoError;
use pco::metadata::{ChunkMeta, DeltaEncoding, Mode};
use pco::wrapped::{FileCompressor, FileDecompressor};
use pco::{ChunkConfig, PagingSpec};
use vortex_array_core::edition::form;
use vortex_array_core::word::{Native, cast, cast_mut};
use vortex_array_core::{
    Array, ArrayId, ArrayView, DType, Deserializer, EncodeChild, Error, PType, Plain, Reader,
    Result, Serialized, Slots, VTable, Width, Word, bail, ensure,
};

use crate::pages::{Pages, valid_rows};

/// The values that share one model.
const CHUNK_VALUES: usize = 1 << 18;
/// The values that are decoded together.
const PAGE_VALUES: usize = 1 << 14;
/// The header of format 3. Format 4 only adds kinds of chunk, so chunks of the other kinds are both.
const FORMAT_3: [u8; 1] = [3];
/// Twice the largest window that Pco's encoder uses. Each page allocates one.
const MAX_WINDOW_LOG: u32 = 16;

/// `vortex.pco`: integers or floats under Pco's binning and entropy coding.
#[derive(Clone, Copy, Debug)]
pub struct Pco;

/// The chunks and pages of a [`Pco`] array.
#[derive(Clone, Debug)]
pub struct PcoData {
    metadata: Metadata,
    /// Each chunk's metadata, then each page.
    buffers: Vec<Bytes>,
}

#[derive(Clone, PartialEq, prost::Message)]
struct Metadata {
    #[prost(bytes, tag = "1")]
    header: Vec<u8>,
    #[prost(message, repeated, tag = "2")]
    chunks: Vec<Chunk>,
}

#[derive(Clone, PartialEq, prost::Message)]
struct Chunk {
    #[prost(message, repeated, tag = "1")]
    pages: Vec<Page>,
}

#[derive(Clone, PartialEq, prost::Message)]
struct Page {
    #[prost(uint32, tag = "1")]
    values: u32,
}

/// Evaluates an expression with a type name bound to the Rust type of a primitive, and `$half` for
/// the one that has none.
macro_rules! with_number {
    ($ptype:expr, $number:ident => $body:expr, F16 => $half:expr) => {
        with_number!(@arms $ptype, $number, $body, $half,
            U8 u8, U16 u16, U32 u32, U64 u64, I8 i8, I16 i16, I32 i32, I64 i64, F32 f32, F64 f64)
    };
    (@arms $ptype:expr, $number:ident, $body:expr, $half:expr, $($variant:ident $type:ty),+) => {
        match $ptype {
            $(PType::$variant => {
                type $number = $type;
                $body
            })+
            PType::F16 => $half,
        }
    };
}

impl Pco {
    /// Compresses integers or floats of 16 bits or more, in format 3, which every release with Pco
    /// reads.
    ///
    /// # Errors
    ///
    /// If the rows are anything else, or `child` fails on the validity.
    pub fn encode(plain: &Plain, child: EncodeChild<'_>) -> Result<Array> {
        let (ptype, valid) = (ptype_of(plain.dtype())?, valid_rows(plain)?);
        let bytes = &valid.words()?.bytes()[..];
        let data = with_number!(ptype, T => compress::<T>(cast(bytes)), F16 => {
            compress(cast::<u8, u16>(bytes).reinterpret_cast::<half::f16>())
        });
        let slots = Slots::new().with_validity(plain.validity_child(child)?);
        Array::new::<Self>(plain.dtype().clone(), plain.len(), data?, slots)
    }
}

impl PcoData {
    /// The bytes of the chunks' metadata, which barely grow with the number of rows.
    pub fn model_bytes(&self) -> usize {
        self.buffers.iter().take(self.metadata.chunks.len()).map(Bytes::len).sum()
    }
}

fn compress<T: Number>(values: &[T]) -> Result<PcoData> {
    let config = ChunkConfig::default().with_paging_spec(PagingSpec::EqualPagesUpTo(PAGE_VALUES));
    let (mut chunks, mut buffers, mut pages) = (Vec::new(), Vec::new(), Vec::new());
    for values in values.chunks(CHUNK_VALUES) {
        let mut chunk =
            FileCompressor::default().chunk_compressor(values, &config).map_err(failed)?;
        ensure!(is_format_3(chunk.meta()), "Pco chose a kind of chunk that format 3 lacks");
        buffers.push(chunk.write_meta(Vec::new()).map_err(failed)?.into());
        let counts = chunk.n_per_page();
        for page in 0..counts.len() {
            pages.push(chunk.write_page(page, Vec::new()).map_err(failed)?.into());
        }
        chunks.push(Chunk {
            pages: counts.iter().map(|&count| Page { values: count as u32 }).collect(),
        });
    }
    buffers.append(&mut pages);
    Ok(PcoData { metadata: Metadata { header: FORMAT_3.into(), chunks }, buffers })
}

fn is_format_3(chunk: &ChunkMeta) -> bool {
    use DeltaEncoding::{Consecutive, Lookback, NoOp};
    use Mode::{Classic, FloatMult, FloatQuant, IntMult};
    matches!(chunk.mode, Classic | IntMult(_) | FloatMult(_) | FloatQuant(_))
        && matches!(chunk.delta_encoding, NoOp | Consecutive { .. } | Lookback { .. })
}

impl VTable for Pco {
    const ID: ArrayId = ArrayId::new("vortex.pco");
    type Data = PcoData;

    fn validate(array: ArrayView<'_, Self>) -> Result<()> {
        let PcoData { metadata, buffers } = array.data();
        let needed: usize = metadata.chunks.iter().map(|chunk| 1 + chunk.pages.len()).sum();
        ensure!(buffers.len() == needed, "{} buffers, not {needed}", buffers.len());
        ptype_of(array.dtype()).map(drop)
    }

    fn serialize(array: ArrayView<'_, Self>) -> Result<Serialized> {
        let PcoData { metadata, buffers } = array.data();
        let node = Serialized::of(&array).with_protobuf(metadata);
        Ok(buffers.iter().fold(node, |node, buffer| node.with_buffer(buffer.clone(), Width::W8)))
    }

    fn forms(array: ArrayView<'_, Self>) -> Result<Vec<ArrayId>> {
        let format_4 = array.data().metadata.header[..] > FORMAT_3[..];
        let validity = array.slots().get(Slots::VALIDITY).map(|_| form::PCO_VALIDITY);
        Ok(validity.into_iter().chain(format_4.then_some(form::PCO_FORMAT_4)).collect())
    }

    fn deserialize(node: &Deserializer<'_>) -> Result<Array> {
        let metadata = node.protobuf::<Metadata>()?;
        let pages = metadata.chunks.iter().flat_map(|chunk| &chunk.pages);
        let largest = pages.map(|page| page.values as usize).max();
        node.reserve(largest.unwrap_or(0), node.dtype().min_row_bytes())?;
        let buffers = (0..node.buffer_count()).map(|index| node.buffer(index));
        let data = PcoData { metadata, buffers: buffers.collect::<Result<_>>()? };
        node.build::<Self>(data, Slots::new().with_validity(node.validity_after(0)?))
    }

    fn nbytes(array: ArrayView<'_, Self>) -> usize {
        array.data().buffers.iter().map(Bytes::len).sum()
    }

    fn reader<W: Word>(array: ArrayView<'_, Self>) -> Result<Option<Reader<W>>> {
        fn native<W: Word, T: Native>(out: &mut [W]) -> &mut [T] {
            cast_mut(out)
        }
        with_number!(ptype_of(array.dtype())?, T => reader(array, native::<W, T>), F16 => {
            reader::<W, half::f16>(array, |out| native::<W, u16>(out).reinterpret_cast_mut())
        })
        .map(Some)
    }
}

/// A reader that decodes pages as `T`, which `view` shows words as.
fn reader<W: Word, T: Number>(
    array: ArrayView<'_, Pco>,
    view: fn(&mut [W]) -> &mut [T],
) -> Result<Reader<W>> {
    let PcoData { metadata, buffers } = array.data().clone();
    let (file, _) = FileDecompressor::new(&metadata.header[..]).map_err(failed)?;
    let chunks = metadata.chunks.iter().enumerate();
    let (chunk_of, counts): (Vec<_>, Vec<_>) = chunks
        .flat_map(|(index, chunk)| {
            chunk.pages.iter().map(move |page| (index, page.values as usize))
        })
        .unzip();
    let mut kept = None;
    Pages::new(counts).reader(&array, move |page, out| {
        let index = chunk_of[page];
        let chunk = match kept.take() {
            Some((kept_index, chunk)) if kept_index == index => chunk,
            _ => {
                check_dictionary::<T>(&buffers[index])?;
                let (chunk, _) =
                    file.chunk_decompressor::<T, _>(&buffers[index][..]).map_err(failed)?;
                check_window(chunk.meta())?;
                chunk
            }
        };
        let (_, chunk) = kept.insert((index, chunk));
        let bytes = &buffers[metadata.chunks.len() + page][..];
        let mut page = chunk.page_decompressor(bytes, out.len()).map_err(failed)?;
        page.read(view(out)).map(drop).map_err(failed)
    })
}

/// Pco allocates a chunk's dictionary before it reads it, so its stated size is checked first.
fn check_dictionary<T>(chunk: &[u8]) -> Result<()> {
    const DICTIONARY_MODE: u32 = 4;
    let head = u32::from_le_bytes(std::array::from_fn(|at| chunk.get(at).copied().unwrap_or(0)));
    let (mode, entries) = (head & 0xf, (head >> 4) as usize % (1 << 25));
    let fits = mode != DICTIONARY_MODE || entries * size_of::<T>() <= chunk.len();
    ensure!(fits, "a Pco chunk of {} bytes has a dictionary of {entries} values", chunk.len());
    Ok(())
}

fn check_window(chunk: &ChunkMeta) -> Result<()> {
    if let DeltaEncoding::Lookback { config, .. } = &chunk.delta_encoding {
        let log = config.window_n_log;
        ensure!(log <= MAX_WINDOW_LOG, "a Pco window of 2^{log} values is too large");
    }
    Ok(())
}

fn ptype_of(dtype: &DType) -> Result<PType> {
    let DType::Primitive(ptype, _) = dtype else { bail!("{dtype} is no primitive") };
    Ok(*ptype)
}

fn failed(error: PcoError) -> Error {
    Error::invalid(error)
}
