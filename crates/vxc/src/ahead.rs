//! Overlaps producing items with using them.

use std::sync::mpsc::sync_channel;
use std::thread;

/// Hands `items` to `consume`. Unless `threads` is one, another thread stays a few items ahead.
pub(crate) fn with_read_ahead<T: Send, R>(
    threads: usize,
    mut items: impl Iterator<Item = T> + Send,
    consume: impl FnOnce(&mut dyn Iterator<Item = T>) -> R,
) -> R {
    if threads == 1 {
        return consume(&mut items);
    }
    thread::scope(|scope| {
        let (sender, receiver) = sync_channel(1);
        scope.spawn(move || items.try_for_each(|item| sender.send(item)).is_ok());
        consume(&mut receiver.into_iter())
    })
}
