//! All that follows the segments: opaque parts, and the postscript that locates them.

use std::ops::Range;

use bytes::Bytes;
use flatbuffers::{FlatBufferBuilder, WIPOffset};
use vortex_array_core::{Error, Limits, Result, bail, ensure};

use super::checksums::{self, damaged};
use super::file_generated::{self as wire, AttachmentArgs, Locator, LocatorArgs, PostscriptArgs};
use super::footer::Span;
use super::{edition, finished, narrow, orders, schema, verified};

pub(crate) const MAGIC: &[u8; 4] = b"VTXF";
const VERSION: u16 = 1;
/// The version, the length of the postscript, and the magic.
const TRAILER_BYTES: u64 = 8;
/// Enough for the whole tail of most files, and little beside the segments of a selective scan.
const FIRST_READ_BYTES: u64 = 8 << 10;

/// The parts of a tail, as their bytes or as their places.
pub(crate) struct Parts<T> {
    pub(crate) dtype: T,
    pub(crate) layout: T,
    pub(crate) statistics: Option<T>,
    pub(crate) footer: T,
    pub(crate) arrow_schema: Option<T>,
    pub(crate) orders: Option<T>,
    pub(crate) edition: Option<T>,
}

impl<T> Parts<T> {
    /// Maps the parts in the order in which they are written.
    fn try_map<U>(&self, mut map: impl FnMut(&T) -> Result<U>) -> Result<Parts<U>> {
        Ok(Parts {
            arrow_schema: self.arrow_schema.as_ref().map(&mut map).transpose()?,
            orders: self.orders.as_ref().map(&mut map).transpose()?,
            dtype: map(&self.dtype)?,
            // Released readers demand that the tail start with a part that they know.
            edition: self.edition.as_ref().map(&mut map).transpose()?,
            layout: map(&self.layout)?,
            statistics: self.statistics.as_ref().map(&mut map).transpose()?,
            footer: map(&self.footer)?,
        })
    }
}

/// The tail of a file whose segments end at `start`, with their checksums if it is to have any.
pub(crate) fn encode(parts: &Parts<Vec<u8>>, start: u64, sums: Option<&[u32]>) -> Result<Vec<u8>> {
    let mut tail = Vec::new();
    let mut append = |bytes: &[u8], alignment_exponent: u8| {
        let offset = (start + tail.len() as u64).next_multiple_of(1 << alignment_exponent);
        tail.resize((offset - start) as usize, 0);
        tail.extend_from_slice(bytes);
        Ok(Span { offset, length: narrow(bytes.len(), "bytes of metadata")?, alignment_exponent })
    };
    let parts = parts.try_map(|bytes| append(bytes, 3))?;
    let record = sums.map(|sums| append(&checksums::unsealed(sums), 0)).transpose()?;
    let postscript = Postscript { parts, record }.encode();
    let record_end = tail.len();
    let length: u16 = narrow(postscript.len(), "bytes of postscript")?;
    tail.extend([&postscript[..], &VERSION.to_le_bytes(), &length.to_le_bytes(), MAGIC].concat());
    if record.is_some() {
        let length = narrow(tail.len(), "bytes of metadata")?;
        checksums::seal(&mut tail, record_end, length);
    }
    Ok(tail)
}

/// What the checksum record of a file says.
pub(crate) struct Checksums {
    pub(crate) segments: Vec<u32>,
    /// From here on the file has been checked.
    pub(crate) tail_start: u64,
}

/// What the last bytes of a file came to.
pub(crate) enum Tail {
    Whole(Box<Parts<Bytes>>, Option<Checksums>),
    /// The bytes from this earlier offset on are needed.
    NeedsFrom(u64),
}

/// Finds the tail in the `last` bytes of a file of `size`, and checks it if it has checksums and
/// `verify` is set.
pub(crate) fn decode(last: &Bytes, size: u64, verify: bool, limits: &Limits) -> Result<Tail> {
    let start = size - last.len() as u64;
    let get = |range: Range<u64>| {
        last.slice((range.start - start) as usize..(range.end - start) as usize)
    };
    if start > size.saturating_sub(TRAILER_BYTES) {
        return Ok(Tail::NeedsFrom(size.saturating_sub(FIRST_READ_BYTES)));
    }
    let place = postscript_place(last, size)?;
    let record_end = place.start.saturating_sub(checksums::FIXED_BYTES as u64)..place.start;
    if start > record_end.start {
        return Ok(Tail::NeedsFrom(record_end.start));
    }
    let record_end = get(record_end);
    let marked = verify && record_end.ends_with(checksums::MARK);
    let Postscript { parts, record } = Postscript::decode(&get(place.clone()), size, limits)
        .map_err(|error| if marked { damaged(error) } else { error })?;
    let record = record.filter(|_| verify);
    let tail_start = match record {
        Some(record) if marked && record.range().end == place.start => {
            checked_start(&record_end, size, first_offset(&parts).min(record.offset))?
        }
        None if !marked => first_offset(&parts),
        _ => return Err(damaged("the record of checksums is not whole")),
    };
    if start > tail_start {
        return Ok(Tail::NeedsFrom(tail_start));
    }
    let checksums = record.map(|record| {
        let at = (record.offset - tail_start) as usize;
        let segments = checksums::open(&get(tail_start..size), at..at + record.length as usize)?;
        Result::<_>::Ok(Checksums { segments, tail_start })
    });
    let checksums = checksums.transpose()?;
    Ok(Tail::Whole(parts.try_map(|span| Ok(get(span.range())))?.into(), checksums))
}

