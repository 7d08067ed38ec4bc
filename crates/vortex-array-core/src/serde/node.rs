//! A serialized array, as a tree.

use std::fmt;
use std::sync::Arc;

use bytes::Bytes;

use crate::Width;

/// Bytes of a serialized array, and the alignment that they declare.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NodeBuffer {
    /// The content.
    pub bytes: Bytes,
    /// The base-2 logarithm of the alignment.
    pub alignment_exponent: u8,
}

impl NodeBuffer {
    /// A buffer of values of one width, with the alignment that Vortex expects of them.
    pub fn new(bytes: Bytes, element: Width) -> Self {
        Self { bytes, alignment_exponent: element.min(Width::W128) as u8 }
    }
}

/// One node of a serialized array. Its dtype and its length are not stored: they come from its
/// parent. It displays as the tree of IDs, metadata and buffer sizes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ArrayNode {
    /// The serialized ID.
    pub id: Arc<str>,
    /// The payload, whose format the ID decides.
    pub metadata: Bytes,
    /// The node's own buffers.
    pub buffers: Vec<NodeBuffer>,
    /// The children, in the order that the ID decides.
    pub children: Vec<ArrayNode>,
}

impl ArrayNode {
    /// A node with nothing but an ID.
    pub fn new(id: &str) -> Self {
        Self { id: id.into(), metadata: Bytes::new(), buffers: Vec::new(), children: Vec::new() }
    }

    /// This node and all below it, parents first.
    pub fn walk(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let node = pending.pop()?;
            pending.extend(node.children.iter().rev());
            Some(node)
        })
    }

    fn fmt_tree(&self, f: &mut fmt::Formatter<'_>, depth: usize) -> fmt::Result {
        write!(f, "{:indent$}{}", "", self.id, indent = 2 * depth)?;
        if !self.metadata.is_empty() {
            write!(f, " metadata={:x}", self.metadata)?;
        }
        if !self.buffers.is_empty() {
            let sizes: Vec<_> = self.buffers.iter().map(|buffer| buffer.bytes.len()).collect();
            write!(f, " buffers={sizes:?}")?;
        }
        writeln!(f)?;
        self.children.iter().try_for_each(|child| child.fmt_tree(f, depth + 1))
    }
}

impl fmt::Display for ArrayNode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.fmt_tree(f, 0)
    }
}
