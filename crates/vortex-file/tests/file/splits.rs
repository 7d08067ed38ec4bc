//! Splits under a driver that is not the blocking one, and what scans read.

use std::error::Error as _;
use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use arrow_array::types::Int32Type;
use arrow_array::*;
use arrow_schema::ArrowError;
use arrow_select::concat::concat_batches;
use arrow_select::filter::filter_record_batch;
use arrow_select::take::take_record_batch;
use bytes::Bytes;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use vortex_array_core::{ErrorKind, Limits, Scalar, compute};
use vortex_file::{Opening, Predicate, ReadOptions, Scan, Source, Step, VortexFile};

use crate::support::*;

/// A source that no step may call.
struct Unreachable;

impl Source for Unreachable {
    fn size(&self) -> io::Result<u64> {
        panic!("the size was asked for")
    }

    fn read_range(&self, range: Range<u64>) -> io::Result<Bytes> {
        panic!("bytes {range:?} were read")
    }
}

fn open_from_tail(options: &ReadOptions, bytes: &Bytes, first_guess: usize) -> VortexFile {
    let mut start = bytes.len().saturating_sub(first_guess);
    loop {
        match options.open_tail(bytes.len() as u64, bytes.slice(start..), Unreachable).unwrap() {
            Opening::Open(file) => return file,
            Opening::NeedsFrom(earlier) => start = earlier as usize,
        }
    }
}

/// Steps the splits in a random order, and answers random needs with replies of random extent.
fn drive_at_random(scan: &Scan, bytes: &Bytes, seed: usize) -> RecordBatch {
    let mut draws = (seed..).map(|draw| (noise(draw) >> 32) as usize);
    let mut below = |bound: usize| draws.next().unwrap() % bound;
    let mut splits: Vec<_> = scan.splits().unwrap().enumerate().collect();
    let mut results = vec![Vec::new(); splits.len()];
    while !splits.is_empty() {
        let at = below(splits.len());
        match splits[at].1.step().unwrap() {
            Step::Ready(batch) => results[splits[at].0].push(batch),
            Step::Done => drop(splits.swap_remove(at)),
            Step::Need(ranges) => {
                assert!(ranges.is_sorted_by(|one, next| one.end <= next.start));
                assert_eq!(ranges, splits[at].1.needs());
                let range = &ranges[below(ranges.len())];
                let start = (range.start as usize).saturating_sub(below(3) * below(999));
                let end = bytes.len().min(range.end as usize + below(3) * below(999));
                for to in [at, below(splits.len())] {
                    splits[to].1.supply(start as u64, &bytes.slice(start..end));
                }
            }
        }
    }
    concat_batches(&scan.schema().unwrap(), &results.concat()).unwrap()
}

