//! Deals rows into streams, and merges them back.

use vortex_array_core::{Array, BLOCK, Reader, Result, Word, Words, ensure, vectorized};

use super::{Interleaved, STARTS, STREAM, TAGS};

/// The streams, and the tag that marks a null.
const MAX_TAGS: usize = Interleaved::MAX_STREAMS + 1;

/// Where each stream stands at the start of each block but the first, and the streams.
pub(super) fn deal<W: Word>(
    values: &[W],
    tags: &[u8],
    stream_count: usize,
) -> (Vec<u64>, Vec<Words>) {
    let (mut counts, mut starts) = ([0; MAX_TAGS], Vec::new());
    for block in tags.chunks(BLOCK) {
        starts.extend(counts[..stream_count].iter().map(|&count| count as u64));
        vectorized!(for (tag, count) in (0..=stream_count as u8).zip(&mut counts) {
            *count += usize::from(block.iter().map(|&found| u16::from(found == tag)).sum::<u16>());
        });
    }
    let mut next = first_positions(&counts);
    let mut dealt = vec![W::ZERO; values.len()];
    for (&value, &tag) in values.iter().zip(tags) {
        let next = &mut next[usize::from(tag) % MAX_TAGS];
        dealt[*next] = value;
        *next += 1;
    }
    let dealt = Words::from(dealt);
    let streams = (0..stream_count).map(|tag| dealt.slice(next[tag] - counts[tag]..next[tag]));
    (starts.split_off(stream_count.min(starts.len())), streams.collect())
}

/// Where each group starts when groups of these sizes lie back to back.
fn first_positions(counts: &[usize; MAX_TAGS]) -> [usize; MAX_TAGS] {
    let mut end = 0;
    counts.map(|count| {
        end += count;
        end - count
    })
}

/// Decodes a block: reads each stream's share of it, then puts the values in row order.
pub(super) struct Merger<W> {
    tags: Reader<i8>,
    starts: Reader<i64>,
    /// Each with its length.
    streams: Vec<(Reader<W>, usize)>,
    len: usize,
    nullable: bool,
    shares: Vec<W>,
}

impl<W: Word> Merger<W> {
    pub(super) fn new(array: &Array) -> Result<Self> {
        let streams = array.slots().all(STREAM).map(|stream| Ok((stream.reader()?, stream.len())));
        Ok(Self {
            tags: array.slot(TAGS)?.reader()?,
            starts: array.slot(STARTS)?.reader()?,
            streams: streams.collect::<Result<_>>()?,
            len: array.len(),
            nullable: array.dtype().is_nullable(),
            shares: vec![W::ZERO; BLOCK],
        })
    }

    pub(super) fn into_reader(self) -> Reader<W> {
        Reader::from_blocks_or_rows(self, Self::merge, Self::value_at)
    }

    /// Where each stream stands at the start of a block.
    fn positions(&mut self, block: usize) -> Result<[usize; MAX_TAGS]> {
        let (count, mut positions) = (self.streams.len(), [0; MAX_TAGS]);
        if block * BLOCK >= self.len {
            positions.iter_mut().zip(&self.streams).for_each(|(at, (_, len))| *at = *len);
        } else if block > 0 {
            let starts = self.starts.block((block - 1) * count..block * count)?;
            positions.iter_mut().zip(starts).for_each(|(at, &start)| *at = start as usize);
        }
        Ok(positions)
    }

    /// The value at one row, for which only the tags of its block are decoded.
    fn value_at(&mut self, row: usize) -> Result<W> {
        let (index, count) = (row / BLOCK, self.streams.len());
        let tags = self.tags.block(index * BLOCK..row + 1)?;
        let tag = tags[row % BLOCK];
        let so_far = vectorized!(tags.iter().map(|&found| u16::from(found == tag)).sum::<u16>());
        let tag = usize::from(tag as u8);
        let Some((stream, _)) = self.streams.get_mut(tag) else {
            ensure!(tag == count && self.nullable, "the tag {tag} names no stream");
            return Ok(W::ZERO);
        };
        let start = if index == 0 { 0 } else { self.starts.get((index - 1) * count + tag)? };
        stream.get((start as usize).saturating_add(usize::from(so_far) - 1))
    }

    fn merge(&mut self, index: usize, block: &mut [W; BLOCK]) -> Result<()> {
        let rows = index * BLOCK..self.len.min((index + 1) * BLOCK);
        let (from, to) = (self.positions(index)?, self.positions(index + 1)?);
        let mut counts = std::array::from_fn(|tag| to[tag].wrapping_sub(from[tag]).min(BLOCK + 1));
        let nulls = rows.len().checked_sub(counts.iter().sum());
        ensure!(
            nulls == Some(0) || (nulls.is_some() && self.nullable),
            "the starts do not match the rows"
        );
        counts[self.streams.len()] = nulls.unwrap_or(0);

        let firsts = first_positions(&counts);
        for (tag, (stream, _)) in self.streams.iter_mut().enumerate() {
            stream.read(from[tag], &mut self.shares[firsts[tag]..][..counts[tag]])?;
        }
        let tags = self.tags.block(rows)?;
        let ends = gather(&self.shares.as_chunks().0[0], tags, firsts, block);
        let matches = (0..MAX_TAGS).all(|tag| ends[tag] == firsts[tag] + counts[tag]);
        let all_bits = tags.iter().fold(0, |bits, &tag| bits | tag as u8);
        ensure!(matches && usize::from(all_bits) < MAX_TAGS, "the tags do not match the starts");
        Ok(())
    }
}

/// Returns where each share was left. Indices wrap, so that wrong tags need no check in the loop.
fn gather<W: Word>(
    shares: &[W; BLOCK],
    tags: &[i8],
    mut next: [usize; MAX_TAGS],
    out: &mut [W; BLOCK],
) -> [usize; MAX_TAGS] {
    for (out, &tag) in out.iter_mut().zip(tags) {
        let next = &mut next[tag as usize % MAX_TAGS];
        *out = shares[*next % BLOCK];
        *next += 1;
    }
    next
}
