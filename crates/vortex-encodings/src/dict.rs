//! `row[i] = values[codes[i]]`

use std::ops::Range;

use vortex_array_core::arrays::slot_ptype;
use vortex_array_core::compute::{StringTest, stream};
use vortex_array_core::edition::form;
use vortex_array_core::{
    Array, ArrayId, ArrayView, BLOCK, Bitmap, DType, Deserializer, Interval, PType, Plain, Reader,
    Result, Scalar, Serialized, Slots, Sum, VTable, Validity, Width, Word, ensure, i256, with_word,
};

use crate::codes::{Codes, are_below, check_codes, check_look_ups, code_width, position};
use crate::{Constant, weights};

const CODES: &str = "codes";
const VALUES: &str = "values";

/// `vortex.dict`: each row is the position of its value in a dictionary. It is null if the code or
/// the value is.
#[derive(Clone, Copy, Debug)]
pub struct Dict;

#[derive(Clone, PartialEq, prost::Message)]
struct DictMetadata {
    #[prost(uint32, tag = "1")]
    value_count: u32,
    #[prost(uint32, tag = "2")]
    codes_ptype: u32,
    /// If absent, the codes are as nullable as the array, which is all that the oldest readers know.
    #[prost(bool, optional, tag = "3")]
    nullable_codes: Option<bool>,
}

impl Dict {
    /// The slot of each row's position in the dictionary.
    pub const CODES: &str = CODES;
    /// The slot of the dictionary.
    pub const VALUES: &str = VALUES;

    /// An array with the dtype of `values`.
    ///
    /// # Errors
    ///
    /// If the codes are no integers, or are nullable while the values are not.
    pub fn array(codes: Array, values: Array) -> Result<Array> {
        let (dtype, len) = (values.dtype().clone(), codes.len());
        Array::new::<Self>(dtype, len, (), Slots::new().with(CODES, codes).with(VALUES, values))
    }
}

impl VTable for Dict {
    const ID: ArrayId = ArrayId::new("vortex.dict");
    type Data = ();

    fn validate(array: ArrayView<'_, Self>) -> Result<()> {
        let codes = array.slot(CODES)?.dtype();
        let suits = codes.is_integer() && (array.dtype().is_nullable() || !codes.is_nullable());
        ensure!(suits, "{codes} cannot be the codes of {}", array.dtype());
        check_look_ups(array.check_slot(CODES, codes, array.len())?)?;
        let count = array.slot(VALUES)?.len();
        ensure!(u32::try_from(count).is_ok(), "a dictionary cannot have {count} values");
        array.check_slot(VALUES, array.dtype(), count).map(drop)
    }

    fn serialize(array: ArrayView<'_, Self>) -> Result<Serialized> {
        let nullable = array.slot(CODES)?.dtype().is_nullable();
        Ok(Serialized::of(&array).with_protobuf(&DictMetadata {
            value_count: array.slot(VALUES)?.len() as u32,
            codes_ptype: slot_ptype(&array, CODES)?,
            nullable_codes: (nullable != array.dtype().is_nullable()).then_some(nullable),
        }))
    }

    fn forms(array: ArrayView<'_, Self>) -> Result<Vec<ArrayId>> {
        let null_decimals =
            array.dtype().decimal().is_some() && array.slot(CODES)?.validity()?.null_count() > 0;
        Ok(Vec::from_iter(null_decimals.then_some(form::NULL_DECIMAL_CODES)))
    }

    fn deserialize(node: &Deserializer<'_>) -> Result<Array> {
        let DictMetadata { value_count, codes_ptype, nullable_codes } = node.protobuf()?;
        let nullability = nullable_codes.map_or(node.dtype().nullability(), Into::into);
        let codes = DType::Primitive(PType::from_wire(codes_ptype)?, nullability);
        node.expect_children(2)?;
        node.reserve(value_count as usize, node.dtype().min_row_bytes().max(size_of::<usize>()))?;
        Self::array(
            node.child(0, &codes, node.rows())?,
            node.child(1, node.dtype(), value_count as usize)?,
        )
    }

