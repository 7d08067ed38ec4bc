//! Conditions on rows.

mod bounds;
mod domain;
mod filter;
mod like;
mod list;
mod literal;
mod resolve;
mod sql;
mod tree;
mod wanted;

pub use self::bounds::Bounds;
pub(crate) use self::filter::{Condition, Filter, Verdict};
pub use self::literal::{Hex, Literal};
pub use self::tree::Predicate;
pub(crate) use self::wanted::Wanted;
