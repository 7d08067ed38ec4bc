//! `vxc completions`

use anyhow::Result;
use clap::{Args, CommandFactory};
use clap_complete::Shell;

use crate::{Cli, terminal};

#[derive(Args)]
#[command(after_help = "\
Examples:
  vxc completions bash > ~/.local/share/bash-completion/completions/vxc
  vxc completions fish > ~/.config/fish/completions/vxc.fish")]
pub(crate) struct Completions {
    /// The shell to write a script for
    shell: Shell,
}

impl Completions {
    pub(super) fn run(self) -> Result<()> {
        // The generator panics if it cannot write, so it writes to memory.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "vxc", &mut script);
        terminal::print(String::from_utf8(script)?.trim_end())
    }
}
