//! Tables of several chunks, whose keys return all through them.

use vortex_array_core::PType;

use super::{Column, decimal, noise, numbers, signed_noise, text, with_nulls};

pub(crate) const TRANSFER_CHUNK_ROWS: usize = 1024;
const LEN: usize = 3 * TRANSFER_CHUNK_ROWS;

/// Two columns of the same accounts, two that follow from a desk, and two to look rows up by.
pub(crate) fn transfers() -> Vec<Column> {
    let draw = |row: usize, field: usize, among: u64| (noise(4 * row + field) % among) as usize;
    let address =
        |account: usize| format!("0x{:016x}{:016x}", noise(account), noise(!account >> 1));
    let desk = |row| draw(row, 2, 40);
    let columns = [
        ("from", with_nulls(&text(LEN, |row| address(draw(row, 0, 1000))))),
        ("to", with_nulls(&text(LEN, |row| address(draw(row, 1, 1000))))),
        ("desk", text(LEN, |row| address(5000 + desk(row)))),
        ("trader", text(LEN, |row| address(6000 + desk(row) / 2))),
        ("limit", numbers(PType::U64, LEN, |row| noise(desk(row)))),
        ("reference", text(LEN, |row| format!("R{}", row / 8 * 7919 % 1000))),
        ("amount", numbers(decimal(76, 0), LEN, |row| signed_noise(row / 64, 200))),
    ];
    columns.map(|(name, rows)| (name.to_owned(), rows)).into()
}

/// Amounts of a few tokens, and their value at the price of each.
pub(crate) fn valuations() -> Vec<Column> {
    let (token, amount) = (|row| noise(2 * row) % 12, |row| noise(2 * row + 1) >> 28);
    let value = |row| amount(row) * (noise(token(row) as usize) >> 44) / 1_000_003;
    let columns: [(_, &dyn Fn(usize) -> u64); _] =
        [("token", &token), ("amount", &amount), ("value", &value)];
    columns
        .map(|(name, value)| (name.to_owned(), numbers(PType::I64, 2 * TRANSFER_CHUNK_ROWS, value)))
        .into()
}
