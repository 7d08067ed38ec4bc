//! A few long jobs at once.

use std::{panic, thread};

/// Runs each job on a thread of its own, of which the first is the caller's.
pub(crate) fn map<I: Send, T: Send>(
    inputs: impl IntoIterator<Item = I>,
    job: impl Fn(I) -> T + Sync,
) -> Vec<T> {
    let (mut inputs, job) = (inputs.into_iter(), &job);
    let first = inputs.next();
    thread::scope(|scope| {
        let others: Vec<_> = inputs.map(|input| scope.spawn(move || job(input))).collect();
        let others =
            others.into_iter().map(|it| it.join().unwrap_or_else(|it| panic::resume_unwind(it)));
        first.map(job).into_iter().chain(others).collect()
    })
}
