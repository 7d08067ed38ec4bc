//! Constants beside columns of each kind of number.

use datafusion::arrow::array::AsArray;
use datafusion::arrow::datatypes::Int64Type;
use datafusion::error::Result;
use datafusion::prelude::SessionContext;
use datafusion::sql::parser::Statement;
use itertools::iproduct;
use num_bigint::BigInt;
use tempfile::TempDir;
use vortex_arrow::UInt256;
use vortex_datafusion::keep_constants;
use vortex_dataset::Dataset;

use crate::{batches, failure, register, rows, session, write};

/// The rows of a query, as the file of the table `t`.
async fn stored(query: &str) -> (SessionContext, TempDir) {
    let (context, folder) = (session(), tempfile::tempdir().unwrap());
    let path = folder.path().join("t.vortex");
    write(&path, &batches(&context, query).await.unwrap(), 2);
    register(&context, "t", &path).await;
    (context, folder)
}

/// Checks a condition where it is pushed down, and where DataFusion evaluates it.
async fn assert_count(context: &SessionContext, condition: &str, count: usize) {
    let pushed = format!("select count(*) from t where {condition}");
    let evaluated = format!("select count(case when {condition} then 1 end) from t");
    for query in [pushed, evaluated] {
        assert_eq!(rows(context, &query).await, [count.to_string()], "{query}");
    }
}

#[tokio::test]
async fn a_long_constant_finds_its_row() {
    let long = BigInt::from(10).pow(40) + 1;
    let query = format!(
        "select cast(w as decimal(76,0)) as w from (values ({long}), ({long} + 1), (1)) t(w)"
    );
    let (context, _folder) = stored(&query).await;
    assert_count(&context, &format!("w = {long}"), 1).await;
    assert_count(&context, "w > 1.5", 2).await;
}

#[tokio::test]
async fn a_narrow_decimal_keeps_its_fraction_beside_an_integer() {
    let query =
        "select arrow_cast(5.5, 'Decimal32(9, 2)') as a, arrow_cast(5.5, 'Decimal64(18, 2)') as b";
    let (context, _folder) = stored(query).await;
    for column in ["a", "b"] {
        assert_count(&context, &format!("{column} > 5"), 1).await;
        assert_count(&context, &format!("{column} in (1, 3, 5, 7, 9)"), 0).await;
        assert_count(&context, &format!("{column} between 4 and 5"), 0).await;
        assert_eq!(rows(&context, &format!("select {column} + 1 from t")).await, ["6.50"]);
    }
}

#[tokio::test]
async fn a_float_is_not_rounded_to_a_decimal_constant() {
    let query = "select cast(f as double) as f from (values ('1e-20'), ('1e300'), ('NaN')) t(f)";
    let (context, _folder) = stored(query).await;
    assert_count(&context, "f > 0.0", 3).await;
    assert_count(&context, "f between 0.0 and 0.5", 1).await;
    let query =
        "select coalesce(f, 0.5), case when f > 0.0 then f else 0.5 end from t where f < 1.0";
    assert_eq!(rows(&context, query).await, ["1e-20,1e-20"]);
    assert_eq!(rows(&context, "select max(f) from t").await, ["NaN"]);
}

#[tokio::test]
async fn uint256_is_a_number() {
    let most = BigInt::from(2).pow(256) - 1;
    let values = format!("values (1, '5'), (2, '256'), (3, null), (4, '{most}')");
    let (context, _folder) =
        stored(&format!("select id, uint256(v) as v from ({values}) t(id, v)")).await;
    let counts = [
        ("v > 5", 2),
        ("255 < v", 2),
        ("v = 0x0100", 1),
        ("v in (5, 6, 7, 256)", 2),
        ("v between 1 and 9", 1),
    ];
    for (condition, count) in counts {
        assert_count(&context, condition, count).await;
    }
    assert_count(&context, &format!("v = '{most}'"), 1).await;
    assert_count(&context, "v > id", 3).await;
    assert_count(&context, "v > -1", 3).await;

    let query = "select to_decimal(sum(v)), avg(v) from t where id < 4 having sum(v) > 260";
    assert_eq!(rows(&context, query).await, ["261,130.5000"]);
    let kept = batches(&context, "select sum(v), max(v) from t where id > 2").await.unwrap();
    assert!(kept[0].schema().fields().iter().all(|field| UInt256::marks(field)));

    assert!(failure(&context, "select sum(v) from t").await.contains("does not fit in uint256"));
    let hash =
        "select sum(arrow_cast(arrow_cast(repeat('a', 32), 'Binary'), 'FixedSizeBinary(32)'))";
    assert!(failure(&context, hash).await.contains("not bytes"));
}

