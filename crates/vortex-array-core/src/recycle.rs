//! Memory to decode into, taken back when its arrays are dropped.
//!
//! Safe code has to zero fresh memory before a reader can write to it, and that alone is a sixth of
//! the time to decode wide decimals. A scan drops each batch before long, so a few spare buffers
//! avoid both the zeroing and the page faults.

use std::ops::RangeInclusive;
use std::sync::Mutex;

use bytes::Bytes;

use crate::Buffer;
use crate::word::{Native, cast, cast_mut};

/// Aligned for every word.
type Unit = i128;

/// The sizes in bytes that are worth keeping.
const KEPT_SIZES: RangeInclusive<usize> = 64 << 10..=4 << 20;

/// The most bytes that all spare buffers hold together.
const MAX_SPARE_BYTES: usize = 32 << 20;

/// From the oldest to the newest, which is likeliest to be in a cache.
///
/// Nobody waits for this lock: after a `fork`, the thread that held it may not exist. Whoever finds
/// it taken uses the allocator instead.
static SPARE: Mutex<Vec<Vec<Unit>>> = Mutex::new(Vec::new());

struct Lent(Vec<Unit>);

impl AsRef<[u8]> for Lent {
    fn as_ref(&self) -> &[u8] {
        cast(&self.0)
    }
}

impl Drop for Lent {
    fn drop(&mut self) {
        if KEPT_SIZES.contains(&size_of_val(&self.0[..]))
            && let Ok(mut spare) = SPARE.try_lock()
        {
            spare.push(std::mem::take(&mut self.0));
            while spare.iter().map(|units| size_of_val(&units[..])).sum::<usize>() > MAX_SPARE_BYTES
            {
                spare.remove(0);
            }
        }
    }
}

impl<T: Native> Buffer<T> {
    /// A buffer of `len` values, aligned for the widest number. `fill` must write them all, as the
    /// memory may be that of an earlier buffer.
    ///
    /// # Errors
    ///
    /// If `fill` fails.
    pub fn filled<E>(len: usize, fill: impl FnOnce(&mut [T]) -> Result<(), E>) -> Result<Self, E> {
        let bytes = len.saturating_mul(size_of::<T>());
        let mut memory = Lent(take(bytes));
        #[cfg(feature = "conformance")]
        if let Some(poison) = POISON.get() {
            cast_mut(&mut memory.0).fill(poison);
        }
        fill(cast_mut(&mut cast_mut::<Unit, u8>(&mut memory.0)[..bytes]))?;
        let bytes = Bytes::from_owner(memory).slice(..bytes);
        Ok(Self::from_bytes(bytes).expect("the bytes are those of whole values"))
    }
}

fn take(bytes: usize) -> Vec<Unit> {
    let units = bytes.div_ceil(size_of::<Unit>());
    if KEPT_SIZES.contains(&bytes)
        && let Ok(mut spare) = SPARE.try_lock()
    {
        let fits = |memory: &Vec<Unit>| (units..units + units / 4).contains(&memory.len());
        if let Some(found) = spare.iter().rposition(fits) {
            return spare.remove(found);
        }
    }
    vec![0; units]
}

#[cfg(feature = "conformance")]
thread_local! {
    static POISON: std::cell::Cell<Option<u8>> = const { std::cell::Cell::new(None) };
}

/// Runs `work` with every buffer that this thread fills holding one byte beforehand.
#[cfg(feature = "conformance")]
pub(crate) fn poisoned<R>(poison: u8, work: impl FnOnce() -> R) -> R {
    POISON.set(Some(poison));
    let result = work();
    POISON.set(None);
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_is_reused_only_once_nothing_points_into_it() {
        const LEN: usize = 333_333;
        let numbered = |value: i64| {
            Buffer::filled(LEN, |values| {
                values.fill(value);
                Ok::<_, ()>(())
            })
            .unwrap()
        };
        let kept = numbered(1).slice(0..1);
        let second = numbered(2);
        assert_eq!((kept[0], second.len()), (1, LEN));

        let address = second.as_ptr();
        drop(second);
        assert_eq!(numbered(3).as_ptr(), address);

        // As in the child of a fork, where the lock may never be released.
        let _held = SPARE.lock();
        assert_eq!(numbered(4)[LEN - 1], 4);
    }
}
