//! The names of formats.

use std::io::{self, Read, Write};
use std::path::Path;
use std::str::FromStr;

use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use vortex_array_core::Error;
use vortex_dataset::Location;

use crate::error::{Context, Result};

const NAMES: &str = "parquet, arrow, arrows, csv, tsv, jsonl or vortex";

/// Whether a location is `-`, which stands for standard input or output.
pub fn is_standard_stream(location: &Location) -> bool {
    location.as_path().is_some_and(|path| path.as_os_str() == Path::new("-"))
}

/// A table format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Apache Parquet.
    Parquet,
    /// An IPC file. A reader takes a stream for one too, and the other way round.
    Arrow,
    /// An IPC stream.
    ArrowStream,
    /// Values between commas, or another separator.
    Csv,
    /// Values between tabs.
    Tsv,
    /// A JSON object on each line. A reader also takes one array of objects.
    JsonLines,
    /// A Vortex file.
    Vortex,
}

impl Format {
    /// The format that the end of a name stands for.
    pub fn of(location: &Location) -> Result<Self> {
        FileType::of(location).map(|file_type| file_type.format)
    }

    /// Whether it is CSV, TSV or JSON.
    pub fn is_text(self) -> bool {
        matches!(self, Self::Csv | Self::Tsv | Self::JsonLines)
    }

    fn named(extension: &str) -> Option<Self> {
        Some(match extension {
            "parquet" => Self::Parquet,
            "arrow" | "arrow_file" | "feather" | "ipc" => Self::Arrow,
            "arrows" => Self::ArrowStream,
            "csv" => Self::Csv,
            "tsv" => Self::Tsv,
            "jsonl" | "ndjson" | "json" => Self::JsonLines,
            "vortex" => Self::Vortex,
            _ => return None,
        })
    }
}

/// What is wrapped around a text format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    /// Nothing.
    None,
    /// gzip, as `.gz`.
    Gzip,
    /// Zstandard, as `.zst`.
    Zstd,
}

impl Compression {
    /// Splits a name in lower case before its `.gz` or `.zst`.
    fn split(name: &str) -> (&str, Self) {
        match name.rsplit_once('.') {
            Some((rest, "gz")) => (rest, Self::Gzip),
            Some((rest, "zst")) => (rest, Self::Zstd),
            _ => (name, Self::None),
        }
    }

    pub(super) fn reader(
        self,
        input: impl Read + Send + 'static,
    ) -> io::Result<Box<dyn Read + Send>> {
        Ok(match self {
            Self::None => Box::new(input),
            Self::Gzip => Box::new(MultiGzDecoder::new(input)),
            Self::Zstd => Box::new(zstd::Decoder::new(input)?),
        })
    }

    /// Compresses into `out` what `write` writes.
    pub fn write(
        self,
        out: &mut (dyn Write + Send),
        write: impl FnOnce(&mut (dyn Write + Send)) -> Result<()>,
    ) -> Result<()> {
        match self {
            Self::None => write(out),
            Self::Gzip => {
                let mut encoder = GzEncoder::new(out, flate2::Compression::default());
                write(&mut encoder)?;
                Ok(encoder.finish()?.flush()?)
            }
            Self::Zstd => {
                let mut encoder = zstd::Encoder::new(out, zstd::DEFAULT_COMPRESSION_LEVEL)?;
                write(&mut encoder)?;
                Ok(encoder.finish()?.flush()?)
            }
        }
    }
}

/// A format and its compression, as in `csv.gz`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileType {
    /// The format.
    pub format: Format,
    /// What is wrapped around it.
    pub compression: Compression,
}

impl FileType {
    /// The type that the end of a name stands for, in any letter case.
    pub fn of(location: &Location) -> Result<Self> {
        let name = location.file_name().unwrap_or_default().to_ascii_lowercase();
        let (name, compression) = Compression::split(&name);
        let extension = name.rsplit_once('.').map(|(_, extension)| extension);
        extension.and_then(|extension| Self::new(extension, compression)).with_context(|| {
            format!("cannot tell the format of {location} from its name; pass --format {NAMES}")
        })
    }

    /// The type that `--format` gives, or else the name. The name's `.gz` or `.zst` still counts.
    pub fn declared_or_of(declared: Option<Self>, location: &Location) -> Result<Self> {
        match declared {
            Some(Self { format, compression: Compression::None }) if format.is_text() => {
                let name = location.file_name().unwrap_or_default().to_ascii_lowercase();
                Ok(Self { format, compression: Compression::split(&name).1 })
            }
            Some(declared) => Ok(declared),
            None => Self::of(location),
        }
    }

    /// The usual end of a name, without its first dot.
    pub fn extension(self) -> String {
        let format = match self.format {
            Format::Parquet => "parquet",
            Format::Arrow => "arrow",
            Format::ArrowStream => "arrows",
            Format::Csv => "csv",
            Format::Tsv => "tsv",
            Format::JsonLines => "jsonl",
            Format::Vortex => "vortex",
        };
        match self.compression {
            Compression::None => format.to_owned(),
            Compression::Gzip => format!("{format}.gz"),
            Compression::Zstd => format!("{format}.zst"),
        }
    }

    fn new(extension: &str, compression: Compression) -> Option<Self> {
        let format = Format::named(extension)?;
        (format.is_text() || compression == Compression::None)
            .then_some(Self { format, compression })
    }
}

impl From<Format> for FileType {
    fn from(format: Format) -> Self {
        Self { format, compression: Compression::None }
    }
}

impl FromStr for FileType {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let name = name.to_ascii_lowercase();
        let (name, compression) = Compression::split(&name);
        Self::new(name, compression)
            .with_context(|| format!("expected {NAMES}; the text formats may end in .gz or .zst"))
    }
}