#[test]
fn any_order_of_replies_gives_the_rows_of_the_blocking_driver() {
    const ROWS: u64 = 200;
    let batch = ledger(ROWS as usize);
    let bytes = Bytes::from(write(chunks_of(24), &batch));
    let term = prop::sample::select(vec![
        "id between 30 and 130",
        "id in (7, 199, 100)",
        "amount > 0",
        "note like '%1_'",
        "kind = 'debit'",
        "settled is not true",
        "rate is null",
        "id < 0",
    ]);
    let terms = prop::collection::vec(prop::collection::vec(term, 1..3), 1..3);
    let predicate = terms.prop_map(|any| {
        let text = any.iter().map(|all| all.join(" and ")).collect::<Vec<_>>().join(" or ");
        text.parse::<Predicate>().unwrap()
    });
    let range = (0..ROWS, 0..70_u64).prop_map(|(at, len)| at..(at + len).min(ROWS));
    let config = Config {
        rng_seed: RngSeed::Fixed(2),
        failure_persistence: None,
        ..Config::with_cases(200)
    };
    proptest!(config, |(
        columns in prop::collection::vec(0..8_usize, 1..4),
        predicate in prop::option::of(predicate),
        ranges in prop::option::of(prop::collection::vec(range, 0..4)),
        limit in prop::option::of(0..80_u64),
        (threads, seed) in (1..3_usize, 0..1_usize << 30),
    )| {
        let choose = |file: &VortexFile| {
            let mut scan = file.scan().with_column_indices(columns.clone());
            scan = predicate.iter().cloned().fold(scan, Scan::with_predicate);
            scan = ranges.iter().cloned().fold(scan, Scan::with_ranges);
            limit.into_iter().fold(scan, Scan::with_limit)
        };
        let rows = ranges.clone().unwrap_or_else(|| std::iter::once(0..ROWS).collect());
        let rows = UInt64Array::from_iter_values(rows.into_iter().flatten());
        let mut expected = take_record_batch(&batch, &rows).unwrap();
        if let Some(predicate) = &predicate {
            expected = filter_record_batch(&expected, &predicate.evaluate(&expected)?).unwrap();
        }
        let count = expected.num_rows().min(limit.unwrap_or(u64::MAX) as usize);
        let expected = expected.slice(0, count).project(&columns).unwrap();

        let options = ReadOptions::new().with_threads(threads);
        let blocking = choose(&options.clone().open_source(bytes.clone())?);
        prop_assert_eq!(&read(&blocking)?, &expected);
        prop_assert_eq!(blocking.count()?, count as u64);
        let scan = choose(&open_from_tail(&options, &bytes, seed % 9000));
        // The second time, the cache holds some of the segments.
        for seed in [seed, seed / 2] {
            prop_assert_eq!(&drive_at_random(&scan, &bytes, seed), &expected);
        }
    });
}

#[test]
fn a_split_is_named_by_its_rows() {
    let file = open(write(chunks_of(10), &ledger(45)));
    let scan =
        file.scan().with_ranges([3..14, 16..45]).with_predicate("amount > 0".parse().unwrap());
    let names: Vec<_> = scan.splits().unwrap().map(|split| split.rows()).collect();
    assert_eq!(names, [3..10, 10..20, 20..30, 30..40, 40..45]);
    let parts: Vec<_> =
        names.into_iter().map(|rows| read(&scan.clone().within(rows)).unwrap()).collect();
    assert_eq!(concat_batches(&parts[0].schema(), &parts).unwrap(), read(&scan).unwrap());
}

#[test]
fn a_key_needs_its_zone_map_then_its_column_then_the_rest() {
    let bytes = Bytes::from(write(chunks_of(1000), &ledger(5000)));
    let columns = open(bytes.to_vec()).inspect().unwrap().columns;
    let place = |column: usize, segment: usize| columns[column].segments[segment].bytes.clone();
    let zone_map_end = place(0, 5).end as usize;
    let file = open_from_tail(&ReadOptions::new(), &bytes, bytes.len() - zone_map_end);
    let scan =
        file.scan().with_column_indices([0, 1, 3]).with_predicate(Predicate::is_in("id", [2500]));
    let mut asked = Vec::new();
    for mut split in scan.splits().unwrap() {
        while let Step::Need(ranges) = split.step().unwrap() {
            ranges
                .iter()
                .for_each(|it| split.supply(it.start, &bytes.read_range(it.clone()).unwrap()));
            asked.push(ranges);
        }
    }
    assert_eq!(asked, [vec![place(0, 5)], vec![place(0, 2)], vec![place(1, 2), place(3, 2)]]);
}

#[test]
fn a_limit_stops_reading() {
    let bytes = write(chunks_of(50), &ledger(2000));
    let (size, (file, source)) = (bytes.len() as u64, Counting::open(bytes));
    for predicate in ["true", "amount > 0"] {
        source.take();
        let scan = file.scan().with_predicate(predicate.parse().unwrap()).with_limit(40);
        assert_eq!(read(&scan).unwrap().num_rows(), 40);
        assert!(source.take() * 10 < size, "{predicate}");
    }
}

