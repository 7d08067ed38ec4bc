#![doc = include_str!("../README.md")]

mod backend;
mod entry;
mod local;
mod location;
mod options;
mod output;
mod redact;
#[cfg(feature = "object-store")]
mod remote;

pub use crate::entry::Entry;
pub use crate::location::{Call, Found, Location};
pub use crate::options::StoreOptions;
pub use crate::output::Output;
pub use crate::redact::redact;
