#![doc = include_str!("../README.md")]

mod binned;
mod matches;
#[rustfmt::skip]
#[allow(clippy::all, clippy::undocumented_unsafe_blocks, unsafe_code, unreachable_pub, unused)]
mod metadata_generated;
mod recent;

use vortex_array_core::Session;

pub use crate::binned::{Binned, BinnedPlugin, Goal, Plan};
pub use crate::matches::{Matches, Parse};
pub use crate::recent::Recent;

/// Registers the encodings of this crate.
pub fn initialize(session: &Session) {
    session.arrays().register(BinnedPlugin);
    session.arrays().register(Matches);
    session.arrays().register(Recent);
}
