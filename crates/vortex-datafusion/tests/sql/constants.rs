//! Constants beside columns of each kind of number.

use datafusion::prelude::SessionContext;
use num_bigint::BigInt;
use tempfile::TempDir;
use vortex_arrow::UInt256;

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

    let query = "select to_decimal(sum(v)), avg(v) from t where id < 4 having sum(v) > 260";
    assert_eq!(rows(&context, query).await, ["261,130.5000"]);
    let kept = batches(&context, "select sum(v), max(v) from t where id > 2").await.unwrap();
    assert!(kept[0].schema().fields().iter().all(|field| UInt256::marks(field)));

    assert!(failure(&context, "select sum(v) from t").await.contains("does not fit in uint256"));
    assert!(failure(&context, "select v > -1 from t").await.contains("-1"));
    let hash =
        "select sum(arrow_cast(arrow_cast(repeat('a', 32), 'Binary'), 'FixedSizeBinary(32)'))";
    assert!(failure(&context, hash).await.contains("not bytes"));
}
