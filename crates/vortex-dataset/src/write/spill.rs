//! Rows that wait on disk for their partition's turn.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom, Write};
use std::ops::Range;

use parking_lot::Mutex;
use vortex_array_core::{Plain, Result, edition};
use vortex_btrblocks::BtrBlocksCompressorBuilder;
use vortex_file::{ReadOptions, WriteOptions};

use crate::Location;

/// Choosing encodings for fewer rows costs more time than the space is worth.
const COMPRESSED_FROM_ROWS: usize = 1 << 13;

/// Runs of rows, each a small Vortex file, in one temporary file that has no name.
pub(super) struct Spill(Mutex<File>);

impl Spill {
    /// It lies in the output folder if that is on disk, as `/tmp` is often small or in memory.
    pub(super) fn new(folder: &Location) -> Result<Self> {
        let file = match folder.absolute()?.as_path() {
            Some(path) => fs::create_dir_all(path).and_then(|()| tempfile::tempfile_in(path)),
            None => tempfile::tempfile(),
        };
        Ok(Self(file?.into()))
    }

    pub(super) fn write(&self, rows: &Plain) -> Result<Range<u64>> {
        let compressor = match rows.len() {
            ..COMPRESSED_FROM_ROWS => BtrBlocksCompressorBuilder::empty(),
            _ => BtrBlocksCompressorBuilder::default(),
        };
        let options = WriteOptions::new().with_edition(&edition::PREVIEW_2026_11_0);
        let (options, mut bytes) =
            (options.with_compressor(compressor).with_threads(1), Vec::new());
        let mut writer = options.writer(&mut bytes, rows.dtype().clone())?;
        writer.write(rows)?;
        writer.finish()?;

        let mut file = self.0.lock();
        let start = file.seek(SeekFrom::End(0))?;
        file.write_all(&bytes)?;
        Ok(start..start + bytes.len() as u64)
    }

    pub(super) fn read(&self, run: &Range<u64>) -> Result<impl Iterator<Item = Result<Plain>>> {
        let mut bytes = vec![0; (run.end - run.start) as usize];
        let mut file = self.0.lock();
        file.seek(SeekFrom::Start(run.start))?;
        file.read_exact(&mut bytes)?;
        drop(file);
        let arrays = ReadOptions::new().with_threads(1).open_bytes(bytes)?.scan().arrays()?;
        Ok(arrays.map(|rows| rows?.decode()))
    }
}
