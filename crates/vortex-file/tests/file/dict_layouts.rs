//! Dictionaries that span chunks, and plans that are carried from chunk to chunk.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow_array::*;
use arrow_select::filter::filter_record_batch;
use arrow_select::take::take_record_batch;
use vortex_array_core::edition::{CORE_2025_05_0, PREVIEW_2026_11_0, VXC_2026_12_1, VXC_2027_01_0};
use vortex_array_core::{Edition, Limits};
use vortex_file::{ColumnInfo, Predicate, ReadOptions, Role, WriteOptions};

use crate::support::*;

const CHUNK: usize = 1024;

fn address(account: usize) -> String {
    format!("0x{:016x}{:016x}", noise(2 * account), noise(2 * account + 1))
}

fn addresses(rows: usize, account: impl Fn(usize) -> Option<usize>) -> ArrayRef {
    Arc::new(StringArray::from_iter((0..rows).map(|row| account(row).map(address))))
}

fn draw(row: usize, among: usize) -> usize {
    (noise(row) >> 20) as usize % among
}

/// Two columns of the same accounts, and a limit that follows from the first.
fn transfers(rows: usize) -> RecordBatch {
    let from = |row| Some(draw(2 * row, 1500)).filter(|_| row % 97 != 3);
    let to = |row| Some(draw(2 * row + 1, 1500)).filter(|_| row % 89 != 5);
    let desk = |row| draw(row + rows, 40);
    table([
        ("from", addresses(rows, from)),
        ("to", addresses(rows, to)),
        ("desk", addresses(rows, |row| Some(5000 + desk(row)))),
        ("trader", addresses(rows, |row| Some(6000 + desk(row) / 2))),
        ("limit", Arc::new(UInt64Array::from_iter_values((0..rows).map(|row| noise(desk(row)))))),
    ])
}

fn under(edition: &'static Edition) -> WriteOptions {
    chunks_of(CHUNK).with_edition(edition)
}

/// Writes rows, checks that they come back, and returns how each column is stored.
fn columns(options: WriteOptions, batch: &RecordBatch) -> Vec<ColumnInfo> {
    let file = open(write(options, batch));
    assert_eq!(read(&file.scan()).unwrap(), *batch);
    file.inspect().unwrap().columns
}

/// The rows that each dictionary of a column serves.
fn dictionaries(column: &ColumnInfo) -> Vec<(u64, u64)> {
    let pages = column.segments.iter().filter(|segment| segment.role == Role::Dictionary);
    Vec::from_iter(pages.map(|page| (page.rows.start, page.rows.end)).collect::<BTreeSet<_>>())
}

#[test]
fn values_that_return_are_stored_once_even_if_no_chunk_repeats_one() {
    let rows = 6 * CHUNK;
    let batch = table([("holder", addresses(rows, |row| Some(row % 1300)))]);
    let once = table([("holder", addresses(1300, Some))]);
    for edition in [&CORE_2025_05_0, &PREVIEW_2026_11_0, &VXC_2027_01_0] {
        let column = &columns(under(edition), &batch)[0];
        assert_eq!(dictionaries(column), [(0, rows as u64)]);
        assert!(2 * column.bytes < 3 * columns(under(edition), &once)[0].bytes);
    }
}

#[test]
fn wide_numbers_get_a_dictionary_and_values_that_never_return_get_none() {
    let rows = 4 * CHUNK;
    let amounts = (0..rows).map(|row| Some(i128::from(noise(draw(row, 900))) << 20 | 1));
    let batch = table([("amount", decimals(amounts, 38, 18)), ("hash", addresses(rows, Some))]);
    let columns = columns(under(&PREVIEW_2026_11_0), &batch);
    assert_eq!(dictionaries(&columns[0]), [(0, rows as u64)]);
    assert_eq!(dictionaries(&columns[1]), []);
}

