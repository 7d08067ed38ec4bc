//! A ledger with money at scale 18 and token amounts in their smallest unit.

use vortex_array_core::{PType, TimeUnit, i256};

use super::{Column, decimal, noise, numbers, power_of_ten, text, timestamp, with_nulls};

const START_OF_2024: u64 = 1_704_067_200;
const KINDS: [&str; 5] = ["payment", "refund", "fee", "transfer", "interest"];

pub(crate) fn ledger(len: usize) -> Vec<Column> {
    let draw = |row: usize, field: usize, bound: u64| noise(8 * row + field) % bound;
    let seconds = |row| START_OF_2024 + 7200 * row as u64 + draw(row, 0, 7200);
    let amount = |row| (i256::from(draw(row, 1, 500_000)) - 240_000) * power_of_ten(16);
    let mut balance = i256::ZERO;
    let running_balance = |row| {
        balance += amount(row);
        balance
    };
    // People send round amounts, and contracts send whatever they compute.
    let tokens = |row| match draw(row, 2, 3) {
        0 => i256::from(draw(row, 3, u64::MAX)) * 251,
        _ => i256::from(1 + draw(row, 3, 999)) * power_of_ten(17 + draw(row, 4, 3) as u32),
    };
    let microseconds = timestamp(TimeUnit::Microseconds, Some("UTC"));
    let columns = [
        ("id", numbers(PType::I64, len, |row| 100_001 + row as u64)),
        ("booked_at", numbers(microseconds, len, |row| seconds(row) * 1_000_000)),
        ("account", text(len, |row| format!("account-{:03}", draw(row, 5, 60)))),
        ("kind", text(len, |row| KINDS[draw(row, 6, 5) as usize].into())),
        ("amount", numbers(decimal(38, 18), len, amount)),
        ("balance", numbers(decimal(38, 18), len, running_balance)),
        ("token_amount", with_nulls(&numbers(decimal(38, 0), len, tokens))),
    ];
    columns.map(|(name, rows)| (name.to_owned(), rows)).into()
}
