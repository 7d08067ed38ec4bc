//! Wherever two numeric types meet, against big fractions.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch, StringArray};
use datafusion::arrow::datatypes::{DataType, Field, Schema};
use datafusion::prelude::SessionContext;
use itertools::Itertools;
use num_bigint::BigInt;
use num_traits::{Signed, Zero};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use vortex_arrow::fields::exact_scale;
use vortex_arrow::text::{Number, parse_value};
use vortex_arrow::{cast, parse_type};

use crate::{failure, rows, session, try_rows};

/// Each type, and the text of its values.
const TYPES: [(&str, &str); 16] = [
    ("int8", "-?[0-9]{1,2}|-128|127"),
    ("int32", "-?[0-9]{1,9}|-2147483648"),
    ("int64", "-?[0-9]{1,18}|-9223372036854775808|9223372036854775807"),
    ("uint8", "[0-9]{1,2}|255"),
    ("uint32", "[0-9]{1,9}|4294967295"),
    ("uint64", "[0-9]{1,19}|18446744073709551615"),
    ("decimal32(9,2)", r"-?[0-9]{1,7}\.[0-9]{1,2}"),
    ("decimal64(18,2)", r"-?[0-9]{1,16}\.[0-9]{1,2}"),
    ("decimal(38,0)", "-?[0-9]{1,38}"),
    ("decimal(38,18)", r"-?[0-9]{1,20}\.[0-9]{1,18}"),
    ("decimal(76,0)", "-?[0-9]{1,76}"),
    ("decimal(76,38)", r"-?[0-9]{1,38}\.[0-9]{1,38}"),
    ("dictionary(int8,decimal(10,3))", r"-?[0-9]{1,7}\.[0-9]{1,3}"),
    ("uint256", UINT256),
    ("uint256", "[0-9]{1,30}"),
    ("float64", r"-?[0-9]{1,8}\.[0-9]{1,6}|0\.00000000000000000001|9007199254740992"),
];
const UINT256: &str = "[0-9]{1,77}|\
    115792089237316195423570985008687907853269984665640564039457584007913129639935";

/// A number in units of `10^-PLACES`, which hold every value and product here.
const PLACES: u32 = 160;

fn ten(exponent: u32) -> BigInt {
    BigInt::from(10).pow(exponent)
}

