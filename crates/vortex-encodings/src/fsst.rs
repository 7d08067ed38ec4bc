//! Each byte of a row's codes names a symbol of 1 to 8 bytes. Code 255 copies the byte after it.

use std::ops::Range;

use bytes::Bytes;
use fsst::{Compressor, ESCAPE_CODE};
use vortex_array_core::arrays::{OFFSETS, VarBin, slot_ptype};
use vortex_array_core::compute::{StringTest, stream};
use vortex_array_core::edition::form;
use vortex_array_core::{
    Array, ArrayId, ArrayView, Bitmap, DType, Deserializer, EncodeChild, Plain, Result, Serialized,
    Slots, VTable, Validity, Width, bail, ensure,
};

use crate::strings::{self, GROUP, LENGTHS, PieceWriter};

const SYMBOL: usize = 8;

/// `vortex.fsst`: strings as one-byte codes into a table of up to 255 symbols.
///
/// It reads the codes from a child or from a buffer, and writes the child, which every release takes.
#[derive(Clone, Copy, Debug)]
pub struct Fsst;

/// The symbols of an [`Fsst`] array.
#[derive(Debug)]
pub struct FsstData {
    /// Each symbol, padded to 8 bytes.
    symbols: Bytes,
    symbol_lengths: Bytes,
}

#[derive(Clone, PartialEq, prost::Message)]
struct Metadata {
    #[prost(uint32, tag = "1")]
    lengths_ptype: u32,
    #[prost(uint32, tag = "2")]
    offsets_ptype: u32,
}

impl Fsst {
    /// The slot of each row's codes, as a [`VarBin`] of byte strings. It has the validity.
    pub const CODES: &str = "codes";
    /// The slot of each row's decoded length.
    pub const LENGTHS: &str = LENGTHS;

    /// Learns symbols from strings and encodes them. `child` may narrow the offsets and the lengths.
    ///
    /// # Errors
    ///
    /// If the rows are not strings, or `child` fails.
    pub fn encode(plain: &Plain, child: EncodeChild<'_>) -> Result<Array> {
        let rows = strings::rows(plain)?;
        let compressor = Compressor::train(&rows);
        let (mut codes, mut ends) = (Vec::new(), vec![0]);
        compressor
            .compress_bulk_into::<{ Compressor::DEFAULT_BULK_LANES }>(&rows, &mut codes, &mut ends);
        codes.shrink_to_fit();
        // A row takes at most two codes for each of its fewer than 2^31 bytes.
        let offsets = Plain::primitive(ends.into_iter().map(|end| end as u32).collect());

        let slots = Slots::new().with(OFFSETS, child(OFFSETS, offsets)?);
        let slots = slots.with_validity(plain.validity_child(child)?);
        let codes =
            Array::new::<VarBin>(codes_dtype(plain.dtype()), plain.len(), codes.into(), slots)?;
        let symbols = compressor.symbol_table().iter();
        let data = FsstData {
            symbols: symbols.flat_map(|symbol| symbol.to_u64().to_le_bytes()).collect(),
            symbol_lengths: compressor.symbol_lengths().to_vec().into(),
        };
        let slots = Slots::new().with(Self::CODES, codes);
        let slots = slots.with(LENGTHS, child(LENGTHS, strings::lengths(&rows))?);
        Array::new::<Self>(plain.dtype().clone(), plain.len(), data, slots)
    }
}

impl VTable for Fsst {
    const ID: ArrayId = ArrayId::new("vortex.fsst");
    type Data = FsstData;

    fn validate(array: ArrayView<'_, Self>) -> Result<()> {
        strings::check_dtype(array.dtype())?;
        let FsstData { symbols, symbol_lengths } = array.data();
        let (bytes, count) = (symbols.len(), symbol_lengths.len());
        ensure!(
            count <= ESCAPE_CODE.into() && bytes == SYMBOL * count,
            "{bytes} bytes for {count} symbols"
        );
        ensure!(
            symbol_lengths.iter().all(|&len| usize::from(len) <= SYMBOL),
            "a symbol is too long"
        );
        array.check_slot(Self::CODES, &codes_dtype(array.dtype()), array.len())?;
        array.check_integer_slot(LENGTHS, array.len()).map(drop)
    }

