//! Locations on disk and in object stores.

mod local;
#[cfg(feature = "object-store")]
mod remote;
