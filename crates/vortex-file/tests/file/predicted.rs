//! Columns that are stored as predictions from others.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Decimal128Type;
use arrow_array::*;
use arrow_select::filter::filter_record_batch;
use arrow_select::take::take_record_batch;
use vortex_array_core::edition::VXC_2026_12_1;
use vortex_array_core::{ErrorKind, Limits, i256};
use vortex_file::{ColumnInfo, Predicate, ReadOptions, Role, WriteOptions};

use crate::support::*;

const CHUNK: usize = 400;
const SUMMED: [usize; 3] = [1, 2, 3];

/// A total is the sum of its parts, but for a few rows. A name follows from its account.
fn invoices(rows: usize) -> RecordBatch {
    let part = |row: usize, salt: usize| i128::from(noise(3 * row + salt) >> 34);
    let (net, tax) = (move |row| part(row, 0), move |row| part(row, 1));
    let total = |row: usize| net(row) + tax(row) + i128::from(row.is_multiple_of(97));
    let account = |row: usize| noise(3 * row + 2) >> 58;
    let each = || 0..rows;
    table([
        ("id", Arc::new(Int64Array::from_iter_values(0..rows as i64))),
        ("net", decimals(each().map(|row| Some(net(row))), 38, 2)),
        ("tax", decimals(each().map(|row| Some(tax(row))), 38, 2)),
        ("total", decimals(each().map(|row| Some(total(row)).filter(|_| row % 50 != 7)), 38, 2)),
        ("account", Arc::new(UInt64Array::from_iter_values(each().map(account)))),
        (
            "name",
            Arc::new(StringArray::from_iter_values(
                each().map(|row| format!("{:x}", noise(account(row) as usize) >> 40)),
            )),
        ),
    ])
}

fn newest() -> WriteOptions {
    chunks_of(CHUNK).with_edition(&VXC_2026_12_1)
}

/// Whichever of the summed columns the writer chose to predict from the other two.
fn predicted_sum(columns: &[ColumnInfo], chunk: usize) -> usize {
    let start = (chunk * CHUNK) as u64;
    let is_predicted =
        |&at: &usize| columns[at].predictions.iter().any(|it| it.rows.start == start);
    SUMMED.into_iter().find(is_predicted).expect("the sum is found")
}

#[test]
fn prediction_saves_bytes_and_is_told_in_words() {
    let batch = invoices(2 * CHUNK);
    let (bytes, without) =
        (write(newest(), &batch), write(newest().with_prediction(false), &batch));
    assert!(bytes.len() + 3 * batch.num_rows() < without.len());
    for threads in [1, 3] {
        assert_eq!(write(newest().with_threads(threads), &batch), bytes);
    }
    for plain in [without, write(chunks_of(CHUNK), &batch)] {
        let columns = open(plain).inspect().unwrap().columns;
        assert!(columns.iter().all(|column| column.predictions.is_empty()));
    }

    let inspection = open(bytes).inspect().unwrap();
    assert_eq!(inspection.requirement.release, None);
    let sum = predicted_sum(&inspection.columns, 0);
    let prediction = &inspection.columns[sum].predictions[0];
    assert!(SUMMED.into_iter().filter(|&at| at != sum).eq(prediction.sources.clone()));
    for &source in &prediction.sources {
        assert!(prediction.relation.contains(&*inspection.columns[source].name));
    }
}

#[test]
fn filters_takes_and_sums_are_exact() {
    let batch = invoices(2 * CHUNK + 300);
    let file = open(write(newest(), &batch));
    assert!(file.verify().unwrap().faults.is_empty());
    assert_eq!(read(&file.scan()).unwrap(), batch);
    let rows = [1099, 7, 0, 400, 399, 7, 97];
    for column in 0..batch.num_columns() {
        let scan = file.scan().with_column_indices([column]).with_indices(rows);
        let expected = take_record_batch(&batch, &UInt64Array::from(rows.to_vec())).unwrap();
        assert_eq!(read(&scan).unwrap(), expected.project(&[column]).unwrap());
    }
    for text in ["total > 9e6 or total is null", "net < 4e6 and tax > 3e6", "name like '%a%'"] {
        let predicate: Predicate = text.parse().unwrap();
        let expected = filter_record_batch(&batch, &predicate.evaluate(&batch).unwrap()).unwrap();
        let scan = file.scan().with_predicate(predicate);
        assert_eq!(read(&scan).unwrap(), expected, "{text}");
        for name in ["net", "tax", "total"] {
            let total: i128 =
                expected[name].as_primitive::<Decimal128Type>().iter().flatten().sum();
            assert_eq!(scan.sum(name).unwrap(), Some(i256::new(total).into()), "{text}");
        }
    }
}

