//! The seam between one in-memory encoding and its wire formats.

use bytes::Bytes;
use flatbuffers::{FlatBufferBuilder, WIPOffset};

use super::NodeBuffer;
use crate::{Array, ArrayId, Deserializer, Error, Permitted, Result, VTable, Width};

/// Maps one in-memory encoding to one or more serialized IDs.
///
/// Bytes under an ID never change meaning, so an encoding that outgrows its wire format gets a
/// second ID, and a plugin that owns both. Every [`VTable`] is a plugin for its own ID.
pub trait ArrayPlugin: Send + Sync + 'static {
    /// The in-memory encoding.
    fn id(&self) -> ArrayId;

    /// Every serialized ID that [`deserialize`](Self::deserialize) takes.
    fn serialized_ids(&self) -> Vec<ArrayId>;

    /// Chooses a wire format for an array of this encoding. The session refuses the result if its
    /// ID is not permitted.
    fn serialize(&self, array: &Array, permitted: &Permitted) -> Result<Serialized>;

    /// Restores an array from any of the wire formats.
    fn deserialize(&self, node: &Deserializer<'_>) -> Result<Array>;
}

impl<V: VTable> ArrayPlugin for V {
    fn id(&self) -> ArrayId {
        V::ID
    }

    fn serialized_ids(&self) -> Vec<ArrayId> {
        vec![V::ID]
    }

    fn serialize(&self, array: &Array, _: &Permitted) -> Result<Serialized> {
        let other = || Error::invalid(format_args!("another encoding has the ID {}", V::ID));
        <V as VTable>::serialize(array.view().ok_or_else(other)?)
    }

    fn deserialize(&self, node: &Deserializer<'_>) -> Result<Array> {
        <V as VTable>::deserialize(node)
    }
}

/// One array in a wire format. The session serializes its children in turn.
#[derive(Clone, Debug)]
#[must_use]
pub struct Serialized {
    pub(crate) id: ArrayId,
    pub(crate) metadata: Vec<u8>,
    pub(crate) buffers: Vec<NodeBuffer>,
    pub(crate) children: Vec<Array>,
}

impl Serialized {
    /// The array's own ID and its slots in order, without metadata or buffers.
    pub fn of(array: &Array) -> Self {
        let children = array.slots().iter().map(|(_, child)| child.clone()).collect();
        Self { id: array.id(), metadata: Vec::new(), buffers: Vec::new(), children }
    }

    /// Sets another serialized ID.
    pub fn with_id(self, id: ArrayId) -> Self {
        Self { id, ..self }
    }

    /// Sets other children than the slots.
    pub fn with_children(self, children: Vec<Array>) -> Self {
        Self { children, ..self }
    }

    /// Sets the metadata.
    pub fn with_metadata(self, metadata: Vec<u8>) -> Self {
        Self { metadata, ..self }
    }

    /// Sets the metadata to a protobuf message.
    pub fn with_protobuf(self, message: &impl prost::Message) -> Self {
        self.with_metadata(message.encode_to_vec())
    }

    /// Sets the metadata to the FlatBuffers table that `build` creates.
    pub fn with_flatbuffer<T>(
        self,
        build: impl FnOnce(&mut FlatBufferBuilder<'static>) -> WIPOffset<T>,
    ) -> Self {
        let mut builder = FlatBufferBuilder::new();
        let root = build(&mut builder);
        builder.finish_minimal(root);
        self.with_metadata(builder.finished_data().to_vec())
    }

    /// Adds a buffer whose values have the given width.
    pub fn with_buffer(mut self, bytes: Bytes, element: Width) -> Self {
        self.buffers.push(NodeBuffer::new(bytes, element));
        self
    }
}
