//! Compress tables with wide decimals into Vortex files, and query them exactly.

#[allow(dead_code)]
mod formats;

fn main() {}
