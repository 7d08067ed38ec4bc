#![doc = include_str!("../README.md")]

mod choose;
mod formula;
mod keys;
mod lookup;
mod metadata;
mod relation;
#[rustfmt::skip]
#[allow(clippy::all, clippy::undocumented_unsafe_blocks, unsafe_code, unreachable_pub, unused)]
mod relation_generated;
mod search;
mod term;
#[cfg(test)]
mod tests;

pub use crate::choose::{Prediction, predict};
pub use crate::relation::Relation;
pub use crate::search::Effort;

/// The ID of the layout that holds a predicted chunk of a column.
pub const LAYOUT_ID: &str = "vxc.predicted";

/// How many predicted columns may lie on the way from a column to stored ones, itself included.
pub const MAX_CHAIN: usize = 4;
