//! Row `i` joins the tokens that `codes[offsets[i]..offsets[i + 1]]` name.

use std::ops::Range;
use std::sync::OnceLock;

use bytes::Bytes;
use vortex_array_core::arrays::{OFFSETS, decode_offsets, slot_ptype, take_offsets};
use vortex_array_core::compute::StringTest;
use vortex_array_core::compute::stream::{self, take_validity};
use vortex_array_core::{
    Array, ArrayId, ArrayView, Bitmap, Deserializer, Interval, Plain, Result, Serialized, Slots,
    VTable, Validity, Width, blocks, ensure,
};

use crate::codes::{are_below, position};
use crate::strings::{self, GROUP, LENGTHS, PieceWriter};

const TOKEN: usize = 16;
const MAX_TOKENS: usize = 1 << 16;

/// `vortex.onpair`: strings as codes into a dictionary of up to 65,536 tokens of up to 16 bytes.
#[derive(Clone, Copy, Debug)]
pub struct OnPair;

/// The tokens of an [`OnPair`] array.
#[derive(Debug)]
pub struct OnPairData {
    bytes: Bytes,
    table: OnceLock<Result<Table>>,
}

/// The tokens at a fixed stride.
#[derive(Debug)]
struct Table {
    tokens: Vec<[u8; TOKEN]>,
    lengths: Vec<u8>,
}

#[derive(Clone, PartialEq, prost::Message)]
struct Metadata {
    #[prost(uint32, tag = "1")]
    lengths_ptype: u32,
    #[prost(uint32, tag = "3")]
    token_count: u32,
    #[prost(uint64, tag = "4")]
    code_count: u64,
    #[prost(uint32, tag = "5")]
    token_offsets_ptype: u32,
    #[prost(uint32, tag = "6")]
    codes_ptype: u32,
    #[prost(uint32, tag = "7")]
    offsets_ptype: u32,
}

impl OnPair {
    /// The slot of each token's position in the dictionary's bytes.
    pub const TOKEN_OFFSETS: &str = "token_offsets";
    /// The slot of the codes of all rows.
    pub const CODES: &str = "codes";
    /// The slot of each row's decoded length.
    pub const LENGTHS: &str = LENGTHS;

    /// Learns up to `2^code_bits` tokens from strings and encodes them. `child` may narrow the
    /// integers of every slot.
    ///
    /// # Errors
    ///
    /// If the rows are not strings, `code_bits` is not within 9 to 16, or `child` fails.
    #[cfg(feature = "onpair")]
    pub fn encode(plain: &Plain, code_bits: u8, child: crate::EncodeChild<'_>) -> Result<Array> {
        // Learning is slower than encoding, and gains little from more bytes than these.
        const TRAINING_BYTES_PER_TOKEN: usize = 64;
        let Ok(max_dict_bits) = onpair::MaxDictBits::new(code_bits) else {
            vortex_array_core::bail!("codes of {code_bits} bits are not within 9 to 16")
        };
        let (rows, bytes) = (strings::rows(plain)?, plain.strings()?.offsets().span().len());
        let share = ((TRAINING_BYTES_PER_TOKEN << code_bits) as f64 / bytes as f64).min(0.5);
        let threshold = onpair::Threshold::new(share).map_err(vortex_array_core::Error::invalid)?;
        let config = onpair::Config { max_dict_bits, threshold, ..onpair::DEFAULT_CONFIG };
        let (tokens, codes, offsets) =
            onpair::compress_rows::<_, u32>(&rows[..], config).into_raw();
        let (bytes, token_offsets) = tokens.into_raw();
        let slots = Slots::new()
            .with(Self::TOKEN_OFFSETS, child(Self::TOKEN_OFFSETS, Plain::primitive(token_offsets))?)
            .with(Self::CODES, child(Self::CODES, Plain::primitive(codes))?)
            .with(OFFSETS, child(OFFSETS, Plain::primitive(offsets))?)
            .with(LENGTHS, child(LENGTHS, strings::lengths(&rows))?)
            .with_validity(plain.validity_child(child)?);
        let data = OnPairData { bytes: bytes.into(), table: OnceLock::new() };
        Array::new::<Self>(plain.dtype().clone(), plain.len(), data, slots)
    }
}

