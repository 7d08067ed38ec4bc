//! The encodings of skewed and repeating numbers, on synthetic columns.

mod binned;
mod common;
mod matches;
mod recent;
