//! What a plugin sees of a serialized node.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use bytes::Bytes;
use flatbuffers::{Follow, Verifiable};

use super::{ArrayNode, broken};
use crate::{
    Array, ArrayId, DType, Error, ErrorKind, Nullability, PType, Result, Session, Slots, VTable,
    ensure, limits,
};

/// An untrusted node, with the dtype and the length that its parent gives it.
pub struct Deserializer<'a> {
    session: &'a Session,
    /// Gathers the forms of the tree, if the caller wants them.
    forms: Option<&'a RefCell<BTreeSet<ArrayId>>>,
    /// The bytes that all nodes of the tree have [reserved](Self::reserve) so far.
    reserved: &'a Cell<usize>,
    node: &'a ArrayNode,
    dtype: &'a DType,
    len: usize,
    /// How many encodings above this one stand for the same values.
    cascade: usize,
    /// Whether this node, or one above it, is being restored with its second dtype.
    retrying: bool,
}

impl<'a> Deserializer<'a> {
    pub(crate) fn run(
        session: &Session,
        node: &ArrayNode,
        dtype: &DType,
        len: usize,
        forms: Option<&RefCell<BTreeSet<ArrayId>>>,
    ) -> Result<Array> {
        let reserved = &Cell::new(0);
        let root = Deserializer {
            session,
            forms,
            reserved,
            node,
            dtype,
            len,
            cascade: 0,
            retrying: false,
        };
        root.restore()
    }

    fn restore(&self) -> Result<Array> {
        let limits = self.session.limits();
        if self.cascade >= limits.max_cascade {
            let message = format_args!("more than {} encodings are stacked", limits.max_cascade);
            return Err(Error::new(ErrorKind::Limit, message));
        }
        ensure!(self.len <= Array::MAX_LEN, "an array of {} rows is too long", self.len);
        let plugin = self.session.arrays().reader_of(self.id())?;
        let array = plugin.deserialize(self).map_err(|error| error.context(self.id()))?;
        ensure!(
            array.dtype() == self.dtype && array.len() == self.len,
            "{} gave {} rows of {} for {} rows of {}",
            self.id(),
            array.len(),
            array.dtype(),
            self.len,
            self.dtype
        );
        let array = array.limited_to(limits.max_decoded_bytes);
        if let Some(forms) = self.forms {
            forms.borrow_mut().extend(array.encoding().forms(&array)?);
        }
        Ok(array)
    }

    /// The serialized ID.
    pub fn id(&self) -> &'a str {
        &self.node.id
    }

    /// The dtype that the array must have.
    pub fn dtype(&self) -> &'a DType {
        self.dtype
    }

    /// The number of rows that the array must have, at most [`Array::MAX_LEN`].
    pub fn rows(&self) -> usize {
        self.len
    }

    /// The metadata bytes.
    pub fn metadata(&self) -> &'a [u8] {
        &self.node.metadata
    }

    /// The metadata as a protobuf message, or an error if it is none.
    pub fn protobuf<M: prost::Message + Default>(&self) -> Result<M> {
        M::decode(self.metadata()).map_err(|error| broken("metadata", &error))
    }

    /// The metadata as a verified FlatBuffers table, or an error if it is none.
    pub fn flatbuffer<T: Follow<'a> + Verifiable + 'a>(&self) -> Result<T::Inner> {
        flatbuffers::root::<T>(self.metadata()).map_err(|error| broken("metadata", &error))
    }

    /// The number of buffers.
    pub fn buffer_count(&self) -> usize {
        self.node.buffers.len()
    }

    /// A buffer, or an error if it is missing.
    pub fn buffer(&self, index: usize) -> Result<Bytes> {
        let buffer = self.node.buffers.get(index).map(|buffer| buffer.bytes.clone());
        buffer.ok_or_else(|| Error::invalid(format_args!("buffer {index} is missing")))
    }

    /// The number of children.
    pub fn child_count(&self) -> usize {
        self.node.children.len()
    }

    /// Fails unless there are exactly `count` children.
    pub fn expect_children(&self, count: usize) -> Result<()> {
        ensure!(self.child_count() == count, "{} children, not {count}", self.child_count());
        Ok(())
    }

    /// Restores a child as `len` rows of `dtype`. Fails if it is missing or malformed.
    pub fn child(&self, index: usize, dtype: &DType, len: usize) -> Result<Array> {
        let node = self.node.children.get(index);
        let node = node.ok_or_else(|| Error::invalid(format_args!("child {index} is missing")))?;
        // The dtype's own depth, which has its own limit, bounds how often a cascade starts anew.
        let nested = self.dtype.element() == Some(dtype)
            || self.dtype.fields().is_some_and(|fields| {
                // A validity child, which comes first, moves each field one place on.
                fields
                    .iter()
                    .skip(index.saturating_sub(1))
                    .take(2)
                    .any(|field| field.dtype == *dtype)
            });
        let cascade = if nested { 0 } else { self.cascade + 1 };
        Deserializer { node, dtype, len, cascade, ..*self }.restore()
    }

    /// Restores a child with the first of two dtypes that suits it. Below a second attempt only the
    /// first dtype is tried, so that attempts do not multiply.
    pub fn child_as_either(&self, index: usize, dtypes: [&DType; 2], len: usize) -> Result<Array> {
        match self.child(index, dtypes[0], len) {
            Err(_) if dtypes[0] != dtypes[1] && !self.retrying => {
                Deserializer { retrying: true, ..*self }.child(index, dtypes[1], len)
            }
            child => child,
        }
    }

    /// Restores a child of non-nullable numbers, whose type has the given number in the metadata.
    pub fn primitive_child(&self, index: usize, ptype: u32, len: usize) -> Result<Array> {
        self.child(index, &PType::from_wire(ptype)?.into(), len)
    }

    /// Restores the optional validity child that follows `others` children. Fails if there is any
    /// other number of children.
    pub fn validity_after(&self, others: usize) -> Result<Option<Array>> {
        if self.child_count() != others + 1 {
            return self.expect_children(others).map(|()| None);
        }
        self.child(others, &DType::Bool(Nullability::NonNullable), self.len).map(Some)
    }

    /// Accounts for a table of `count` items that is decoded whole to read any row, such as a
    /// dictionary. Fails once the tables of the whole tree exceed the limit on decoded bytes, as
    /// they may all be in memory together.
    pub fn reserve(&self, count: usize, bytes_each: usize) -> Result<()> {
        self.reserved.update(|bytes| bytes.saturating_add(count.saturating_mul(bytes_each)));
        limits::check_size(self.reserved.get(), 1, self.session.limits().max_decoded_bytes)
    }

    /// Records a [form](crate::edition::form) that this node has, but that its array would not be
    /// written in again. [`VTable::forms`] declares all others.
    pub fn note_form(&self, form: ArrayId) {
        if let Some(forms) = self.forms {
            forms.borrow_mut().insert(form);
        }
    }

    /// [`Array::new`] with this node's dtype and length.
    pub fn build<V: VTable>(&self, data: V::Data, slots: Slots) -> Result<Array> {
        Array::new::<V>(self.dtype.clone(), self.len, data, slots)
    }
}