#[test]
fn look_ups_are_cached_within_the_bound_and_whole_scans_are_not() {
    let bytes = write(chunks_of(500), &ledger(2000));
    let (file, source) = Counting::open(bytes.clone());
    let cost = |scan: Scan| {
        source.take();
        read(&scan.with_columns(["amount"])).unwrap();
        source.take()
    };
    let whole = cost(file.scan());
    assert_eq!(cost(file.scan()), whole);
    assert_eq!(cost(file.scan().with_indices([1999, 3, 700, 1200])), whole);
    assert_eq!(cost(file.scan().with_indices([0, 500, 1000, 1500])), 0);
    assert!(cost(file.scan().with_predicate(Predicate::is_in("id", [7]))) > 0);
    assert_eq!(cost(file.scan().with_predicate(Predicate::is_in("id", [8]))), 0);

    let small = ReadOptions::new().with_cache_bytes(whole / 2).open_source(source.clone()).unwrap();
    let quarter = cost(small.scan().with_indices([0]));
    assert_eq!(cost(small.scan().with_indices([1])), 0);
    cost(small.scan().with_indices([500, 1000, 1500]));
    assert_eq!(cost(small.scan().with_indices([2])), quarter);
}

#[test]
fn a_local_file_is_cached_from_its_second_scan_on() {
    struct Local(Arc<Counting>);
    impl Source for Local {
        fn size(&self) -> io::Result<u64> {
            self.0.size()
        }

        fn read_range(&self, range: Range<u64>) -> io::Result<Bytes> {
            self.0.read_range(range)
        }

        fn is_local(&self) -> bool {
            true
        }
    }
    let (_, source) = Counting::open(write(chunks_of(500), &ledger(2000)));
    let file = ReadOptions::new().open_source(Local(source.clone())).unwrap();
    let reads = [0, 1, 2].map(|row| {
        source.take();
        read(&file.scan().with_indices([row])).unwrap();
        source.take() > 0
    });
    assert_eq!(reads, [true, true, false]);
}

#[test]
fn a_scan_stops_although_no_row_passes() {
    let bytes = write(chunks_of(10), &ledger(300));
    for (threads, limit) in [(1, None), (2, None), (2, Some(1))] {
        let file = ReadOptions::new().with_threads(threads).open_bytes(bytes.clone()).unwrap();
        let asked = AtomicUsize::new(0);
        let scan = file.scan().with_predicate("note like '%nowhere%'".parse().unwrap());
        let scan = limit.into_iter().fold(scan, Scan::with_limit);
        assert_eq!(scan.count().unwrap(), 0);
        let error = read(&scan.with_stop(move || asked.fetch_add(1, Ordering::Relaxed) > 5));
        assert_eq!(error.unwrap_err().kind(), ErrorKind::Io(io::ErrorKind::Interrupted));
    }
}

#[test]
fn files_share_a_pool_which_can_be_replaced() {
    let pool = |name: &'static str| {
        let builder = rayon::ThreadPoolBuilder::new().thread_name(move |_| name.to_owned());
        Arc::new(builder.num_threads(2).build().unwrap())
    };
    let thread_of = |file: &VortexFile| {
        let splits = file.scan().splits_with(|_| Ok(std::thread::current())).unwrap();
        splits.run().next().unwrap().unwrap().name().map(str::to_owned)
    };
    let bytes = write(chunks_of(10), &ledger(20));
    let file = ReadOptions::new().with_pool(pool("parent")).open_bytes(bytes).unwrap();
    assert_eq!(thread_of(&file).unwrap(), "parent");
    assert_eq!(thread_of(&file.with_pool(pool("child"))).unwrap(), "child");
}

