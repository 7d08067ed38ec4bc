#![doc = include_str!("../README.md")]

mod error;
mod formats;

pub use crate::formats::*;
