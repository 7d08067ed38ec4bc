//! Sorted runs in a temporary file.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::vec;

use vortex_array_core::serde::ArrayNode;
use vortex_array_core::{DType, Error, Limits, Plain, Result, Session, edition};

use crate::source::read_exactly;

/// Writes runs one after another, as pages that are each one serialized plain array.
pub(super) struct Spill {
    out: BufWriter<File>,
    position: u64,
    codec: Codec,
    runs: Vec<Vec<Page>>,
}

struct Codec {
    dtype: DType,
    session: Session,
    array_ids: Vec<Arc<str>>,
}

struct Page {
    bytes: Range<u64>,
    rows: usize,
}

/// Reads the pages of one run. The file is gone with the last of them.
pub(super) struct Run {
    file: Arc<(File, Codec)>,
    pages: vec::IntoIter<Page>,
}

impl Spill {
    pub(super) fn new(dtype: &DType, folder: &Path) -> Result<Self> {
        let file = tempfile::tempfile_in(folder).map_err(failed)?;
        // These rows have been in memory already.
        let mut limits = Limits::default();
        limits.max_decoded_bytes = usize::MAX;
        let session = Session::new().with_limits(limits);
        let codec = Codec { dtype: dtype.clone(), session, array_ids: Vec::new() };
        Ok(Self { out: BufWriter::new(file), position: 0, codec, runs: Vec::new() })
    }

    pub(super) fn write_run(&mut self, pages: impl Iterator<Item = Result<Plain>>) -> Result<()> {
        let (permitted, mut run) = (edition::VXC_2027_01_0.permitted(), Vec::new());
        for page in pages {
            let array = page?.into_array()?;
            let tree = self.codec.session.serialize(&array, &permitted)?;
            let message = tree.to_message(&mut self.codec.array_ids)?;
            message.pieces().iter().try_for_each(|it| self.out.write_all(it)).map_err(failed)?;
            let bytes = self.position..self.position + message.nbytes() as u64;
            self.position = bytes.end;
            run.push(Page { bytes, rows: array.len() });
        }
        self.runs.push(run);
        Ok(())
    }

    pub(super) fn into_runs(self) -> Result<Vec<Run>> {
        let file = self.out.into_inner().map_err(|error| failed(error.into_error()))?;
        let file = Arc::new((file, self.codec));
        let run = |pages: Vec<Page>| Run { file: file.clone(), pages: pages.into_iter() };
        Ok(self.runs.into_iter().map(run).collect())
    }
}

impl Run {
    pub(super) fn next_page(&mut self) -> Result<Option<Plain>> {
        let Some(Page { bytes, rows }) = self.pages.next() else { return Ok(None) };
        let (file, Codec { dtype, session, array_ids }) = &*self.file;
        let tree =
            ArrayNode::from_message(&read_exactly(file, bytes)?, array_ids, session.limits())?;
        session.deserialize(&tree, dtype, rows)?.decode().map(Some)
    }
}

fn failed(error: io::Error) -> Error {
    Error::from(error).context("the temporary file of a sort")
}