#[test]
fn selected_rows_stay_compressed() {
    let file = open(write(chunks_of(2000), &ledger(3000)));
    let scan = file.scan().with_columns(["id"]).with_predicate("id <> 5".parse().unwrap());
    let totals = scan.splits_with(|selected| {
        let ids = selected.column(0)?;
        assert!(ids.nbytes() < ids.len() && selected.column(1).is_err());
        assert_eq!(selected.decode(0)?.len(), selected.count());
        compute::sum(&ids, selected.mask())
    });
    let totals = totals.unwrap().map_results(|total| Ok(total.unwrap().to_string()));
    assert_eq!(totals.run().map(Result::unwrap).collect::<Vec<_>>(), ["1998995", "2499500"]);
}

#[test]
fn rows_past_the_decode_limit_come_in_smaller_batches() {
    let texts: Vec<_> = (0..10).map(|digit| digit.to_string().repeat(400)).collect();
    let rows = (0..3000).map(|row| &*texts[(noise(row) % 10) as usize]);
    let batch = table([("text", Arc::new(StringArray::from_iter_values(rows)))]);
    let mut limits = Limits::default();
    limits.max_decoded_bytes = 100_000;
    let options = ReadOptions::new().with_session(vortex_btrblocks::session().with_limits(limits));
    let file = options.open_bytes(write(chunks_of(3000), &batch)).unwrap();
    assert!(file.verify().unwrap().faults.is_empty());
    for rows in [Vec::from_iter(0..3000), (0..3000).step_by(2).collect(), (0..3000).rev().collect()]
    {
        let expected = take_record_batch(&batch, &UInt64Array::from(rows.clone())).unwrap();
        assert_eq!(read(&file.scan().with_indices(rows)).unwrap(), expected);
    }
    let sevens = (0..3000).filter(|&row| noise(row) % 10 == 7).count() as u64;
    assert_eq!(file.scan().with_predicate(Predicate::like("text", "%7")).count().unwrap(), sevens);
}

#[test]
fn the_error_of_a_source_is_kept() {
    #[derive(Debug, PartialEq)]
    struct Unplugged;
    impl std::error::Error for Unplugged {}
    impl std::fmt::Display for Unplugged {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("unplugged")
        }
    }
    struct TailOnly(Bytes);
    impl Source for TailOnly {
        fn size(&self) -> io::Result<u64> {
            self.0.size()
        }
        fn read_range(&self, range: Range<u64>) -> io::Result<Bytes> {
            let is_tail = range.end == self.size()?;
            if is_tail { self.0.read_range(range) } else { Err(io::Error::other(Unplugged)) }
        }
    }
    let source = TailOnly(write(chunks_of(10), &ledger(10)).into());
    let batches = ReadOptions::new().open_source(source).unwrap().scan().batches().unwrap();
    let Some(Err(ArrowError::ExternalError(error))) = batches.into_reader().next() else {
        panic!()
    };
    assert_eq!(error.to_string(), r#"column "id": rows 0..10: unplugged"#);
    let cause = error.downcast_ref::<vortex_array_core::Error>().unwrap().source().unwrap();
    let cause = cause.downcast_ref::<io::Error>().unwrap().get_ref().unwrap();
    assert_eq!(cause.downcast_ref(), Some(&Unplugged));
}

#[test]
fn statistics_say_whether_they_are_exact() {
    let long = "z".repeat(100);
    let batch = table([
        ("integer", Arc::new(PrimitiveArray::<Int32Type>::from(vec![Some(-4), None, Some(9)]))),
        ("text", Arc::new(StringArray::from(vec!["a", "b", &long]))),
        ("float", Arc::new(Float64Array::from(vec![1.0, f64::NAN, 2.0]))),
    ]);
    let [integer, text, float] = &open(write(chunks_of(2), &batch)).statistics()[..] else {
        panic!()
    };
    let (min, max) = (integer.min.clone().unwrap(), integer.max.clone().unwrap());
    assert_eq!((min.value, max.value), (Scalar::Int((-4).into()), Scalar::Int(9.into())));
    assert!(min.exact && max.exact && integer.nulls == Some(1));
    assert!(!text.max.as_ref().unwrap().exact && text.nulls == Some(0));
    assert!(float.min.is_some() && float.max.is_none() && float.nans == Some(1));
}
