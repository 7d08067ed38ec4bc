#![doc = include_str!("../README.md")]

#[cfg(target_endian = "big")]
compile_error!("buffers are read in place as little-endian values");

mod array;
pub mod arrays;
mod bitmap;
mod buffer;
pub mod compute;
#[cfg(feature = "conformance")]
pub mod conformance;
mod distinct;
mod dtype;
pub mod edition;
mod erased;
mod error;
mod limits;
mod plain;
mod ptype;
mod reader;
mod recycle;
mod scalar;
pub mod serde;
mod session;
pub mod simd;
mod slots;
mod validity;
mod vtable;
pub mod word;

pub use ethnum::i256;
// Signatures name these, so a plugin needs the very same versions.
pub use {bytes, flatbuffers, prost};

pub use crate::array::{Array, ArrayId};
pub use crate::bitmap::Bitmap;
pub use crate::buffer::{Buffer, Words};
pub use crate::compute::{Interval, Sum};
pub use crate::distinct::{DictionaryBuilder, Distinct};
pub use crate::dtype::{DType, DecimalType, ExtensionType, Field, Nullability, TimeUnit};
pub use crate::edition::{Edition, Permitted};
pub use crate::error::{Error, ErrorKind, Result};
pub use crate::limits::Limits;
pub use crate::plain::{Offsets, Plain, Strings, Values};
pub use crate::ptype::{NativePType, PType};
pub use crate::reader::{BLOCK, Reader, blocks};
pub use crate::scalar::Scalar;
pub use crate::serde::{ArrayPlugin, Deserializer, Serialized};
pub use crate::session::{ArrayRegistry, Session};
pub use crate::slots::{EncodeChild, Slots};
pub use crate::validity::Validity;
pub use crate::vtable::{ArrayView, VTable};
pub use crate::word::{Width, Word};
