#![doc = include_str!("../README.md")]

mod aggregate;
mod blocking;
mod delete;
mod exact;
mod filter;
mod functions;
mod insert;
mod scan;
mod session;
mod snapshot;
mod table;

pub use datafusion;

pub use crate::exact::keep_constants;
pub use crate::session::prepare;
pub use crate::table::VortexTable;
