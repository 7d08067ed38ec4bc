//! `totals`.

use crate::folder::{Folder, assert_transcript};
use crate::lake::converted_month;

#[test]
fn groups_are_sorted_and_have_every_total() {
    assert_transcript!(converted_month().transcript(&[
        "totals out/ --by account --mean amount --max day,memo --min amount --sum amount",
        "totals out/ --by day,account --where 'amount > 0'",
        "totals out/ --sum amount --format jsonl",
        "totals out/ --sum amount --where 'amount > 1000'",
        "totals out/ --by account --where 'amount > 1000'",
        "totals out/ --sum memo",
        "totals out/ --by acount",
        "totals out/ --by account --max-memory 100 --threads 1",
    ]));
}

#[test]
fn sums_neither_wrap_nor_become_text() {
    const UINT256_MAX: &str =
        "115792089237316195423570985008687907853269984665640564039457584007913129639935";
    let folder = Folder::new();
    let row = format!("-{},{UINT256_MAX}\n", "9".repeat(76));
    folder.write("in.csv", format!("debt,allowance\n{}0,0x1\n", row.repeat(7)));
    folder.output("compress in.csv in.vortex --type allowance=uint256");
    let debt = format!("-6{}3", "9".repeat(75));
    let allowance =
        "810544624661213367964996895060815354972889892659483948276203088055391907479546";
    assert_eq!(
        folder.output("totals in.vortex --sum debt,allowance --min allowance --max allowance"),
        format!(
            "rows,sum_debt,sum_allowance,min_allowance,max_allowance\n8,{debt},{allowance},1,{UINT256_MAX}\n"
        )
    );
    assert_eq!(folder.output("sum in.vortex allowance").trim(), allowance);
}
