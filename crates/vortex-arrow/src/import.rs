//! Arrow arrays to plain values.

use std::iter::repeat_n;
use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::{ByteArrayType, ByteViewType};
use arrow_array::{
    Array, ArrayRef, FixedSizeBinaryArray, GenericByteArray, GenericByteViewArray,
    GenericListArray, GenericListViewArray, MapArray, OffsetSizeTrait, RecordBatch, StructArray,
    UInt64Array, downcast_primitive_array,
};
use arrow_buffer::{ArrowNativeType, BooleanBuffer, NullBuffer, OffsetBuffer, ScalarBuffer};
use arrow_schema::DataType;
use arrow_select::take::take;
use bytes::Bytes;
use vortex_array_core::{
    Bitmap, Buffer, DType, Error, Offsets, Plain, Result, Strings, Validity, Values, Width, Words,
    ensure,
};

use crate::nulls::clear_under_null_parents;
use crate::schema::leaf_matches;
use crate::{in_column, mismatch, same_names};

/// The rows of a batch as a struct of the dtype that [`dtype_from_schema`] gives.
///
/// # Errors
///
/// As [`from_arrow`].
///
/// [`dtype_from_schema`]: crate::dtype_from_schema
pub fn from_record_batch(batch: &RecordBatch, dtype: &DType) -> Result<Plain> {
    from_arrow(&StructArray::from(batch.clone()), dtype)
}

/// The rows of an Arrow array as values of a dtype.
///
/// # Errors
///
/// If the array's type does not match the dtype, it has a null where the dtype allows none, or its
/// strings or lists hold 2^31 or more bytes or elements.
pub fn from_arrow(array: &dyn Array, dtype: &DType) -> Result<Plain> {
    import(array, dtype, None)
}

/// Where `parent_nulls` hides a row, Arrow lets even a non-nullable child be null.
fn import(array: &dyn Array, dtype: &DType, parent_nulls: Option<&NullBuffer>) -> Result<Plain> {
    if let Some(dictionary) = array.as_any_dictionary_opt() {
        let values = take(dictionary.values(), dictionary.keys(), None).map_err(Error::invalid)?;
        return import(&values, dtype, parent_nulls);
    }
    let validity = match array.nulls().filter(|nulls| nulls.null_count() > 0) {
        None => Validity::ALL_VALID,
        Some(nulls) if dtype.is_nullable() => bitmap(nulls.inner())?.into(),
        Some(nulls) => {
            let hidden = parent_nulls.is_some_and(|parent| parent.contains(nulls));
            ensure!(hidden, "a row is null, but the type is not nullable");
            Validity::ALL_VALID
        }
    };
    let values = values(array, dtype, parent_nulls)?;
    clear_under_null_parents(Plain::new(dtype.clone(), array.len(), values, validity)?)
}

fn values(array: &dyn Array, dtype: &DType, parent_nulls: Option<&NullBuffer>) -> Result<Values> {
    let hidden = || NullBuffer::union(parent_nulls, array.nulls());
    match (array.data_type(), dtype.storage()) {
        (DataType::Struct(fields), _) if same_names(fields, dtype) => {
            columns(array.as_struct().columns(), dtype, hidden().as_ref())
        }
        (DataType::List(_), DType::List(element, _)) => list(array.as_list::<i32>(), element),
        (DataType::LargeList(_), DType::List(element, _)) => list(array.as_list::<i64>(), element),
        (DataType::ListView(_), DType::List(element, _)) => {
            list_view(array.as_list_view::<i32>(), element)
        }
        (DataType::LargeListView(_), DType::List(element, _)) => {
            list_view(array.as_list_view::<i64>(), element)
        }
        (DataType::FixedSizeList(_, size), DType::FixedSizeList(element, ..)) => {
            let hidden = hidden().map(|hidden| hidden.expand(*size as usize));
            let elements = import(array.as_fixed_size_list().values(), element, hidden.as_ref())?;
            Ok(Values::FixedSizeList(elements.into()))
        }
        (DataType::Map(..), DType::Map { entry, .. }) => map(array.as_map(), entry),
        (data_type, _) if leaf_matches(data_type, dtype) => leaf(array, dtype),
        (data_type, _) => Err(mismatch(data_type, dtype)),
    }
}

fn leaf(array: &dyn Array, dtype: &DType) -> Result<Values> {
    downcast_primitive_array!(
        array => numbers(array.values()),
        DataType::Null => Ok(Values::Null),
        DataType::Boolean => bitmap(array.as_boolean().values()).map(Values::Bool),
        DataType::Utf8 => strings(array.as_string::<i32>()),
        DataType::LargeUtf8 => strings(array.as_string::<i64>()),
        DataType::Utf8View => views(array.as_string_view()),
        DataType::Binary => strings(array.as_binary::<i32>()),
        DataType::LargeBinary => strings(array.as_binary::<i64>()),
        DataType::BinaryView => views(array.as_binary_view()),
        DataType::FixedSizeBinary(_) => fixed_size_binary(array.as_fixed_size_binary(), dtype),
        other => Err(mismatch(other, dtype)),
    )
}

