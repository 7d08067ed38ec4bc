//! `--columns`, `--rows`, `--where` and `sum`.

use std::sync::Arc;

use arrow_array::{BinaryArray, Float32Array};
use itertools::Itertools;

use crate::folder::{Folder, assert_transcript, table};

#[test]
fn conditions_follow_sql() {
    let folder = Folder::with_ledger();
    for (condition, ids) in [
        ("amount > 1", "0 1"),
        ("not amount > 1", "2 4"),
        ("-1 < amount and amount <= 1", "2 4"),
        ("amount is null", "3"),
        ("id not between 1 and 3", "0 4"),
        ("id in (4, 1, null)", "1 4"),
        ("id not in (1, null)", ""),
        ("amount = null or not amount = null", ""),
        ("account = 'it''s' or account > 'd' and not settled", "1 3"),
        ("settled", "0 2"),
        ("day between date '2024-01-31' and '2024-02-01'", "1 2"),
        ("booked >= '2024-02-01 01:00:00+01:00'", "2 4"),
    ] {
        let command = format!("decompress ledger.vortex - --columns id --where \"{condition}\"");
        assert_eq!(folder.output(&command).lines().skip(1).join(" "), ids, "{condition}");
    }
}

#[test]
fn choices_of_rows_and_columns_combine() {
    assert_transcript!(Folder::with_ledger().transcript(&[
        "decompress ledger.vortex - --columns amount,id --rows 4,1,1,..2",
        "decompress ledger.vortex - --columns id --rows 2.. --where 'amount is not null'",
        "sum ledger.vortex amount",
        "sum ledger.vortex amount --where \"account = 'cash'\"",
        "sum ledger.vortex id --rows 4,4,1",
        "sum ledger.vortex amount --where 'id = 3'",
    ]));
}

#[test]
fn floats_bytes_and_odd_names_can_be_chosen() {
    let folder = Folder::with_table(&table([
        ("rate, net", Arc::new(Float32Array::from(vec![0.1, 0.5]))),
        ("hash", Arc::new(BinaryArray::from_vec(vec![b"\x1f\x2e", b""]))),
    ]));
    assert_transcript!(folder.transcript(&[
        "decompress in.vortex - --columns hash --where '\"rate, net\" = 0.1'",
        "decompress in.vortex - --columns 'rate, net' --columns hash --where 'hash = 0x1F2e'",
    ]));
}

#[test]
fn mistakes_are_explained() {
    assert_transcript!(Folder::with_ledger().transcript(&[
        "decompress ledger.vortex - --columns id,amuont",
        "decompress ledger.vortex - --where 'Amount > 1'",
        "decompress ledger.vortex - --where 'account > 1'",
        "decompress ledger.vortex - --where \"day = 'soon'\"",
        "decompress ledger.vortex - --where 'account = cash'",
        "decompress ledger.vortex - --rows 5",
        "decompress ledger.vortex - --rows 1-3",
        "sum ledger.vortex acount",
        "sum ledger.vortex account",
    ]));
}
