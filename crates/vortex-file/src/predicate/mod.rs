//! Conditions on rows.

mod bytes;
mod filter;
mod like;
mod literal;
mod moment;
mod resolve;
mod sql;
mod tree;
mod wanted;

pub(crate) use self::filter::{Condition, Filter, Verdict};
pub use self::literal::{Hex, Literal};
pub use self::tree::Predicate;