    fn serialize(array: ArrayView<'_, Self>) -> Result<Serialized> {
        let metadata = Metadata { lengths_ptype: slot_ptype(&array, LENGTHS)?, offsets_ptype: 0 };
        Ok(Serialized::of(&array)
            .with_protobuf(&metadata)
            .with_buffer(array.data().symbols.clone(), Width::W64)
            .with_buffer(array.data().symbol_lengths.clone(), Width::W8))
    }

    fn deserialize(node: &Deserializer<'_>) -> Result<Array> {
        let Metadata { lengths_ptype, offsets_ptype } = node.protobuf()?;
        let (dtype, len) = (codes_dtype(node.dtype()), node.rows());
        let (codes, lengths) = if node.buffer_count() == 2 {
            node.expect_children(2)?;
            (node.child(0, &dtype, len)?, node.primitive_child(1, lengths_ptype, len)?)
        } else {
            node.note_form(form::FSST_CODES_BUFFER);
            let slots = Slots::new()
                .with(OFFSETS, node.primitive_child(1, offsets_ptype, len + 1)?)
                .with_validity(node.validity_after(2)?);
            let codes = Array::new::<VarBin>(dtype, len, node.buffer(2)?, slots)?;
            (codes, node.primitive_child(0, lengths_ptype, len)?)
        };
        let data = FsstData { symbols: node.buffer(0)?, symbol_lengths: node.buffer(1)? };
        node.build::<Self>(data, Slots::new().with(Self::CODES, codes).with(LENGTHS, lengths))
    }

    fn nbytes(array: ArrayView<'_, Self>) -> usize {
        array.data().symbols.len() + array.data().symbol_lengths.len()
    }

