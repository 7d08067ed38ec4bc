#![doc = include_str!("../README.md")]

pub mod cast;
mod location;

pub use crate::location::{Entry, Found, Location, Output, StoreOptions};
