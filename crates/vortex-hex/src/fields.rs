//! Rows of one length, whose varying parts are big-endian integers or raw bytes.

use std::ops::Range;

use bytes::Bytes;
use vortex_array_core::compute::{StringTest, stream};
use vortex_array_core::{
    Array, ArrayId, ArrayView, Bitmap, Buffer, Deserializer, Interval, Offsets, Plain, Result,
    Serialized, Slots, VTable, Validity, Width, blocks, ensure, i256, vectorized,
};

use crate::metadata_generated::{FieldSpan, FieldsMetadata, FieldsMetadataArgs};
use crate::rows::{self, INTEGERS, copy_short};

const FIELD: &str = "field";

/// The bytes of the widest field.
const WORD: usize = 32;

/// `vxc.fields`: strings of one length, cut into columns of up to 32 bytes.
#[derive(Clone, Copy, Debug)]
pub struct Fields;

/// The same bytes of every row, not all of which are constant.
#[derive(Clone, Debug)]
pub struct Field<'a> {
    /// The rows, back to back.
    table: &'a [u8],
    row_bytes: usize,
    span: Range<usize>,
    /// The span without the bytes at its ends in which all rows agree.
    varying: Range<usize>,
}

/// The data of [`Fields`].
#[derive(Debug)]
pub struct Layout {
    background: Vec<u8>,
    /// Ascending spans, each with its raw bytes, or else with the next child.
    fields: Vec<(Range<usize>, Option<Bytes>)>,
}

impl Field<'_> {
    /// The field as a `decimal(76,0)` for each row. It is unsigned unless it has 32 bytes.
    ///
    /// # Errors
    ///
    /// None for a field that [`Fields::encode`] lends.
    pub fn integers(&self) -> Result<Plain> {
        let integers = Buffer::filled(self.table.len() / self.row_bytes, |integers| {
            for (integer, row) in integers.iter_mut().zip(self.table.chunks_exact(self.row_bytes)) {
                *integer = integer_of(&row[self.span.clone()]);
            }
            Result::<()>::Ok(())
        });
        Plain::numbers(INTEGERS, integers?, Validity::ALL_VALID)
    }

    /// What each row would take if the field were stored raw.
    pub fn raw_rows(&self) -> impl ExactSizeIterator<Item = &[u8]> + Clone {
        self.table.chunks_exact(self.row_bytes).map(|row| &row[self.varying.clone()])
    }

    fn to_raw(&self) -> Result<Bytes> {
        let width = self.varying.len();
        rows::filled(self.raw_rows().len() * width, |raw| {
            self.raw_rows()
                .zip(raw.chunks_exact_mut(width))
                .for_each(|(from, to)| copy_short(from, to));
            Ok(())
        })
    }
}

#[inline(always)]
fn integer_of(bytes: &[u8]) -> i256 {
    let mut word = [0; WORD];
    copy_short(bytes, &mut word[WORD - bytes.len()..]);
    i256::from_be_bytes(word)
}

impl Fields {
    /// The most fields that an array can have.
    pub const MAX_FIELDS: usize = 64;

