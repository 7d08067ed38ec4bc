//! A tree of nodes as bytes: its buffers, a FlatBuffers tree, and that tree's length.

use std::sync::Arc;

use bytes::Bytes;
use flatbuffers::{FlatBufferBuilder, VerifierOptions, WIPOffset};

use super::array_generated::{BufferSpan, Tree, TreeArgs, TreeNode, TreeNodeArgs};
use super::{ArrayNode, NodeBuffer, broken};
use crate::{Error, ErrorKind, Limits, Result, bail, ensure};

const TREE_ALIGNMENT_EXPONENT: u8 = 3;
const MAX_ALIGNMENT_EXPONENT: u8 = 6;
static PADDING: [u8; 1 << MAX_ALIGNMENT_EXPONENT] = [0; _];

/// The bytes of a serialized array, in pieces that share the array's memory.
#[derive(Clone, Debug)]
pub struct Message {
    pieces: Vec<Bytes>,
    len: usize,
    alignment_exponent: u8,
}

impl Message {
    /// The pieces, to be written one after another.
    pub fn pieces(&self) -> &[Bytes] {
        &self.pieces
    }

    /// The size of all pieces together.
    pub fn nbytes(&self) -> usize {
        self.len
    }

    /// The base-2 logarithm of the alignment at which every buffer can be read in place.
    pub fn alignment_exponent(&self) -> u8 {
        self.alignment_exponent
    }

    /// The pieces, copied together.
    pub fn to_bytes(&self) -> Bytes {
        self.pieces.concat().into()
    }

    /// Adds a piece at an alignment, and returns the padding before it.
    fn push(&mut self, piece: Bytes, exponent: u8) -> u16 {
        let exponent = exponent.min(MAX_ALIGNMENT_EXPONENT);
        let padding = self.len.next_multiple_of(1 << exponent) - self.len;
        self.len += padding + piece.len();
        self.alignment_exponent = self.alignment_exponent.max(exponent);
        let pieces = [Bytes::from_static(&PADDING[..padding]), piece];
        self.pieces.extend(pieces.into_iter().filter(|piece| !piece.is_empty()));
        padding as u16
    }
}

impl ArrayNode {
    /// Lays the tree out as bytes. Nodes refer to `ids` by position, and any new ID is added to it.
    ///
    /// # Errors
    ///
    /// If the format cannot count the buffers, the IDs or the bytes of a buffer.
    pub fn to_message(&self, ids: &mut Vec<Arc<str>>) -> Result<Message> {
        let message = Message { pieces: Vec::new(), len: 0, alignment_exponent: 0 };
        let mut writer =
            Writer { builder: FlatBufferBuilder::new(), ids, spans: Vec::new(), message };
        let root = Some(writer.node(self)?);
        let Writer { mut builder, spans, mut message, .. } = writer;
        let spans = Some(builder.create_vector(&spans));
        let tree = Tree::create(&mut builder, &TreeArgs { root, spans });
        builder.finish_minimal(tree);
        let tree = builder.finished_data();
        let len: u32 = narrow(tree.len(), "bytes of metadata")?;
        message.push([tree, &len.to_le_bytes()].concat().into(), TREE_ALIGNMENT_EXPONENT);
        Ok(message)
    }

    /// Verifies and reads a message, whose nodes refer to `ids`. Buffers share its memory.
    ///
    /// # Errors
    ///
    /// If the bytes are malformed, or the tree is past the limits.
    pub fn from_message(message: &Bytes, ids: &[Arc<str>], limits: &Limits) -> Result<Self> {
        let Some((body, len)) = message.split_last_chunk() else { bail!("an array is cut short") };
        let Some(start) = body.len().checked_sub(u32::from_le_bytes(*len) as usize) else {
            bail!("an array's tree is longer than its message");
        };
        let bytes = &body[start..];
        // Nodes that are shared count each time, so work stays in proportion to the bytes.
        // One level of a map is three nodes: the map, its lists and their entries.
        let options = VerifierOptions {
            max_depth: limits.max_nesting.saturating_add(limits.max_cascade).saturating_mul(3),
            max_tables: bytes.len() / 4,
            max_apparent_size: bytes.len().saturating_mul(16),
            ignore_missing_null_terminator: false,
        };
        let tree = flatbuffers::root_with_opts::<Tree<'_>>(&options, bytes)
            .map_err(|error| broken("array tree", &error))?;
        let mut buffers = read_buffers(&message.slice(..start), tree)?;
        read_node(tree.root(), message, ids, &mut buffers)
    }
}

