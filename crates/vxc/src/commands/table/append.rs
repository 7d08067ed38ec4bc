//! `vxc append`

use anyhow::Result;
use clap::Args;
use vortex_dataset::{AppendMode, AppendOptions, Location};
use vortex_file::Predicate;

use super::Change;
use crate::commands::check_format;
use crate::flags::{InputFlags, StorageFlags, Version, location};

#[derive(Args)]
#[command(after_help = "\
The first append creates the table, by default in the newest edition. It remembers the partitions \
and the storage flags. Later rows must have its columns, and values that fit their types exactly.

Examples:
  vxc append january.csv ledger/ --partition-by day --type amount='decimal(38,18)'
  vxc append late.parquet ledger/ --id late-2024-01-31
  vxc append day.csv ledger/ --replace-where \"day = '2024-01-31'\"
  vxc append corrections.csv ledger/ --key entry")]
pub(crate) struct Append {
    /// A file of any format, a folder, a quoted glob, a table, or -
    #[arg(value_name = "IN", value_parser = location())]
    input: Location,
    /// Keep a new table's files in folders named A=value/B=value
    #[arg(long, value_name = "A,B")]
    partition_by: Vec<String>,
    /// Replace the rows for which this SQL condition is true, as it must be for all new ones
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true, conflicts_with = "key")]
    replace_where: Option<Predicate>,
    /// Replace the rows that have the same values in these columns as a new one
    #[arg(long, value_name = "A,B")]
    key: Vec<String>,
    /// Do nothing if the table has a commit with this ID, so that a job is safe to run again
    #[arg(long, value_name = "TEXT")]
    id: Option<String>,
    /// Accept columns that the table lacks, which are null in its earlier rows
    #[arg(long)]
    add_columns: bool,
    #[command(flatten)]
    version: Version,
    #[command(flatten)]
    change: Change,
    #[command(flatten)]
    storage: StorageFlags,
    #[command(flatten)]
    input_flags: InputFlags,
}

impl Append {
    pub(in crate::commands) fn run(self) -> Result<()> {
        let input = self.input_flags.options();
        check_format(&self.input, &input)?;
        let options = AppendOptions {
            partition_by: Some(self.partition_by).filter(|keys| !keys.is_empty()),
            storage: self.storage.of_table(),
            mode: match self.replace_where {
                Some(predicate) => AppendMode::ReplaceWhere(predicate),
                None if self.key.is_empty() => AppendMode::Add,
                None => AppendMode::Upsert(self.key),
            },
            id: self.id,
            add_columns: self.add_columns,
        };
        let converter = self.change.converter().with_as_of(self.version.as_of);
        self.change.report(&converter.append(&self.input, &self.change.table, &input, &options)?);
        Ok(())
    }
}
