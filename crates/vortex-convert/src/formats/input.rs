//! The bytes of an input.

use std::fs::File;
use std::io::{self, BufReader, IsTerminal, Read, Seek};
use std::sync::Arc;
use std::time::SystemTime;

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use vortex_dataset::Location;

use super::format::{Compression, is_standard_stream};
use crate::error::{Context, Result, ensure};

/// The longest row of a text format. It stops a stray quote from pulling a huge file into memory.
pub(super) const MAX_ROW_BYTES: usize = 128 << 20;

pub(super) enum Input {
    File(InputFile),
    /// A pipe or a download, which can be read only once.
    Stream(Box<dyn Read + Send>),
}

impl Input {
    pub(super) fn open(location: &Location) -> Result<Self> {
        if is_standard_stream(location) {
            ensure!(!io::stdin().is_terminal(), "it is a terminal; pipe a table into it");
            return Ok(Self::Stream(Box::new(io::stdin())));
        }
        let Some(path) = location.as_path() else { return Ok(Self::Stream(location.reader()?)) };
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        ensure!(!metadata.is_dir(), "it is not a regular file");
        Ok(match metadata.is_file() {
            true => Self::File(InputFile::new(file)?),
            false => Self::Stream(Box::new(file)),
        })
    }

    /// The file, or a temporary copy of the stream.
    pub(super) fn into_file(self) -> Result<InputFile> {
        match self {
            Self::File(file) => Ok(file),
            Self::Stream(stream) => {
                let context = || format!("copying it to {}", std::env::temp_dir().display());
                let mut copy = tempfile::tempfile().with_context(context)?;
                io::copy(&mut BufReader::with_capacity(1 << 20, stream), &mut copy)
                    .with_context(context)?;
                InputFile::new(copy)
            }
        }
    }
}

/// An open file whose changes are noticed.
#[derive(Clone)]
pub(super) struct InputFile {
    pub(super) file: Arc<File>,
    pub(super) size: u64,
    modified: SystemTime,
}

impl InputFile {
    fn new(file: File) -> Result<Self> {
        let metadata = file.metadata()?;
        Ok(Self { size: metadata.len(), modified: metadata.modified()?, file: Arc::new(file) })
    }

    pub(super) fn check_unchanged(&self) -> Result<()> {
        let now = self.file.metadata()?;
        let is_same = (now.len(), now.modified()?) == (self.size, self.modified);
        ensure!(is_same, "the input changed while it was being read");
        Ok(())
    }

    /// A reader from the start. It shares its position with earlier ones.
    pub(super) fn rewound(&self) -> io::Result<Arc<File>> {
        let mut file = self.file.clone();
        file.rewind().map(|()| file)
    }
}

/// A file of text, which can be read again and again.
#[derive(Clone)]
pub(super) struct TextFile {
    pub(super) file: InputFile,
    pub(super) compression: Compression,
    /// `None` for UTF-8.
    pub(super) encoding: Option<&'static Encoding>,
}

impl TextFile {
    /// Starts a pass over the text, in UTF-8 and without a byte-order mark. Earlier passes end.
    pub(super) fn read(&self) -> Result<BufReader<Box<dyn Read + Send>>> {
        let text = DecodeReaderBytesBuilder::new()
            .encoding(self.encoding)
            .bom_override(true)
            .utf8_passthru(true)
            .strip_bom(true)
            .build(self.compression.reader(self.file.rewound()?)?);
        Ok(BufReader::with_capacity(1 << 16, Box::new(text)))
    }

    /// Checks a line that [`read`](Self::read) gave.
    pub(super) fn check_line(&self, bytes: Vec<u8>, line: u64) -> Result<String> {
        let text = String::from_utf8(bytes).ok().with_context(|| {
            format!(
                "line {line} is not UTF-8 text; name its encoding, as in --encoding windows-1252"
            )
        })?;
        if let Some(encoding) = self.encoding {
            let (is_clean, name) = (!text.contains(char::REPLACEMENT_CHARACTER), encoding.name());
            ensure!(is_clean, "line {line} is not {name} text; pass another --encoding");
        }
        Ok(text)
    }
}