    /// Cuts each row into fields of the given widths. Those that are constant are stored once. For
    /// each other, `compress` gives an array of its [integers](Field::integers), or `None` to store
    /// it raw.
    ///
    /// # Errors
    ///
    /// If a row is null or does not have the widths' total, there are no rows, a width is not from 1
    /// to 32, too many fields vary, or `compress` fails or changes the dtype.
    pub fn encode(
        rows: &Plain,
        widths: impl IntoIterator<Item = usize>,
        mut compress: impl FnMut(&Field<'_>) -> Result<Option<Array>>,
    ) -> Result<Array> {
        let (strings, spans) = (rows::valid_strings(rows)?, Offsets::from_lengths(widths)?);
        let row_bytes = spans.span().end;
        let widths_suit = spans.ranges().all(|span| (1..=WORD).contains(&span.len()));
        let rows_suit = strings.offsets().ranges().all(|row| row.len() == row_bytes);
        ensure!(widths_suit && rows_suit && !rows.is_empty(), "the widths do not suit the rows");

        let table = strings.bytes().slice(strings.offsets().span());
        let changes = changes(&table, row_bytes);
        let mut layout = Layout { background: table[..row_bytes].to_vec(), fields: Vec::new() };
        let mut slots = Slots::new();
        for span in spans.ranges() {
            let mut varying = span.clone().filter(|&at| changes[at] != 0);
            let Some(first) = varying.next() else { continue };
            let varying = first..varying.next_back().unwrap_or(first) + 1;
            let field = Field { table: &table, row_bytes, span, varying };
            let child = compress(&field)?;
            layout.fields.push(match child {
                Some(_) => (field.span, None),
                None if field.varying.len() == row_bytes => (field.varying, Some(table.clone())),
                None => (field.varying.clone(), Some(field.to_raw()?)),
            });
            slots = slots.with_all(FIELD, child);
        }
        Array::new::<Self>(rows.dtype().clone(), rows.len(), layout, slots)
    }
}

/// For each byte of a row, the bits in which some row differs from the first.
fn changes(table: &[u8], row_bytes: usize) -> Vec<u8> {
    // Stretches of many rows make long loops, however short a row is.
    let mut changes = vec![0; row_bytes * WORD];
    let (earlier, later) = (&table[..table.len() - row_bytes], &table[row_bytes..]);
    let stretch = changes.len().max(1);
    vectorized!(for (earlier, later) in earlier.chunks(stretch).zip(later.chunks(stretch)) {
        for ((change, earlier), later) in changes.iter_mut().zip(earlier).zip(later) {
            *change |= earlier ^ later;
        }
    });
    let of_byte = |at: usize| changes[at..].iter().step_by(row_bytes).fold(0, |all, one| all | one);
    (0..row_bytes).map(of_byte).collect()
}

/// Where the bytes of a field come from.
enum Source<'a, I> {
    Raw(&'a Bytes),
    Integers(I),
}

impl Layout {
    /// Each field, with what `open` makes of its child if it has one.
    fn sources<'a, I>(
        &'a self,
        array: &'a Array,
        open: impl Fn(&'a Array) -> Result<I>,
    ) -> impl Iterator<Item = Result<(&'a Range<usize>, Source<'a, I>)>> {
        let mut children = array.slots().all(FIELD);
        self.fields.iter().filter_map(move |(span, raw)| {
            Some(match raw {
                Some(raw) => Ok((span, Source::Raw(raw))),
                None => open(children.next()?).map(|opened| (span, Source::Integers(opened))),
            })
        })
    }

    /// Rows of `array` over which `write` puts the fields. It gets the background of all of them.
    fn build(
        &self,
        array: &Array,
        count: usize,
        write: impl FnOnce(&mut [u8]) -> Result<()>,
    ) -> Result<Plain> {
        let row_bytes = self.background.len();
        let offsets = self.offsets(array, count)?;
        let covered = self.fields.iter().map(|(span, _)| span.len()).sum::<usize>() == row_bytes;
        let table = rows::filled(count * row_bytes, |table| {
            if !covered {
                table.chunks_exact_mut(row_bytes).for_each(|row| copy_short(&self.background, row));
            }
            write(table)
        })?;
        rows::strings(array.dtype(), offsets, table)
    }

    fn offsets(&self, array: &Array, count: usize) -> Result<Offsets> {
        let row_bytes = self.background.len();
        rows::check_bytes(array, count.saturating_mul(row_bytes))?;
        Offsets::new((0..count + 1).map(|row| (row * row_bytes) as i32).collect())
    }