impl VTable for OnPair {
    const ID: ArrayId = ArrayId::new("vortex.onpair");
    type Data = OnPairData;

    fn validate(array: ArrayView<'_, Self>) -> Result<()> {
        strings::check_dtype(array.dtype())?;
        let bounds = array.slot(Self::TOKEN_OFFSETS)?.len();
        ensure!((1..=MAX_TOKENS + 1).contains(&bounds), "{bounds} token offsets are out of range");
        array.check_integer_slot(Self::TOKEN_OFFSETS, bounds)?;
        array.check_integer_slot(Self::CODES, array.slot(Self::CODES)?.len())?;
        array.check_integer_slot(OFFSETS, array.len() + 1)?;
        array.check_integer_slot(LENGTHS, array.len()).map(drop)
    }

    fn serialize(array: ArrayView<'_, Self>) -> Result<Serialized> {
        let metadata = Metadata {
            lengths_ptype: slot_ptype(&array, LENGTHS)?,
            token_count: array.slot(Self::TOKEN_OFFSETS)?.len() as u32 - 1,
            code_count: array.slot(Self::CODES)?.len() as u64,
            token_offsets_ptype: slot_ptype(&array, Self::TOKEN_OFFSETS)?,
            codes_ptype: slot_ptype(&array, Self::CODES)?,
            offsets_ptype: slot_ptype(&array, OFFSETS)?,
        };
        let bytes = array.data().bytes.clone();
        Ok(Serialized::of(&array).with_protobuf(&metadata).with_buffer(bytes, Width::W64))
    }

    fn deserialize(node: &Deserializer<'_>) -> Result<Array> {
        let meta = node.protobuf::<Metadata>()?;
        let (bounds, codes) = (meta.token_count as usize + 1, meta.code_count as usize);
        let slots = Slots::new()
            .with(Self::TOKEN_OFFSETS, node.primitive_child(0, meta.token_offsets_ptype, bounds)?)
            .with(Self::CODES, node.primitive_child(1, meta.codes_ptype, codes)?)
            .with(OFFSETS, node.primitive_child(2, meta.offsets_ptype, node.rows() + 1)?)
            .with(LENGTHS, node.primitive_child(3, meta.lengths_ptype, node.rows())?)
            .with_validity(node.validity_after(4)?);
        node.build::<Self>(OnPairData { bytes: node.buffer(0)?, table: OnceLock::new() }, slots)
    }

    fn nbytes(array: ArrayView<'_, Self>) -> usize {
        array.data().bytes.len()
    }