fn bitmap(bits: &BooleanBuffer) -> Result<Bitmap> {
    Bitmap::from_bytes(bits.values(), bits.offset()..bits.offset() + bits.len())
}

fn numbers<T: ArrowNativeType>(values: &ScalarBuffer<T>) -> Result<Values> {
    let width = Width::ALL[size_of::<T>().ilog2() as usize];
    Words::from_bytes(values.inner().clone().into(), width).map(Values::Numbers)
}

/// Offsets that count from the first row, and the items that the rows span.
fn offsets<O: OffsetSizeTrait>(offsets: &OffsetBuffer<O>) -> Result<(Offsets, Range<usize>)> {
    let span = offsets[0].as_usize()..offsets[offsets.len() - 1].as_usize();
    let offsets = if O::IS_LARGE {
        Offsets::from_lengths(offsets.lengths())?
    } else {
        Offsets::new(Buffer::from_bytes(offsets.inner().inner().clone().into())?)?.rebased()
    };
    Ok((offsets, span))
}

fn strings<T: ByteArrayType>(array: &GenericByteArray<T>) -> Result<Values> {
    let (offsets, span) = offsets(array.offsets())?;
    Strings::new(offsets, Bytes::from(array.values().clone()).slice(span)).map(Values::Strings)
}

fn views<T: ByteViewType>(array: &GenericByteViewArray<T>) -> Result<Values> {
    /// The most bytes that a view holds itself, after its length.
    const INLINE: usize = 12;
    let (views, nulls) = (&array.views()[..], array.nulls());
    let length = |row| match nulls.is_none_or(|nulls| nulls.is_valid(row)) {
        true => views[row] as u32 as usize,
        false => 0,
    };
    let offsets = Offsets::from_exact_lengths((0..views.len()).map(length))?;
    let total = offsets.span().end;
    let bytes = Buffer::filled(total + INLINE, |bytes: &mut [u8]| {
        for ((row, view), target) in views.iter().enumerate().zip(offsets.ranges()) {
            // A copy of fixed size needs no call, and the next row overwrites what was too much.
            bytes[target.start..][..INLINE].copy_from_slice(&view.to_le_bytes()[4..]);
            if target.len() > INLINE {
                bytes[target].copy_from_slice(array.value(row).as_ref());
            }
        }
        Result::<()>::Ok(())
    })?;
    Strings::new(offsets, bytes.bytes().slice(..total)).map(Values::Strings)
}

fn fixed_size_binary(array: &FixedSizeBinaryArray, dtype: &DType) -> Result<Values> {
    let size = array.value_length() as usize;
    let bytes = Bytes::from(array.values().clone()).slice(..array.len() * size);
    let Some(byte) = dtype.element() else {
        let offsets = Offsets::from_lengths(repeat_n(size, array.len()))?;
        return Strings::new(offsets, bytes).map(Values::Strings);
    };
    let bytes = Words::from_bytes(bytes, Width::W8)?;
    Ok(Values::FixedSizeList(Plain::numbers(byte.clone(), bytes, Validity::ALL_VALID)?.into()))
}

fn columns(columns: &[ArrayRef], dtype: &DType, hidden: Option<&NullBuffer>) -> Result<Values> {
    let fields = columns.iter().zip(dtype.fields().unwrap_or_default());
    let fields = fields.map(|(column, field)| {
        import(column, &field.dtype, hidden).map_err(in_column(&field.name))
    });
    fields.collect::<Result<_>>().map(Values::Struct)
}

fn list<O: OffsetSizeTrait>(array: &GenericListArray<O>, element: &DType) -> Result<Values> {
    let (offsets, span) = offsets(array.offsets())?;
    let elements = from_arrow(&array.values().slice(span.start, span.len()), element)?;
    Ok(Values::List(offsets, elements.into()))
}

fn list_view<O: OffsetSizeTrait>(
    array: &GenericListViewArray<O>,
    element: &DType,
) -> Result<Values> {
    let rows = (0..array.len()).map(|row| {
        let start = array.offsets()[row].as_usize();
        start..start + if array.is_valid(row) { array.sizes()[row].as_usize() } else { 0 }
    });
    let offsets = Offsets::from_lengths(rows.clone().map(|row| row.len()))?;
    let items = UInt64Array::from_iter_values(rows.flatten().map(|item| item as u64));
    let elements = take(array.values(), &items, None).map_err(Error::invalid)?;
    Ok(Values::List(offsets, from_arrow(&elements, element)?.into()))
}

/// Keys and values go by position, as Arrow lets a writer name them.
fn map(array: &MapArray, entry: &DType) -> Result<Values> {
    let (offsets, span) = offsets(array.offsets())?;
    let entries = array.entries().slice(span.start, span.len());
    let values = columns(entries.columns(), entry, None)?;
    let entries = Plain::new(entry.clone(), span.len(), values, Validity::ALL_VALID)?;
    Ok(Values::List(offsets, entries.into()))
}
