//! Random ledgers, and their totals in big integers.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::{
    ArrayRef, Decimal128Array, Decimal256Array, FixedSizeBinaryArray, Int8Array, Int64Array,
    RecordBatch, StringArray, UInt64Array,
};
use arrow_cast::display::array_value_to_string;
use arrow_schema::{DataType, Field, Schema};
use itertools::Itertools;
use num_bigint::{BigInt, Sign};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use vortex_arrow::text::ValueFormatter;
use vortex_arrow::{Batches, UInt256};
use vortex_totals::TotalsQuery;

/// The types that have a sum.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Amount {
    Int8,
    Int64,
    UInt64,
    Decimal128,
    Decimal256,
    UInt256,
}

impl Amount {
    fn scale(self) -> usize {
        match self {
            Self::Decimal128 => 18,
            Self::Decimal256 => 38,
            _ => 0,
        }
    }

    /// Any value of the type's storage, and often one of its ends.
    fn values(self) -> impl Strategy<Value = Option<BigInt>> {
        let (bytes, signed) = match self {
            Self::Int8 => (1, true),
            Self::Int64 => (8, true),
            Self::UInt64 => (8, false),
            Self::Decimal128 => (16, true),
            Self::Decimal256 => (32, true),
            Self::UInt256 => (32, false),
        };
        let past_top = BigInt::from(1) << (8 * bytes - usize::from(signed));
        let bottom = if signed { -&past_top } else { BigInt::ZERO };
        let number = move |bytes: Vec<u8>| match signed {
            true => BigInt::from_signed_bytes_le(&bytes),
            false => BigInt::from_bytes_le(Sign::Plus, &bytes),
        };
        let any = prop::collection::vec(any::<u8>(), 0..=bytes).prop_map(number);
        prop::option::weighted(
            0.9,
            prop_oneof![3 => any, 1 => Just(past_top - 1), 1 => Just(bottom)],
        )
    }

    fn column(self, values: &[Option<BigInt>]) -> (Field, ArrayRef) {
        fn parsed<T: std::str::FromStr>(values: &[Option<BigInt>]) -> Vec<Option<T>> {
            values.iter().map(|value| value.as_ref()?.to_string().parse().ok()).collect()
        }
        let array: ArrayRef = match self {
            Self::Int8 => Arc::new(Int8Array::from(parsed(values))),
            Self::Int64 => Arc::new(Int64Array::from(parsed(values))),
            Self::UInt64 => Arc::new(UInt64Array::from(parsed(values))),
            Self::Decimal128 => Arc::new(
                Decimal128Array::from(parsed(values)).with_precision_and_scale(38, 18).unwrap(),
            ),
            Self::Decimal256 => Arc::new(
                Decimal256Array::from(parsed(values)).with_precision_and_scale(76, 38).unwrap(),
            ),
            Self::UInt256 => {
                let padded = |value: &BigInt| {
                    let bytes = value.to_bytes_be().1;
                    [vec![0; 32 - bytes.len()], bytes].concat()
                };
                let bytes = values.iter().map(|value| value.as_ref().map(padded));
                let array = FixedSizeBinaryArray::try_from_sparse_iter_with_size(bytes, 32);
                return (UInt256::field("x", true), Arc::new(array.unwrap()));
            }
        };
        (Field::new("x", array.data_type().clone(), true), array)
    }
}

/// Two keys and an amount.
pub(crate) type Row = (Option<i64>, Option<String>, Option<BigInt>);

pub(crate) fn ledgers() -> impl Strategy<Value = (Amount, Vec<Row>)> {
    use Amount::*;
    let amounts = prop::sample::select(&[Int8, Int64, UInt64, Decimal128, Decimal256, UInt256][..]);
    let far = prop::sample::select(&[i64::MIN, -1, 0, 1 << 21, 1 << 40, i64::MAX][..]);
    let numbers = prop_oneof![Just((-3_i64..4).boxed()), Just(far.boxed())];
    (amounts, numbers).prop_flat_map(|(amount, numbers)| {
        let names = "(|same first sixteen)[\\x00a]{0,2}";
        let row = (prop::option::of(numbers), prop::option::of(names), amount.values());
        (Just(amount), prop::collection::vec(row, 0..200))
    })
}

