//! Cuts a dataset into parts that can be read apart.

use vortex_array_core::Result;

use super::Dataset;
use super::table::Piece;

impl Dataset {
    /// At most `count` datasets of about equal rows, which together have this one's rows in order.
    /// Large files are cut between their chunks. Each split has the whole schema, and can be sent
    /// to another process with [`to_bytes`](Self::to_bytes).
    ///
    /// # Errors
    ///
    /// As [`schema`](Self::schema).
    pub fn splits(&self, count: usize) -> Result<Vec<Self>> {
        let table = self.table()?;
        let target = table.rows().div_ceil(count.max(1) as u64).max(1);
        let (mut splits, mut before) = (Vec::<(u64, Vec<(usize, Piece)>)>::new(), 0);
        for (index, piece) in table.pieces.iter().enumerate().filter(|(_, piece)| piece.len() > 0) {
            let mut ends = match piece.len() > target / 4 && count > 1 {
                true => self.chunk_ends(index, piece)?,
                false => Vec::new(),
            };
            ends.push(piece.rows.end);
            let mut start = piece.rows.start;
            for end in ends {
                let number = (before + (end - start) / 2) / target;
                if splits.last().is_none_or(|(last, _)| *last != number) {
                    splits.push((number, Vec::new()));
                }
                let (_, pieces) = splits.last_mut().expect("one has just been added");
                match pieces.last_mut() {
                    Some((file, last)) if *file == index => last.rows.end = end,
                    _ => pieces.push((index, Piece { rows: start..end, ..*piece })),
                }
                (before, start) = (before + (end - start), end);
            }
        }
        splits.into_iter().map(|(_, pieces)| self.part(table, pieces)).collect()
    }

    /// A dataset for each file, with the whole schema.
    ///
    /// # Errors
    ///
    /// As [`schema`](Self::schema).
    pub fn split_by_file(&self) -> Result<Vec<Self>> {
        let table = self.table()?;
        table
            .pieces
            .iter()
            .cloned()
            .enumerate()
            .map(|piece| self.part(table, vec![piece]))
            .collect()
    }

    /// The rows inside a piece at which one chunk ends and another starts.
    fn chunk_ends(&self, index: usize, piece: &Piece) -> Result<Vec<u64>> {
        self.with_file(index, |file| {
            let splits = file.scan().within(piece.rows.clone()).splits_with(|_| Ok(()))?;
            Ok(splits.map(|split| split.rows().end).filter(|&end| end < piece.rows.end).collect())
        })
    }
}
