//! The async driver: runs the splits of a scan with many requests under way.
//!
//! It keeps a window of splits within a budget of bytes. What they lack is joined into few
//! requests, and each reply goes to all of them. They are stepped as their bytes arrive, earliest
//! first, and their results come out in order.

mod ranges;

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::time::Duration;
use std::{io, mem, process};

use bytes::Bytes;
use futures::future::{self, BoxFuture, Either};
use futures::stream::{self, BoxStream, FuturesUnordered};
use futures::{FutureExt, StreamExt};
use vortex_array_core::{Result, ensure};
use vortex_file::{Split, Splits, Step};

use super::runtime::Process;

/// The window is filled up to these, and again once it is half empty: splits that enter together
/// can share requests.
const WINDOW_BYTES: u64 = 64 << 20;
const WINDOW_SPLITS: usize = 256;
/// How often a scan that waits for the network asks whether it was stopped.
const STOP_INTERVAL: Duration = Duration::from_millis(100);

/// Starts to read a range of the file.
pub(super) type Fetch = Box<dyn Fn(Range<u64>) -> BoxFuture<'static, io::Result<Bytes>> + Send>;

/// The results of a scan, in order. They end after the first error. Dropping them cancels the
/// requests. With one thread, splits are stepped by whoever polls.
pub(super) fn results<T: Send + 'static>(
    splits: Splits<T>,
    fetch: Fetch,
    threads: usize,
) -> BoxStream<'static, Result<T>> {
    let window = Window {
        splits,
        fetch,
        threads,
        slots: BTreeMap::new(),
        admitted: 0,
        requested: Vec::new(),
        stepping: 0,
        events: FuturesUnordered::new(),
        process: process::id(),
    };
    let next = |mut window: Window<T>| async { Ok(window.next().await?.map(|it| (it, window))) };
    stream::try_unfold(window, next).fuse().boxed()
}

struct Window<T> {
    splits: Splits<T>,
    fetch: Fetch,
    threads: usize,
    /// By their positions in the scan.
    slots: BTreeMap<usize, Slot<T>>,
    admitted: usize,
    /// The requests and the number of steps that are under way. Each ends in an event.
    requested: Vec<Range<u64>>,
    stepping: usize,
    events: FuturesUnordered<BoxFuture<'static, Event<T>>>,
    /// In a child of `fork`, no request that is under way would ever be answered.
    process: u32,
}

struct Slot<T> {
    state: State<T>,
    stored_bytes: u64,
    results: VecDeque<Result<T>>,
}

#[expect(clippy::large_enum_variant, reason = "most slots hold their split")]
enum State<T> {
    /// It can be stepped once it needs nothing.
    Waiting {
        split: Split<T>,
        needs: Vec<Range<u64>>,
    },
    /// It is on another thread, and has missed these replies.
    Stepping {
        missed: Vec<(u64, Bytes)>,
    },
    Done,
}

impl<T> State<T> {
    fn waiting(split: Split<T>) -> Self {
        Self::Waiting { needs: split.needs(), split }
    }

    fn needs(&self) -> Option<&[Range<u64>]> {
        match self {
            Self::Waiting { needs, .. } => Some(needs),
            _ => None,
        }
    }
}

#[expect(clippy::large_enum_variant, reason = "an event is handled at once")]
enum Event<T> {
    Reply { range: Range<u64>, bytes: io::Result<Bytes> },
    Stepped { position: usize, split: Split<T>, step: Result<Step<T>> },
}

