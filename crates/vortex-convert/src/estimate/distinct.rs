//! Measures the distinct values of a column, in bounded memory.

use std::hash::BuildHasher;
use std::mem;

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal128Type, Decimal256Type};
use arrow_buffer::ToByteSlice;
use arrow_schema::DataType;
use foldhash::HashMap;
use foldhash::quality::FixedState;

/// More values than this are thinned out by their hashes.
const MAX_KEPT: usize = 1 << 14;

/// The values of text, bytes and wide decimals, which a dictionary stores only once.
#[derive(Clone, Default)]
pub(super) struct DistinctValues {
    /// The length of each value whose hash starts with `level` zeros.
    kept: HashMap<u64, usize>,
    level: u32,
    /// The values that differ from the one before, and the hash of the last.
    pub(super) changes: u64,
    last: u64,
}

impl DistinctValues {
    pub(super) fn add(&mut self, column: &dyn Array) {
        use DataType::*;
        match column.data_type() {
            Utf8 => self.extend(column.as_string::<i32>()),
            LargeUtf8 => self.extend(column.as_string::<i64>()),
            Utf8View => self.extend(column.as_string_view()),
            Binary => self.extend(column.as_binary::<i32>()),
            LargeBinary => self.extend(column.as_binary::<i64>()),
            BinaryView => self.extend(column.as_binary_view()),
            FixedSizeBinary(_) => self.extend(column.as_fixed_size_binary()),
            Decimal128(..) => {
                let values = column.as_primitive::<Decimal128Type>().values();
                self.extend(values.iter().map(|value| Some(value.to_byte_slice())));
            }
            Decimal256(..) => {
                let values = column.as_primitive::<Decimal256Type>().values();
                self.extend(values.iter().map(|value| Some(value.to_byte_slice())));
            }
            Dictionary(..) => self.add(column.as_any_dictionary().values()),
            _ => {}
        }
    }

    fn extend(&mut self, values: impl IntoIterator<Item = Option<impl AsRef<[u8]>>>) {
        for value in values.into_iter().flatten() {
            let hash = FixedState::default().hash_one(value.as_ref());
            if mem::replace(&mut self.last, hash) == hash {
                continue;
            }
            self.changes += 1;
            if hash.leading_zeros() >= self.level {
                self.kept.insert(hash, value.as_ref().len());
            }
            if self.kept.len() > MAX_KEPT {
                self.level += 1;
                self.kept.retain(|hash, _| hash.leading_zeros() >= self.level);
            }
        }
    }

    /// About how many there are.
    pub(super) fn count(&self) -> f64 {
        self.kept.len() as f64 * f64::from(self.level).exp2()
    }

    /// About how many bytes they take together.
    pub(super) fn bytes(&self) -> f64 {
        self.kept.values().sum::<usize>() as f64 * f64::from(self.level).exp2()
    }
}

#[cfg(test)]
mod tests {
    use arrow_array::StringArray;

    use super::*;

    #[test]
    fn many_values_are_counted_closely_however_often_they_repeat() {
        let column = StringArray::from_iter_values((0..100_000).map(|row| format!("{row:08}")));
        let mut distinct = DistinctValues::default();
        distinct.add(&column);
        distinct.add(&column);
        assert!((97_000.0..103_000.0).contains(&distinct.count()), "{}", distinct.count());
        assert_eq!(distinct.bytes(), 8.0 * distinct.count());
    }
}
