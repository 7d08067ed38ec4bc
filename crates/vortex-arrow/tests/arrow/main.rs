//! Tests of the public API.

mod cast;
mod roundtrip;
mod text;
mod type_names;
