//! Rebuilds Arrow dictionaries, which are stored as their values.

use std::collections::HashMap;
use std::hash::Hash;

use arrow_array::types::ArrowDictionaryKeyType;
use arrow_array::{ArrayRef, DictionaryArray, PrimitiveArray, downcast_integer};
use arrow_buffer::ArrowNativeType;
use arrow_schema::DataType;
use vortex_array_core::{Plain, Result, Values, bail, ensure};

use crate::export::{nulls, shared, to_arrow};

/// A dictionary array whose values are in the order of their first use.
pub(crate) fn encode(rows: &Plain, key: &DataType, value: &DataType) -> Result<ArrayRef> {
    macro_rules! encode_with {
        ($key:ty) => {
            encode_with::<$key>(rows, value)
        };
    }
    downcast_integer! {
        key => (encode_with),
        _ => bail!("a dictionary has keys of type {key}"),
    }
}

fn encode_with<K: ArrowDictionaryKeyType>(rows: &Plain, value: &DataType) -> Result<ArrayRef> {
    let Distinct { codes, first_rows } = match rows.values() {
        Values::Strings(strings) => Distinct::of(rows, strings.iter()),
        Values::Numbers(words) => Distinct::of(rows, words.bytes().chunks(words.width().bytes())),
        _ => Distinct::of(rows, rows.scalars()),
    };
    let count = first_rows.len();
    let fits = K::Native::from_usize(count.saturating_sub(1)).is_some();
    ensure!(fits, "{count} distinct values are too many for dictionary keys of {}", K::DATA_TYPE);
    let keys = codes.into_iter().map(K::Native::usize_as).collect();
    let keys = PrimitiveArray::<K>::new(keys, nulls(rows.validity()));
    shared(DictionaryArray::try_new(keys, to_arrow(&rows.take(&first_rows)?, value)?))
}

struct Distinct {
    /// For each row, an index into `first_rows`, or zero if it is null.
    codes: Vec<usize>,
    first_rows: Vec<usize>,
}

impl Distinct {
    fn of(rows: &Plain, values: impl Iterator<Item = impl Hash + Eq>) -> Self {
        let (mut seen, mut first_rows) = (HashMap::new(), Vec::new());
        let codes = values.enumerate().map(|(row, value)| {
            if !rows.validity().is_valid(row) {
                return 0;
            }
            *seen.entry(value).or_insert_with(|| {
                first_rows.push(row);
                first_rows.len() - 1
            })
        });
        Self { codes: codes.collect(), first_rows }
    }
}