    fn validity(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Validity> {
        let codes = array.slot(CODES)?.slice(rows)?;
        let values = array.slot(VALUES)?.validity()?;
        if values.bitmap().is_none() {
            return codes.validity();
        }
        let (indices, valid) = indices(&array, &codes.decode()?)?;
        Ok(valid.and(&values.take(&indices)))
    }

    fn reader<W: Word>(array: ArrayView<'_, Self>) -> Result<Option<Reader<W>>> {
        let (values, count) = (array.slot(VALUES)?, array.slot(VALUES)?.len());
        values.check_size(count, size_of::<W>())?;
        let mut values = values.reader::<W>()?;
        let mut codes = Codes::new(array.slot(CODES)?)?;
        // One value may cost a block, so this many add at most an eighth to decoding all of them.
        let mut lone_reads = count / (8 * BLOCK);
        Ok(Some(Reader::new(move |start, out| match out {
            [only] if lone_reads > 0 => {
                lone_reads -= 1;
                *only = codes.position(start, count)?.map_or(Ok(W::ZERO), |at| values.get(at))?;
                Ok(())
            }
            _ => codes.look_up(values.all()?, start, out),
        })))
    }

    fn decode(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Plain> {
        if array.dtype().is_number() {
            return stream::decode(&array, rows);
        }
        array.check_size(rows.len(), size_of::<usize>())?;
        look_up(&array, &array.slot(CODES)?.slice(rows)?.decode()?)
    }

    fn take(array: ArrayView<'_, Self>, indices: &[usize]) -> Result<Plain> {
        look_up(&array, &array.slot(CODES)?.take(indices)?)
    }

    fn dictionary(
        array: ArrayView<'_, Self>,
        rows: Range<usize>,
    ) -> Result<Option<(Array, Array)>> {
        Ok(Some((array.slot(CODES)?.slice(rows)?, array.slot(VALUES)?.clone())))
    }

    fn bounds(array: ArrayView<'_, Self>) -> Option<Interval> {
        array.slots().get(VALUES).map(Array::bounds)
    }

    fn select(array: ArrayView<'_, Self>, rows: Range<usize>, wanted: Interval) -> Result<Bitmap> {
        let hits = array.slot(VALUES)?.select(Some(wanted))?;
        select_codes(&array.slot(CODES)?.slice(rows)?, &hits)
    }

    fn select_strings(
        array: ArrayView<'_, Self>,
        rows: Range<usize>,
        test: StringTest<'_>,
    ) -> Result<Bitmap> {
        let hits = array.slot(VALUES)?.select_strings(test)?;
        select_codes(&array.slot(CODES)?.slice(rows)?, &hits)
    }

    fn sum(array: ArrayView<'_, Self>, rows: Range<usize>, mask: Option<&Bitmap>) -> Result<Sum> {
        weights::sum(array.slot(VALUES)?, &uses(&array, rows, mask)?)
    }

    fn min_max(
        array: ArrayView<'_, Self>,
        rows: Range<usize>,
        mask: Option<&Bitmap>,
    ) -> Result<Option<Interval>> {
        weights::min_max(array.slot(VALUES)?, &uses(&array, rows, mask)?)
    }
}

/// The rows whose code is one of the `hits`.
fn select_codes(codes: &Array, hits: &Bitmap) -> Result<Bitmap> {
    let (first, count) = (hits.ones().next().unwrap_or(0), hits.count_ones());
    if hits.slice(first..first + count).count_ones() == count {
        let first = i256::from(first as u64);
        return codes.select(Interval::non_empty(first, first + count as i128 - 1));
    }
    let (hits, mut words) = (hits.words(), vec![0_u64; codes.len().div_ceil(64)]);
    let hit = |code: usize| hits.get(code / 64).map_or(0, |word| word >> (code % 64) & 1);
    stream::for_each_block(codes, 0..codes.len(), None, |offset, block: &[i64], _| {
        for (word, codes) in words[offset / 64..].iter_mut().zip(block.chunks(64)) {
            *word = codes.iter().rfold(0, |word, &code| word * 2 + hit(code as usize));
        }
        Ok(())
    })?;
    Ok(Bitmap::from_words(words, codes.len()))
}

/// The codes as indices, with zero in place of a null's, and their validity.
fn indices(array: &Array, codes: &Plain) -> Result<(Vec<usize>, Validity)> {
    let (count, valid) = (array.slot(VALUES)?.len(), codes.validity());
    let codes = codes.words()?.to_buffer::<i64>(codes.dtype().is_unsigned());
    let mut indices: Vec<_> = codes.iter().map(|&code| code as usize).collect();
    if vortex_array_core::vectorized!(indices.iter().copied().max()) >= Some(count) {
        check_codes(&codes, valid, count)?;
        indices.iter_mut().filter(|index| **index >= count).for_each(|index| *index = 0);
    }
    Ok((indices, valid.clone()))
}

fn look_up(array: &Array, codes: &Plain) -> Result<Plain> {
    let (values, words) = (array.slot(VALUES)?, codes.words()?);
    if codes.len() >= values.len() / 8
        && codes.dtype().is_unsigned()
        && with_word!(words.width(), C => are_below(words.as_slice::<C>(), values.len()))
    {
        let rows = array.look_up_in(&values.decode()?, words)?;
        return rows.retyped(array.dtype().clone(), codes.validity().and(rows.validity()));
    }
    let (indices, valid) = indices(array, codes)?;
    if values.is_empty() {
        array.check_size(indices.len(), array.dtype().min_row_bytes())?;
        return Constant::array(array.dtype().clone(), Scalar::Null, indices.len())?.decode();
    }
    let rows = values.take(&indices)?;
    rows.retyped(array.dtype().clone(), valid.and(rows.validity()))
}

/// How many of the counted rows use each value.
fn uses(array: &Array, rows: Range<usize>, mask: Option<&Bitmap>) -> Result<Vec<usize>> {
    let (codes, count) = (array.slot(CODES)?, array.slot(VALUES)?.len());
    array.check_size(count, size_of::<usize>())?;
    let mut uses = match code_width(codes) {
        Width::W8 if mask.is_none() => count_bytes(codes, rows)?,
        Width::W8 | Width::W16 => count_codes::<i16>(codes, rows, mask, count)?,
        _ => count_codes::<i64>(codes, rows, mask, count)?,
    };
    ensure!(uses.iter().skip(count).all(|&uses| uses == 0), "a code is not within {count} values");
    uses.resize(count, 0);
    Ok(uses)
}

/// Neighbouring codes are often equal, and would each wait for the counter before. So they take
/// turns among several tables.
fn count_bytes(codes: &Array, rows: Range<usize>) -> Result<Vec<usize>> {
    let mut tables = [[0_usize; 256]; 4];
    stream::for_each_block(codes, rows, None, |_, codes: &[i8], _| {
        let (groups, rest) = codes.as_chunks::<4>();
        for group in groups {
            tables.iter_mut().zip(group).for_each(|(table, &code)| table[position(code)] += 1);
        }
        rest.iter().for_each(|&code| tables[0][position(code)] += 1);
        Ok(())
    })?;
    Ok((0..256).map(|code| tables.iter().map(|table| table[code]).sum()).collect())
}

/// The entry after the first `count` gathers the codes that are out of range.
fn count_codes<C: Word>(
    codes: &Array,
    rows: Range<usize>,
    mask: Option<&Bitmap>,
    count: usize,
) -> Result<Vec<usize>> {
    let mut uses = vec![0; count + 1];
    stream::for_each_block(codes, rows, mask, |_, codes: &[C], mask| {
        let uses = &mut uses[..=count];
        let mut add = |code: C| uses[count.min(position(code))] += 1;
        let Some(mask) = mask else {
            codes.iter().copied().for_each(add);
            return Ok(());
        };
        for (codes, mut counted) in codes.chunks(64).zip(mask.iter().copied()) {
            while counted != 0 {
                add(codes[counted.trailing_zeros() as usize]);
                counted &= counted - 1;
            }
        }
        Ok(())
    })?;
    Ok(uses)
}
