//! The entropy-coded encodings, on synthetic columns.

mod binned;