#[test]
fn a_column_reads_only_what_it_depends_on_and_is_pruned_by_its_true_values() {
    let batch = invoices(2 * CHUNK);
    let (file, source) = Counting::open(write(newest(), &batch));
    let columns = file.inspect().unwrap().columns;
    let bytes_of = |column: usize, wanted: &dyn Fn(Role, u64) -> bool| -> u64 {
        let segments = columns[column].segments.iter().filter(|it| wanted(it.role, it.rows.start));
        segments.map(|segment| segment.bytes.end - segment.bytes.start).sum()
    };
    let first_chunk = |column| bytes_of(column, &|role, row| role != Role::ZoneMap && row == 0);
    let sum = predicted_sum(&columns, 0);
    let name = &*columns[sum].name;
    source.take();
    read(&file.scan().with_columns([name]).within(0..CHUNK as u64)).unwrap();
    assert_eq!(source.take(), SUMMED.map(first_chunk).iter().sum::<u64>());

    let largest = |chunk: usize| {
        let values = batch[name].slice(chunk * CHUNK, CHUNK);
        values.as_primitive::<Decimal128Type>().iter().flatten().max().unwrap()
    };
    let (lower, higher) = if largest(0) < largest(1) { (0, 1) } else { (1, 0) };
    let above = format!("{name} > {}e-2", largest(lower)).parse().unwrap();
    let scan = file.scan().with_predicate(above);
    let rows = |chunk: usize| (chunk * CHUNK) as u64..((chunk + 1) * CHUNK) as u64;
    assert_eq!(scan.clone().within(rows(lower)).count().unwrap(), 0);
    assert_eq!(source.take(), bytes_of(sum, &|role, _| role == Role::ZoneMap));
    assert!(scan.within(rows(higher)).count().unwrap() > 0);
}

#[test]
fn verify_names_the_columns_that_a_damaged_one_takes_with_it() {
    let batch = invoices(2 * CHUNK);
    let mut bytes = write(newest(), &batch);
    let columns = open(bytes.clone()).inspect().unwrap().columns;
    let sum = predicted_sum(&columns, 1);
    let damaged = &columns[columns[sum].predictions.last().unwrap().sources[0]];
    let segment = damaged.segments.iter().find(|it| it.rows.start == CHUNK as u64).unwrap();
    bytes[segment.bytes.start as usize] ^= 1;

    let (file, name) = (open(bytes), &*columns[sum].name);
    let [fault] = &file.verify().unwrap().faults[..] else { panic!("one segment is damaged") };
    assert_eq!(
        (fault.column.as_deref(), &fault.dependents[..]),
        (Some(&*damaged.name), &[name.to_owned()][..])
    );
    assert!(fault.error.to_string().ends_with(&format!("lost with it: {name:?}")));

    let error = read(&file.scan().with_columns([name])).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Damaged);
    assert!(
        error.to_string().contains(&format!("prediction: column {:?}", damaged.name)),
        "{error}"
    );
    assert_eq!(read(&file.scan().within(0..CHUNK as u64)).unwrap(), batch.slice(0, CHUNK));
    assert_eq!(
        read(&file.scan().with_column_indices([4, 5])).unwrap(),
        batch.project(&[4, 5]).unwrap()
    );
}

#[test]
fn no_flip_gives_other_rows_with_checksums_or_a_panic_without() {
    let batch = invoices(CHUNK);
    let mut limits = Limits::default();
    limits.max_decoded_bytes = 1 << 20;
    let session = vortex_btrblocks::session().with_limits(limits);
    let options = ReadOptions::new().with_session(session).with_threads(1);
    let bytes = write(newest(), &batch);
    let columns = open(bytes.clone()).inspect().unwrap().columns;
    // The stored columns are large, and other tests damage their like.
    let stored =
        columns.iter().flat_map(|column| &column.segments).filter(|it| it.role == Role::Data);
    let stored: Vec<_> = stored.map(|segment| segment.bytes.clone()).collect();
    for at in (0..bytes.len()).filter(|&at| !stored.iter().any(|it| it.contains(&(at as u64)))) {
        assert!(options.clone().open_bytes(bytes[..at].to_vec()).is_err());
        let mut flipped = bytes.clone();
        flipped[at] ^= 1 << (noise(at) >> 61);
        let rows = |checksums| {
            read(&options.clone().with_checksums(checksums).open_bytes(flipped.clone())?.scan())
        };
        assert!(rows(true).ok().is_none_or(|found| found == batch), "byte {at}");
        drop(rows(false));
    }
}
