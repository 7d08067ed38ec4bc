//! What is written can be read: by us under the same limits, and by the release that is named.

use std::sync::Arc;

use arrow_array::types::UInt8Type;
use arrow_array::*;
use arrow_schema::{DataType, Field, Schema, TimeUnit};
use vortex_array_core::edition::{CORE_2025_05_0, CORE_2025_06_0, Gap, PREVIEW_2026_11_0};
use vortex_array_core::{Edition, ErrorKind, Limits, Session};
use vortex_file::{Predicate, ReadOptions, WriteOptions};

use crate::support::*;

fn limited(change: impl FnOnce(&mut Limits)) -> Session {
    let mut limits = Limits::default();
    change(&mut limits);
    vortex_btrblocks::session().with_limits(limits)
}

#[test]
fn a_long_list_is_refused_when_written_or_is_read() {
    const LIMIT: usize = 1 << 16;
    let session = limited(|limits| limits.max_decoded_bytes = LIMIT);
    let patterns: [fn(usize) -> u8; 3] = [|_| 7, |at| noise(at) as u8, |at| noise(at / 3) as u8];
    let mut refusals = 0;
    for (len, item) in
        [3, 6, 12, 15, 17].into_iter().flat_map(|n| patterns.map(|p| (n * LIMIT / 16, p)))
    {
        let rows = [1, len, len / 2, 1].map(|len| Some((0..len).map(|at| Some(item(at)))));
        let batch =
            table([("x", Arc::new(ListArray::from_iter_primitive::<UInt8Type, _, _>(rows)))]);
        match try_write(WriteOptions::new().with_session(session.clone()), &batch) {
            Ok((bytes, _)) => {
                let file =
                    ReadOptions::new().with_session(session.clone()).open_bytes(bytes).unwrap();
                assert!(read(&file.scan()).unwrap() == batch);
                assert!(read(&file.scan().with_indices([1])).unwrap() == batch.slice(1, 1));
            }
            Err(error) => {
                assert_eq!(error.kind(), ErrorKind::Limit);
                assert!(error.to_string().starts_with("column \"x\": "), "{error}");
                refusals += 1;
            }
        }
    }
    assert!((3..15).contains(&refusals), "{refusals}");
}

#[test]
fn a_cascade_past_the_limit_is_refused_when_written() {
    let session = limited(|limits| limits.max_cascade = 2);
    let error = try_write(WriteOptions::new().with_session(session), &ledger(3000)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit);
}

#[test]
fn repeated_names_are_stored_apart_and_come_back() {
    let number = |value| Arc::new(Int32Array::from(vec![value])) as ArrayRef;
    let field = |name: &str| Arc::new(Field::new(name, DataType::Int32, false));
    let nested = StructArray::from(vec![(field("b"), number(4)), (field("b"), number(5))]);
    let batch =
        table([("a", number(1)), ("a", number(2)), ("a_2", number(3)), ("a", Arc::new(nested))]);
    let file = open(write(WriteOptions::new(), &batch));
    assert_eq!(file.dtype().to_string(), "{a: i32, a_3: i32, a_2: i32, a_4: {b: i32, b_2: i32}}");
    assert_eq!(read(&file.scan()).unwrap(), batch);
    let second = file.scan().with_columns(["a_3"]).with_predicate(Predicate::is_in("a_3", [2]));
    assert_eq!(read(&second).unwrap(), table([("a", number(2))]));
}

/// The gaps that the summary warns of, and the release that it and an inspection name.
fn promise(data_type: DataType, edition: &'static Edition) -> (Vec<Gap>, Option<&'static str>) {
    let schema = Schema::new(vec![Field::new("x", data_type, true)]);
    let batch = RecordBatch::new_empty(schema.into());
    let (bytes, summary) = try_write(WriteOptions::new().with_edition(edition), &batch).unwrap();
    assert_eq!(open(bytes).inspect().unwrap().requirement, summary.requirement);
    (summary.caveats.iter().map(|caveat| caveat.gap).collect(), summary.requirement.release)
}

#[test]
fn the_gaps_of_old_releases_set_the_oldest_reader() {
    let zoned = |zone: &str| DataType::Timestamp(TimeUnit::Second, Some(zone.into()));
    let wide = DataType::new_list(DataType::Decimal256(39, 0), true);
    assert_eq!(promise(DataType::Decimal256(38, 0), &CORE_2025_05_0), (vec![], Some("0.36.1")));
    assert_eq!(promise(wide.clone(), &CORE_2025_05_0), (vec![Gap::WidePrecision], Some("0.42.0")));
    assert_eq!(promise(wide, &CORE_2025_06_0), (vec![], Some("0.42.0")));
    assert_eq!(promise(zoned("UTC"), &CORE_2025_06_0), (vec![Gap::TimeZone], Some("0.54.0")));
    for zone in ["Europe/Paris", "utc", "+05:30", "-0800", "+01"] {
        assert_eq!(promise(zoned(zone), &PREVIEW_2026_11_0), (vec![], Some("0.54.0")), "{zone}");
    }
    for zone in ["Z", "UTC+1", "GMT+01:00", "+1", "+25:00", "Mars/Base"] {
        let expected = (vec![Gap::UnknownTimeZone], None);
        assert_eq!(promise(zoned(zone), &PREVIEW_2026_11_0), expected, "{zone}");
    }
}

#[test]
fn no_release_is_named_for_deep_nesting() {
    let nested = |depth, leaf| (0..depth).fold(leaf, |inner, _| DataType::new_list(inner, true));
    assert_eq!(promise(nested(30, DataType::Int8), &PREVIEW_2026_11_0), (vec![], Some("0.36.1")));
    // A date is one level more than its integers.
    for deep in [nested(31, DataType::Int8), nested(30, DataType::Date32)] {
        assert_eq!(promise(deep, &PREVIEW_2026_11_0), (vec![Gap::DeepNesting], None));
    }
}