impl<T: Send + 'static> Window<T> {
    async fn next(&mut self) -> Result<Option<T>> {
        ensure!(self.process == process::id(), "the scan was begun by another process");
        loop {
            self.splits.check_stop()?;
            while let Some(Some(event)) = self.events.next().now_or_never() {
                self.handle(event)?;
            }
            self.admit();
            let Some(mut first) = self.slots.first_entry() else { return Ok(None) };
            if let Some(result) = first.get_mut().results.pop_front() {
                // The network and the other threads go on while the caller uses the result.
                self.request();
                while self.threads > 1 && self.step()? {}
                return result.map(Some);
            }
            if !self.step()? {
                // While steps are about to add needs and the network is busy, waiting joins more.
                if self.stepping == 0 || self.requested.is_empty() {
                    self.request();
                }
                self.wait().await?;
            }
        }
    }

    /// Handles the next event, unless it is time to ask whether the scan was stopped.
    async fn wait(&mut self) -> Result<()> {
        let alarm = Process::current()?.spawn(async { tokio::time::sleep(STOP_INTERVAL).await });
        match future::select(self.events.next(), alarm).await {
            Either::Left((Some(event), _)) => self.handle(event),
            _ => Ok(()),
        }
    }

    fn handle(&mut self, event: Event<T>) -> Result<()> {
        match event {
            Event::Reply { range, bytes } => self.take_reply(&range, &bytes?),
            Event::Stepped { position, split, step } => self.take_step(position, split, step),
        }
        Ok(())
    }

    fn admit(&mut self) {
        self.slots.retain(|_, slot| !matches!(slot.state, State::Done) || !slot.results.is_empty());
        let mut bytes: u64 = self.slots.values().map(|slot| slot.stored_bytes).sum();
        if bytes > WINDOW_BYTES / 2 || self.slots.len() > WINDOW_SPLITS / 2 {
            return;
        }
        while bytes < WINDOW_BYTES
            && self.slots.len() < WINDOW_SPLITS
            && let Some(split) = self.splits.next()
        {
            let stored_bytes = split.stored_bytes();
            bytes += stored_bytes;
            let slot =
                Slot { state: State::waiting(split), stored_bytes, results: VecDeque::new() };
            self.slots.insert(self.admitted, slot);
            self.admitted += 1;
        }
    }

    /// Asks for all that is needed and not under way.
    fn request(&mut self) {
        let needs = self.slots.values().filter_map(|slot| slot.state.needs()).flatten();
        let is_under_way = |need: &Range<u64>| {
            self.requested.iter().any(|range| range.start <= need.start && need.end <= range.end)
        };
        let requests = ranges::join(needs.filter(|need| !is_under_way(need)).cloned().collect());
        for range in requests {
            self.requested.push(range.clone());
            let reply = (self.fetch)(range.clone());
            self.events.push(reply.map(|bytes| Event::Reply { range, bytes }).boxed());
        }
    }

    fn take_reply(&mut self, range: &Range<u64>, bytes: &Bytes) {
        self.requested.retain(|requested| requested != range);
        for slot in self.slots.values_mut() {
            match &mut slot.state {
                State::Waiting { split, needs } => {
                    split.supply(range.start, bytes);
                    *needs = split.needs();
                }
                State::Stepping { missed } => missed.push((range.start, bytes.clone())),
                State::Done => {}
            }
        }
    }

    /// Steps the earliest split that can go on, or starts to, and tells whether there was one.
    fn step(&mut self) -> Result<bool> {
        if self.stepping >= self.threads {
            return Ok(false);
        }
        // Results are far larger than stored bytes, so only a few may wait for their turn.
        let held: usize = self.slots.values().map(|slot| slot.results.len()).sum();
        let has_room = held + self.stepping < 2 * self.threads;
        let mut slots = self.slots.iter_mut().enumerate();
        let Some((_, (&position, slot))) = slots.find(|(index, (_, slot))| {
            let is_awaited = *index == 0 && slot.results.is_empty();
            (has_room || is_awaited) && slot.state.needs().is_some_and(<[_]>::is_empty)
        }) else {
            return Ok(false);
        };
        let stepping = State::Stepping { missed: Vec::new() };
        let State::Waiting { mut split, .. } = mem::replace(&mut slot.state, stepping) else {
            unreachable!("only a waiting split has needs");
        };
        self.stepping += 1;
        let step = move || Event::Stepped { position, step: split.step(), split };
        if self.threads == 1 {
            self.handle(step())?;
        } else {
            self.events.push(Process::current()?.spawn_blocking(step).boxed());
        }
        Ok(true)
    }

    fn take_step(&mut self, position: usize, split: Split<T>, step: Result<Step<T>>) {
        self.stepping -= 1;
        let slot = self.slots.get_mut(&position).expect("a slot stays until its split is done");
        if let State::Stepping { missed } = &slot.state {
            missed.iter().for_each(|(offset, bytes)| split.supply(*offset, bytes));
        }
        slot.state = match step {
            Ok(Step::Done) | Err(_) => State::Done,
            Ok(_) => State::waiting(split),
        };
        match step {
            Ok(Step::Ready(result)) => slot.results.push_back(Ok(result)),
            Err(error) => slot.results.push_back(Err(error)),
            Ok(_) => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};
    use std::sync::{Arc, LazyLock, Mutex};
    use std::task::{Context, Poll, Waker};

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
        let scatter = |row: i64| {
            row.wrapping_mul(0x2545_f491_4f6c_dd1d).rotate_left(23).wrapping_mul(row | 1)
        };
        let keys = Int64Array::from_iter_values(rows.clone());
        let amounts =
            Int64Array::from_iter(rows.clone().map(|row| (row % 7 > 0).then_some(row * 37 % 101)));
        let kinds =
            StringArray::from_iter_values(rows.clone().map(|row| format!("kind {}", row % 5)));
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
        fn driver(&self, scan: &Scan, threads: usize) -> BoxStream<'static, Result<RecordBatch>> {
            let requests = self.0.clone();
            let fetch = move |range| {
                let (sender, reply) = oneshot::channel();
                requests.lock().unwrap().push((range, sender));
                reply.map(Result::unwrap).boxed()
            };
            results(scan.splits().unwrap(), Box::new(fetch), threads)
        }

        fn take(&self, choice: &Index) -> Option<Request> {
            let mut requests = self.0.lock().unwrap();
            let len = requests.len();
            (len > 0).then(|| requests.remove(choice.index(len)))
        }
    }

    fn poll(
        driver: &mut BoxStream<'static, Result<RecordBatch>>,
    ) -> Poll<Option<Result<RecordBatch>>> {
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
        let scan =
            scan_of(&FILES[1]).with_stop(move || questions.fetch_add(1, Ordering::Relaxed) > 4);
        let store = Unanswered::default();
        let error = pollster::block_on(store.driver(&scan, 1).next()).unwrap().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Io(io::ErrorKind::Interrupted));
    }
}
