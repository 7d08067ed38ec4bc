//! An array in any encoding.

use std::any::Any;
use std::borrow::Borrow;
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use crate::arrays::Slice;
use crate::erased::{Encoding, Erased};
use crate::plain::{check_indices, check_rows};
use crate::{
    ArrayView, Bitmap, Buffer, DType, Error, Interval, Nullability, Plain, Reader, Result, Scalar,
    Slots, VTable, Validity, Width, Word, Words, bail, ensure, limits, with_word,
};

/// The name of an in-memory encoding, or of a wire format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ArrayId(&'static str);

impl ArrayId {
    /// Creates an ID. Start it with a prefix of your own, as in `acme.gray_code`.
    pub const fn new(id: &'static str) -> Self {
        Self(id)
    }

    /// The ID as files spell it.
    pub const fn as_str(self) -> &'static str {
        self.0
    }
}

impl Borrow<str> for ArrayId {
    fn borrow(&self) -> &str {
        self.0
    }
}

impl fmt::Display for ArrayId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.0)
    }
}

struct Node<E: ?Sized> {
    dtype: DType,
    len: usize,
    slots: Slots,
    bounds: OnceLock<Interval>,
    /// The strings that the array was made of, which need not be checked again.
    plain: OnceLock<Box<Plain>>,
    encoding: E,
}

/// A dtype, a length, an encoding's own data, and children in [`Slots`]. It is immutable, cheap to
/// clone, and well formed once it exists.
///
/// Any method that decodes fails if the encoded values turn out to be broken, or if an array that
/// was deserialized needs more memory than [`Limits`](crate::Limits) allow.
#[derive(Clone)]
pub struct Array {
    node: Arc<Node<dyn Encoding>>,
    max_decoded_bytes: usize,
}

impl Array {
    /// The most rows that an array can have. It leaves encodings room to compute with row numbers.
    pub const MAX_LEN: usize = usize::MAX >> 8;

    /// Creates an array of the encoding `V`.
    ///
    /// # Errors
    ///
    /// If the validity slot does not suit the array, or [`VTable::validate`] fails.
    pub fn new<V: VTable>(dtype: DType, len: usize, data: V::Data, slots: Slots) -> Result<Self> {
        ensure!(len <= Self::MAX_LEN, "an array of {len} rows is too long");
        let limits = slots.iter().map(|(_, child)| child.max_decoded_bytes);
        let max_decoded_bytes = limits.min().unwrap_or(usize::MAX);
        // Untrusted codes may repeat a trusted value any number of times.
        let slots = slots.limited_to(max_decoded_bytes);
        let encoding = Erased::<V>(data);
        let (bounds, plain) = Default::default();
        let node = Arc::new(Node { dtype, len, slots, bounds, plain, encoding });
        let array = Self { node: node.clone(), max_decoded_bytes };
        if array.slots().get(Slots::VALIDITY).is_some() {
            ensure!(
                array.dtype().is_nullable(),
                "the non-nullable {} has a validity",
                array.dtype()
            );
            array.check_slot(Slots::VALIDITY, &DType::Bool(Nullability::NonNullable), len)?;
        }
        V::validate(node.encoding.view(&array))?;
        Ok(array)
    }

    /// The in-memory ID of the encoding.
    pub fn id(&self) -> ArrayId {
        self.encoding().id()
    }

    /// The logical type of the rows.
    pub fn dtype(&self) -> &DType {
        &self.node.dtype
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.node.len
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The children.
    pub fn slots(&self) -> &Slots {
        &self.node.slots
    }

    /// The child in a slot, or an error if it is empty.
    pub fn slot(&self, name: &str) -> Result<&Array> {
        let missing = || Error::invalid(format_args!("{} has no {name} child", self.id()));
        self.slots().get(name).ok_or_else(missing)
    }

    /// The child in a slot, or an error unless it has this dtype and length.
    pub fn check_slot(&self, name: &str, dtype: &DType, len: usize) -> Result<&Array> {
        let child = self.slot(name)?;
        ensure!(child.dtype() == dtype, "the {name} child is {}, not {dtype}", child.dtype());
        ensure!(child.len() == len, "the {name} child has {} rows, not {len}", child.len());
        Ok(child)
    }

    /// The child in a slot, or an error unless it is `len` non-nullable integers of any type.
    pub fn check_integer_slot(&self, name: &str, len: usize) -> Result<&Array> {
        match self.slot(name)?.dtype().ptype() {
            Some(ptype) if !ptype.is_float() => self.check_slot(name, &ptype.into(), len),
            _ => bail!("the {name} child of {} is no integer", self.id()),
        }
    }

    /// The array with its encoding's data, if that encoding is `V`.
    pub fn view<V: VTable>(&self) -> Option<ArrayView<'_, V>> {
        let encoding: &dyn Any = self.encoding();
        encoding.downcast_ref::<Erased<V>>().map(|erased| erased.view(self))
    }

