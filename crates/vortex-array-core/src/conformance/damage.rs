//! Serialized arrays that are cut short, or have a bit flipped.

use bytes::Bytes;

use super::dice::Dice;
use super::{in_case, serialize};
use crate::serde::ArrayNode;
use crate::{Array, Interval, Session, compute};

/// Checks that no damage to an array's serialized form makes an operation panic.
///
/// At each node of the tree in turn, the metadata and each buffer are cut short and have bits flipped,
/// and the last buffer or child is dropped. The result may be an error or other values, as arrays
/// have no checksum.
///
/// # Panics
///
/// If an operation does.
#[track_caller]
pub fn check_damaged(session: &Session, array: &Array) {
    // Damaged sizes must be refused, or be quick to decode.
    let mut limits = *session.limits();
    limits.max_decoded_bytes = (1 << 20) + 4 * array.decode().unwrap().nbytes();
    let (session, intact) = (session.clone().with_limits(limits), serialize(session, array));
    let read = |damage: &str, node: &ArrayNode, len| {
        in_case(format_args!("{damage} of\n{intact}"), || {
            if let Ok(damaged) = session.deserialize(node, array.dtype(), len) {
                run_operations(&damaged);
            }
        });
    };
    for len in [0, array.len() / 2, array.len() + 1, 2 * array.len()] {
        read(&format!("{len} rows"), &intact, len);
    }
    for_each_damaged(&intact, &mut Dice(array.len() as u64), &mut |damage, node| {
        read(damage, &node, array.len());
    });
}

fn run_operations(array: &Array) {
    let last = array.len().saturating_sub(1);
    let _ = (array.decode(), array.take(&[last, 0, last / 2]), array.take(&[last / 2]));
    let _ = array.slice(last / 2..last).and_then(|slice| slice.decode());
    let _ = array.select_strings(compute::StringTest::Equal(b"0x00"));
    if array.is_exact() {
        let wanted = Interval::new(1.into(), array.bounds().max() >> 1_u32);
        let _ = array.select(Some(wanted));
        let _ = (compute::sum(array, None), compute::min_max(array, None));
    }
}

/// Visits copies of a tree that each have one fault, with its description.
fn for_each_damaged(node: &ArrayNode, dice: &mut Dice, visit: &mut dyn FnMut(&str, ArrayNode)) {
    let mut visit_edited = |damage: String, edit: &mut dyn FnMut(&mut ArrayNode)| {
        let mut copy = node.clone();
        edit(&mut copy);
        visit(&format!("{damage} at {}", node.id), copy);
    };
    // Metadata is all structure, while a buffer has at most a header.
    for (damage, bytes) in damaged_bytes(&node.metadata, 64, dice) {
        visit_edited(format!("metadata {damage}"), &mut |node| node.metadata = bytes.clone());
    }
    for (index, buffer) in node.buffers.iter().enumerate() {
        for (damage, bytes) in damaged_bytes(&buffer.bytes, 4, dice) {
            let edit = &mut |node: &mut ArrayNode| node.buffers[index].bytes = bytes.clone();
            visit_edited(format!("buffer {index} {damage}"), edit);
        }
    }
    visit_edited("no last buffer".into(), &mut |node| drop(node.buffers.pop()));
    visit_edited("no last child".into(), &mut |node| drop(node.children.pop()));

    for (index, child) in node.children.iter().enumerate() {
        for_each_damaged(child, dice, &mut |damage, child| {
            let mut copy = node.clone();
            copy.children[index] = child;
            visit(damage, copy);
        });
    }
}

/// Every cut and flip within the first `head` bytes, and a few more anywhere.
fn damaged_bytes(bytes: &Bytes, head: usize, dice: &mut Dice) -> Vec<(String, Bytes)> {
    const SCATTERED_FLIPS: usize = 24;
    let (len, head) = (bytes.len(), head.min(bytes.len()));
    let (mut cuts, mut flips) = (Vec::from_iter(0..head), Vec::from_iter(0..8 * head));
    if len > head {
        cuts.extend([len / 2, len - 1]);
        flips.extend((0..SCATTERED_FLIPS).map(|_| dice.below(8 * len)).chain([8 * len - 1]));
    }
    let cuts = cuts.into_iter().map(|len| (format!("cut to {len} bytes"), bytes.slice(..len)));
    let flips = flips.into_iter().map(|bit| {
        let mut flipped = bytes.to_vec();
        flipped[bit / 8] ^= 1 << (bit % 8);
        (format!("with bit {bit} flipped"), flipped.into())
    });
    cuts.chain(flips).collect()
}
