//! Cuts a dataset into parts that can be read apart.

use vortex_array_core::Result;

use super::Dataset;
use super::inventory::FileSlice;

impl Dataset {
    /// At most `count` datasets of about equal rows, which together have this one's rows in order.
    /// Large files are cut between their chunks. Each split has the whole schema, and can be sent
    /// to another process with [`to_bytes`](Self::to_bytes).
    ///
    /// # Errors
    ///
    /// As [`schema`](Self::schema).
    pub fn splits(&self, count: usize) -> Result<Vec<Self>> {
        let inventory = self.inventory()?;
        let target = inventory.rows().div_ceil(count.max(1) as u64).max(1);
        let (mut splits, mut before) = (Vec::<(u64, Vec<(usize, FileSlice)>)>::new(), 0);
        for (index, slice) in
            inventory.slices.iter().enumerate().filter(|(_, slice)| slice.len() > 0)
        {
            let mut ends = match slice.len() > target / 4 && count > 1 {
                true => self.chunk_ends(index, slice)?,
                false => Vec::new(),
            };
            ends.push(slice.rows.end);
            let mut start = slice.rows.start;
            for end in ends {
                let number = (before + (end - start) / 2) / target;
                if splits.last().is_none_or(|(last, _)| *last != number) {
                    splits.push((number, Vec::new()));
                }
                let (_, slices) = splits.last_mut().expect("one has just been added");
                match slices.last_mut() {
                    Some((file, last)) if *file == index => last.rows.end = end,
                    _ => slices.push((index, FileSlice { rows: start..end, ..*slice })),
                }
                (before, start) = (before + (end - start), end);
            }
        }
        splits.into_iter().map(|(_, slices)| self.part(&inventory.common, slices)).collect()
    }

    /// A dataset for each file, with the whole schema.
    ///
    /// # Errors
    ///
    /// As [`schema`](Self::schema).
    pub fn split_by_file(&self) -> Result<Vec<Self>> {
        let inventory = self.inventory()?;
        inventory
            .slices
            .iter()
            .cloned()
            .enumerate()
            .map(|slice| self.part(&inventory.common, vec![slice]))
            .collect()
    }

    /// The rows inside a slice at which one chunk ends and another starts.
    fn chunk_ends(&self, index: usize, slice: &FileSlice) -> Result<Vec<u64>> {
        self.with_file(index, |file| {
            let splits = file.scan().within(slice.rows.clone()).splits_with(|_| Ok(()))?;
            Ok(splits.map(|split| split.rows().end).filter(|&end| end < slice.rows.end).collect())
        })
    }
}
