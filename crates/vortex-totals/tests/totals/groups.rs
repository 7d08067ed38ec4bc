//! Totals of batches, against big integers.

use std::sync::{Arc, Barrier};
use std::thread;

use arrow_array::types::Int32Type;
use arrow_array::{
    ArrayRef, BooleanArray, Decimal128Array, Float64Array, Int64Array, ListArray, RecordBatch,
    StringArray, UInt64Array,
};
use arrow_schema::{DataType, Field, Schema};
use itertools::Itertools;
use num_bigint::BigInt;
use proptest::prelude::*;
use vortex_array_core::ErrorKind;
use vortex_arrow::{dtype_of, from_arrow};
use vortex_encodings::Dict;
use vortex_totals::{GroupSums, SharedTotals, TooManyGroups, Total, Totals, TotalsQuery};

use crate::model::{Amount, Row, batch_of, everything_by, expected, keys, ledgers, lines, seeded};

fn table<const N: usize>(columns: [(&str, ArrayRef); N]) -> RecordBatch {
    RecordBatch::try_from_iter(columns).unwrap()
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
        prop_assert_eq!(lines(totals.finish()?), expected(amount, &rows, keys));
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
        assert!(lines(totals.finish().unwrap()) == expected(Amount::Int64, &rows, keys));
    }
}

#[test]
fn chunks_that_share_a_large_dictionary_are_grouped_by_its_values() {
    let field = Field::new("k", DataType::Utf8, true);
    let import = |values: &dyn arrow_array::Array| {
        let dtype = dtype_of(&Field::new("", values.data_type().clone(), true)).unwrap();
        from_arrow(values, &dtype).unwrap().into_array().unwrap()
    };
    let names = |names: [Option<&str>; 5]| import(&StringArray::from(names.to_vec()));
    let shared = names([Some("a"), Some("b"), None, Some("a"), Some("unused")]);
    let other = names([Some("b"), Some("c"), None, None, None]);
    let query = TotalsQuery::new().by(["k"]);
    let mut totals = Totals::new(&Schema::new(vec![field]), &query).unwrap();
    for (values, codes) in [
        (&shared, [Some(0), Some(0), None]),
        (&shared, [Some(3), Some(2), Some(0)]),
        (&other, [Some(0), Some(1), Some(0)]),
    ] {
        let keys = Dict::array(import(&UInt64Array::from(codes.to_vec())), values.clone());
        totals.add_arrays(&[keys.unwrap()], codes.len()).unwrap();
    }
    assert_eq!(lines(totals.finish().unwrap()), ["a,4", "b,2", "c,1", "null,2"]);
}

#[test]
fn threads_give_the_totals_of_all_their_rows() {
    const THREADS: i64 = 3;
    let keys = |thread: i64| (0..70_000).map(move |row| (row * 7919 + thread * 50_000) % 150_001);
    let batch = |thread| table([("k", Arc::new(Int64Array::from_iter_values(keys(thread))))]);
    let (schema, query) = (batch(0).schema(), TotalsQuery::new().by(["k"]).sum(["k"]));
    let shared = SharedTotals::new(&schema, &query, THREADS as usize).unwrap();
    let start = Barrier::new(THREADS as usize);
    thread::scope(|scope| {
        for batch in (0..THREADS).map(batch) {
            let keys = from_arrow(batch.column(0), &dtype_of(schema.field(0)).unwrap()).unwrap();
            let (shared, start) = (&shared, &start);
            scope.spawn(move || {
                start.wait();
                shared.add_arrays(&[keys.into_array().unwrap()], batch.num_rows()).unwrap();
            });
        }
    });
    let counts = (0..THREADS).flat_map(keys).sorted().dedup_with_count();
    let expected = counts.map(|(rows, key)| format!("{key},{rows},{}", key * rows as i64));
    assert!(lines(shared.finish().unwrap().finish().unwrap()).into_iter().eq(expected));
}

#[test]
fn keys_of_any_type_are_grouped_and_sorted_by_value() {
    let grouped = |keys: ArrayRef| {
        let totals = totals_of(&table([("k", keys)]), &TotalsQuery::new().by(["k"]));
        lines(totals.finish().unwrap()).join(" ")
    };
    let floats = vec![Some(-f64::NAN), Some(0.0), None, Some(-0.0), Some(f64::NAN), Some(-1.5)];
    assert_eq!(grouped(Arc::new(Float64Array::from(floats))), "-1.5,1 0.0,2 NaN,2 null,1");
    assert_eq!(grouped(Arc::new(BooleanArray::from(vec![true, false, true]))), "false,1 true,2");
    let unsigned = UInt64Array::from(vec![u64::MAX, 1]);
    assert_eq!(grouped(Arc::new(unsigned)), "1,1 18446744073709551615,1");
    let ends = Int64Array::from(vec![i64::MIN + 1, i64::MIN, i64::MIN + 9]);
    let expected = [0, 1, 9].map(|above| format!("{},1", i64::MIN + above));
    assert_eq!(grouped(Arc::new(ends)), expected.join(" "));
    let halfway = UInt64Array::from(vec![1 << 63, (1 << 63) - 1]);
    assert_eq!(grouped(Arc::new(halfway)), "9223372036854775807,1 9223372036854775808,1");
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
    assert!(TooManyGroups::caused(&error));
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
