use std::ops::Range;

use crate::compute::StringTest;
use crate::plain::check_rows;
use crate::{
    Array, ArrayId, ArrayView, Bitmap, Deserializer, Error, Interval, Plain, Reader, Result,
    Serialized, Slots, Sum, VTable, Validity, Word,
};

/// A range of the rows of any array. It lives only in memory: the session writes its plain rows.
pub(crate) struct Slice;

const WHOLE: &str = "whole";

impl Slice {
    pub(crate) fn array(whole: Array, rows: Range<usize>) -> Result<Array> {
        let dtype = whole.dtype().clone();
        Array::new::<Self>(dtype, rows.len(), rows.start, Slots::new().with(WHOLE, whole))
    }
}

/// Where rows of the slice lie in the whole.
fn shifted(array: ArrayView<'_, Slice>, rows: Range<usize>) -> Range<usize> {
    array.data() + rows.start..array.data() + rows.end
}

fn no_wire_format() -> Error {
    Error::unsupported("a slice has no wire format")
}

impl VTable for Slice {
    const ID: ArrayId = ArrayId::new("vxc.slice");
    /// The first row.
    type Data = usize;

    fn validate(array: ArrayView<'_, Self>) -> Result<()> {
        check_rows(&shifted(array, 0..array.len()), array.slot(WHOLE)?.len())
    }

    fn serialize(_: ArrayView<'_, Self>) -> Result<Serialized> {
        Err(no_wire_format())
    }

    fn deserialize(_: &Deserializer<'_>) -> Result<Array> {
        Err(no_wire_format())
    }

    fn validity(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Validity> {
        array.slot(WHOLE)?.validity_of(shifted(array, rows))
    }

    fn reader<W: Word>(array: ArrayView<'_, Self>) -> Result<Option<Reader<W>>> {
        Ok(array.slot(WHOLE)?.own_reader()?.map(|reader| reader.skip(*array.data())))
    }

    fn decode(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Plain> {
        array.slot(WHOLE)?.decode_rows(shifted(array, rows))
    }

    fn slice(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Option<Array>> {
        array.slot(WHOLE)?.slice(shifted(array, rows)).map(Some)
    }

    fn take(array: ArrayView<'_, Self>, indices: &[usize]) -> Result<Plain> {
        array.slot(WHOLE)?.take(&indices.iter().map(|row| array.data() + row).collect::<Vec<_>>())
    }

    fn dictionary(
        array: ArrayView<'_, Self>,
        rows: Range<usize>,
    ) -> Result<Option<(Array, Array)>> {
        let whole = array.slot(WHOLE)?;
        whole.encoding().dictionary(whole, shifted(array, rows))
    }

    fn bounds(array: ArrayView<'_, Self>) -> Option<Interval> {
        array.slots().get(WHOLE).map(Array::bounds)
    }

    fn select(array: ArrayView<'_, Self>, rows: Range<usize>, wanted: Interval) -> Result<Bitmap> {
        array.slot(WHOLE)?.select_rows(shifted(array, rows), Some(wanted))
    }

    fn select_strings(
        array: ArrayView<'_, Self>,
        rows: Range<usize>,
        test: StringTest<'_>,
    ) -> Result<Bitmap> {
        array.slot(WHOLE)?.select_strings_in(shifted(array, rows), test)
    }

    fn sum(array: ArrayView<'_, Self>, rows: Range<usize>, mask: Option<&Bitmap>) -> Result<Sum> {
        let whole = array.slot(WHOLE)?;
        whole.encoding().sum(whole, shifted(array, rows), mask)
    }

    fn min_max(
        array: ArrayView<'_, Self>,
        rows: Range<usize>,
        mask: Option<&Bitmap>,
    ) -> Result<Option<Interval>> {
        let whole = array.slot(WHOLE)?;
        whole.encoding().min_max(whole, shifted(array, rows), mask)
    }
}
