//! How the rows of a result reach standard output.

use std::io::{self, IsTerminal};

use anyhow::{Context, Result};
use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use clap::Args;
use vortex_convert::{FileType, Format, create_sink};

use crate::flags::CsvOutputFlags;
use crate::terminal::{self, RawStdout};

#[derive(Args)]
pub(super) struct Printing {
    /// Print csv, tsv or jsonl [default: aligned on a terminal, and else csv]
    #[arg(long, value_name = "NAME", value_parser = parse_text_format)]
    format: Option<Format>,
    #[command(flatten)]
    csv: CsvOutputFlags,
}

impl Printing {
    pub(super) fn print(
        self,
        schema: &SchemaRef,
        batches: impl Iterator<Item = Result<RecordBatch>>,
    ) -> Result<()> {
        let csv = self.csv.options(io::stdout().is_terminal());
        let mut sink = match (self.format, terminal::room()) {
            (None, Some(room)) => terminal::aligned_sink(schema, room),
            (format, _) => {
                create_sink(format.unwrap_or(Format::Csv), RawStdout::open()?, schema, &csv)?
            }
        };
        for batch in batches {
            sink.write(&batch?)?;
        }
        Ok(sink.finish()?)
    }
}

fn parse_text_format(name: &str) -> Result<Format> {
    let known = name.parse::<FileType>().ok();
    let plain = known.filter(|known| known.format.is_text() && *known == known.format.into());
    Ok(plain.context("expected csv, tsv or jsonl")?.format)
}
