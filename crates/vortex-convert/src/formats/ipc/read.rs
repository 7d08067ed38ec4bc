//! Reads Arrow IPC. The batches of a file point into a memory map of it.

use std::io::{BufRead, BufReader, Cursor, Read};
use std::iter;
use std::sync::Arc;

use arrow_buffer::Buffer;
use arrow_ipc::convert::try_fb_to_schema;
use arrow_ipc::reader::{FileDecoder, StreamReader, read_footer_length};
use arrow_ipc::{Block, Footer};
use bytes::Bytes;

use super::align::{decimals_as_bytes, restore_decimals};
use super::mapping::Mapping;
use crate::error::{Context, Result, ensure, foreign};
use crate::formats::batching::{BATCH_BYTES, resized};
use crate::formats::input::{Input, InputFile};
use crate::formats::source::Source;

const FILE_MAGIC: &[u8] = b"ARROW1";
const CONTINUATION: &[u8] = &[0xff; 4];
const TRUNCATED: &str = "the file is cut short or damaged";

pub(in crate::formats) fn open(input: &InputFile) -> Result<Source> {
    let mapping = Mapping::new(&input.file)?;
    if mapping.as_ref().starts_with(FILE_MAGIC) {
        return open_file(mapping);
    }
    open_stream(input.rewound()?)
}

/// Leaves an IPC stream in its pipe, and copies an IPC file out of it.
pub(in crate::formats) fn peek(mut pipe: Box<dyn Read + Send>) -> Result<Input> {
    let mut start = Vec::new();
    pipe.by_ref().take(FILE_MAGIC.len() as u64).read_to_end(&mut start)?;
    let is_stream = start != FILE_MAGIC && !start.is_empty();
    let input = Input::Stream(Box::new(Cursor::new(start).chain(pipe)));
    Ok(if is_stream { input } else { Input::File(input.into_file()?) })
}

pub(in crate::formats) fn open_stream(mut input: impl Read + Send + 'static) -> Result<Source> {
    const NOT_ARROW: &str = "it is neither an Arrow IPC file nor an Arrow IPC stream";
    let (start, header) = first_message(&mut input).context(NOT_ARROW)?;
    let message = arrow_ipc::root_as_message(&start[header..]).ok();
    check_byte_order(message.and_then(|message| message.header_as_schema()).context(NOT_ARROW)?)?;

    let mut reader = StreamReader::try_new(BufReader::new(Cursor::new(start).chain(input)), None)
        .map_err(foreign)?;
    let schema = reader.schema();
    let mut next = move || {
        let batch = reader.next().transpose().map_err(foreign)?;
        let is_followed = batch.is_none() && reader.get_mut().fill_buf()?.iter().any(|&b| b != 0);
        ensure!(!is_followed, "more data follows the end of the stream");
        Ok(batch)
    };
    let batches = resized(&schema, Box::new(iter::from_fn(move || next().transpose()).fuse()));
    Ok(Source::new(schema, None, batches))
}

/// The bytes of a stream's first message, and where its header starts in them.
fn first_message(input: &mut impl Read) -> Result<(Vec<u8>, usize)> {
    const MAX_SCHEMA_BYTES: u32 = 1 << 28;
    let (mut bytes, mut word) = (Vec::new(), [0; 4]);
    input.read_exact(&mut word)?;
    if word == CONTINUATION {
        bytes.extend(word);
        input.read_exact(&mut word)?;
    }
    bytes.extend(word);
    let (header, length) = (bytes.len(), u32::from_le_bytes(word));
    ensure!(length <= MAX_SCHEMA_BYTES, "it does not start with a schema");
    input.take(length.into()).read_to_end(&mut bytes)?;
    Ok((bytes, header))
}

fn check_byte_order(schema: arrow_ipc::Schema<'_>) -> Result<()> {
    let is_native = schema.endianness().equals_to_target_endianness();
    ensure!(is_native, "its byte order is big-endian, which is not supported");
    Ok(())
}

fn open_file(mapping: Mapping) -> Result<Source> {
    let file = Buffer::from(Bytes::from_owner(mapping.clone()));
    let footer = footer(&file)?;
    let schema = footer.schema().context("the footer has no schema")?;
    check_byte_order(schema)?;
    let schema = Arc::new(try_fb_to_schema(schema).map_err(foreign)?);

    let mut decoder = FileDecoder::new(Arc::new(decimals_as_bytes(&schema)), footer.version());
    for block in footer.dictionaries().into_iter().flatten() {
        decoder.read_dictionary(block, &message(&file, block)?).map_err(foreign)?;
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
        decoder
            .read_record_batch(&block, &message(&file, &block)?)
            .map_err(foreign)?
            .context(TRUNCATED)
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
    Ok(Source::new(schema, Some(rows), batches))
}

fn footer(file: &[u8]) -> Result<Footer<'_>> {
    let (body, trailer) = file.split_last_chunk().context(TRUNCATED)?;
    let length = read_footer_length(*trailer).map_err(foreign).context(TRUNCATED)?;
    let start = body.len().checked_sub(length).context(TRUNCATED)?;
    arrow_ipc::root_as_footer(&body[start..]).ok().context("the footer is damaged")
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
