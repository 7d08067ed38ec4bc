//! Benchmarks of vxc.
