//! Plain values to Arrow arrays.

use std::sync::Arc;

use arrow_array::types::{
    BinaryType, BinaryViewType, ByteArrayType, LargeBinaryType, LargeUtf8Type, StringViewType,
    Utf8Type,
};
use arrow_array::{
    ArrayRef, ArrowPrimitiveType, BooleanArray, FixedSizeBinaryArray, FixedSizeListArray,
    GenericByteArray, GenericListArray, GenericListViewArray, MapArray, NullArray, OffsetSizeTrait,
    PrimitiveArray, RecordBatch, RecordBatchOptions, StructArray, downcast_primitive,
};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, FieldRef, Fields, SchemaRef};
use bytes::Bytes;
use vortex_array_core::{
    Bitmap, DType, Distinct, Error, ErrorKind, Interval, Limits, Nullability, Offsets, Plain,
    Result, Sum, Validity, Values, Width, Word, bail, ensure, i256, with_word,
};

use crate::buffers::{bits, nulls, scalars, shared};
use crate::nulls::clear_under_null_parents;
use crate::schema::leaf_matches;
use crate::views::views;
use crate::{dictionary, in_column, mismatch, same_names};

/// Rows as a batch with the given schema: the one that they came with, or that of
/// [`schema_from_dtype`](crate::schema_from_dtype).
///
/// # Errors
///
/// As [`to_arrow`].
pub fn to_record_batch(rows: &Plain, schema: &SchemaRef) -> Result<RecordBatch> {
    let rows = &clear_under_null_parents(rows.clone())?;
    let columns = match (rows.dtype(), rows.values()) {
        (DType::Struct(..), Values::Struct(columns)) => {
            ensure!(same_names(schema.fields(), rows.dtype()), "the schema has other columns");
            columns.iter().map(|column| hide(column, rows.validity())).collect::<Result<_>>()?
        }
        _ => vec![rows.clone()],
    };
    let options = RecordBatchOptions::new().with_row_count(Some(rows.len()));
    RecordBatch::try_new_with_options(schema.clone(), fields(&columns, schema.fields())?, &options)
        .map_err(Error::invalid)
}

/// Rows as an Arrow array of the given type, which need not be trusted.
///
/// # Errors
///
/// If the type does not match the dtype or cannot hold a value: a decimal with too many bits, a
/// byte string of another size, or more distinct values than a dictionary has keys.
pub fn to_arrow(rows: &Plain, data_type: &DataType) -> Result<ArrayRef> {
    let rows = &clear_under_null_parents(rows.clone())?;
    let (len, nulls) = (rows.len(), nulls(rows.validity()));
    match (data_type, rows.values()) {
        (DataType::Dictionary(key, value), _) => {
            let Distinct { codes, first_rows } = Distinct::of(rows)?;
            let values = to_arrow(&rows.take(&first_rows)?, value)?;
            dictionary::assemble(&codes.into(), rows.validity(), key, values)
        }
        (DataType::Struct(names), Values::Struct(columns)) if same_names(names, rows.dtype()) => {
            let columns = fields(columns, names)?;
            shared(StructArray::try_new_with_length(names.clone(), columns, nulls, len))
        }
        (DataType::FixedSizeList(item, size), Values::FixedSizeList(elements))
            if matches!(rows.dtype().storage(), DType::FixedSizeList(_, ours, _)
                if u32::try_from(*size) == Ok(*ours)) =>
        {
            let items = to_arrow(elements, item.data_type())?;
            shared(FixedSizeListArray::try_new_with_length(item.clone(), *size, items, nulls, len))
        }
        (_, Values::List(offsets, elements)) => {
            lists(rows, &offsets.rebased(), &elements.slice(offsets.span())?, data_type)
        }
        _ if leaf_matches(data_type, rows.dtype()) => leaf(rows, data_type),
        _ => Err(mismatch(data_type, rows.dtype())),
    }
}

