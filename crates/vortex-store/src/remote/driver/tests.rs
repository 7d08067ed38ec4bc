use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex};
use std::task::Waker;

use arrow_array::{ArrayRef, BinaryArray, Int64Array, RecordBatch, StringArray};
use futures::channel::oneshot;
use proptest::prelude::*;
use proptest::sample::{Index, select, subsequence};
use proptest::test_runner::RngSeed;
use vortex_array_core::ErrorKind;
use vortex_file::{ReadOptions, Scan, Source, WriteOptions};

use super::*;

const ROWS: u64 = 1_500;

/// Its `noise` does not compress, so that the other columns of two chunks can lie far apart.
fn file(chunk_rows: usize) -> Bytes {
    let rows = 0..ROWS as i64;
    let scatter =
        |row: i64| row.wrapping_mul(0x2545_f491_4f6c_dd1d).rotate_left(23).wrapping_mul(row | 1);
    let keys = Int64Array::from_iter_values(rows.clone());
    let amounts =
        Int64Array::from_iter(rows.clone().map(|row| (row % 7 > 0).then_some(row * 37 % 101)));
    let kinds = StringArray::from_iter_values(rows.clone().map(|row| format!("kind {}", row % 5)));
    let noise = BinaryArray::from_iter_values(rows.map(|row| {
        (0..100).flat_map(|word| scatter(row * 100 + word).to_le_bytes()).collect::<Vec<_>>()
    }));
    let columns: [(_, ArrayRef); 4] = [
        ("key", Arc::new(keys)),
        ("amount", Arc::new(amounts)),
        ("kind", Arc::new(kinds)),
        ("noise", Arc::new(noise)),
    ];
    let (batch, mut bytes) = (RecordBatch::try_from_iter(columns).unwrap(), Vec::new());
    let options = WriteOptions::new().with_chunk_rows(chunk_rows);
    let mut writer = options.writer(&mut bytes, batch.schema()).unwrap();
    writer.write_batch(&batch).unwrap();
    writer.finish().unwrap();
    bytes.into()
}

/// With more chunks than a window holds, with some, and with chunks that are far apart.
static FILES: LazyLock<[Bytes; 3]> = LazyLock::new(|| [5, 100, 512].map(file));

fn scan_of(bytes: &Bytes) -> Scan {
    ReadOptions::new().with_cache_bytes(0).open_source(bytes.clone()).unwrap().scan()
}

/// A store that answers only when it is told to.
#[derive(Clone, Default)]
struct Unanswered(Arc<Mutex<Vec<Request>>>);

type Request = (Range<u64>, oneshot::Sender<io::Result<Bytes>>);

impl Unanswered {
    fn driver(&self, scan: &Scan, threads: usize) -> Driver<RecordBatch> {
        let requests = self.0.clone();
        let fetch = move |range| {
            let (sender, reply) = oneshot::channel();
            requests.lock().unwrap().push((range, sender));
            reply.map(Result::unwrap).boxed()
        };
        Driver::new(scan.splits().unwrap(), Box::new(fetch), threads)
    }

    fn take(&self, choice: &Index) -> Option<Request> {
        let mut requests = self.0.lock().unwrap();
        let len = requests.len();
        (len > 0).then(|| requests.remove(choice.index(len)))
    }
}

fn poll(driver: &mut Driver<RecordBatch>) -> Poll<Option<Result<RecordBatch>>> {
    driver.poll_next_unpin(&mut Context::from_waker(Waker::noop()))
}

fn any_scan() -> impl Strategy<Value = (Bytes, Scan)> {
    let term = prop_oneof![
        (select(&["<", ">=", "=", "!="][..]), 0..ROWS)
            .prop_map(|(op, key)| format!("key {op} {key}")),
        (0..101).prop_map(|amount| format!("amount > {amount}")),
        (0..6).prop_map(|kind| format!("kind = 'kind {kind}'")),
        Just("amount is null".to_owned()),
    ];
    let predicate = (prop::collection::vec(term, 0..3), select(&[" and ", " or "][..]));
    let range = (0..ROWS, 0..400_u64).prop_map(|(start, len)| start..ROWS.min(start + len));
    let ranges = prop::option::of(prop::collection::vec(range, 0..4));
    let columns = subsequence(vec!["key", "amount", "kind", "noise"], 0..=4).prop_shuffle();
    let choices = (0..FILES.len(), columns, predicate, ranges, prop::option::of(0..ROWS));
    choices.prop_map(|(file, columns, (terms, operator), ranges, limit)| {
        let mut scan = scan_of(&FILES[file]).with_columns(columns);
        if !terms.is_empty() {
            scan = scan.with_predicate(terms.join(operator).parse().unwrap());
        }
        let scan = ranges.into_iter().fold(scan, Scan::with_ranges);
        (FILES[file].clone(), limit.into_iter().fold(scan, Scan::with_limit))
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 96,
        rng_seed: RngSeed::Fixed(12),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn both_drivers_give_the_same_rows_for_any_order_of_replies(
        (bytes, scan) in any_scan().no_shrink(),
        threads in 1..4_usize,
        order in prop::collection::vec(any::<Index>(), 1..20),
    ) {
        let store = Unanswered::default();
        let (mut driver, mut order) = (store.driver(&scan, threads), order.iter().cycle());
        let mut batches = Vec::new();
        loop {
            match poll(&mut driver) {
                Poll::Ready(Some(batch)) => batches.push(batch.unwrap()),
                Poll::Ready(None) => break,
                Poll::Pending => match store.take(order.next().unwrap()) {
                    Some((range, sender)) => drop(sender.send(bytes.read_range(range))),
                    None => {
                        prop_assert!(threads > 1, "the driver waits for nothing");
                        std::thread::yield_now();
                    }
                },
            }
        }
        let expected: Vec<_> = scan.batches().unwrap().map(Result::unwrap).collect();
        prop_assert!(batches == expected);
    }
}

#[test]
fn a_full_window_is_one_request_and_nothing_past_it_is_asked_for() {
    let (store, bytes) = (Unanswered::default(), &FILES[0]);
    assert!(poll(&mut store.driver(&scan_of(bytes), 1)).is_pending());
    let requests = store.0.lock().unwrap();
    let [(range, sender)] = &requests[..] else { panic!("{} requests", requests.len()) };
    assert!(range.end - range.start < bytes.len() as u64 * 9 / 10, "{range:?}");
    assert!(sender.is_canceled(), "dropping the driver cancels its requests");
}

#[test]
fn a_failed_request_ends_the_scan() {
    let store = Unanswered::default();
    let mut driver = store.driver(&scan_of(&FILES[1]), 1);
    assert!(poll(&mut driver).is_pending());
    let (_, sender) = store.0.lock().unwrap().remove(0);
    sender.send(Err(io::ErrorKind::TimedOut.into())).unwrap();
    let Poll::Ready(Some(Err(error))) = poll(&mut driver) else { panic!("no error") };
    assert_eq!(error.kind(), ErrorKind::Io(io::ErrorKind::TimedOut));
    assert!(matches!(poll(&mut driver), Poll::Ready(None)));
}

#[test]
fn a_scan_that_gets_no_reply_keeps_asking_whether_to_stop() {
    let questions = AtomicUsize::new(0);
    let scan = scan_of(&FILES[1]).with_stop(move || questions.fetch_add(1, Ordering::Relaxed) > 4);
    let store = Unanswered::default();
    let error = pollster::block_on(store.driver(&scan, 1).next()).unwrap().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Io(io::ErrorKind::Interrupted));
}
