//! Totals in memory, against big integers.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::types::Int32Type;
use arrow_array::{
    ArrayRef, BooleanArray, Decimal128Array, Decimal256Array, FixedSizeBinaryArray, Float64Array,
    Int8Array, Int64Array, ListArray, RecordBatch, StringArray, UInt64Array,
};
use arrow_schema::{DataType, Field, Schema};
use itertools::Itertools;
use num_bigint::{BigInt, Sign};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use vortex_array_core::ErrorKind;
use vortex_arrow::UInt256;
use vortex_dataset::{GroupSums, Total, Totals, TotalsQuery};

use crate::support::{lines, table};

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

fn totals_of(batch: &RecordBatch, query: &TotalsQuery) -> Totals {
    let mut totals = Totals::new(&batch.schema(), query).unwrap();
    totals.add_batch(batch).unwrap();
    totals
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn totals_equal_big_integers_however_they_are_merged(
        (amount, rows) in ledgers(),
        keys in keys(),
    ) {
        let (query, quarter) = (everything_by(keys), rows.len() / 4);
        let part = |at: usize| batch_of(amount, &rows[at * quarter..][..quarter]);
        let mut totals = totals_of(&part(0), &query);
        totals.merge(totals_of(&part(1), &query))?;
        totals.merge_bytes(&totals_of(&part(2), &query).to_bytes()?)?;
        totals.add_batch(&batch_of(amount, &rows[3 * quarter..]))?;
        prop_assert_eq!(&lines(totals.finish()?)[1..], expected(amount, &rows, keys));
    }

    #[test]
    fn accumulators_equal_big_integers((amount, rows) in ledgers()) {
        let values = batch_of(amount, &rows).column(2).clone();
        let groups = (0..rows.len()).map(|row| row % 3).collect_vec();
        let passes = |row: &Row| row.0.map(|n| n >= 0);
        let mut sums = GroupSums::new();
        sums.resize(3);
        sums.add(&values, &groups, Some(&rows.iter().map(passes).collect::<BooleanArray>()))?;

        let found = [sums.take_first(2), vec![sums.get(0)]].concat();
        for (group, total) in found.into_iter().enumerate() {
            let own = rows.iter().skip(group).step_by(3).filter(|row| passes(row) == Some(true));
            let own = own.filter_map(|row| row.2.clone()).collect_vec();
            prop_assert_eq!(total.count, own.len() as u64);
            prop_assert_eq!(total.sum.to_string(), own.iter().sum::<BigInt>().to_string());
            prop_assert_eq!(Total::from_bytes(&total.to_bytes()), total);
        }
        let half = rows.len() / 2;
        let rest = Total::of(&values)? - Total::of(&values.slice(0, half))?;
        prop_assert_eq!(rest, Total::of(&values.slice(half, rows.len() - half))?);
    }
}

#[test]
fn many_groups_stay_apart_as_their_tables_grow() {
    const GROUPS: i64 = 40_000;
    for step in [1, -7, 1 << 33] {
        let keys = (0..2 * GROUPS).map(|row| row * 7919 % GROUPS * step);
        let rows = keys.map(|n| (Some(n), Some(format!("account {n}")), Some(n.into())));
        let rows = rows.collect_vec();
        let keys: &[&str] = if step == 1 { &["s"] } else { &["n"] };
        let totals = totals_of(&batch_of(Amount::Int64, &rows), &everything_by(keys));
        assert!(lines(totals.finish().unwrap())[1..] == expected(Amount::Int64, &rows, keys));
    }
}

#[test]
fn keys_of_any_type_are_grouped_and_sorted_by_value() {
    let grouped = |keys: ArrayRef| {
        let totals = totals_of(&table([("k", keys)]), &TotalsQuery::new().by(["k"]));
        lines(totals.finish().unwrap())[1..].join(" ")
    };
    let floats = vec![Some(-f64::NAN), Some(0.0), None, Some(-0.0), Some(f64::NAN), Some(-1.5)];
    assert_eq!(grouped(Arc::new(Float64Array::from(floats))), "-1.5,1 0.0,2 NaN,2 null,1");
    assert_eq!(grouped(Arc::new(BooleanArray::from(vec![true, false, true]))), "false,1 true,2");
    let unsigned = UInt64Array::from(vec![u64::MAX, 1]);
    assert_eq!(grouped(Arc::new(unsigned)), "1,1 18446744073709551615,1");
    let decimals = Decimal128Array::from(vec![5, -1 << 70, 5]).with_precision_and_scale(38, 1);
    assert_eq!(grouped(Arc::new(decimals.unwrap())), "-118059162071741130342.4,1 0.5,2");
    let lists = [Some(vec![Some(2)]), None, Some(vec![]), Some(vec![Some(2)])];
    let lists = ListArray::from_iter_primitive::<Int32Type, _, _>(lists);
    assert_eq!(grouped(Arc::new(lists)), "[],1 [2],2 null,1");
}

#[test]
fn a_sum_has_the_narrowest_type_that_holds_it() {
    let sum_type = |value: BigInt| {
        let batch = batch_of(Amount::UInt256, &vec![(None, None, Some(value)); 2]);
        let report = totals_of(&batch, &TotalsQuery::new().sum(["x"])).finish().unwrap();
        report.schema().field(1).data_type().clone()
    };
    let half_of_digits = |digits| BigInt::from(10).pow(digits) / 2;
    assert_eq!(sum_type(half_of_digits(38) - 1), DataType::Decimal128(38, 0));
    assert_eq!(sum_type(half_of_digits(38)), DataType::Decimal256(76, 0));
    assert_eq!(sum_type(half_of_digits(76)), DataType::Utf8);
}

#[test]
fn too_many_groups_are_refused() {
    let batch = table([("k", Arc::new(Int64Array::from_iter_values(0..1000)))]);
    let query = TotalsQuery::new().by(["k"]).with_memory_limit(10_000);
    let error = Totals::new(&batch.schema(), &query).unwrap().add_batch(&batch).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit);
    assert!(error.to_string().contains("limit of 10000 bytes"), "{error}");
}

#[test]
fn partial_totals_that_are_damaged_or_for_another_query_are_refused() {
    let rows = [(Some(1), None, Some(5.into()))];
    let query = TotalsQuery::new().by(["n"]).sum(["x"]);
    let mut totals = totals_of(&batch_of(Amount::Decimal128, &rows), &query);
    let other_scale = totals_of(&batch_of(Amount::Decimal256, &rows), &query);
    assert!(totals.merge_bytes(&other_scale.to_bytes().unwrap()).is_err());
    assert!(totals.merge(other_scale).is_err());

    let mut bytes = totals.to_bytes().unwrap();
    let last_word = bytes.len() - 200;
    bytes[last_word] ^= 1;
    assert_eq!(totals.merge_bytes(&bytes).unwrap_err().kind(), ErrorKind::Damaged);
}
