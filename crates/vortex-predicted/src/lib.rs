#![doc = include_str!("../README.md")]

mod choose;
mod chunk;
mod formula;
mod keys;
mod lookup;
mod metadata;
mod rate;
mod relation;
#[rustfmt::skip]
#[allow(clippy::all, clippy::undocumented_unsafe_blocks, unsafe_code, unreachable_pub, unused)]
mod relation_generated;
mod restored;
mod search;
mod term;

pub use crate::choose::{Prediction, Threads, choose, predict};
pub use crate::chunk::{Chunk, Column};
pub use crate::relation::Relation;
pub use crate::search::{Candidate, Effort};

/// The ID of the layout that holds a predicted chunk of a column.
pub const LAYOUT_ID: &str = "vxc.predicted";

/// The ID of the layout that also works on dictionary codes, and has look-ups with stored keys.
pub const LAYOUT_V2_ID: &str = "vxc.predicted_v2";

/// How many predicted columns may lie on the way from a column to stored ones, itself included.
pub const MAX_CHAIN: usize = 4;
