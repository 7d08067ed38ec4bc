//! The flags that several commands share.

mod formats;
mod rows;
mod selection;
mod storage;

use clap::Args;
use clap::builder::{OsStringValueParser, RangedU64ValueParser, TypedValueParser};
use vortex_convert::Converter;
use vortex_dataset::{AsOf, Location};

pub(crate) use self::formats::{CsvOutputFlags, InputFlags, TypeFlags};
pub(crate) use self::selection::Selection;
pub(crate) use self::storage::{StorageFlags, VortexFlags};
use crate::terminal::Reporter;

#[derive(Args, Clone, Copy, Default)]
pub(crate) struct Threads {
    /// The number of threads [default: one for each core]
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::from(1..=1024))]
    threads: Option<usize>,
}

impl Threads {
    /// The count as the library takes it, where zero is every core.
    pub(crate) fn count(self) -> usize {
        self.threads.unwrap_or(0)
    }

    /// A converter that reports to the terminal, and heeds Ctrl-C.
    pub(crate) fn converter(self, shows_progress: bool) -> Converter {
        Converter::new().with_threads(self.count()).with_monitor(Reporter::new(shows_progress))
    }
}

#[derive(Args, Clone, Copy)]
pub(crate) struct Version {
    /// Read a table as it was in a version, or at a time such as "2024-01-31 23:59:59+01:00"
    #[arg(long, value_name = "VERSION|TIME")]
    pub(crate) as_of: Option<AsOf>,
}

/// Accepts a path or a URL.
pub(crate) fn location() -> impl TypedValueParser<Value = Location> {
    OsStringValueParser::new().try_map(Location::parse)
}
