//! Arrow IPC files and streams, in and out.

mod align;
mod categories;
mod dictionary;
mod hidden;
mod read;
mod stream;
mod write;

pub(super) use read::{open, open_stream, peek};
pub(super) use stream::StreamSink;
pub(super) use write::IpcSink;
