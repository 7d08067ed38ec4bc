//! The harness of `cargo xtask bench`, and the tables that it shares with the `criterion`
//! benchmarks. `README.md` describes the method.

pub mod contestants;
pub mod files;
pub mod race;
pub mod report;
pub mod tables;
pub mod work;