pub(crate) fn batch_of(amount: Amount, rows: &[Row]) -> RecordBatch {
    let (field, amounts) = amount.column(&rows.iter().map(|row| row.2.clone()).collect_vec());
    let keys = [("n", DataType::Int64), ("s", DataType::Utf8)];
    let fields = keys.map(|(name, data_type)| Field::new(name, data_type, true));
    let columns: Vec<ArrayRef> = vec![
        Arc::new(rows.iter().map(|row| row.0).collect::<Int64Array>()),
        Arc::new(rows.iter().map(|row| row.1.clone()).collect::<StringArray>()),
        amounts,
    ];
    let schema = Schema::new(fields.into_iter().chain([field]).collect_vec());
    RecordBatch::try_new(schema.into(), columns).unwrap()
}

pub(crate) fn keys() -> impl Strategy<Value = &'static [&'static str]> {
    prop::sample::select(vec![&[][..], &["n"], &["s"], &["n", "s"]])
}

pub(crate) fn everything_by(keys: &[&str]) -> TotalsQuery {
    TotalsQuery::new().by(keys.iter().copied()).sum(["x"]).min(["x"]).max(["x"]).mean(["x"])
}

fn spelt(value: Option<BigInt>, scale: usize) -> String {
    let Some(value) = value else { return "null".to_owned() };
    let digits = format!("{:0>width$}", value.magnitude(), width = scale + 1);
    let (whole, fraction) = digits.split_at(digits.len() - scale);
    let sign = if value.sign() == Sign::Minus { "-" } else { "" };
    format!("{sign}{whole}.{fraction}").trim_end_matches('.').to_owned()
}

/// The lines of [`everything_by`], without the header.
pub(crate) fn expected(amount: Amount, rows: &[Row], keys: &[&str]) -> Vec<String> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    if keys.is_empty() {
        groups.insert((None, None), Vec::new());
    }
    for (n, s, x) in rows {
        let n = keys.contains(&"n").then_some((n.is_none(), *n));
        let s = keys.contains(&"s").then_some((s.is_none(), s.clone()));
        groups.entry((n, s)).or_default().push(x.clone());
    }
    let line = |((n, s), group): ((Option<_>, Option<_>), Vec<Option<BigInt>>)| {
        let values = group.iter().flatten().cloned();
        let (sum, count) = (values.clone().reduce(|a, b| a + b), values.clone().count());
        let mean = sum.as_ref().map(|sum| {
            BigInt::from_biguint(sum.sign(), (sum.magnitude() * 20_000_u32 + count) / (2 * count))
        });
        let n = n.map(|(_, n): (bool, Option<i64>)| spelt(n.map(BigInt::from), 0));
        let s = s.map(|(_, s): (bool, Option<String>)| s.unwrap_or("null".to_owned()));
        let exact = [sum, values.clone().min(), values.max()].map(|x| spelt(x, amount.scale()));
        let keys = n.into_iter().chain(s).chain([group.len().to_string()]);
        keys.chain(exact).chain([spelt(mean, amount.scale() + 4)]).join(",")
    };
    groups.into_iter().map(line).collect()
}

pub(crate) fn seeded(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(14);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

/// The rows, with commas between their cells.
pub(crate) fn lines(batches: Batches) -> Vec<String> {
    let mut lines = Vec::new();
    for batch in batches.map(Result::unwrap) {
        let columns = batch.columns().iter().zip(batch.schema_ref().fields());
        let line = |row| columns.clone().map(|(values, field)| cell(values, field, row)).join(",");
        lines.extend((0..batch.num_rows()).map(line));
    }
    lines
}

fn cell(values: &ArrayRef, field: &Field, row: usize) -> String {
    let mut text = String::new();
    match ValueFormatter::new(values, field) {
        _ if values.is_null(row) => text.push_str("null"),
        Ok(formatter) if !field.data_type().is_nested() => formatter.push(row, &mut text).unwrap(),
        _ => text = array_value_to_string(values, row).unwrap(),
    }
    text
}