    fn write_raw<'a>(
        &self,
        span: &Range<usize>,
        raw: impl Iterator<Item = &'a [u8]>,
        table: &mut [u8],
    ) {
        for (row, raw) in table.chunks_exact_mut(self.background.len()).zip(raw) {
            copy_short(raw, &mut row[span.clone()]);
        }
    }

    fn write_integers(&self, span: &Range<usize>, integers: &[i256], table: &mut [u8]) {
        let rows = table.chunks_exact_mut(self.background.len()).zip(integers);
        if span.len() == WORD {
            vectorized!(for (row, integer) in rows {
                row[span.start..][..WORD].copy_from_slice(&integer.to_be_bytes());
            });
        } else {
            for (row, integer) in rows {
                copy_short(&integer.to_be_bytes()[WORD - span.len()..], &mut row[span.clone()]);
            }
        }
    }
}

/// The rows whose integer ends in these bytes.
fn select_integers(integers: &Array, wanted: &[u8]) -> Result<Bitmap> {
    let largest = integer_of(&[u8::MAX; WORD][..wanted.len()]);
    if wanted.len() == WORD || Interval::new(i256::ZERO, largest).covers(integers.bounds()) {
        return integers.select(Some(Interval::point(integer_of(wanted))));
    }
    let wanted = integer_of(wanted);
    Ok(Bitmap::from_values(&integers.to_buffer::<i256>()?, |integer| integer & largest == wanted))
}

impl VTable for Fields {
    const ID: ArrayId = ArrayId::new("vxc.fields");
    type Data = Layout;

    fn validate(array: ArrayView<'_, Self>) -> Result<()> {
        rows::check_string(array.dtype())?;
        let (Layout { background, fields }, len) = (array.data(), array.len());
        check_field_count(fields.len())?;
        let mut end = 0;
        for (span, raw) in fields {
            let in_place = end <= span.start && span.end <= background.len();
            ensure!(
                in_place && (1..=WORD).contains(&span.len()),
                "bytes {span:?} cannot be a field"
            );
            let whole = raw.as_ref().is_none_or(|raw| raw.len() == len * span.len());
            ensure!(whole, "the buffer of the field at {span:?} does not hold {len} rows");
            end = span.end;
        }
        let children = array.slots().all(FIELD);
        let suit = children.clone().all(|child| *child.dtype() == INTEGERS && child.len() == len);
        let expected = fields.iter().filter(|(_, raw)| raw.is_none()).count();
        ensure!(suit && children.count() == expected, "the children do not suit the fields");
        Ok(())
    }

    fn serialize(array: ArrayView<'_, Self>) -> Result<Serialized> {
        let Layout { background, fields } = array.data();
        let span = |(span, raw): &(Range<usize>, Option<Bytes>)| {
            FieldSpan::new(span.start as u32, span.len() as u8, raw.is_some())
        };
        let node = Serialized::of(&array).with_flatbuffer(|builder| {
            let background = Some(builder.create_vector(background));
            let fields = Some(builder.create_vector_from_iter(fields.iter().map(span)));
            FieldsMetadata::create(builder, &FieldsMetadataArgs { background, fields })
        });
        let buffers = fields.iter().filter_map(|(_, raw)| raw.clone());
        Ok(buffers.fold(node, |node, raw| node.with_buffer(raw, Width::W8)))
    }

    fn deserialize(node: &Deserializer<'_>) -> Result<Array> {
        let metadata = node.flatbuffer::<FieldsMetadata<'_>>()?;
        let spans = metadata.fields().unwrap_or_default();
        check_field_count(spans.len())?;
        let (mut fields, mut slots, mut buffers) = (Vec::new(), Slots::new(), 0);
        for (index, span) in spans.iter().enumerate() {
            let raw = span.raw().then(|| node.buffer(buffers)).transpose()?;
            match raw {
                Some(_) => buffers += 1,
                None => {
                    slots = slots.with(FIELD, node.child(index - buffers, &INTEGERS, node.rows())?)
                }
            }
            let start = span.start() as usize;
            fields.push((start..start + usize::from(span.width()), raw));
        }
        node.expect_children(fields.len() - buffers)?;
        let background = metadata.background().unwrap_or_default().bytes();
        node.reserve(background.len(), 1)?;
        node.build::<Self>(Layout { background: background.to_vec(), fields }, slots)
    }

