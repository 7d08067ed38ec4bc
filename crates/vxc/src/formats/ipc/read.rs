//! Reads Arrow IPC. The batches of a file point into a memory map of it.

use std::fs::File;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use arrow_buffer::Buffer;
use arrow_ipc::convert::try_fb_to_schema;
use arrow_ipc::reader::{FileDecoder, StreamReader, read_footer_length};
use arrow_ipc::{Block, Footer};
use bytes::Bytes;
use memmap2::Mmap;

use super::align::{decimals_as_bytes, restore_decimals};
use super::resize::resized;
use crate::formats::{BATCH_BYTES, Source};

const FILE_MAGIC: &[u8] = b"ARROW1";
const CONTINUATION: &[u8] = &[0xff; 4];
const TRUNCATED: &str = "the file is cut short or damaged";

pub(in crate::formats) fn open(file: File) -> Result<Source> {
    let mapping = Mapping::new(&file)?;
    if mapping.as_ref().starts_with(FILE_MAGIC) {
        return open_file(mapping);
    }
    let reader = StreamReader::try_new_buffered(file, None)
        .context("it is neither an Arrow IPC file nor an Arrow IPC stream")?;
    let schema = reader.schema();
    let batches = resized(&schema, Box::new(reader.map(|batch| Ok(batch?))));
    Ok(Source { schema, rows: None, warnings: Vec::new(), batches })
}

fn open_file(mapping: Mapping) -> Result<Source> {
    let file = Buffer::from(Bytes::from_owner(mapping.clone()));
    let footer = footer(&file)?;
    let schema = footer.schema().context("the footer has no schema")?;
    ensure!(schema.endianness().equals_to_target_endianness(), "the byte order is not supported");
    let schema = Arc::new(try_fb_to_schema(schema)?);

    let mut decoder = FileDecoder::new(Arc::new(decimals_as_bytes(&schema)), footer.version());
    for block in footer.dictionaries().into_iter().flatten() {
        decoder.read_dictionary(block, &message(&file, block)?)?;
    }
    let blocks: Vec<Block> = footer.recordBatches().into_iter().flatten().copied().collect();
    let mut rows = 0_u64;
    for some_blocks in blocks.chunks(256) {
        for block in some_blocks {
            rows = rows.saturating_add(row_count(&message(&file, block)?)?);
        }
        mapping.release_pages();
    }

    let row_bytes = file.len().div_ceil(rows.max(1) as usize);
    let decoded = blocks.into_iter().map(move |block| {
        decoder.read_record_batch(&block, &message(&file, &block)?)?.context(TRUNCATED)
    });
    let mut resident = 0;
    let full_schema = schema.clone();
    let batches = resized(&schema, Box::new(decoded)).map(move |batch| {
        let batch = batch?;
        if resident > BATCH_BYTES {
            mapping.release_pages();
            resident = 0;
        }
        resident += row_bytes * batch.num_rows();
        restore_decimals(&batch, &full_schema)
    });
    Ok(Source { schema, rows: Some(rows), warnings: Vec::new(), batches: Box::new(batches) })
}

fn footer(file: &[u8]) -> Result<Footer<'_>> {
    let (body, trailer) = file.split_last_chunk().context(TRUNCATED)?;
    let length = read_footer_length(*trailer).context(TRUNCATED)?;
    let start = body.len().checked_sub(length).context(TRUNCATED)?;
    arrow_ipc::root_as_footer(&body[start..]).map_err(|_| anyhow!("the footer is damaged"))
}

fn message(file: &Buffer, block: &Block) -> Result<Buffer> {
    let bounds = || {
        let start = usize::try_from(block.offset()).ok()?;
        let length = block.bodyLength().checked_add(block.metaDataLength().into())?;
        let length = usize::try_from(length).ok()?;
        (start.checked_add(length)? <= file.len()).then_some((start, length))
    };
    let (start, length) = bounds().context(TRUNCATED)?;
    Ok(file.slice_with_length(start, length))
}

fn row_count(message: &[u8]) -> Result<u64> {
    let count = || {
        let header = message.strip_prefix(CONTINUATION).unwrap_or(message).get(4..)?;
        let batch = arrow_ipc::root_as_message(header).ok()?.header_as_record_batch()?;
        u64::try_from(batch.length()).ok()
    };
    count().context("the header of a record batch is damaged")
}

/// A shared, read-only memory map of a file.
#[derive(Clone)]
struct Mapping(Arc<Mmap>);

#[allow(unsafe_code)]
impl Mapping {
    fn new(file: &File) -> Result<Self> {
        // SAFETY: the map is only read. Like every reader of mapped files, we rely on no other
        // process changing the input meanwhile; our own output replaces files by renaming.
        Ok(Self(Arc::new(unsafe { Mmap::map(file) }?)))
    }

    /// Keeps resident memory flat for large files.
    fn release_pages(&self) {
        #[cfg(unix)]
        if self.0.len() > BATCH_BYTES {
            // SAFETY: the pages are clean and backed by the file, so a batch that still points at
            // them faults the same bytes back in. A refusal only leaves them resident.
            let _ = unsafe { self.0.unchecked_advise(memmap2::UncheckedAdvice::DontNeed) };
        }
    }
}

impl AsRef<[u8]> for Mapping {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}