/// A batch has no null rows, so the nulls of a struct move into its columns.
fn hide(column: &Plain, shown: &Validity) -> Result<Plain> {
    if shown.bitmap().is_none() {
        return Ok(column.clone());
    }
    let dtype = column.dtype().with_nullability(Nullability::Nullable);
    column.retyped(dtype, column.validity().and(shown))
}

fn fields(columns: &[Plain], fields: &Fields) -> Result<Vec<ArrayRef>> {
    ensure!(columns.len() == fields.len(), "{} fields for {} columns", fields.len(), columns.len());
    let export = |(column, field): (_, &FieldRef)| {
        to_arrow(column, field.data_type()).map_err(in_column(field.name()))
    };
    columns.iter().zip(fields).map(export).collect()
}

fn lists(rows: &Plain, ends: &Offsets, elements: &Plain, data_type: &DataType) -> Result<ArrayRef> {
    let nulls = nulls(rows.validity());
    match (data_type, rows.dtype().storage(), elements.values()) {
        (DataType::List(item), DType::List(..), _) => {
            Ok(Arc::new(list::<i32>(item, ends, elements, nulls)?))
        }
        (DataType::LargeList(item), DType::List(..), _) => {
            Ok(Arc::new(list::<i64>(item, ends, elements, nulls)?))
        }
        (DataType::ListView(item), DType::List(..), _) => {
            Ok(Arc::new(GenericListViewArray::from(list::<i32>(item, ends, elements, nulls)?)))
        }
        (DataType::LargeListView(item), DType::List(..), _) => {
            Ok(Arc::new(GenericListViewArray::from(list::<i64>(item, ends, elements, nulls)?)))
        }
        (DataType::Map(entry, sorted), DType::Map { .. }, Values::Struct(columns)) => {
            let DataType::Struct(names) = entry.data_type() else {
                return Err(mismatch(data_type, rows.dtype()));
            };
            shared(StructArray::try_new(names.clone(), fields(columns, names)?, None).and_then(
                |entries| MapArray::try_new(entry.clone(), offsets(ends), entries, nulls, *sorted),
            ))
        }
        _ => Err(mismatch(data_type, rows.dtype())),
    }
}

fn list<O: OffsetSizeTrait>(
    item: &FieldRef,
    ends: &Offsets,
    elements: &Plain,
    nulls: Option<NullBuffer>,
) -> Result<GenericListArray<O>> {
    let items = to_arrow(elements, item.data_type())?;
    GenericListArray::try_new(item.clone(), offsets(ends), items, nulls).map_err(Error::invalid)
}

fn leaf(rows: &Plain, data_type: &DataType) -> Result<ArrayRef> {
    macro_rules! numbers_of {
        ($type:ty) => {
            Arc::new(numbers::<$type>(rows, data_type)?)
        };
    }
    Ok(downcast_primitive! {
        data_type => (numbers_of),
        DataType::Null => Arc::new(NullArray::new(rows.len())),
        DataType::Boolean => Arc::new(BooleanArray::new(bits(rows.bits()?), nulls(rows.validity()))),
        DataType::Utf8 => Arc::new(strings::<Utf8Type>(rows)?),
        DataType::LargeUtf8 => Arc::new(strings::<LargeUtf8Type>(rows)?),
        DataType::Utf8View => Arc::new(views::<StringViewType>(strings::<Utf8Type>(rows)?)),
        DataType::Binary => Arc::new(strings::<BinaryType>(rows)?),
        DataType::LargeBinary => Arc::new(strings::<LargeBinaryType>(rows)?),
        DataType::BinaryView => Arc::new(views::<BinaryViewType>(strings::<BinaryType>(rows)?)),
        DataType::FixedSizeBinary(size) => Arc::new(fixed_size_binary(rows, *size)?),
        _ => return Err(mismatch(data_type, rows.dtype())),
    })
}