#[test]
fn a_dictionary_ends_when_it_stops_paying_or_its_codes_or_its_memory_run_out() {
    let (rows, ends) = (12 * CHUNK, |column| dictionaries(column).into_iter().map(|it| it.1));
    let few_then_more = |row| Some(draw(row, if row < 2 * CHUNK { 20 } else { 600 }));
    let then_unique = |row| Some(if row < 2 * CHUNK { draw(row, 600) } else { row });
    let batch = table([("a", addresses(rows, few_then_more)), ("b", addresses(rows, then_unique))]);
    let found = columns(under(&PREVIEW_2026_11_0), &batch);
    assert!(ends(&found[0]).eq([2 * CHUNK as u64, rows as u64]));
    assert!(ends(&found[1]).eq([5 * CHUNK as u64]));

    let mut limits = Limits::default();
    limits.max_decoded_bytes = 1 << 20;
    let session = vortex_btrblocks::session().with_limits(limits);
    let batch = table([("c", addresses(rows, |row| Some(row / 3 + draw(row, 800))))]);
    let bytes = write(under(&PREVIEW_2026_11_0).with_session(session.clone()), &batch);
    let file = ReadOptions::new().with_session(session).open_bytes(bytes).unwrap();
    assert_eq!(read(&file.scan()).unwrap(), batch);
    assert!(dictionaries(&file.inspect().unwrap().columns[0]).len() > 1);
}

#[test]
fn only_the_newest_edition_shares_dictionaries_and_predicts_codes() {
    let batch = transfers(3 * CHUNK);
    let newest = columns(under(&VXC_2027_01_0), &batch);
    assert_eq!([0, 1].map(|at| dictionaries(&newest[at]).len()), [1, 0]);
    assert!(newest[1].segments.iter().any(|segment| segment.role == Role::Codes));
    assert_eq!((dictionaries(&newest[3]).len(), newest[3].predictions.len()), (1, 3));

    let default = columns(under(&PREVIEW_2026_11_0), &batch);
    assert_eq!([0, 1].map(|at| dictionaries(&default[at]).len()), [1, 1]);
    let (_, summary) = try_write(under(&VXC_2026_12_1), &batch).unwrap();
    assert_eq!(summary.requirement.edition, Some(&VXC_2026_12_1));
}

#[test]
fn takes_and_filters_are_exact_and_bytes_do_not_depend_on_threads() {
    let batch = transfers(5 * CHUNK + 100);
    let bytes = write(under(&VXC_2027_01_0).with_threads(1), &batch);
    assert!(write(under(&VXC_2027_01_0).with_threads(3), &batch) == bytes);
    let file = open(bytes);
    assert!(file.verify().unwrap().faults.is_empty());
    let rows = [5219, 3, 0, 1024, 1023, 3, 94];
    let expected = take_record_batch(&batch, &UInt64Array::from(rows.to_vec())).unwrap();
    assert_eq!(read(&file.scan().with_indices(rows)).unwrap(), expected);
    for (name, account) in [("from", 7), ("to", 7), ("desk", 5001), ("trader", 6001)] {
        let predicate = Predicate::is_in(name, [&*address(account)]);
        let expected = filter_record_batch(&batch, &predicate.evaluate(&batch).unwrap()).unwrap();
        assert_eq!(read(&file.scan().with_predicate(predicate)).unwrap(), expected);
    }
}

#[test]
fn a_relation_is_dropped_when_it_stops_paying_and_another_is_found() {
    let rows = 12 * CHUNK;
    let part = |row: usize, salt: usize| i128::from(noise(4 * row + salt) >> 30);
    // The second chunk also outgrows the word that the formula was found in.
    let total = |row| match row / CHUNK {
        0 => part(row, 0) + part(row, 1),
        1 => (1 << 100) + part(row, 0) + part(row, 1),
        2..8 => part(row, 2) >> 4,
        _ => part(row, 0) - part(row, 1),
    };
    let column =
        |value: &dyn Fn(usize) -> i128| decimals((0..rows).map(|row| Some(value(row))), 38, 0);
    let batch = table([
        ("net", column(&|row| part(row, 0))),
        ("tax", column(&|row| part(row, 1))),
        ("total", column(&total)),
    ]);
    let columns = columns(under(&VXC_2027_01_0), &batch);
    let predictions = columns.iter().flat_map(|column| &column.predictions);
    let chunks: BTreeSet<_> = predictions.map(|it| it.rows.start as usize / CHUNK).collect();
    assert!([0, 8, 9, 10, 11].iter().all(|chunk| chunks.contains(chunk)), "{chunks:?}");
    assert!((2..8).all(|chunk| !chunks.contains(&chunk)), "{chunks:?}");
}
