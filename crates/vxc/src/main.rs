//! The `vxc` command.

use std::process::ExitCode;

fn main() -> ExitCode {
    vxc::run(std::env::args_os().collect()).into()
}
