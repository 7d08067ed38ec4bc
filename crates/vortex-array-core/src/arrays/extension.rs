//! Encodings that give another dtype to the values of their one child.

use std::ops::Range;

use crate::{
    Array, ArrayId, ArrayView, Bitmap, DType, Deserializer, Interval, Plain, Reader, Result,
    Serialized, Slots, VTable, Validity, Word, bail,
};

/// `vortex.ext`: the storage of an extension dtype.
#[derive(Clone, Copy, Debug)]
pub struct Extension;

impl Extension {
    /// The slot of the stored values.
    pub const STORAGE: &str = "storage";
}

impl VTable for Extension {
    const ID: ArrayId = ArrayId::new("vortex.ext");
    type Data = ();

    fn validate(array: ArrayView<'_, Self>) -> Result<()> {
        array.check_slot(Self::STORAGE, storage_dtype(array.dtype())?, array.len()).map(drop)
    }

    fn serialize(array: ArrayView<'_, Self>) -> Result<Serialized> {
        Ok(Serialized::of(&array))
    }

    fn deserialize(node: &Deserializer<'_>) -> Result<Array> {
        wrap_only_child::<Self>(node, Self::STORAGE, storage_dtype(node.dtype())?)
    }

    fn validity(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Validity> {
        array.slot(Self::STORAGE)?.validity_of(rows)
    }

    fn reader<W: Word>(array: ArrayView<'_, Self>) -> Result<Option<Reader<W>>> {
        array.slot(Self::STORAGE)?.reader().map(Some)
    }

    fn decode(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Plain> {
        with_dtype_of(&array, &array.slot(Self::STORAGE)?.decode_rows(rows)?)
    }

    fn take(array: ArrayView<'_, Self>, indices: &[usize]) -> Result<Plain> {
        with_dtype_of(&array, &array.slot(Self::STORAGE)?.take(indices)?)
    }

    fn bounds(array: ArrayView<'_, Self>) -> Option<Interval> {
        array.slots().get(Self::STORAGE).map(Array::bounds)
    }

    fn select(array: ArrayView<'_, Self>, rows: Range<usize>, wanted: Interval) -> Result<Bitmap> {
        array.slot(Self::STORAGE)?.select_rows(rows, Some(wanted))
    }
}

fn storage_dtype(dtype: &DType) -> Result<&DType> {
    let DType::Extension(extension) = dtype else { bail!("{dtype} is no extension") };
    Ok(extension.storage())
}

/// `vortex.map`: lists of entries. Vortex reads it only if those lists are a `vortex.listview`.
#[derive(Clone, Copy, Debug)]
pub struct Map;

impl Map {
    /// The slot of the lists of entries.
    pub const ENTRIES: &str = "entries";
}

impl VTable for Map {
    const ID: ArrayId = ArrayId::new("vortex.map");
    type Data = ();

    fn validate(array: ArrayView<'_, Self>) -> Result<()> {
        array.check_slot(Self::ENTRIES, &entries_dtype(array.dtype())?, array.len()).map(drop)
    }

    fn serialize(array: ArrayView<'_, Self>) -> Result<Serialized> {
        Ok(Serialized::of(&array))
    }

    fn deserialize(node: &Deserializer<'_>) -> Result<Array> {
        wrap_only_child::<Self>(node, Self::ENTRIES, &entries_dtype(node.dtype())?)
    }

    fn validity(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Validity> {
        array.slot(Self::ENTRIES)?.validity_of(rows)
    }

    fn decode(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Plain> {
        with_dtype_of(&array, &array.slot(Self::ENTRIES)?.decode_rows(rows)?)
    }
}

fn entries_dtype(dtype: &DType) -> Result<DType> {
    let DType::Map { entry, nullability, .. } = dtype else { bail!("{dtype} is no map") };
    Ok(DType::List(entry.clone(), *nullability))
}

fn wrap_only_child<V: VTable<Data = ()>>(
    node: &Deserializer<'_>,
    name: &'static str,
    dtype: &DType,
) -> Result<Array> {
    node.expect_children(1)?;
    node.build::<V>((), Slots::new().with(name, node.child(0, dtype, node.rows())?))
}

fn with_dtype_of(array: &Array, child: &Plain) -> Result<Plain> {
    child.retyped(array.dtype().clone(), child.validity().clone())
}
