//! A chunk of numbers that several columns of a scan are made from.

use std::ops::Range;
use std::sync::OnceLock;

use parking_lot::Mutex;
use vortex_array_core::{
    Array, ArrayId, ArrayView, Bitmap, Deserializer, Error, Interval, Plain, Reader, Result,
    Serialized, Slots, VTable, Validity, Word,
};

/// Decodes its child at most once, and remembers the last rows that were taken. So a column costs
/// no more for each other one that is predicted from it. It lives only in memory.
pub(super) struct Memoized;

const STORED: &str = "stored";

#[derive(Debug, Default)]
pub(super) struct Memo {
    all_rows: OnceLock<Result<Array>>,
    last_take: Mutex<Option<(Vec<usize>, Plain)>>,
}

impl Memoized {
    pub(super) fn array(stored: Array) -> Result<Array> {
        let (dtype, len) = (stored.dtype().clone(), stored.len());
        Array::new::<Self>(dtype, len, Memo::default(), Slots::new().with(STORED, stored))
    }
}

fn all_rows<'a>(array: ArrayView<'a, Memoized>) -> Result<&'a Array> {
    let decode = || array.slot(STORED)?.decode()?.into_array();
    array.data().all_rows.get_or_init(decode).as_ref().map_err(Clone::clone)
}

fn no_wire_format() -> Error {
    Error::unsupported("rows that a scan shares between columns have no wire format")
}

impl VTable for Memoized {
    const ID: ArrayId = ArrayId::new("vxc.memoized");
    type Data = Memo;

    fn validate(_: ArrayView<'_, Self>) -> Result<()> {
        Ok(())
    }

    fn serialize(_: ArrayView<'_, Self>) -> Result<Serialized> {
        Err(no_wire_format())
    }

    fn deserialize(_: &Deserializer<'_>) -> Result<Array> {
        Err(no_wire_format())
    }

    /// What the rows take once they are decoded.
    fn nbytes(array: ArrayView<'_, Self>) -> usize {
        array.len().saturating_mul(array.dtype().min_row_bytes())
    }

    fn validity(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Validity> {
        array.slot(STORED)?.slice(rows)?.validity()
    }

    fn reader<W: Word>(array: ArrayView<'_, Self>) -> Result<Option<Reader<W>>> {
        all_rows(array)?.reader().map(Some)
    }

    fn take(array: ArrayView<'_, Self>, indices: &[usize]) -> Result<Plain> {
        if array.data().all_rows.get().is_some() {
            return all_rows(array)?.take(indices);
        }
        let mut last = array.data().last_take.lock();
        if let Some((_, rows)) = last.as_ref().filter(|(taken, _)| taken == indices) {
            return Ok(rows.clone());
        }
        let rows = array.slot(STORED)?.take(indices)?;
        Ok(last.insert((indices.to_vec(), rows)).1.clone())
    }

    fn dictionary(
        array: ArrayView<'_, Self>,
        rows: Range<usize>,
    ) -> Result<Option<(Array, Array)>> {
        array.slot(STORED)?.slice(rows)?.dictionary()
    }

    fn bounds(array: ArrayView<'_, Self>) -> Option<Interval> {
        array.slots().get(STORED).map(Array::bounds)
    }

    fn select(array: ArrayView<'_, Self>, rows: Range<usize>, wanted: Interval) -> Result<Bitmap> {
        array.slot(STORED)?.slice(rows)?.select(Some(wanted))
    }
}
