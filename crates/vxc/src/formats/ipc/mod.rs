//! Arrow IPC: files and streams in, files out.

mod read;
mod resize;
mod write;

pub(super) use read::open;
pub(super) use write::IpcSink;
