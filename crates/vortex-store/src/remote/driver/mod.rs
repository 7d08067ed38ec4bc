//! The async driver: runs the splits of a scan with many requests under way.
//!
//! It keeps a window of splits within a budget of bytes. What they lack is joined into few
//! requests, and each reply goes to all of them. They are stepped as their bytes arrive, earliest
//! first, and their results come out in order.

mod ranges;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;
use std::{io, mem, process};

use bytes::Bytes;
use futures::future::{BoxFuture, RemoteHandle};
use futures::stream::FuturesUnordered;
use futures::{FutureExt, Stream, StreamExt};
use vortex_array_core::{Error, Result};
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
/// requests.
pub(super) struct Driver<T>(Option<Window<T>>);

impl<T: Send + 'static> Driver<T> {
    /// With one thread, splits are stepped by whoever polls.
    pub(super) fn new(splits: Splits<T>, fetch: Fetch, threads: usize) -> Self {
        Self(Some(Window {
            splits,
            fetch,
            threads,
            slots: BTreeMap::new(),
            admitted: 0,
            requested: Vec::new(),
            replies: FuturesUnordered::new(),
            steps: FuturesUnordered::new(),
            alarm: None,
            process: process::id(),
        }))
    }
}

// No result is ever pinned.
impl<T> Unpin for Driver<T> {}

impl<T: Send + 'static> Stream for Driver<T> {
    type Item = Result<T>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<T>>> {
        let Some(window) = &mut self.0 else { return Poll::Ready(None) };
        let next = ready!(window.poll_next(cx)).transpose();
        self.0.take_if(|_| !matches!(next, Some(Ok(_))));
        Poll::Ready(next)
    }
}

struct Window<T> {
    splits: Splits<T>,
    fetch: Fetch,
    threads: usize,
    /// By their positions in the scan.
    slots: BTreeMap<usize, Slot<T>>,
    admitted: usize,
    /// The ranges of `replies`.
    requested: Vec<Range<u64>>,
    replies: FuturesUnordered<BoxFuture<'static, (Range<u64>, io::Result<Bytes>)>>,
    steps: FuturesUnordered<RemoteHandle<Stepped<T>>>,
    alarm: Option<RemoteHandle<()>>,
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

struct Stepped<T> {
    position: usize,
    split: Split<T>,
    step: Result<Step<T>>,
}

impl<T: Send + 'static> Window<T> {
    fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<Result<Option<T>>> {
        if self.process != process::id() {
            return Poll::Ready(Err(Error::invalid("the scan was begun by another process")));
        }
        loop {
            self.splits.check_stop()?;
            self.take_replies(cx)?;
            while let Poll::Ready(Some(stepped)) = self.steps.poll_next_unpin(cx) {
                self.take_step(stepped);
            }
            self.admit();
            let Some(mut first) = self.slots.first_entry() else { return Poll::Ready(Ok(None)) };
            let result = first.get_mut().results.pop_front();
            if result.is_none() && self.step()? {
                continue;
            }
            // While steps are about to add needs and the network is busy, waiting joins more.
            let has_requested =
                (result.is_some() || self.steps.is_empty() || self.replies.is_empty())
                    && self.request();
            if let Some(result) = result {
                while self.threads > 1 && self.step()? {}
                return Poll::Ready(result.map(Some));
            }
            // What was just started must be polled before it can wake this task.
            if !has_requested {
                ready!(self.poll_alarm(cx))?;
            }
        }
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

    /// Asks for all that is needed and not under way, and tells whether there was any.
    fn request(&mut self) -> bool {
        let needs = self.slots.values().filter_map(|slot| slot.state.needs()).flatten();
        let is_under_way = |need: &Range<u64>| {
            self.requested.iter().any(|range| range.start <= need.start && need.end <= range.end)
        };
        let requests = ranges::join(needs.filter(|need| !is_under_way(need)).cloned().collect());
        for range in requests.iter().cloned() {
            self.replies.push((self.fetch)(range.clone()).map(|reply| (range, reply)).boxed());
        }
        self.requested.extend_from_slice(&requests);
        !requests.is_empty()
    }

    fn take_replies(&mut self, cx: &mut Context<'_>) -> Result<()> {
        while let Poll::Ready(Some((range, reply))) = self.replies.poll_next_unpin(cx) {
            let bytes = reply?;
            self.requested.retain(|requested| *requested != range);
            for slot in self.slots.values_mut() {
                match &mut slot.state {
                    State::Waiting { split, needs } => {
                        split.supply(range.start, &bytes);
                        *needs = split.needs();
                    }
                    State::Stepping { missed } => missed.push((range.start, bytes.clone())),
                    State::Done => {}
                }
            }
        }
        Ok(())
    }

    /// Steps the earliest split that can go on, or starts to, and tells whether there was one.
    fn step(&mut self) -> Result<bool> {
        if self.steps.len() >= self.threads {
            return Ok(false);
        }
        // Results are far larger than stored bytes, so only a few may wait for their turn.
        let held: usize = self.slots.values().map(|slot| slot.results.len()).sum();
        let has_room = held + self.steps.len() < 2 * self.threads;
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
        let step = move || Stepped { position, step: split.step(), split };
        if self.threads == 1 {
            self.take_step(step());
        } else {
            self.steps.push(Process::current()?.spawn_blocking(step));
        }
        Ok(true)
    }

    fn take_step(&mut self, Stepped { position, split, step }: Stepped<T>) {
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

    fn poll_alarm(&mut self, cx: &mut Context<'_>) -> Poll<Result<()>> {
        let alarm = match &mut self.alarm {
            Some(alarm) => alarm,
            none => {
                let sleep = async { tokio::time::sleep(STOP_INTERVAL).await };
                none.insert(Process::current()?.spawn(sleep))
            }
        };
        ready!(alarm.poll_unpin(cx));
        self.alarm = None;
        Poll::Ready(Ok(()))
    }
}
