#![doc = include_str!("../README.md")]

mod aggregate;
mod blocking;
mod coercion;
mod filter;
mod insert;
mod scan;
mod session;
mod snapshot;
mod table;
mod uint256;

pub use datafusion;

pub use crate::session::prepare;
pub use crate::table::VortexTable;
