//! The hashes of a column's values, and of those that a condition asks for.

use twox_hash::XxHash64;
use vortex_array_core::{DType, Interval, Plain, Result, Values, Word, bail, i256, with_word};

use crate::predicate::{Condition, Wanted};
use crate::stats::FloatBits;

/// A range of numbers is looked up one by one if it has at most so many. Neighbours in an `in` list
/// make such ranges.
const LONGEST_RANGE: u64 = 1 << 10;
/// With more values an index would name most zones.
const MOST_VALUES: usize = 1 << 20;

pub(super) fn is_hashable(dtype: &DType) -> bool {
    dtype.is_number()
        || matches!(dtype.storage(), DType::Bool(_) | DType::Utf8(_) | DType::Binary(_))
}

/// Appends the hash of each row that is not null.
pub(super) fn hash_rows(rows: &Plain, hashes: &mut Vec<u64>) -> Result<()> {
    let valid = rows.validity().to_bitmap(rows.len());
    let (valid, unsigned) = (valid.ones(), rows.dtype().is_unsigned());
    match (rows.values(), FloatBits::of(rows.dtype())) {
        (Values::Strings(strings), _) => hashes.extend(valid.map(|row| of_bytes(strings.get(row)))),
        (Values::Bool(bits), _) => hashes.extend(valid.map(|row| of_integer(bits.get(row).into()))),
        (Values::Numbers(words), Some(float)) => {
            let bits = words.to_buffer::<i64>(true);
            hashes.extend(valid.map(|row| of_integer(float.rank(bits[row] as u64).into())));
        }
        (Values::Numbers(words), None) => with_word!(words.width(), W => {
            let values = words.as_slice::<W>();
            hashes.extend(valid.map(|row| of_integer(values[row].extend(unsigned))));
        }),
        _ => bail!("{} cannot be indexed", rows.dtype()),
    }
    Ok(())
}

/// The hashes of all values that pass a condition, if they are few enough to list.
pub(crate) fn wanted_hashes(condition: &Condition) -> Option<Vec<u64>> {
    match condition.wanted_values()? {
        Wanted::Strings(all) if all.len() <= MOST_VALUES => {
            Some(all.iter().map(|string| of_bytes(string)).collect())
        }
        Wanted::Integers(intervals) => {
            let mut hashes = Vec::new();
            for interval in intervals.iter() {
                let count = short_length(*interval).filter(|_| hashes.len() < MOST_VALUES)?;
                hashes.extend((0..count).map(|step| of_integer(interval.min() + i256::from(step))));
            }
            Some(hashes)
        }
        _ => None,
    }
}

fn short_length(interval: Interval) -> Option<u64> {
    let steps = u64::try_from(interval.max().checked_sub(interval.min())?).ok()?;
    (steps < LONGEST_RANGE).then(|| steps + 1)
}

fn of_bytes(bytes: &[u8]) -> u64 {
    XxHash64::oneshot(0, bytes)
}

fn of_integer(value: i256) -> u64 {
    match i64::try_from(value) {
        Ok(narrow) => of_bytes(&narrow.to_le_bytes()),
        Err(_) => of_bytes(&value.to_le_bytes()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Stored indexes depend on these. They are those of the reference implementation of XXH64.
    #[test]
    fn hashes_are_frozen() {
        assert_eq!(of_bytes(b"0xab"), 0x1ea7_19da_3985_1e8b);
        assert_eq!(of_integer(i256::from(-2)), 0xbab3_b83c_f164_d97f);
        assert_eq!(of_integer(i256::from(u64::MAX)), 0xdc8c_a5e0_3c20_59e5);
    }
}
