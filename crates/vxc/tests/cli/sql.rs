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

#[cfg(feature = "sql")]
#[test]
fn every_format_is_read_and_written() {
    let folder = Folder::with_ledger();
    let most = "115792089237316195423570985008687907853269984665640564039457584007913129639935";
    folder.write("moves.csv", format!("token,value\n0xAb,0x01\n0xab,1500000\n0xAb,{most}\n"));
    folder.write("tokens.jsonl", "{\"token\": \"0xab\", \"decimals\": 6}\n");
    let moves = "'moves.csv'('--type value=uint256', '--type token=text')";
    assert_transcript!(folder.transcript(&[
        r#"sql "copy 'ledger.vortex' to 'old.parquet'""#,
        r#"sql "select * from 'old.parquet' except select * from 'ledger.csv'""#,
        &format!(r#"sql "copy (select * from {moves}) to 'moves.vortex' options (edition 'vxc2027.01.0')""#),
        &format!(r#"sql "select count(*) as n from 'moves.vortex' where value = {most} and token = 0xAb""#),
        r#"sql "select units(value, decimals) as units from 'moves.vortex' join 'tokens.jsonl'('--type token=text') using (token)""#,
        r#"sql "copy (select value - 2 as less from 'moves.vortex' where value < 2) to '-' stored as jsonl""#,
        r#"sql "copy (select value + 1 from 'moves.vortex') to 'none.csv'""#,
        r#"sql "select 1 from 'moves.csv'('--no-such')""#,
    ]));
    assert!(!folder.path("none.csv").exists());
}

#[cfg(feature = "sql")]
#[test]
fn tables_are_changed_and_read_as_they_were() {
    let folder = Folder::with_ledger();
    folder.output("append ledger.csv t/");
    assert_transcript!(folder.transcript(&[
        r#"sql "insert into 't/' select * from 'ledger.csv' where account = 'cash'""#,
        r#"sql "delete from 't/' where amount > 1""#,
        r#"sql "delete from 't/' where id % 2 = 0""#,
        r#"sql "select count(*) as n, sum(amount) as total from 't/'""#,
        r#"sql "select count(*) as n from 't' join 'ledger.csv' using (id)" --as-of 1"#,
        r#"sql "delete from 't/'" --as-of 1"#,
        r#"sql "select 1 from 'ledger.csv'" --as-of 1"#,
    ]));
}

#[cfg(all(feature = "sql", feature = "object-store"))]
#[test]
fn the_secrets_of_a_url_are_never_shown() {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;

    use crate::folder::LEDGER;

    let (folder, server) = (Folder::with_ledger(), TcpListener::bind("127.0.0.1:0").unwrap());
    let url =
        format!("'http://user:SECRET@{}/ledger.csv?sig=SECRET'", server.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut client in server.incoming().flatten() {
            let lines = BufReader::new(&client).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let is_get = head.first().is_some_and(|line| line.starts_with("GET "));
            let (size, body) = (LEDGER.len(), if is_get { LEDGER } else { "" });
            _ = write!(
                client,
                "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: {size}\r\n\r\n{body}"
            );
        }
    });
    for (query, shown) in [
        (format!("select sum(id) from {url}"), "ledger.csv.id)\n10"),
        (format!("explain select sum(id) from {url}"), "ledger.csv"),
        (format!("select nothing from {url}"), "No field named nothing"),
        (format!("select 1 from {url} a {url}"), "Expected"),
        ("select 1 from 'http://user:SECRET@[bad/a?sig=SECRET'".to_owned(), "cannot open"),
    ] {
        let transcript = folder.transcript(&[&format!("sql \"{query}\"")]);
        let (_, output) = transcript.split_once('\n').unwrap();
        assert!(output.contains(shown) && !output.contains("SECRET"), "{transcript}");
    }
}

#[cfg(not(feature = "sql"))]
#[test]
fn a_build_without_sql_says_how_to_get_it() {
    assert_transcript!(Folder::new().transcript(&["sql 'select 1'"]));
}
