//! `vxc.matches`.

use vortex_array_core::conformance::{check_array, check_encoding};
use vortex_array_core::{Array, PType, Plain, Result};
use vortex_entropy::{Matches, Parse};

use crate::common::{decimal, keep, noise, session};

#[test]
fn it_conforms() {
    let dtypes = [PType::U8.into(), PType::I64.into(), PType::F32.into(), decimal(38), decimal(76)];
    let mut min_lengths = [1, 2, 5].into_iter().cycle();
    check_encoding(&session(), &dtypes, |rows| {
        let parse = Parse::new(rows, min_lengths.next().unwrap())?;
        Matches::encode(rows, &parse, &mut keep).map(Some)
    });
}

#[test]
fn snapshots_take_little_more_than_the_first_and_the_changes() {
    for period in [100, 1300, 1365, 4096] {
        let key =
            |row| noise(if noise(row).is_multiple_of(500) { row } else { row % period }) as u32;
        let rows = Plain::primitive((0..30_000).map(key).collect());
        let parse = Parse::new(&rows, 3).unwrap();
        assert!(parse.literals().len() < period as usize + 200, "{period}");
        assert!(parse.match_count() < 200, "{period}");
        check_array(&session(), &Matches::encode(&rows, &parse, &mut keep).unwrap(), &rows);
    }
}

#[test]
fn a_take_follows_a_row_back_however_far_it_has_been_copied() {
    // Each period differs from the last in one row, so that it is a match of its own.
    let key = |row: u64| noise(if row.is_multiple_of(10) { row } else { row % 10 }) as u32;
    let rows = Plain::primitive((0..8000).map(key).collect());
    let parse = Parse::new(&rows, 3).unwrap();
    for indices in [&[0, 11, 20, 45][..], &[7999, 7991, 7990]] {
        let array = Matches::encode(&rows, &parse, &mut keep).unwrap();
        assert_eq!(array.take(indices).unwrap(), rows.take(indices).unwrap());
    }
}

#[test]
fn a_match_that_leaves_the_rows_is_an_error() {
    let rows = Plain::primitive([1_u8, 2].repeat(300));
    let with = |slot: &str, value: i64| -> Result<Array> {
        Matches::encode(&rows, &Parse::new(&rows, 2)?, &mut |name, child| {
            if name == slot { Plain::primitive(vec![value]) } else { child }.into_array()
        })
    };
    assert_eq!(with("distances", 2).unwrap().decode().unwrap(), rows);
    for slot in ["gaps", "lengths", "distances"] {
        for value in [-1, 0, 3, 5, i64::MAX] {
            assert!(with(slot, value).unwrap().decode().is_err(), "{slot} {value}");
            assert!(with(slot, value).unwrap().take(&[300]).is_err(), "{slot} {value}");
        }
    }
}
