//! Keeps runs of rows that are spread evenly over a stream of any length.

use arrow_array::{RecordBatch, StructArray, UInt32Array};
use arrow_select::take::take_record_batch;
use vortex_arrow::decoded_size;

use crate::error::{Result, foreign};

/// Many runs see more of a table, and long ones see what its rows share with their neighbours.
const RUNS: u64 = 8;
/// A sample is a third of the rows, within these bounds. At most it fills two chunks. Less
/// overstates the cost of columns that are predicted by a key, whose table each chunk pays for.
const MIN_ROWS: u64 = 1 << 15;
const MAX_ROWS: u64 = 1 << 17;
/// A run of long or wide rows ends early.
const MAX_RUN_BYTES: usize = 32 << 20;

pub(super) struct Sampler {
    run_rows: u64,
    /// A run is kept if its number leaves this offset when it is divided by the stride.
    stride: u64,
    offset: u64,
    pieces: Vec<Piece>,
    /// The rows so far, kept or not.
    pub(super) rows: u64,
}

/// The rows that one batch has of a run.
struct Piece {
    run: u64,
    rows: RecordBatch,
    /// The size of the run up to here.
    run_bytes: usize,
}

impl Sampler {
    /// A stream that is longer than expected is thinned out as it goes.
    pub(super) fn new(expected_rows: Option<u64>) -> Self {
        let wanted = expected_rows.map_or(MAX_ROWS, |rows| (rows / 3).clamp(MIN_ROWS, MAX_ROWS));
        let rows = expected_rows.unwrap_or(0).max(wanted);
        let stride = (rows + wanted / 2) / wanted;
        let run_rows = rows.div_ceil(stride * RUNS);
        Self { run_rows, stride, offset: stride / 2, pieces: Vec::new(), rows: 0 }
    }

    pub(super) fn add(&mut self, batch: &RecordBatch) -> Result<()> {
        let (first, end) = (self.rows, self.rows + batch.num_rows() as u64);
        while self.rows < end {
            let run = self.rows / self.run_rows;
            let run_end = end.min((run + 1) * self.run_rows);
            if run >= self.stride * RUNS {
                self.stride *= 2;
                self.pieces.retain(|piece| piece.run % self.stride == self.offset);
            }
            let last = self.pieces.last().filter(|piece| piece.run == run);
            let before = last.map_or(0, |piece| piece.run_bytes);
            if run % self.stride == self.offset && before < MAX_RUN_BYTES {
                // A slice would keep all of its batch in memory.
                let rows = (self.rows - first) as u32..(run_end - first) as u32;
                let rows = take_record_batch(batch, &UInt32Array::from_iter_values(rows));
                let rows = rows.map_err(foreign)?;
                let run_bytes = before + decoded_size(&StructArray::from(rows.clone()));
                self.pieces.push(Piece { run, rows, run_bytes });
            }
            self.rows = run_end;
        }
        Ok(())
    }

    pub(super) fn finish(self) -> Vec<RecordBatch> {
        self.pieces.into_iter().map(|piece| piece.rows).collect()
    }
}
