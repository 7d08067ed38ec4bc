//! Guards against a pattern such as `*.vortex` that matches two files, and so names an output.

use std::io::{self, IsTerminal, Write};

use anyhow::{Result, ensure};
use vortex_convert::Format;
use vortex_dataset::Location;

use crate::terminal;

/// Whether the input and the output are two Vortex files that both exist.
pub(super) fn may_be_by_accident(input: &Location, output: &Location) -> bool {
    let real_path = |location: &Location| {
        let is_vortex = Format::of(location).ok()? == Format::Vortex;
        location.as_path()?.canonicalize().ok().filter(|path| is_vortex && path.is_file())
    };
    matches!((real_path(input), real_path(output)), (Some(input), Some(output)) if input != output)
}

pub(super) fn can_ask() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Fails unless the user agrees, or there is no terminal to ask on.
pub(super) fn ask(input: &Location, output: &Location) -> Result<()> {
    if !can_ask() {
        return Ok(());
    }
    let question = format_args!("Replace {output} with the rows of {input}? [y/N] ");
    io::stderr().write_all(terminal::escaped(question).as_bytes())?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    ensure!(matches!(&*answer.trim().to_lowercase(), "y" | "yes"), "{output} was left as it is");
    Ok(())
}
