//! Files, through the public API.

mod atomic;
mod damage;
mod scan;
mod support;
mod write;