fn first_offset(parts: &Parts<Span>) -> u64 {
    let all = [parts.dtype, parts.layout, parts.footer].into_iter();
    all.chain(parts.statistics)
        .chain(parts.arrow_schema)
        .chain(parts.orders)
        .chain(parts.edition)
        .fold(u64::MAX, |a, b| a.min(b.offset))
}

/// Where the tail starts, by the end of the checksum record. That must agree with the offset of its
/// `first` part, so that damage to one of them cannot cause a huge read.
fn checked_start(record_end: &[u8], size: u64, first: u64) -> Result<u64> {
    let length = checksums::tail_length(record_end);
    let start = length.and_then(|length| size.checked_sub(length.into()));
    let start = start.filter(|start| start.next_multiple_of(8) == first);
    start.ok_or_else(|| damaged("the end of the file has another length"))
}

fn postscript_place(last_bytes: &[u8], size: u64) -> Result<Range<u64>> {
    let Some(&[v0, v1, l0, l1]) = last_bytes.strip_suffix(MAGIC).and_then(<[u8]>::last_chunk)
    else {
        bail!("not a Vortex file, or one that is cut short: it does not end in VTXF");
    };
    let version = u16::from_le_bytes([v0, v1]);
    if version != VERSION {
        return Err(Error::unsupported(format_args!("file version {version} is not supported")));
    }
    let end = size - TRAILER_BYTES;
    let Some(start) = end.checked_sub(u16::from_le_bytes([l0, l1]).into()) else {
        bail!("the postscript is longer than the file");
    };
    Ok(start..end)
}

struct Postscript {
    parts: Parts<Span>,
    record: Option<Span>,
}

impl Postscript {
    fn encode(&self) -> Vec<u8> {
        let mut builder = FlatBufferBuilder::new();
        let out = &mut builder;
        let attached = [
            (schema::KEY, self.parts.arrow_schema),
            (orders::KEY, self.parts.orders),
            (edition::KEY, self.parts.edition),
            (checksums::KEY, self.record),
        ];
        let attachments = attached.into_iter().filter_map(|(key, span)| {
            let locator = Some(write_locator(out, span?));
            let key = Some(out.create_string(key));
            Some(wire::Attachment::create(out, &AttachmentArgs { key, locator }))
        });
        let attachments: Vec<_> = attachments.collect();
        let args = PostscriptArgs {
            dtype: Some(write_locator(out, self.parts.dtype)),
            layout: Some(write_locator(out, self.parts.layout)),
            statistics: self.parts.statistics.map(|span| write_locator(out, span)),
            footer: Some(write_locator(out, self.parts.footer)),
            attachments: (!attachments.is_empty()).then(|| out.create_vector(&attachments)),
        };
        let root = wire::Postscript::create(out, &args);
        finished(builder, root)
    }

    fn decode(bytes: &[u8], file_size: u64, limits: &Limits) -> Result<Self> {
        let postscript = verified::<wire::Postscript>(bytes, "postscript", limits)?;
        let span = |locator| read_locator(locator, file_size);
        let attached = |key| {
            let mut attachments = postscript.attachments().into_iter().flatten();
            attachments.find(|found| found.key() == key).map(|found| span(found.locator()))
        };
        let Some(dtype) = postscript.dtype() else { bail!("the file does not store its dtype") };
        let parts = Parts {
            dtype: span(dtype)?,
            layout: span(postscript.layout())?,
            statistics: postscript.statistics().map(span).transpose()?,
            footer: span(postscript.footer())?,
            arrow_schema: attached(schema::KEY).transpose()?,
            orders: attached(orders::KEY).transpose()?,
            edition: attached(edition::KEY).transpose()?,
        };
        Ok(Self { parts, record: attached(checksums::KEY).transpose()? })
    }
}

fn write_locator<'a>(out: &mut FlatBufferBuilder<'a>, span: Span) -> WIPOffset<Locator<'a>> {
    let Span { offset, length, alignment_exponent } = span;
    Locator::create(out, &LocatorArgs { offset, length, alignment_exponent, ..Default::default() })
}

fn read_locator(locator: Locator<'_>, file_size: u64) -> Result<Span> {
    let plain = locator.compression().or(locator.encryption()).is_none();
    ensure!(plain, "the postscript uses reserved compression or encryption");
    let span = Span { offset: locator.offset(), length: locator.length(), alignment_exponent: 0 };
    ensure!(span.range().end <= file_size, "the postscript points past the end of the file");
    Ok(span)
}