    fn validity(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Validity> {
        array.slot(Self::CODES)?.slice(rows)?.validity()
    }

    fn decode(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Plain> {
        let (codes, lengths) =
            (array.slot(Self::CODES)?, array.slot(LENGTHS)?.slice(rows.clone())?);
        let Some(stored) = codes.view::<VarBin>() else {
            return expand_rows(array, &codes.slice(rows)?.decode()?, &lengths.decode()?);
        };
        // The codes of neighbouring rows lie together, so only the two outer offsets are needed.
        let mut bounds = stored.slot(OFFSETS)?.reader::<i64>()?;
        let span = bounds.get(rows.start)? as usize..bounds.get(rows.end)? as usize;
        let Some(bytes) = stored.data().get(span.clone()) else {
            bail!("codes {span:?} are out of bounds")
        };
        expand(array, bytes, &lengths.decode()?, codes.slice(rows)?.validity()?)
    }

    fn take(array: ArrayView<'_, Self>, indices: &[usize]) -> Result<Plain> {
        if indices.len() > array.len() / 2 {
            return stream::take(&array, indices);
        }
        let [codes, lengths] = [Self::CODES, LENGTHS].map(|name| array.slot(name)?.take(indices));
        expand_rows(array, &codes?, &lengths?)
    }

    fn select_strings(
        array: ArrayView<'_, Self>,
        rows: Range<usize>,
        test: StringTest<'_>,
    ) -> Result<Bitmap> {
        let StringTest::Equal(wanted) = test else {
            return stream::select_strings(&array, rows, test);
        };
        let (codes, data) = (array.slot(Self::CODES)?.slice(rows)?.decode()?, array.data());
        let (codes, start) = (codes.strings()?, Start::new(data, wanted));
        Ok(codes.iter().map(|codes| start.may_be(codes) && data.spells(codes, wanted)).collect())
    }
}

fn codes_dtype(dtype: &DType) -> DType {
    DType::Binary(dtype.nullability())
}

fn expand_rows(array: ArrayView<'_, Fsst>, codes: &Plain, lengths: &Plain) -> Result<Plain> {
    let strings = codes.strings()?;
    expand(array, &strings.bytes()[strings.offsets().span()], lengths, codes.validity().clone())
}

/// Decodes the codes of rows whose lengths and validity are given.
fn expand(
    array: ArrayView<'_, Fsst>,
    codes: &[u8],
    lengths: &Plain,
    validity: Validity,
) -> Result<Plain> {
    let offsets = strings::offsets_of(&array, lengths)?;
    let bytes = PieceWriter::collect(offsets.span().end, |out| array.data().expand(codes, out))?;
    strings::assemble(&array, offsets, bytes, validity)
}

/// The first bytes of a wanted string. Most rows differ from it within their first few codes, but
/// at places that no branch predictor can learn.
struct Start {
    wanted: [u8; Self::CODES * SYMBOL],
    /// Each code's symbol, the mask of its bytes, and their number.
    symbols: [(u64, u64, u8); 256],
}

impl Start {
    const CODES: usize = 3;

    fn new(data: &FsstData, whole: &[u8]) -> Self {
        let (mut wanted, mut symbols) = ([0; Self::CODES * SYMBOL], [(0, 0, 0); 256]);
        wanted.iter_mut().zip(whole).for_each(|(to, from)| *to = *from);
        let known = data.symbols.as_chunks().0.iter().zip(&data.symbol_lengths[..]);
        for (entry, (&symbol, &len)) in symbols.iter_mut().zip(known) {
            let mask = u64::MAX.unbounded_shr(64 - 8 * u32::from(len));
            *entry = (u64::from_le_bytes(symbol), mask, len);
        }
        Self { wanted, symbols }
    }

    /// Whether a row is worth comparing in full.
    #[inline(always)]
    fn may_be(&self, codes: &[u8]) -> bool {
        let Some(first) = codes.first_chunk::<{ Self::CODES }>() else { return true };
        let (mut differences, mut position, mut has_escape) = (0, 0, false);
        for &code in first {
            let (symbol, mask, len) = self.symbols[usize::from(code)];
            let wanted = self.wanted[position..].first_chunk().copied().unwrap_or_default();
            differences |= (u64::from_le_bytes(wanted) ^ symbol) & mask;
            position += usize::from(len);
            has_escape |= code == ESCAPE_CODE;
        }
        (differences == 0) | has_escape
    }
}

impl FsstData {
    /// Whether a row's codes stand for these bytes.
    #[inline]
    fn spells(&self, mut codes: &[u8], mut wanted: &[u8]) -> bool {
        loop {
            let piece;
            (piece, codes) = match codes {
                [] => return wanted.is_empty(),
                [ESCAPE_CODE, byte, rest @ ..] => (std::slice::from_ref(byte), rest),
                [code, rest @ ..] => {
                    let Some(&len) = self.symbol_lengths.get(usize::from(*code)) else {
                        return false;
                    };
                    (&self.symbols[SYMBOL * usize::from(*code)..][..len.into()], rest)
                }
            };
            // So few bytes are not worth a call of `memcmp`.
            if piece.len() > wanted.len() || piece.iter().zip(wanted).any(|(a, b)| a != b) {
                return false;
            }
            wanted = &wanted[piece.len()..];
        }
    }

    /// Writes the bytes that codes stand for. The crate's decoder panics on broken codes.
    #[inline(always)]
    fn expand(&self, mut codes: &[u8], out: &mut PieceWriter<'_, SYMBOL>) -> Result<()> {
        // A code without a symbol gives no bytes, and so fails the check of the total.
        let (mut symbols, mut lengths) = ([[0; SYMBOL]; 256], [0; 256]);
        symbols.as_flattened_mut()[..self.symbols.len()].copy_from_slice(&self.symbols);
        lengths[..self.symbol_lengths.len()].copy_from_slice(&self.symbol_lengths);
        let piece = |code: u8| (&symbols[usize::from(code)], lengths[usize::from(code)]);

        loop {
            while let Some((&group, rest)) = codes.split_first_chunk::<GROUP>()
                && !has_escape(group)
            {
                out.push_group(&group, piece)?;
                codes = rest;
            }
            codes = loop {
                match codes {
                    [] => return Ok(()),
                    [ESCAPE_CODE] => bail!("the codes end in an escape"),
                    [ESCAPE_CODE, byte, rest @ ..] => {
                        out.push(&u64::from(*byte).to_le_bytes(), 1)?;
                        break rest;
                    }
                    [code, rest @ ..] => {
                        let (symbol, len) = piece(*code);
                        out.push(symbol, len)?;
                        codes = rest;
                    }
                }
            };
        }
    }
}

/// Whether one of eight codes is 255: only then does adding 1 to its low bits reach a set top bit.
#[inline(always)]
fn has_escape(group: [u8; GROUP]) -> bool {
    const ONES: u64 = u64::MAX / 255;
    let codes = u64::from_le_bytes(group);
    ((codes & (0x7f * ONES)) + ONES) & codes & (0x80 * ONES) != 0
}
