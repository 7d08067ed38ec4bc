//! Compress tables with wide decimals into Vortex files, and query them exactly.

fn main() {}
