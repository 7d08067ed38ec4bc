//! A file's checksum within the file itself, where other readers take it for any other text.
//!
//! It is the CRC-32 of the whole file with zeros in place of the checksum's own digits.

use std::ops::Range;

use vortex_array_core::{Error, ErrorKind, Result};

/// What a writer puts near the end of a file, for [`seal`] to fill in.
pub(crate) const BLANK: &str = "vxc.crc32=00000000";
const DIGITS: usize = 8;
/// How far from the end it may be.
const TAIL_BYTES: usize = 1024;

pub(crate) fn seal(file: &mut [u8]) {
    let digits = find(file).expect("the writer left a blank");
    let checksum = compute(file, digits.clone());
    file[digits].copy_from_slice(checksum.as_bytes());
}

pub(crate) fn is_sealed(file: &[u8]) -> bool {
    find(file).is_some()
}

/// Fails if the file has a checksum that does not match.
pub(crate) fn verify(file: &[u8]) -> Result<()> {
    match find(file) {
        Some(digits) if compute(file, digits.clone()).as_bytes() != &file[digits.clone()] => {
            Err(Error::new(ErrorKind::Damaged, "it is damaged: its checksum does not match"))
        }
        _ => Ok(()),
    }
}

fn find(file: &[u8]) -> Option<Range<usize>> {
    let (label, tail) = (&BLANK[..BLANK.len() - DIGITS], file.len().saturating_sub(TAIL_BYTES));
    let start = tail + memchr::memmem::rfind(&file[tail..], label.as_bytes())? + label.len();
    (start + DIGITS <= file.len()).then_some(start..start + DIGITS)
}

fn compute(file: &[u8], digits: Range<usize>) -> String {
    let mut hasher = crc32fast::Hasher::new();
    for part in [&file[..digits.start], &[b'0'; DIGITS], &file[digits.end..]] {
        hasher.update(part);
    }
    format!("{:08x}", hasher.finalize())
}
