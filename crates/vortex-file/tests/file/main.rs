//! Files, through the public API.

mod atomic;
mod damage;
mod predicates;
mod scan;
mod splits;
mod support;
mod write;
