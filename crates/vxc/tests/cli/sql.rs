//! `sql`.

use crate::folder::{Folder, assert_transcript};

#[cfg(feature = "sql")]
#[test]
fn quoted_paths_are_tables() {
    assert_transcript!(Folder::with_ledger().transcript(&[
        r#"sql "select account, sum(amount) from 'ledger.vortex' group by 1 order by 1""#,
        r#"sql "select id from '*.vortex' where amount = 1.000000000000000001" --format jsonl"#,
        r#"sql "with r as (select * from range(3)) select count(*) as n from r" --threads 1"#,
        r#"sql "select 1 from 'missing.vortex'""#,
        r#"sql "select acount from 'ledger.vortex'""#,
    ]));
}

#[cfg(not(feature = "sql"))]
#[test]
fn a_build_without_sql_says_how_to_get_it() {
    assert_transcript!(Folder::new().transcript(&["sql 'select 1'"]));
}
