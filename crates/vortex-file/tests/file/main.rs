//! Files, through the public API.

mod atomic;
mod damage;
mod dict_layouts;
mod dictionaries;
mod index;
mod predicates;
mod predicted;
mod promises;
mod scan;
mod sort;
mod splits;
mod support;
mod write;
