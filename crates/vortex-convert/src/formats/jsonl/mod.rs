//! JSON lines: an object for each row. No number passes through a float.
//!
//! Input takes two passes. The first finds each member's [`shape`]. The second gathers the values
//! as the text that they are, and casts that to their types.

mod column;
mod objects;
mod read;
mod shape;
mod value;
mod write;

pub(super) use read::{currencies, open};
pub(super) use write::JsonSink;
