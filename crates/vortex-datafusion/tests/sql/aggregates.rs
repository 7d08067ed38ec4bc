//! `sum` and `avg` against big integers.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, Decimal256Array, Int64Array, RecordBatch};
use datafusion::arrow::datatypes::i256;
use datafusion::datasource::MemTable;
use datafusion::prelude::SessionContext;
use itertools::Itertools;
use num_bigint::BigInt;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{failure, rows, session};

/// The table `t(id, key, amount)`, in several partitions.
fn table(values: &[(i64, Option<BigInt>)]) -> SessionContext {
    let wide = |value: &BigInt| i256::from_string(&value.to_string()).unwrap();
    let amounts: Decimal256Array = values.iter().map(|(_, it)| it.as_ref().map(wide)).collect();
    let columns: [(_, ArrayRef, _); 3] = [
        ("id", Arc::new(Int64Array::from_iter_values(0..values.len() as i64)), false),
        ("key", Arc::new(Int64Array::from_iter_values(values.iter().map(|(key, _)| *key))), false),
        ("amount", Arc::new(amounts.with_precision_and_scale(76, 0).unwrap()), true),
    ];
    let batch = RecordBatch::try_from_iter_with_nullable(columns).unwrap();
    let rows = batch.num_rows();
    let partitions = (0..rows).step_by(7).map(|row| vec![batch.slice(row, 7.min(rows - row))]);
    let context = session();
    let table = MemTable::try_new(batch.schema(), partitions.collect()).unwrap();
    context.register_table("t", Arc::new(table)).unwrap();
    context
}

/// The sum, the sum of the different values, and the mean to four places, as SQL prints them.
fn totals<'a>(rows: impl IntoIterator<Item = &'a (i64, Option<BigInt>)>) -> String {
    let values = rows.into_iter().filter_map(|(_, value)| value.as_ref()).collect_vec();
    if values.is_empty() {
        return "null,null,null".into();
    }
    let (sum, count) = (values.iter().copied().sum::<BigInt>(), values.len());
    let mean = (sum.magnitude() * 20_000_u32 + count) / (2 * count);
    let sign = if sum < BigInt::ZERO { "-" } else { "" };
    let distinct: BigInt = values.into_iter().unique().sum();
    format!("{sum},{distinct},{sign}{}.{:04}", &mean / 10_000_u32, &mean % 10_000_u32)
}

fn any_amount() -> impl Strategy<Value = BigInt> {
    let wide = (any::<i128>(), any::<i64>()).prop_map(|(a, b)| BigInt::from(a) * b);
    prop_oneof![(-2..3).prop_map(BigInt::from), any::<i128>().prop_map(BigInt::from), wide]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 12,
        rng_seed: RngSeed::Fixed(16),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn totals_are_exact_alone_in_groups_and_in_windows(
        values in prop::collection::vec((0..4_i64, prop::option::of(any_amount())), 1..40).no_shrink(),
    ) {
        let (context, runtime) = (table(&values), tokio::runtime::Runtime::new().unwrap());
        let query = |clause: &str, rest: &str| {
            let totals = format!("sum(amount) {clause}, sum(distinct amount) {clause}, avg(amount) {clause}");
            runtime.block_on(rows(&context, &format!("select {totals} from t {rest}")))
        };
        prop_assert_eq!(query("", ""), [totals(&values)]);

        let keys = values.iter().map(|(key, _)| *key).unique().sorted().collect_vec();
        let of_keys = |from: usize| {
            let later = values.iter().skip(from);
            keys.iter().map(|key| totals(later.clone().filter(|it| it.0 == *key))).collect_vec()
        };
        prop_assert_eq!(query("", "group by key order by key"), of_keys(0));
        prop_assert_eq!(query("filter (where id >= 9)", "group by key order by key"), of_keys(9));

        for (start, rows) in [("2", 2), ("unbounded", usize::MAX)] {
            let frames = (0..values.len()).map(|row| totals(&values[row.saturating_sub(rows)..=row]));
            let window = format!("over (order by id rows {start} preceding)");
            prop_assert_eq!(query(&window, "order by id"), frames.collect_vec());
        }
    }
}

#[tokio::test]
async fn only_a_final_total_can_overflow_and_that_is_an_error() {
    let huge: BigInt = BigInt::from(9) * BigInt::from(10).pow(75);
    let values = (0..13).map(|row| (0, Some(if row < 7 { huge.clone() } else { -&huge })));
    let context = table(&values.collect_vec());
    assert_eq!(rows(&context, "select sum(amount) from t").await, [huge.to_string()]);
    for query in [
        "select sum(amount) from t where id < 7",
        "select sum(amount) from t where id < 7 group by key",
        "select sum(amount) over (order by id rows 2 preceding) from t",
        "select avg(amount) from t",
    ] {
        assert!(failure(&context, query).await.contains("does not fit in decimal(76,"), "{query}");
    }
}

#[tokio::test]
async fn a_total_takes_a_wider_type() {
    let nine = format!("cast(9{} as decimal(38,18))", "0".repeat(19));
    let table = format!("(select {nine} as amount, value from generate_series(1, 4))");
    let sum = format!("36{}.{}", "0".repeat(19), "0".repeat(18));
    let query = format!("select sum(amount), arrow_typeof(sum(amount)) from {table}");
    assert_eq!(rows(&session(), &query).await, [format!("{sum},Decimal256(58, 18)")]);
    // DataFusion plans this one as a sum of sums.
    let query = format!("select sum(amount), count(distinct value) from {table}");
    assert_eq!(rows(&session(), &query).await, [format!("{sum},4")]);
}

#[tokio::test]
async fn integers_do_not_wrap_and_floats_are_left_alone() {
    let context = session();
    let query = "select sum(a), avg(a), sum(f) from (values (1::int, 1::double), (2, 2)) t(a, f)";
    assert_eq!(rows(&context, query).await, ["3,1.5000,3.0"]);
    let query = format!("select sum(a) from (values ({}), (1)) t(a)", i64::MAX);
    assert!(failure(&context, &query).await.contains("9223372036854775808 does not fit"));
}
