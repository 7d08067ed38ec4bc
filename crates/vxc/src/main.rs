//! The `vxc` command.

use std::process::ExitCode;

/// It keeps the memory of one chunk for the next, where the system's would fault each page in again.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    vxc::run(std::env::args_os().collect()).into()
}
