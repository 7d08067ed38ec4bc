//! The harness of `cargo xtask bench`, and the tables that it shares with the `criterion`
//! benchmarks. `README.md` describes the method.

pub mod contestants;
pub mod files;
pub mod race;
pub mod report;
pub mod tables;
pub mod work;

/// Frees one large block, after which glibc reuses freed memory rather than unmap it. Otherwise the
/// page faults that a contestant pays would depend on what ran before it.
pub fn settle_allocator() {
    std::hint::black_box(Vec::<u8>::with_capacity(31 << 20));
}
