//! What an encoding implements.

use std::fmt::Debug;
use std::ops::{Deref, Range};

use crate::compute::{StringTest, stream};
use crate::{
    Array, ArrayId, Bitmap, Deserializer, Interval, Plain, Reader, Result, Serialized, Slots, Sum,
    Validity, Word,
};

/// An in-memory encoding. The crate's front page has a whole example.
///
/// An encoding of numbers implements [`reader`](Self::reader), and any other
/// [`decode`](Self::decode). The remaining methods have defaults built on those, which an encoding
/// overrides where its compressed form allows better.
///
/// Methods are called only on validated arrays, with rows that exist. Buffers and children may
/// still hold any values, and those must give an error, never a panic.
pub trait VTable: Sized + Send + Sync + 'static {
    /// The encoding's in-memory ID, and its serialized ID when it is its own plugin.
    const ID: ArrayId;

    /// What an array holds besides its dtype, its length and its children.
    type Data: Debug + Send + Sync + 'static;

    /// Checks the dtype, the data, and the dtype and length of each child, without decoding.
    fn validate(array: ArrayView<'_, Self>) -> Result<()>;

    /// The array's metadata, buffers and children, in its wire format.
    fn serialize(array: ArrayView<'_, Self>) -> Result<Serialized>;

    /// The array that a node of the wire format stands for.
    fn deserialize(node: &Deserializer<'_>) -> Result<Array>;

    /// The [forms](crate::edition::form) that a reader of this array has to know besides its ID,
    /// without those of its children. The session refuses to serialize one that is not permitted.
    fn forms(_array: ArrayView<'_, Self>) -> Result<Vec<ArrayId>> {
        Ok(Vec::new())
    }

    /// The bytes of the array's own data, without its children.
    fn nbytes(_array: ArrayView<'_, Self>) -> usize {
        0
    }

    /// Which of the rows are not null. Called only for nullable dtypes. The default reads the
    /// [validity slot](Slots::VALIDITY), if there is one.
    fn validity(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Validity> {
        match array.slots().get(Slots::VALIDITY) {
            Some(valid) => Ok(valid.slice(rows)?.decode()?.bits()?.clone().into()),
            None => Ok(Validity::ALL_VALID),
        }
    }

    /// A reader of the numbers. For a primitive dtype `W` has its width. For a decimal `W` is any
    /// word, and gets the low bits of each value.
    fn reader<W: Word>(_array: ArrayView<'_, Self>) -> Result<Option<Reader<W>>> {
        Ok(None)
    }

    /// The rows, uncompressed. The default drives the [`reader`](Self::reader).
    fn decode(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Plain> {
        stream::decode(&array, rows)
    }

    /// A range of rows in this same encoding. The default is a lazy view, which suits them all.
    fn slice(_array: ArrayView<'_, Self>, _rows: Range<usize>) -> Result<Option<Array>> {
        Ok(None)
    }

    /// The given rows, of which there is at least one, in any order and with repeats.
    fn take(array: ArrayView<'_, Self>, indices: &[usize]) -> Result<Plain> {
        stream::take(&array, indices)
    }

    /// The codes of the rows and the values that they index, if the encoding is a dictionary. See
    /// [`Array::dictionary`].
    fn dictionary(
        _array: ArrayView<'_, Self>,
        _rows: Range<usize>,
    ) -> Result<Option<(Array, Array)>> {
        Ok(None)
    }

    /// An interval that holds every valid integer or unscaled decimal, if a narrower one than the
    /// dtype's is known without decoding. It decides how wide decimals are decoded.
    fn bounds(_array: ArrayView<'_, Self>) -> Option<Interval> {
        None
    }

    /// The rows whose value lies in `wanted`, which is within the [`bounds`](Self::bounds). The bit
    /// of a null row is arbitrary.
    fn select(array: ArrayView<'_, Self>, rows: Range<usize>, wanted: Interval) -> Result<Bitmap> {
        stream::select(&array, rows, wanted)
    }

    /// The rows of text or byte strings that pass a test. The bit of a null row is arbitrary.
    fn select_strings(
        array: ArrayView<'_, Self>,
        rows: Range<usize>,
        test: StringTest<'_>,
    ) -> Result<Bitmap> {
        stream::select_strings(&array, rows, test)
    }

    /// The sum of the rows whose bit in `mask` is set, or of all without one. Those rows are valid.
    fn sum(array: ArrayView<'_, Self>, rows: Range<usize>, mask: Option<&Bitmap>) -> Result<Sum> {
        stream::sum(&array, rows, mask)
    }

    /// The smallest and the largest of the rows that [`sum`](Self::sum) would add.
    fn min_max(
        array: ArrayView<'_, Self>,
        rows: Range<usize>,
        mask: Option<&Bitmap>,
    ) -> Result<Option<Interval>> {
        stream::min_max(&array, rows, mask)
    }
}

/// An [`Array`] whose encoding is known to be `V`.
pub struct ArrayView<'a, V: VTable> {
    pub(crate) array: &'a Array,
    pub(crate) data: &'a V::Data,
}

impl<'a, V: VTable> ArrayView<'a, V> {
    /// The encoding's own data.
    pub fn data(self) -> &'a V::Data {
        self.data
    }
}

impl<V: VTable> Deref for ArrayView<'_, V> {
    type Target = Array;

    fn deref(&self) -> &Array {
        self.array
    }
}

impl<V: VTable> Clone for ArrayView<'_, V> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<V: VTable> Copy for ArrayView<'_, V> {}
