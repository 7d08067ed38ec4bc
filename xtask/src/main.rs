//! Maintenance tasks: fixtures, generated code, interoperability and benchmarks.

fn main() {}
