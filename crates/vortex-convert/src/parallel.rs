//! Shares the threads out among files, and between reading and writing.

use std::cmp::Reverse;
use std::num::NonZero;
use std::sync::mpsc::sync_channel;
use std::thread;

use itertools::Itertools;
use vortex_dataset::{Entry, try_map};

use crate::Converter;
use crate::error::Result;

impl Converter {
    /// Calls `job` with the position of each file and a converter with the threads that it may use.
    /// The results are in the order of the files. No job starts once one has failed.
    ///
    /// Small files run side by side. One that would keep a thread busy long after the others are
    /// done runs alone, with all of them.
    pub(crate) fn map_files<T: Send>(
        &self,
        files: &[&Entry],
        job: impl Fn(usize, &Self) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let Some(first) = files.first() else { return Ok(Vec::new()) };
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        let at_once = match self.threads {
            0 => self.dataset_options().files_at_once(first.location()),
            threads => threads,
        };
        let size = |&index: &usize| files[index].size();
        let order = (0..files.len()).sorted_by_key(|index| Reverse(size(index))).collect_vec();
        let share = order.iter().map(size).sum::<u64>() / (4 * at_once.min(cores) as u64);
        let (large, small) = order.split_at(order.partition_point(|index| size(index) > share));

        let run = |index, converter| self.check_stop().and_then(|()| job(index, converter));
        let one_thread = self.clone().with_threads(1);
        let mut results = try_map(1, large.len(), |at| run(large[at], self))?;
        results.extend(try_map(at_once, small.len(), |at| run(small[at], &one_thread))?);
        let results = order.iter().zip(results).sorted_by_key(|&(index, _)| index);
        Ok(results.map(|(_, result)| result).collect())
    }

    /// Hands `items` to `consume`. Unless there is one thread, another stays a few items ahead.
    pub(crate) fn read_ahead<T: Send, R>(
        &self,
        mut items: impl Iterator<Item = T> + Send,
        consume: impl FnOnce(&mut dyn Iterator<Item = T>) -> R,
    ) -> R {
        if self.threads == 1 {
            return consume(&mut items);
        }
        thread::scope(|scope| {
            let (sender, receiver) = sync_channel(1);
            scope.spawn(move || items.try_for_each(|item| sender.send(item)).is_ok());
            consume(&mut receiver.into_iter())
        })
    }
}