fn exact(text: &str) -> BigInt {
    let plain = text.parse::<Number>().map_or(text.to_owned(), |number| number.to_string());
    let (digits, exponent) = plain.split_once('e').unwrap_or((&plain, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let exponent = PLACES as i32 + exponent.parse::<i32>().unwrap() - fraction.len() as i32;
    format!("{whole}{fraction}").parse::<BigInt>().unwrap() * ten(exponent as u32)
}

fn fits(value: &BigInt, field: &Field) -> bool {
    parse_value(&format!("{value}e-{PLACES}"), field).is_ok()
}

/// The quotient to so many places, rounded half away from zero.
fn quotient(a: &BigInt, b: &BigInt, places: u32) -> BigInt {
    let rounded = (a.abs() * ten(places) * 2 + b.abs()) / (b.abs() * 2);
    rounded * a.signum() * b.signum() * ten(PLACES - places)
}

/// The table `t` of one row, with a column for each name, type and value.
fn table(columns: &[(&str, &str, &str)]) -> SessionContext {
    let text = Field::new("", DataType::Utf8, true);
    let (fields, values): (Vec<_>, Vec<_>) = columns
        .iter()
        .map(|(name, type_name, value)| {
            let value: ArrayRef = Arc::new(StringArray::from(vec![*value]));
            let field = parse_type(name, type_name).unwrap();
            (field.clone(), cast::column(&value, &text, &field, 0).unwrap())
        })
        .unzip();
    let context = session();
    let batch = RecordBatch::try_new(Schema::new(fields).into(), values).unwrap();
    context.register_batch("t", batch).unwrap();
    context
}

/// A pair of values for each pair of types. A third are small, so that they are often equal.
fn pairs() -> impl Iterator<Item = [(&'static str, String); 2]> {
    let mut runner = TestRunner::deterministic();
    TYPES.into_iter().combinations_with_replacement(2).map(move |types| {
        let (a, b) = (types[0], types[1]);
        let small = (select(&["0", "1", "2"][..]), select(&["1", "2"][..]));
        let small = small.prop_map(|(a, b)| (a.to_owned(), b.to_owned()));
        let values = (prop_oneof![1 => small, 2 => (a.1, b.1)], any::<bool>());
        let ((left, right), swap) = values.new_tree(&mut runner).unwrap().current();
        if swap { [(b.0, right), (a.0, left)] } else { [(a.0, left), (b.0, right)] }
    })
}

async fn result_field(context: &SessionContext, query: &str) -> Field {
    let plan = context.sql(query).await.unwrap().create_physical_plan().await;
    plan.unwrap_or_else(|error| panic!("{query}: {error}")).schema().field(0).clone()
}

/// A query must give these values, unless the type of its result cannot hold one.
async fn assert_exact(context: &SessionContext, query: &str, expected: &[BigInt], case: &str) {
    match try_rows(context, query).await {
        Ok(found) => {
            let values = found.iter().map(|text| exact(text)).sorted();
            assert!(values.eq(expected.iter().cloned().sorted()), "{query} of {case}: {found:?}");
        }
        Err(error) => {
            let field = result_field(context, query).await;
            assert!(!expected.iter().all(|it| fits(it, &field)), "{query} of {case}: {error}");
            assert!(error.to_string().contains("does not fit"), "{query} of {case}: {error}");
        }
    }
}

#[tokio::test]
async fn arithmetic_is_exact_or_fails() {
    for pair in pairs().filter(|pair| pair.iter().all(|(name, _)| *name != "float64")) {
        let context = table(&[("a", pair[0].0, &pair[0].1), ("b", pair[1].0, &pair[1].1)]);
        let (a, b, case) = (exact(&pair[0].1), exact(&pair[1].1), format!("{pair:?}"));
        let mut results = vec![
            ("a + b", &a + &b),
            ("a - b", &a - &b),
            ("a * b", &a * &b / ten(PLACES)),
            ("a / 1e18", &a / ten(18)),
            ("units(a, 6)", &a / ten(6)),
        ];
        if !b.is_zero() {
            let field = result_field(&context, "select a / b from t").await;
            let quotient = match field.data_type().is_integer() {
                true => &a / &b * ten(PLACES),
                false => quotient(&a, &b, exact_scale(&field).unwrap() as u32),
            };
            results.extend([("a / b", quotient), ("a % b", &a % &b)]);
        }
        for (expression, result) in results {
            assert_exact(&context, &format!("select {expression} from t"), &[result], &case).await;
        }
    }
}

#[tokio::test]
async fn comparisons_and_joins_go_by_value() {
    for pair in pairs() {
        let context = table(&[("a", pair[0].0, &pair[0].1), ("b", pair[1].0, &pair[1].1)]);
        let order = exact(&pair[0].1).cmp(&exact(&pair[1].1));
        let (less, equal) = (order.is_lt(), order.is_eq());
        let query = "select a < b, a = b, a in (b, b), a between b and b, \
            case a when b then true else false end from t";
        assert_eq!(
            rows(&context, query).await,
            [format!("{less},{equal},{equal},{equal},{equal}")],
            "{pair:?}"
        );
        for query in [
            "select 1 from (select a as k from t) x join (select b as k from t) y using (k)",
            "select 1 from t where a in (select b from t)",
            "select a from t intersect select b from t",
        ] {
            assert_eq!(
                rows(&context, query).await.len(),
                usize::from(equal),
                "{query} of {pair:?}"
            );
        }
    }
}

#[tokio::test]
async fn values_of_two_types_keep_their_digits_or_fail() {
    for pair in pairs() {
        let context = table(&[("a", pair[0].0, &pair[0].1), ("b", pair[1].0, &pair[1].1)]);
        let (a, b, case) = (exact(&pair[0].1), exact(&pair[1].1), format!("{pair:?}"));
        let has_float = pair.iter().any(|(name, _)| *name == "float64");
        for (query, expected) in [
            ("select a from t union all select b from t", vec![a.clone(), b.clone()]),
            ("select coalesce(a, b) from t", vec![a.clone()]),
            ("select case when a is null then a else b end from t", vec![b.clone()]),
        ] {
            // Any text has a nearest float, so that it does not tell what a float can hold.
            if !has_float || try_rows(&context, query).await.is_ok() {
                assert_exact(&context, query, &expected, &case).await;
            }
        }
    }
}

#[tokio::test]
async fn units_are_exact_for_any_places_or_fail() {
    let mut runner = TestRunner::deterministic();
    for _ in 0..40 {
        let (value, places) = (UINT256, 0..45_u32).new_tree(&mut runner).unwrap().current();
        let context = table(&[("v", "uint256", &value), ("p", "uint8", &places.to_string())]);
        let (expected, case) = ([exact(&value) / ten(places)], format!("{value}, {places}"));
        for query in
            ["select units(v, p) from t".into(), format!("select units(v, {places}) from t")]
        {
            assert_exact(&context, &query, &expected, &case).await;
        }
    }
}

/// A ledger's row with a column of each kind.
fn ledger() -> SessionContext {
    table(&[
        ("gas", "int64", "30000000"),
        ("gas_price", "int64", "1000000000000"),
        ("least", "int32", "-2147483648"),
        ("odd", "int64", "1000000000000000001"),
        ("wei", "decimal(38,0)", "1999999999999999999"),
        ("dust", "decimal(38,0)", "50000000000000"),
        ("price", "decimal(38,18)", "43000.12"),
        ("quantity", "decimal(38,18)", "2"),
        ("narrow", "decimal64(18,2)", "1.50"),
        ("e", "decimal(18,2)", "1.00"),
        ("f", "float64", "1e-20"),
        ("u", "uint256", "255"),
        ("most", "uint256", &format!("0x{}", "f".repeat(64))),
    ])
}

#[tokio::test]
async fn everyday_queries_have_their_exact_results() {
    let (context, mut wrong) = (ledger(), Vec::new());
    for (query, expected) in [
        ("select wei / 1e18, dust / 1e18 from t", "1.999999999999999999,0.000050000000000000"),
        (
            "select e / 3, -2.00 / 3, e / 100 from t",
            "0.33333333333333333333,-0.66666666666666666667,0.0100",
        ),
        ("select price * quantity = 86000.24 from t", "true"),
        ("select sum(cast(gas as decimal(38,0)) * gas_price) from t", "30000000000000000000"),
        ("select avg(odd), median(odd) from t", "1000000000000000001.0000,1000000000000000001.0"),
        ("select median(x) from (values (0.01), (0.02)) v(x)", "0.015"),
        ("select sum(x) from (select narrow as x from t union all select 1)", "2.50"),
        ("select min(x) from (select f as x from t union all select 0.5)", "1e-20"),
        ("select min(x) from (values (cast('1e-20' as double)), (0.5)) v(x)", "1e-20"),
        ("select sum(x) from (values (arrow_cast(1.5, 'Decimal64(9, 1)')), (1)) v(x)", "2.5"),
        ("select sum(x) from (values (cast(2.75 as int)), (cast(1 as int))) v(x)", "3"),
        ("select f > e - 1, cast(narrow as int), sqrt(price) > 207 from t", "true,1,true"),
        ("select case when gas > 0 then u else 0 end, coalesce(u, 0x10) from t", "255,255"),
        ("select sum(case when gas < 0 then 0 else u end) + 1 from t", "256"),
        (
            "select x * 2 from (select 0 as x union all select u from t) order by 1 desc limit 1",
            "510",
        ),
        ("select u - 256, u * u, u + 0x01, u * 0.5 from t", "-1,65025,256,127.5"),
        ("select uint256(most - u) < most, most > -1, most > 1e77 from t", "true,true,true"),
        (
            "select cast(u as text) a, cast(u as int) b, cast(u as double) c, cast(7 as uint256) from t",
            "255,255,255.0,7",
        ),
        (
            "select arrow_cast(avg(arrow_cast(odd * 5, 'Duration(ns)')), 'Int64') from t, range(2)",
            "5000000000000000005",
        ),
        ("select count(*) from (select narrow k from t) x join (select 1 k) y using (k)", "0"),
        ("select round(odd), floor(price), abs(-narrow) from t", "1000000000000000001,43000,1.50"),
        (
            "select floor(odd), ceil(9007199254740993) from t",
            "1000000000000000001,9007199254740993",
        ),
        (
            "select percentile_cont(0.25) within group (order by x) from (values (0.01), (0.02)) v(x)",
            "0.01250000",
        ),
        (
            "select date '2024-01-31' + 1, power(10, 2), sqrt(0.25000000000000000001)",
            "2024-02-01,100.0,0.5",
        ),
        ("select max(u), min(u), first_value(u) from t", "255,255,255"),
        ("select lag(gas, 1, 0.5) over (), lead(u, 1, 7) over () from t", "0.5,7"),
        ("select coalesce(nullif(e, 1), '0.25'), greatest(narrow, 1.505) from t", "0.25,1.505"),
        (
            "select x from (values (1.5), (1)) v(x) where exists (select 1 from t where e = x)",
            "1.0",
        ),
        (
            "with recursive r(n) as (select 1 union all select n + 1 from r where n < 4) select sum(n) from r",
            "10",
        ),
        (
            "select gas + 1, count(*) from t group by rollup(gas + 1) having gas + 1 > 0",
            "30000001,1",
        ),
    ] {
        match try_rows(&context, query).await {
            Ok(found) if found == [expected] => {}
            found => wrong.push(format!("{query}: {found:?}")),
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[tokio::test]
async fn what_would_wrap_or_lose_a_digit_is_an_error() {
    let context = ledger();
    for (query, expected) in [
        ("select sum(gas * gas_price) from t", "30000000 * 1000000000000 does not fit int64"),
        ("select 9223372036854775807 + 1", "does not fit int64"),
        ("select -least from t", "does not fit int32"),
        ("select gas << 40 from t", "does not fit int64"),
        ("select most + 1 from t", "does not fit uint256"),
        ("select most - 1 from t", "uint256(a - b)"),
        ("select e / (e - 1) from t", "division by zero"),
        ("select odd from t union all select f from t", "1000000000000000001 does not fit float64"),
        ("select coalesce(nullif(e, 1), '0.125') from t", "does not fit decimal(18,2)"),
        ("select e = x from t, (values ('1.004')) v(x)", "does not fit decimal(18,2)"),
        (
            "select named_struct('x', odd) from t union all select named_struct('x', f) from t",
            "does not fit",
        ),
        (
            "select sum(arrow_cast(odd * 5, 'Duration(ns)')) from t, range(2)",
            "does not fit in a duration",
        ),
        ("select date '2024-01-01' + 213503982334602", "Int32"),
        ("select nanvl(9007199254740993, 1)", "does not fit float64"),
        ("select units(f, 2) from t", "units takes"),
    ] {
        let message = failure(&context, query).await;
        assert!(message.contains(expected), "{query}: {message}");
    }
}

#[tokio::test]
async fn a_materialized_query_has_the_types_of_its_result() {
    let context = ledger();
    rows(&context, "set datafusion.sql_parser.dialect = 'postgresql'").await;
    let query =
        "with c as materialized (select narrow x from t union all select 1) select sum(x) from c";
    assert_eq!(rows(&context, query).await, ["2.50"]);
}

#[tokio::test]
async fn columns_keep_their_names() {
    let query = "select sum(gas * 2), min(coalesce(u, 0)), max(units(u, 2)) from t";
    let batches = crate::batches(&ledger(), query).await.unwrap();
    let names = batches[0].schema().fields().iter().map(|field| field.name()).join(" ");
    assert_eq!(names, "sum(t.gas * Int64(2)) min(coalesce(t.u,Int64(0))) max(units(t.u,Int64(2)))");
}