fn numbers<T: ArrowPrimitiveType>(rows: &Plain, data_type: &DataType) -> Result<PrimitiveArray<T>> {
    let (words, width) = (rows.words()?, Width::ALL[size_of::<T::Native>().ilog2() as usize]);
    if width < words.width() {
        with_word!(words.width(), W => check_fit(words.as_slice::<W>(), rows, width))?;
    }
    let values = scalars(words.resize(width, false).bytes());
    Ok(PrimitiveArray::new(values, nulls(rows.validity())).with_data_type(data_type.clone()))
}

/// Fails if narrowing to `width` would change a valid decimal.
fn check_fit<W: Word>(values: &[W], rows: &Plain, width: Width) -> Result<()> {
    let room = Interval::of_width(width);
    let (min, max): (W, W) = (room.min().resize(), room.max().resize());
    let outside = Bitmap::from_values(values, |value| (value < min) | (value > max));
    if let Some(row) = outside.ones().find(|&row| rows.validity().is_valid(row)) {
        let scale = rows.dtype().decimal().map_or(0, |decimal| decimal.scale());
        let value = Sum::from(values[row].resize::<i256>()).to_decimal_string(scale);
        bail!("{value} does not fit in Arrow's Decimal{}", width.bits());
    }
    Ok(())
}

#[allow(unsafe_code)]
fn strings<T: ByteArrayType>(rows: &Plain) -> Result<GenericByteArray<T>> {
    let is_text = matches!(rows.dtype().storage(), DType::Utf8(_));
    let wants_text = matches!(T::DATA_TYPE, DataType::Utf8 | DataType::LargeUtf8);
    ensure!(is_text || !wants_text, "{} is no text", rows.dtype());
    let strings = rows.strings()?;
    let bytes = strings.bytes().slice(strings.offsets().span()).into();
    let offsets = offsets(&strings.offsets().rebased());
    // SAFETY: the offsets span exactly these bytes, a `Plain` has a validity of its own length, and
    // in a `Plain` of text every row is UTF-8.
    Ok(unsafe { GenericByteArray::new_unchecked(offsets, bytes, nulls(rows.validity())) })
}

fn fixed_size_binary(rows: &Plain, size: i32) -> Result<FixedSizeBinaryArray> {
    let bytes = match rows.values() {
        Values::FixedSizeList(bytes) => bytes.words()?.bytes().clone(),
        _ => padded_rows(rows, size as usize)?,
    };
    FixedSizeBinaryArray::try_new_with_len(size, bytes.into(), nulls(rows.validity()), rows.len())
        .map_err(Error::invalid)
}

/// The byte strings back to back, with `size` bytes under each null too.
fn padded_rows(rows: &Plain, size: usize) -> Result<Bytes> {
    let strings = rows.strings()?;
    if strings.offsets().ranges().all(|row| row.len() == size) {
        return Ok(strings.bytes().slice(strings.offsets().span()));
    }
    let total = size.saturating_mul(rows.len());
    if total > Limits::default().max_decoded_bytes {
        let message = format_args!("{} values of {size} bytes are too large", rows.len());
        return Err(Error::new(ErrorKind::Limit, message));
    }
    let mut padded = vec![0; total];
    for (row, bytes) in strings.iter().enumerate().filter(|(row, _)| rows.validity().is_valid(*row))
    {
        ensure!(bytes.len() == size, "a value has {} bytes, not {size}", bytes.len());
        padded[row * size..][..size].copy_from_slice(bytes);
    }
    Ok(padded.into())
}

#[allow(unsafe_code)]
fn offsets<O: OffsetSizeTrait>(offsets: &Offsets) -> OffsetBuffer<O> {
    let positions = offsets.positions();
    let positions = if O::IS_LARGE {
        positions.iter().map(|&position| O::usize_as(position as usize)).collect()
    } else {
        scalars(positions.bytes())
    };
    // SAFETY: `Offsets` are never empty or negative, and never decrease.
    unsafe { OffsetBuffer::new_unchecked(positions) }
}