    /// The bytes of the data of this array and of all below it.
    pub fn nbytes(&self) -> usize {
        let children = self.slots().iter().map(|(_, child)| child.nbytes());
        self.encoding().nbytes(self) + children.sum::<usize>()
    }

    /// An interval that holds every valid integer or unscaled decimal, known without decoding.
    pub fn bounds(&self) -> Interval {
        *self.node.bounds.get_or_init(|| {
            let widest = self.dtype().ptype().map_or(Interval::ALL, Interval::of_ptype);
            let known = self.encoding().bounds(self).filter(|_| self.is_exact());
            known.and_then(|known| known.intersect(widest)).unwrap_or(widest)
        })
    }

    /// The width of a primitive, or the narrowest that holds the [`bounds`](Self::bounds) of a
    /// decimal.
    pub fn width(&self) -> Width {
        self.dtype().ptype().map_or_else(|| self.bounds().width(), |ptype| ptype.width())
    }

    /// Fails if `count` items of `bytes_each` are more than decoding this array may allocate. An
    /// encoding calls this before any allocation whose size the encoded values decide.
    pub fn check_size(&self, count: usize, bytes_each: usize) -> Result<()> {
        limits::check_size(count, bytes_each, self.max_decoded_bytes)
    }

    /// [`Plain::take`], where repeats may not grow the rows past what decoding this array may
    /// allocate.
    pub fn take_from(&self, rows: &Plain, indices: &[usize]) -> Result<Plain> {
        rows.take_within(indices, self.max_decoded_bytes)
    }

    /// [`take_from`](Self::take_from) for indices that are unsigned integers of any width.
    pub fn look_up_in(&self, rows: &Plain, codes: &Words) -> Result<Plain> {
        rows.look_up_within(codes, self.max_decoded_bytes)
    }

    /// A range of the rows, without decoding them. Fails if the range is out of bounds.
    pub fn slice(&self, rows: Range<usize>) -> Result<Self> {
        check_rows(&rows, self.len())?;
        if rows.len() == self.len() {
            return Ok(self.clone());
        }
        let sliced = match self.encoding().slice(self, rows.clone())? {
            Some(sliced) => sliced,
            None => Slice::array(self.clone(), rows)?,
        };
        Ok(sliced.limited_to(self.max_decoded_bytes))
    }

    /// Which rows are not null.
    pub fn validity(&self) -> Result<Validity> {
        self.validity_of(0..self.len())
    }

    /// The rows, uncompressed. Compressed decimals come in 128 bits or, where the precision or the
    /// values need it, in 256.
    pub fn decode(&self) -> Result<Plain> {
        self.decode_rows(0..self.len())
    }

    /// A reader of the numbers, in any width, as [`Word::extend`] gives them. Fails if the rows are
    /// not numbers.
    pub fn reader<W: Word>(&self) -> Result<Reader<W>> {
        let reader = match self.own_reader()? {
            Some(reader) => reader,
            None => self.decode()?.words()?.to_buffer(self.dtype().is_unsigned()).into(),
        };
        Ok(reader.with_len(self.len()))
    }

    /// All that a [`reader`](Self::reader) gives.
    pub fn to_buffer<W: Word>(&self) -> Result<Buffer<W>> {
        self.check_size(self.len(), size_of::<W>())?;
        self.reader()?.buffer(0..self.len())
    }

    /// The given rows, in any order and with repeats. Numbers are decoded only in the blocks that
    /// hold them. Fails if a row is out of bounds.
    pub fn take(&self, indices: &[usize]) -> Result<Plain> {
        check_indices(indices, self.len())?;
        self.check_size(indices.len(), self.dtype().min_row_bytes())?;
        if indices.is_empty() {
            return Plain::from_scalars(self.dtype(), &[]);
        }
        match self.node.plain.get() {
            Some(plain) => self.take_from(plain, indices),
            None => self.encoding().take(self, indices),
        }
    }