    fn decode(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Plain> {
        let lengths = array.slot(LENGTHS)?.slice(rows.clone())?.decode()?;
        let (mut bounds, count) =
            (array.slot(OFFSETS)?.reader::<i64>()?, array.slot(Self::CODES)?.len());
        let span = bounds.get(rows.start)? as usize..bounds.get(rows.end)? as usize;
        ensure!(span.start <= span.end && span.end <= count, "codes {span:?} are out of bounds");
        let mut codes = array.slot(Self::CODES)?.reader::<i16>()?;
        expand(array, &lengths, array.slice(rows)?.validity()?, |table, out| {
            blocks(span).try_for_each(|block| table.expand(codes.block(block)?, out))
        })
    }

    fn take(array: ArrayView<'_, Self>, indices: &[usize]) -> Result<Plain> {
        if indices.len() > array.len() / 4 {
            return stream::take(&array, indices);
        }
        let codes = array.slot(Self::CODES)?;
        let spans = take_offsets(array.slot(OFFSETS)?, indices, codes.len())?;
        array.check_size(
            spans.iter().map(Range::len).fold(0, usize::saturating_add),
            size_of::<usize>(),
        )?;
        let codes = codes.take(&spans.into_iter().flatten().collect::<Vec<_>>())?;
        let codes = codes.words()?.to_buffer::<i16>(true);
        let lengths = array.slot(LENGTHS)?.take(indices)?;
        expand(array, &lengths, take_validity(&array, indices)?, |table, out| {
            table.expand(&codes, out)
        })
    }

    /// Only the rows that are as long as the wanted one are decoded.
    fn select_strings(
        array: ArrayView<'_, Self>,
        rows: Range<usize>,
        test: StringTest<'_>,
    ) -> Result<Bitmap> {
        let StringTest::Equal(wanted) = test else {
            return stream::select_strings(&array, rows, test);
        };
        let length = Interval::point((wanted.len() as u64).into());
        let candidates = array.slot(LENGTHS)?.slice(rows.clone())?.select(Some(length))?;
        if candidates.count_ones() > rows.len() / 8 {
            return stream::select_strings(&array, rows, test);
        }
        let found = array.slice(rows.clone())?.filter(&candidates)?;
        let equal = candidates.ones().zip(found.strings()?.iter()).filter(|(_, it)| *it == wanted);
        Ok(Bitmap::from_ranges(equal.map(|(row, _)| row..row + 1), rows.len()))
    }
}

/// The rows that `write` makes of the table, whose lengths and validity are given.
fn expand(
    array: ArrayView<'_, OnPair>,
    lengths: &Plain,
    validity: Validity,
    write: impl FnOnce(&Table, &mut PieceWriter<'_, TOKEN>) -> Result<()>,
) -> Result<Plain> {
    let table =
        array.data().table.get_or_init(|| Table::new(array)).as_ref().map_err(Clone::clone)?;
    let offsets = strings::offsets_of(&array, lengths)?;
    let bytes = PieceWriter::collect(offsets.span().end, |out| write(table, out))?;
    strings::assemble(&array, offsets, bytes, validity)
}

impl Table {
    fn new(array: ArrayView<'_, OnPair>) -> Result<Self> {
        let (bounds, bytes) = (array.slot(OnPair::TOKEN_OFFSETS)?, &array.data().bytes);
        let codes = array.slot(OnPair::CODES)?;
        if codes.width() > Width::W16
            && let Some(used) = codes.min_max_of(None)?
        {
            ensure!(used.min() >= 0 && used.max() < MAX_TOKENS as i128, "a code is over 16 bits");
        }
        let (offsets, span) = decode_offsets(bounds, 0..bounds.len() - 1, bytes.len())?;
        let (mut tokens, mut lengths) = (vec![[0; TOKEN]; offsets.len()], Vec::new());
        for (token, range) in tokens.iter_mut().zip(offsets.ranges()) {
            // With no empty token, the decoded size bounds the number of codes that are read.
            ensure!((1..=TOKEN).contains(&range.len()), "a token has {} bytes", range.len());
            lengths.push(range.len() as u8);
            token[..range.len()].copy_from_slice(&bytes[span.start..][range]);
        }
        Ok(Self { tokens, lengths })
    }

    /// There are at most 65,536 tokens, so every code fits 16 bits.
    fn expand(&self, codes: &[i16], out: &mut PieceWriter<'_, TOKEN>) -> Result<()> {
        let (tokens, count) = (&self.tokens[..], self.tokens.len());
        let lengths = &self.lengths[..count];
        ensure!(codes.is_empty() || are_below(codes, count), "a code is not within {count} tokens");
        let piece = |code: i16| (&tokens[position(code)], lengths[position(code)]);
        let (groups, rest) = codes.as_chunks::<GROUP>();
        groups.iter().try_for_each(|group| out.push_group(group, piece))?;
        rest.iter().map(|&code| piece(code)).try_for_each(|(token, len)| out.push(token, len))
    }
}
