//! Arrow IPC: files and streams in, files out.

mod align;
mod read;
mod resize;
mod write;

pub(super) use read::open;
pub(super) use write::IpcSink;
