//! A [`VTable`] and its data behind one pointer.

use std::any::Any;
use std::ops::Range;

use crate::compute::StringTest;
use crate::{
    Array, ArrayId, ArrayView, Bitmap, Interval, Plain, Result, Sum, VTable, Validity, Width,
    with_word,
};

/// The methods of [`VTable`], in a form that can be called without knowing the encoding.
pub(crate) trait Encoding: Any + Send + Sync {
    fn id(&self) -> ArrayId;
    fn forms(&self, array: &Array) -> Result<Vec<ArrayId>>;
    fn nbytes(&self, array: &Array) -> usize;
    fn validity(&self, array: &Array, rows: Range<usize>) -> Result<Validity>;
    /// A boxed `Reader` of the word of that width.
    fn reader(&self, array: &Array, width: Width) -> Result<Option<Box<dyn Any>>>;
    fn decode(&self, array: &Array, rows: Range<usize>) -> Result<Plain>;
    fn slice(&self, array: &Array, rows: Range<usize>) -> Result<Option<Array>>;
    fn take(&self, array: &Array, indices: &[usize]) -> Result<Plain>;
    fn dictionary(&self, array: &Array, rows: Range<usize>) -> Result<Option<(Array, Array)>>;
    fn bounds(&self, array: &Array) -> Option<Interval>;
    fn select_strings(
        &self,
        array: &Array,
        rows: Range<usize>,
        test: StringTest<'_>,
    ) -> Result<Bitmap>;
    fn select(&self, array: &Array, rows: Range<usize>, wanted: Interval) -> Result<Bitmap>;
    fn sum(&self, array: &Array, rows: Range<usize>, mask: Option<&Bitmap>) -> Result<Sum>;
    fn min_max(
        &self,
        array: &Array,
        rows: Range<usize>,
        mask: Option<&Bitmap>,
    ) -> Result<Option<Interval>>;
}

pub(crate) struct Erased<V: VTable>(pub(crate) V::Data);

impl<V: VTable> Erased<V> {
    pub(crate) fn view<'a>(&'a self, array: &'a Array) -> ArrayView<'a, V> {
        ArrayView { array, data: &self.0 }
    }
}

impl<V: VTable> Encoding for Erased<V> {
    fn id(&self) -> ArrayId {
        V::ID
    }

    fn forms(&self, array: &Array) -> Result<Vec<ArrayId>> {
        V::forms(self.view(array))
    }

    fn nbytes(&self, array: &Array) -> usize {
        V::nbytes(self.view(array))
    }

    fn validity(&self, array: &Array, rows: Range<usize>) -> Result<Validity> {
        V::validity(self.view(array), rows)
    }

    fn reader(&self, array: &Array, width: Width) -> Result<Option<Box<dyn Any>>> {
        with_word!(width, W => Ok(V::reader::<W>(self.view(array))?.map(|reader| Box::new(reader) as _)))
    }

    fn decode(&self, array: &Array, rows: Range<usize>) -> Result<Plain> {
        V::decode(self.view(array), rows)
    }

    fn slice(&self, array: &Array, rows: Range<usize>) -> Result<Option<Array>> {
        V::slice(self.view(array), rows)
    }

    fn take(&self, array: &Array, indices: &[usize]) -> Result<Plain> {
        V::take(self.view(array), indices)
    }

    fn dictionary(&self, array: &Array, rows: Range<usize>) -> Result<Option<(Array, Array)>> {
        V::dictionary(self.view(array), rows)
    }

    fn select_strings(
        &self,
        array: &Array,
        rows: Range<usize>,
        test: StringTest<'_>,
    ) -> Result<Bitmap> {
        V::select_strings(self.view(array), rows, test)
    }

    fn bounds(&self, array: &Array) -> Option<Interval> {
        V::bounds(self.view(array))
    }

    fn select(&self, array: &Array, rows: Range<usize>, wanted: Interval) -> Result<Bitmap> {
        V::select(self.view(array), rows, wanted)
    }

    fn sum(&self, array: &Array, rows: Range<usize>, mask: Option<&Bitmap>) -> Result<Sum> {
        V::sum(self.view(array), rows, mask)
    }

    fn min_max(
        &self,
        array: &Array,
        rows: Range<usize>,
        mask: Option<&Bitmap>,
    ) -> Result<Option<Interval>> {
        V::min_max(self.view(array), rows, mask)
    }
}
