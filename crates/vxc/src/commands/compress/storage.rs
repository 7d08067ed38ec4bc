//! The flags that say how a Vortex file is written.

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use vortex_array_core::{Edition, edition};
use vortex_btrblocks::BtrBlocksCompressorBuilder;
use vortex_file::WriteOptions;

pub(in crate::commands) static DEFAULT_EDITION: &Edition = &edition::PREVIEW_2026_11_0;

#[derive(Args, Clone, Copy, Debug)]
pub(in crate::commands) struct Storage {
    /// Write for the readers of an edition that `vxc editions` lists
    #[arg(long, value_name = "NAME", default_value = DEFAULT_EDITION.name(), value_parser = editions())]
    #[arg(hide_possible_values = true)]
    pub(super) edition: &'static Edition,
    /// Also try Pco and zstd, for a smaller file that is slower to write and to read
    #[arg(long)]
    compact: bool,
    /// Store each column by itself, even where the edition could predict it from others
    #[arg(long)]
    no_predict: bool,
}

impl Storage {
    pub(super) fn options(self) -> WriteOptions {
        let compressor = BtrBlocksCompressorBuilder::default();
        WriteOptions::new()
            .with_edition(self.edition)
            .with_compressor(if self.compact { compressor.compact() } else { compressor })
            .with_prediction(!self.no_predict)
    }
}

fn editions() -> impl TypedValueParser<Value = &'static Edition> {
    let names = Edition::all().iter().map(|edition| edition.name());
    PossibleValuesParser::new(names).try_map(|name| Edition::named(&name))
}
