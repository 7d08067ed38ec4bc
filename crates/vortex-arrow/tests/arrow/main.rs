//! Tests of the public API.

mod cast;
mod nulls;
mod pandas;
mod roundtrip;
mod text;
mod type_names;
