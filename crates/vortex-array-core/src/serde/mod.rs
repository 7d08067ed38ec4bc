//! Arrays on the wire.
//!
//! A [`Session`](crate::Session) turns an array into a tree of [`ArrayNode`]s and back, through one
//! [`ArrayPlugin`] for each encoding. The tree becomes bytes as a FlatBuffers message.

mod deserializer;
#[rustfmt::skip]
#[allow(clippy::all, clippy::undocumented_unsafe_blocks, unsafe_code, unreachable_pub, unused)]
mod array_generated;
mod message;
mod node;
mod plugin;

pub use self::deserializer::Deserializer;
pub use self::message::Message;
pub use self::node::{ArrayNode, NodeBuffer};
pub use self::plugin::{ArrayPlugin, Serialized};

/// The first line of a parser's complaint, which is the cause without the trace.
fn broken(what: &str, error: &dyn std::error::Error) -> crate::Error {
    let error = error.to_string();
    crate::Error::invalid(format_args!(
        "broken {what}: {}",
        error.lines().next().unwrap_or_default()
    ))
}
