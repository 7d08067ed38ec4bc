//! How the rows of a result reach standard output.

use std::io::{self, IsTerminal};
use std::path::Path;

use anyhow::{Context, Result};
use clap::Args;
use vortex_convert::{Converter, FileType, Format, OutputOptions, Source};

use crate::flags::CsvOutputFlags;
use crate::terminal;

#[derive(Args)]
pub(super) struct Printing {
    /// Print csv, tsv or jsonl [default: aligned on a terminal, and else csv]
    #[arg(long, value_name = "NAME", value_parser = parse_text_format)]
    format: Option<FileType>,
    #[command(flatten)]
    csv: CsvOutputFlags,
}

impl Printing {
    pub(super) fn print(self, converter: &Converter, source: Source) -> Result<()> {
        if let (None, Some(room)) = (self.format, terminal::room()) {
            return terminal::print_aligned(source, room);
        }
        let options = OutputOptions {
            format: self.format.or(Some(Format::Csv.into())),
            csv: self.csv.options(io::stdout().is_terminal()),
            ..OutputOptions::default()
        };
        converter.write(source, &Path::new("-").into(), &options)?;
        Ok(())
    }
}

fn parse_text_format(name: &str) -> Result<FileType> {
    let known = name.parse::<FileType>().ok();
    let plain = known.filter(|known| known.format.is_text() && *known == known.format.into());
    plain.context("expected csv, tsv or jsonl")
}
