//! `vxc sql`

#[cfg(feature = "sql")]
mod foreign;
#[cfg(feature = "sql")]
mod session;
#[cfg(feature = "sql")]
mod tables;

use anyhow::Result;
use clap::Args;

use super::printing::Printing;
use crate::flags::{Threads, Version};

#[derive(Args)]
#[command(after_help = "\
A file of any format, a folder, a glob, a table or a URL in quotes is a table. Flags for reading it \
follow in brackets, as in 'a.csv'('--date-order dmy'). The dialect is DataFusion's, but arithmetic \
is exact or an error, and units(value, places) is value / 10^places.

Examples:
  vxc sql \"select account, sum(amount) from 'lake/' group by 1\"
  vxc sql \"select symbol, units(value, decimals) from 'lake/' join 'tokens.csv' using (token)\"
  vxc sql \"copy (select * from 'lake/' where amount < 0) to 'debits.parquet'\"")]
pub(crate) struct Sql {
    /// One SQL statement
    query: String,
    #[command(flatten)]
    version: Version,
    #[command(flatten)]
    threads: Threads,
    #[command(flatten)]
    printing: Printing,
}

impl Sql {
    #[cfg(feature = "sql")]
    pub(super) fn run(self) -> Result<()> {
        let converter = self.threads.converter(false);
        let session =
            session::Session::new(converter.clone(), self.threads.count(), self.version.as_of)?;
        session.run(&self.query)?.map_or(Ok(()), |result| self.printing.print(&converter, result))
    }

    #[cfg(not(feature = "sql"))]
    pub(super) fn run(self) -> Result<()> {
        anyhow::bail!(
            "this build has no SQL; in the repository, run `cargo install --locked --path \
             crates/vxc --features sql`"
        )
    }
}
