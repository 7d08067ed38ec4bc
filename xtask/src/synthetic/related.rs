//! Tables in which the last column follows from the others.

use vortex_array_core::{PType, i256};

use super::{Column, decimal, noise, numbers, power_of_ten, text, with_nulls};

const LEN: usize = 400;

/// Each table under the name of its relation.
pub(crate) fn related() -> [(&'static str, Vec<Column>); 6] {
    let draw = |row: usize, field: usize, bound: u64| noise(4 * row + field) % bound;
    let amount = |row, field| i256::from(draw(row, field, 1 << 30) + (1 << 29));
    let money = |value: &dyn Fn(usize) -> i256| numbers(decimal(38, 2), LEN, value);
    let (first, second) = (money(&|row| amount(row, 0)), money(&|row| amount(row, 1)));

    let account = |row| draw(row, 2, 24);
    let accounts = |len| numbers(PType::U32, len, |row| 7919 * account(row));
    let balance = |row: usize| {
        let own = (0..=row).filter(|&earlier| account(earlier) == account(row));
        own.map(|earlier| amount(earlier, 0)).sum()
    };
    let name = |key: u64| format!("{:x}", noise(key as usize) >> 44);
    let total = |row| amount(row, 0) + amount(row, 1) + i256::from(row % 97 == 5);
    let cost = |row| amount(row, 0) * amount(row, 1) / 100;
    let rate = |row| amount(row, 0) * power_of_ten(12) / amount(row, 1);
    let alias = |row| name(2 * account(row) + u64::from(draw(row, 3, 16) == 0));
    [
        ("sum", vec![first.clone(), second.clone(), with_nulls(&money(&total))]),
        ("running", vec![accounts(LEN), first.clone(), money(&balance)]),
        ("product", vec![first.clone(), second.clone(), money(&cost)]),
        ("quotient", vec![first, second, money(&rate)]),
        ("lookup", vec![accounts(LEN), text(LEN, |row| name(account(row)))]),
        ("lists", vec![accounts(4 * LEN), text(4 * LEN, alias)]),
    ]
    .map(|(name, columns)| {
        (name, ["a", "b", "c"].map(String::from).into_iter().zip(columns).collect())
    })
}
