#![doc = include_str!("../README.md")]

mod location;

pub use crate::location::{Entry, Found, Location, Output, StoreOptions};
