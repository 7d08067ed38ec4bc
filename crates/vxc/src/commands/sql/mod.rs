//! `vxc sql`

#[cfg(feature = "sql")]
mod session;

use anyhow::Result;
use clap::Args;

use super::printing::Printing;
use crate::flags::Threads;

#[derive(Args)]
#[command(after_help = "\
A path, a folder, a glob or a URL in quotes is a table. The dialect is DataFusion's, but constants \
such as 0.1 are decimals, and sum and avg never wrap.

Example:
  vxc sql \"select account, sum(amount) from 'lake/' group by 1\"")]
pub(crate) struct Sql {
    /// One SQL statement
    query: String,
    #[command(flatten)]
    threads: Threads,
    #[command(flatten)]
    printing: Printing,
}

impl Sql {
    #[cfg(feature = "sql")]
    pub(super) fn run(self) -> Result<()> {
        let (schema, batches) = session::run(&self.query, self.threads.count())?;
        let batches = batches.map(|batch| batch.map_err(vortex_array_core::Error::invalid));
        let source = vortex_convert::Source::new(schema, None, batches);
        self.printing.print(&self.threads.converter(false), source)
    }

    #[cfg(not(feature = "sql"))]
    pub(super) fn run(self) -> Result<()> {
        anyhow::bail!(
            "this build has no SQL; in the repository, run `cargo install --locked --path \
             crates/vxc --features sql`"
        )
    }
}