    fn nbytes(array: ArrayView<'_, Self>) -> usize {
        let Layout { background, fields } = array.data();
        let raw = fields.iter().flat_map(|(_, raw)| raw).map(Bytes::len);
        background.len() + fields.len() * size_of::<FieldSpan>() + raw.sum::<usize>()
    }

    fn decode(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Plain> {
        let (layout, row_bytes) = (array.data(), array.data().background.len());
        let scaled = |rows: &Range<usize>, by: usize| rows.start * by..rows.end * by;
        if let [(span, Some(raw))] = &layout.fields[..]
            && span.len() == row_bytes
        {
            let offsets = layout.offsets(&array, rows.len())?;
            return rows::strings(array.dtype(), offsets, raw.slice(scaled(&rows, row_bytes)));
        }
        let mut sources = layout.sources(&array, Array::reader).collect::<Result<Vec<_>>>()?;
        layout.build(&array, rows.len(), |table| {
            for block in blocks(rows.clone()) {
                let within = block.start - rows.start..block.end - rows.start;
                let table = &mut table[scaled(&within, row_bytes)];
                for (span, source) in &mut sources {
                    match source {
                        Source::Raw(raw) => {
                            let raw = raw[scaled(&block, span.len())].chunks_exact(span.len());
                            layout.write_raw(span, raw, table);
                        }
                        Source::Integers(reader) => {
                            layout.write_integers(span, reader.block(block.clone())?, table);
                        }
                    }
                }
            }
            Ok(())
        })
    }

    fn take(array: ArrayView<'_, Self>, indices: &[usize]) -> Result<Plain> {
        let layout = array.data();
        layout.build(&array, indices.len(), |table| {
            for source in layout.sources(&array, |child| child.take(indices)) {
                match source? {
                    (span, Source::Raw(raw)) => {
                        let raw = indices.iter().map(|row| &raw[row * span.len()..][..span.len()]);
                        layout.write_raw(span, raw, table);
                    }
                    (span, Source::Integers(taken)) => {
                        array.check_size(taken.len(), WORD)?;
                        layout.write_integers(span, &taken.words()?.to_buffer(false), table);
                    }
                }
            }
            Ok(())
        })
    }

    fn select_strings(
        array: ArrayView<'_, Self>,
        rows: Range<usize>,
        test: StringTest<'_>,
    ) -> Result<Bitmap> {
        let StringTest::Equal(wanted) = test else {
            return stream::select_strings(&array, rows, test);
        };
        let layout = array.data();
        let mut rest = wanted.to_vec();
        if rest.len() == layout.background.len() {
            for (span, _) in &layout.fields {
                rest[span.clone()].copy_from_slice(&layout.background[span.clone()]);
            }
        }
        let mut found = Bitmap::filled(rest == layout.background, rows.len());
        for source in layout.sources(&array, |child| child.slice(rows.clone())) {
            if found.count_ones() == 0 {
                break;
            }
            let (span, source) = source?;
            let wanted = &wanted[span.clone()];
            let same = match source {
                Source::Raw(raw) => {
                    let raw = raw[rows.start * span.len()..rows.end * span.len()]
                        .chunks_exact(span.len());
                    // The last byte settles nearly every row, without a call.
                    raw.map(|row| row.last() == wanted.last() && row == wanted).collect()
                }
                Source::Integers(integers) => select_integers(&integers, wanted)?,
            };
            found = &found & &same;
        }
        Ok(found)
    }
}

fn check_field_count(count: usize) -> Result<()> {
    ensure!(count <= Fields::MAX_FIELDS, "an array cannot have {count} fields");
    Ok(())
}
