//! Vortex's encodings, on synthetic columns.

mod codecs;
mod untrusted;
