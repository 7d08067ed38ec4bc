//! The record of checksums, whose format the README gives.
//!
//! It leaves two traces: its key in the postscript, and its mark right before the postscript. A
//! file with either one must have it whole, so no single damage turns checking off.

use vortex_array_core::{Error, ErrorKind, Result};

pub(crate) const KEY: &str = "vxc.crc32";
pub(crate) const MARK: &[u8; 8] = b"vxcCRC32";
/// What follows the checksums of the segments: the tail's length, its checksum, and the mark.
pub(crate) const FIXED_BYTES: usize = 2 * size_of::<u32>() + MARK.len();

/// A record whose tail is not [sealed](seal) yet.
pub(crate) fn unsealed(segments: &[u32]) -> Vec<u8> {
    let sums = segments.iter().chain(&[0, 0]).flat_map(|sum| sum.to_le_bytes());
    sums.chain(*MARK).collect()
}

/// Fills in the record that ends at `end` of a complete tail.
pub(crate) fn seal(tail: &mut [u8], end: usize, tail_length: u32) {
    tail[end - FIXED_BYTES..][..4].copy_from_slice(&tail_length.to_le_bytes());
    let sum = tail_sum(tail, end);
    tail[end - FIXED_BYTES + 4..][..4].copy_from_slice(&sum.to_le_bytes());
}

/// Checks the tail in which a record lies at `record`, and returns each segment's checksum.
pub(crate) fn open(tail: &[u8], record: std::ops::Range<usize>) -> Result<Vec<u32>> {
    let words = tail[record.clone()].as_chunks().0.iter().map(|word| u32::from_le_bytes(*word));
    let words: Vec<u32> = words.collect();
    match &words[..] {
        [segments @ .., _, sum, _, _] if *sum == tail_sum(tail, record.end) => {
            Ok(segments.to_vec())
        }
        _ => Err(damaged("the end of the file does not match its checksum")),
    }
}

/// The length of the tail, according to the record that ends these bytes.
pub(crate) fn tail_length(bytes: &[u8]) -> Option<u32> {
    bytes.last_chunk::<FIXED_BYTES>()?.first_chunk().copied().map(u32::from_le_bytes)
}

/// The checksum of all of the tail but the four bytes that hold it.
fn tail_sum(tail: &[u8], record_end: usize) -> u32 {
    let mark = record_end - MARK.len();
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&tail[..mark - size_of::<u32>()]);
    hasher.update(&tail[mark..]);
    hasher.finalize()
}

pub(crate) fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Damaged, format_args!("damaged: {cause}"))
}
