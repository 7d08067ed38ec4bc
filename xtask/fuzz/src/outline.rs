//! A tree of nodes in preorder: an ID, the counts of buffers and children, the metadata and each
//! buffer after its length, and then the children.

use std::sync::Arc;

use vortex_array_core::serde::{ArrayNode, NodeBuffer};
use vortex_array_core::{Error, Result, Width};

pub(crate) fn parse(bytes: &mut &[u8], ids: &[Arc<str>], max_depth: usize) -> Option<ArrayNode> {
    let [id, buffers, children] = fixed(bytes)?;
    let mut node = ArrayNode::new(ids.get(usize::from(id))?);
    node.metadata = counted(bytes)?.into();
    for _ in 0..buffers {
        node.buffers.push(NodeBuffer::new(counted(bytes)?.into(), Width::W8));
    }
    for _ in 0..children {
        node.children.push(parse(bytes, ids, max_depth.checked_sub(1)?)?);
    }
    Some(node)
}

fn fixed<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    bytes.split_off(..N)?.try_into().ok()
}

fn counted(bytes: &mut &[u8]) -> Option<Vec<u8>> {
    let len = u16::from_le_bytes(fixed(bytes)?);
    bytes.split_off(..usize::from(len)).map(<[u8]>::to_vec)
}

pub(crate) fn write(root: &ArrayNode, ids: &[Arc<str>], out: &mut Vec<u8>) -> Result<()> {
    for node in root.walk() {
        let id = ids.iter().position(|id| *id == node.id).expect("the session wrote this ID");
        for number in [id, node.buffers.len(), node.children.len()] {
            out.push(u8::try_from(number).map_err(Error::invalid)?);
        }
        let buffers = node.buffers.iter().map(|buffer| &buffer.bytes);
        for bytes in std::iter::once(&node.metadata).chain(buffers) {
            out.extend(u16::try_from(bytes.len()).map_err(Error::invalid)?.to_le_bytes());
            out.extend_from_slice(bytes);
        }
    }
    Ok(())
}