/// For how many rows a condition holds where it is pushed down, and where DataFusion evaluates it.
async fn counts_as_written(context: &SessionContext, condition: &str) -> Result<[u64; 2]> {
    let query = format!(
        "select (select count(*) from t where {condition}), count(case when {condition} then 1 end) from t"
    );
    let state = context.state();
    let mut statement =
        state.sql_to_statement(&query, &state.config_options().sql_parser.dialect)?;
    if let Statement::Statement(statement) = &mut statement {
        keep_constants(statement);
    }
    let plan = state.statement_to_plan(statement).await?;
    let counts = context.execute_logical_plan(plan).await?.collect().await?;
    Ok([0, 1].map(|column| counts[0].column(column).as_primitive::<Int64Type>().value(0) as u64))
}

#[tokio::test]
async fn every_constant_means_what_it_does_in_a_predicate() {
    let most = (BigInt::from(2).pow(256) - 1_u32).to_string();
    let columns = [
        ("i", "cast(n as tinyint)"),
        ("d", "cast(n as decimal(18,2))"),
        ("w", "cast(n as decimal(76,0))"),
        ("u", "uint256(n)"),
        ("f", "case n when 3 then -cast('NaN' as real) else cast(n * 0.1 as real) end"),
        ("s", "case n when 1 then '0xab' when 2 then '0xAB' else '2' end"),
        ("b", "case n when 1 then x'ab' else x'02' end"),
        ("flag", "n = 2"),
        ("day", "date '2024-01-01' + n"),
        ("at", "arrow_cast(1704060000 + n * 3600, 'Timestamp(Second, Some(\"Europe/Berlin\"))')"),
    ];
    let constants = [
        "2",
        "-1",
        "0.1",
        "2.004",
        "300",
        "-1e-90",
        "1e80",
        &most,
        "'2'",
        "'1.995'",
        "'NaN'",
        "0xab",
        "0x2",
        "'0xab'",
        "'yes'",
        "'2024-01-02'",
        "'2024-01-01 00:00:00.5'",
        "date '2024-01-01'",
        "timestamp '9999-12-31 00:00:00'",
    ];
    let selected =
        columns.map(|(name, value)| format!("case when n > 0 then {value} end as {name}"));
    let query = format!("select {} from (select value as n from range(4))", selected.join(", "));
    let (context, folder) = stored(&query).await;
    let dataset = Dataset::open(folder.path()).unwrap();
    let mut wrong = Vec::new();
    let forms = ["C = V", "V < C", "C not in (V, V)", "not C between V and V"].iter().cycle();
    for (((column, _), constant), form) in iproduct!(columns, constants).zip(forms) {
        for form in ["C >= V", form] {
            let condition = form.replace('C', column).replace('V', constant);
            let expected = dataset.scan().with_predicate(condition.parse().unwrap()).count();
            match (counts_as_written(&context, &condition).await, expected) {
                (Ok(found), Ok(expected)) if found == [expected; 2] => {}
                (Err(_), Err(_)) => {}
                (found, expected) => {
                    wrong.push(format!("{condition}: {found:?}, not {expected:?}"))
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[tokio::test]
async fn hex_constants_find_text_and_bytes() {
    let (context, _folder) = stored("select '0xaB' as s, x'ab' as b, 2.00 as x").await;
    for condition in ["s = 0xaB", "s in (0xaB, 0x01)", "b = '0xab'", "x > '1.995'", "x <> '2.004'"]
    {
        assert_count(&context, condition, 1).await;
    }
}
