//! Reads Arrow IPC, a message at a time.

use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::iter;
use std::sync::Arc;

use arrow_buffer::{Buffer, MutableBuffer};
use arrow_ipc::Block;
use arrow_ipc::convert::try_fb_to_schema;
use arrow_ipc::reader::{FileDecoder, StreamReader, read_footer_length};
use positioned_io::ReadAt;

use super::align::{decimals_as_bytes, restore_decimals};
use crate::error::{Context, Result, ensure, foreign};
use crate::formats::batching::resized;
use crate::formats::input::{Input, InputFile};
use crate::formats::panics::decoded;
use crate::formats::source::{Source, Warnings};

const FILE_MAGIC: &[u8] = b"ARROW1";
const CONTINUATION: &[u8] = &[0xff; 4];
const TRUNCATED: &str = "the file is cut short or damaged";

pub(in crate::formats) fn open(input: &InputFile) -> Result<Source> {
    if read(input, 0, FILE_MAGIC.len() as i64).is_ok_and(|start| *start == *FILE_MAGIC) {
        return open_file(input.clone());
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

    let input = WholeMessages(BufReader::new(Cursor::new(start).chain(input)));
    let mut reader = decoded(|| StreamReader::try_new(input, None))?;
    let (schema, warnings) = (reader.schema(), Warnings::default());
    let unfinished = warnings.clone();
    let mut next = move || {
        // The format lets a writer end a stream by closing it.
        if reader.get_mut().0.fill_buf()?.is_empty() {
            unfinished
                .push("the stream has no end marker, so its writer may have stopped early".into());
            return Ok(None);
        }
        let batch = decoded(|| reader.next().transpose())?;
        let is_followed = batch.is_none() && reader.get_mut().0.fill_buf()?.iter().any(|&b| b != 0);
        ensure!(!is_followed, "more data follows the end of the stream");
        Ok(batch)
    };
    let batches = resized(&schema, Box::new(iter::from_fn(move || next().transpose()).fuse()));
    Ok(Source { warnings, ..Source::new(schema, None, batches) })
}

/// Fails at the end of its input, which Arrow's reader would take for that of the stream even
/// within a message.
struct WholeMessages<R>(BufReader<R>);

impl<R: Read> Read for WholeMessages<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.read(buffer)? {
            0 if !buffer.is_empty() => {
                Err(io::Error::new(io::ErrorKind::InvalidData, "the stream is cut short"))
            }
            length => Ok(length),
        }
    }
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

fn open_file(file: InputFile) -> Result<Source> {
    let footer = footer(&file)?;
    let footer = arrow_ipc::root_as_footer(&footer).ok().context("the footer is damaged")?;
    let schema = footer.schema().context("the footer has no schema")?;
    check_byte_order(schema)?;
    let schema = Arc::new(decoded(|| try_fb_to_schema(schema))?);

    let mut decoder = FileDecoder::new(Arc::new(decimals_as_bytes(&schema)), footer.version());
    for block in footer.dictionaries().into_iter().flatten() {
        let message = message(&file, block)?;
        decoded(|| decoder.read_dictionary(block, &message))?;
    }
    let blocks: Vec<Block> = footer.recordBatches().into_iter().flatten().copied().collect();
    let mut rows = 0_u64;
    for block in &blocks {
        let header = read(&file, block.offset(), block.metaDataLength().into())?;
        rows = rows.saturating_add(row_count(&header)?);
    }

    let batches = blocks.into_iter().map(move |block| {
        let message = message(&file, &block)?;
        decoded(|| decoder.read_record_batch(&block, &message))?.context(TRUNCATED)
    });
    let full_schema = schema.clone();
    let batches = resized(&schema, Box::new(batches));
    Ok(Source::new(
        schema,
        Some(rows),
        batches.map(move |batch| restore_decimals(&batch?, &full_schema)),
    ))
}

fn footer(file: &InputFile) -> Result<Buffer> {
    let mut trailer = [0; 10];
    let end = file.size.checked_sub(trailer.len() as u64).context(TRUNCATED)?;
    file.file.read_exact_at(end, &mut trailer)?;
    let length = read_footer_length(trailer).map_err(foreign).context(TRUNCATED)? as i64;
    read(file, end as i64 - length, length)
}

fn message(file: &InputFile, block: &Block) -> Result<Buffer> {
    read(file, block.offset(), block.bodyLength().saturating_add(block.metaDataLength().into()))
}

/// Some bytes of the file, aligned for any type.
fn read(file: &InputFile, start: i64, length: i64) -> Result<Buffer> {
    ensure!(start >= 0 && length >= 0 && start as u64 + length as u64 <= file.size, "{TRUNCATED}");
    let mut bytes = MutableBuffer::from_len_zeroed(length as usize);
    file.file.read_exact_at(start as u64, &mut bytes)?;
    Ok(bytes.into())
}

fn row_count(message: &[u8]) -> Result<u64> {
    let count = || {
        let header = message.strip_prefix(CONTINUATION).unwrap_or(message).get(4..)?;
        let batch = arrow_ipc::root_as_message(header).ok()?.header_as_record_batch()?;
        u64::try_from(batch.length()).ok()
    };
    count().context("the header of a record batch is damaged")
}
