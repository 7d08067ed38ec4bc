#![doc = include_str!("../README.md")]

mod convert;
mod converter;
mod error;
mod estimate;
mod formats;
mod names;
mod parallel;
mod sources;
mod tables;
mod verify;
mod write;

pub use crate::convert::{Conversion, ConvertOptions};
pub use crate::converter::{Converter, Monitor, Work};
pub use crate::estimate::Estimate;
pub use crate::formats::*;
pub use crate::names::column_names;
pub use crate::sources::is_lone_file;
pub use crate::verify::{Fault, Mismatch, Verification, VerifyOptions};
pub use crate::write::{DEFAULT_EDITION, OutputOptions, VortexOptions};