    /// The rows whose bit is set. Fails if the mask has another length.
    pub fn filter(&self, mask: &Bitmap) -> Result<Plain> {
        self.check_mask(Some(mask))?;
        if mask.count_ones() == self.len() {
            return self.decode();
        }
        self.take(&mask.ones().collect::<Vec<_>>())
    }

    /// Integer codes and the values that they index, if the rows are stored so. A row is null if its
    /// code or its value is. The codes have not been checked, and the values need not be distinct.
    pub fn dictionary(&self) -> Result<Option<(Self, Self)>> {
        self.encoding().dictionary(self, 0..self.len())
    }

    /// The value at a row. Fails if the row is out of bounds.
    pub fn scalar_at(&self, row: usize) -> Result<Scalar> {
        self.take(&[row])?.scalar_at(0)
    }

    pub(crate) fn encoding(&self) -> &dyn Encoding {
        &self.node.encoding
    }

    pub(crate) fn max_decoded_bytes(&self) -> usize {
        self.max_decoded_bytes
    }

    /// Notes the rows that the array holds, and shares its memory with.
    pub(crate) fn remember(&self, rows: Plain) {
        self.node.plain.get_or_init(|| rows.into());
    }

    pub(crate) fn limited_to(self, bytes: usize) -> Self {
        Self { max_decoded_bytes: self.max_decoded_bytes.min(bytes), ..self }
    }

    /// Whether the rows are integers or decimals.
    pub(crate) fn is_exact(&self) -> bool {
        self.dtype().is_integer() || self.dtype().decimal().is_some()
    }

    pub(crate) fn check_mask(&self, mask: Option<&Bitmap>) -> Result<()> {
        let len = mask.map_or(self.len(), Bitmap::len);
        ensure!(len == self.len(), "a mask of {len} rows for {} rows", self.len());
        Ok(())
    }

    pub(crate) fn validity_of(&self, rows: Range<usize>) -> Result<Validity> {
        if !self.dtype().is_nullable() || rows.is_empty() {
            return Ok(Validity::ALL_VALID);
        }
        self.check_size(rows.len(), 1)?;
        self.encoding().validity(self, rows)
    }

    pub(crate) fn decode_rows(&self, rows: Range<usize>) -> Result<Plain> {
        self.check_size(rows.len(), self.dtype().min_row_bytes())?;
        if rows.is_empty() {
            return Plain::from_scalars(self.dtype(), &[]);
        }
        match self.node.plain.get() {
            Some(plain) => plain.slice(rows),
            None => self.encoding().decode(self, rows),
        }
    }

    /// The encoding's own reader, if it has one.
    pub(crate) fn own_reader<W: Word>(&self) -> Result<Option<Reader<W>>> {
        let reader = self.boxed_reader(W::WIDTH)?;
        Ok(reader.and_then(|reader| reader.downcast().ok()).map(|reader| *reader))
    }

    /// Has no type parameter, so that other crates do not compile every conversion again.
    fn boxed_reader(&self, wanted: Width) -> Result<Option<Box<dyn Any>>> {
        ensure!(self.dtype().is_number(), "{} is no number", self.dtype());
        let own = self.dtype().ptype().map_or(wanted, |ptype| ptype.width());
        let (reader, unsigned) = (self.encoding().reader(self, own)?, self.dtype().is_unsigned());
        Ok(reader.and_then(|reader| with_word!(own, V => {
            let reader = reader.downcast::<Reader<V>>().ok()?;
            Some(with_word!(wanted, W => Box::new(reader.convert::<W>(unsigned)) as Box<dyn Any>))
        })))
    }

    fn fmt_tree(&self, f: &mut fmt::Formatter<'_>, depth: usize) -> fmt::Result {
        write!(f, "{} {} len={} bytes={}", self.id(), self.dtype(), self.len(), self.nbytes())?;
        self.slots().iter().try_for_each(|(name, child)| {
            write!(f, "\n{:indent$}{name}: ", "", indent = 2 * depth)?;
            child.fmt_tree(f, depth + 1)
        })
    }
}

impl fmt::Debug for Array {
    /// Shows the tree of encodings, a line for each array.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.fmt_tree(f, 1)
    }
}