struct Writer<'a> {
    builder: FlatBufferBuilder<'static>,
    ids: &'a mut Vec<Arc<str>>,
    spans: Vec<BufferSpan>,
    message: Message,
}

impl Writer<'_> {
    fn node(&mut self, node: &ArrayNode) -> Result<WIPOffset<TreeNode<'static>>> {
        let id = self.ids.iter().position(|id| *id == node.id).unwrap_or_else(|| {
            self.ids.push(node.id.clone());
            self.ids.len() - 1
        });
        let buffers = node.buffers.iter().map(|buffer| self.buffer(buffer));
        let buffers = buffers.collect::<Result<Vec<_>>>()?;
        let children = node.children.iter().map(|child| self.node(child));
        let children = children.collect::<Result<Vec<_>>>()?;
        let builder = &mut self.builder;
        let args = TreeNodeArgs {
            id: narrow(id, "array IDs")?,
            metadata: (!node.metadata.is_empty()).then(|| builder.create_vector(&node.metadata)),
            children: (!children.is_empty()).then(|| builder.create_vector(&children)),
            buffers: (!buffers.is_empty()).then(|| builder.create_vector(&buffers)),
        };
        Ok(TreeNode::create(builder, &args))
    }

    fn buffer(&mut self, buffer: &NodeBuffer) -> Result<u16> {
        let length = narrow(buffer.bytes.len(), "bytes in a buffer")?;
        let padding = self.message.push(buffer.bytes.clone(), buffer.alignment_exponent);
        self.spans.push(BufferSpan::new(padding, buffer.alignment_exponent, 0, length));
        narrow(self.spans.len() - 1, "buffers")
    }
}

fn narrow<T: TryFrom<usize>>(count: usize, what: &str) -> Result<T> {
    let too_many =
        |_| Error::new(ErrorKind::Limit, format_args!("an array cannot have {count} {what}"));
    T::try_from(count).map_err(too_many)
}

fn read_buffers(data: &Bytes, tree: Tree<'_>) -> Result<Vec<Option<NodeBuffer>>> {
    let mut end = 0_usize;
    let buffers = tree.spans().into_iter().flatten().map(|span| {
        ensure!(
            span.compression() == 0,
            "a buffer uses reserved compression {}",
            span.compression()
        );
        let start = end + usize::from(span.padding());
        end = start.saturating_add(span.length() as usize);
        ensure!(end <= data.len(), "a buffer ends at byte {end} of {}", data.len());
        let alignment_exponent = span.alignment_exponent();
        Ok(Some(NodeBuffer { bytes: data.slice(start..end), alignment_exponent }))
    });
    buffers.collect()
}

/// Each buffer is handed out once, so that a small message cannot stand for many large ones.
fn read_node(
    node: TreeNode<'_>,
    message: &Bytes,
    ids: &[Arc<str>],
    unused: &mut [Option<NodeBuffer>],
) -> Result<ArrayNode> {
    let Some(id) = ids.get(usize::from(node.id())).cloned() else {
        bail!("an array refers to ID {} of {}", node.id(), ids.len());
    };
    let metadata =
        node.metadata().map(|bytes| message.slice_ref(bytes.bytes())).unwrap_or_default();
    let buffers = node.buffers().into_iter().flatten().map(|index| {
        let buffer = unused.get_mut(usize::from(index)).and_then(Option::take);
        buffer
            .ok_or_else(|| Error::invalid(format_args!("buffer {index} is missing or used twice")))
    });
    let buffers = buffers.collect::<Result<_>>()?;
    let children = node.children().into_iter().flatten();
    let children = children.map(|child| read_node(child, message, ids, unused));
    Ok(ArrayNode { id, metadata, buffers, children: children.collect::<Result<_>>()? })
}
