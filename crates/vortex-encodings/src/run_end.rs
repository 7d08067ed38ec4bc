//! `row[i] = values[j]`, for the first `j` with `ends[j] > offset + i`

use std::ops::Range;

use vortex_array_core::arrays::slot_ptype;
use vortex_array_core::compute::stream;
use vortex_array_core::edition::form;
use vortex_array_core::{
    Array, ArrayId, ArrayView, BLOCK, Bitmap, DType, Deserializer, Interval, Plain, Reader, Result,
    Serialized, Slots, Sum, VTable, Validity, Values, Word, ensure, vectorized,
};

use crate::weights;

const ENDS: &str = "ends";
const VALUES: &str = "values";

/// `vortex.runend`: a value for each run of equal rows, and the row at which the run ends.
#[derive(Clone, Copy, Debug)]
pub struct RunEnd;

#[derive(Clone, PartialEq, prost::Message)]
struct RunEndMetadata {
    #[prost(uint32, tag = "1")]
    ends_ptype: u32,
    #[prost(uint64, tag = "2")]
    run_count: u64,
    #[prost(uint64, tag = "3")]
    offset: u64,
}

impl RunEnd {
    /// `len` rows with the dtype of `values`. The ends must ascend, and reach `len`.
    ///
    /// # Errors
    ///
    /// Unless the ends are non-nullable integers, one for each value.
    pub fn array(ends: Array, values: Array, len: usize) -> Result<Array> {
        Array::new::<Self>(
            values.dtype().clone(),
            len,
            0,
            Slots::new().with(ENDS, ends).with(VALUES, values),
        )
    }
}

impl VTable for RunEnd {
    const ID: ArrayId = ArrayId::new("vortex.runend");
    /// What is subtracted from each end.
    type Data = usize;

    fn validate(array: ArrayView<'_, Self>) -> Result<()> {
        ensure!(*array.data() <= Array::MAX_LEN, "offset {} is too large", array.data());
        let run_count = array.slot(VALUES)?.len();
        array.check_slot(VALUES, array.dtype(), run_count)?;
        array.check_integer_slot(ENDS, run_count).map(drop)
    }

    fn serialize(array: ArrayView<'_, Self>) -> Result<Serialized> {
        Ok(Serialized::of(&array).with_protobuf(&RunEndMetadata {
            ends_ptype: slot_ptype(&array, ENDS)?,
            run_count: array.slot(VALUES)?.len() as u64,
            offset: *array.data() as u64,
        }))
    }

    fn forms(array: ArrayView<'_, Self>) -> Result<Vec<ArrayId>> {
        Ok(match array.dtype() {
            DType::Bool(_) | DType::Primitive(..) => Vec::new(),
            other if other.decimal().is_some() => vec![form::WIDE_RUNS, form::DECIMAL_RUNS],
            _ => vec![form::WIDE_RUNS],
        })
    }

    fn deserialize(node: &Deserializer<'_>) -> Result<Array> {
        let RunEndMetadata { ends_ptype, run_count, offset } = node.protobuf()?;
        node.expect_children(2)?;
        node.reserve(run_count as usize, size_of::<usize>())?;
        let slots = Slots::new()
            .with(ENDS, node.primitive_child(0, ends_ptype, run_count as usize)?)
            .with(VALUES, node.child(1, node.dtype(), run_count as usize)?);
        node.build::<Self>(offset as usize, slots)
    }

    fn validity(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Validity> {
        let runs = Runs::within(array, rows)?;
        Ok(runs
            .values
            .validity()?
            .bitmap()
            .map(|valid| runs.expand(valid).into())
            .unwrap_or_default())
    }

    fn reader<W: Word>(array: ArrayView<'_, Self>) -> Result<Option<Reader<W>>> {
        let Runs { ends, values } = Runs::within(array, 0..array.len())?;
        let mut values = values.reader::<W>()?;
        Ok(Some(Reader::new(move |start, out| {
            let found = overlapping(&ends, start..start + out.len());
            fill_runs(&ends[found.clone()], values.block(found)?, start, out);
            Ok(())
        })))
    }

    fn decode(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Plain> {
        if array.dtype().is_number() {
            return stream::decode(&array, rows);
        }
        let runs = Runs::within(array, rows.clone())?;
        if let DType::Bool(_) = array.dtype() {
            let values = Values::Bool(runs.expand(runs.values.decode()?.bits()?));
            return Plain::new(
                array.dtype().clone(),
                rows.len(),
                values,
                Self::validity(array, rows)?,
            );
        }
        array.check_size(rows.len(), size_of::<usize>())?;
        let indices = runs.ranges().enumerate().flat_map(|(run, rows)| rows.map(move |_| run));
        runs.values.take(&indices.collect::<Vec<_>>())
    }

    fn take(array: ArrayView<'_, Self>, indices: &[usize]) -> Result<Plain> {
        let Runs { ends, values } = Runs::within(array, 0..array.len())?;
        let runs = indices.iter().map(|&row| ends.partition_point(|&end| end <= row));
        values.take(&runs.collect::<Vec<_>>())
    }

    fn bounds(array: ArrayView<'_, Self>) -> Option<Interval> {
        array.slots().get(VALUES).map(Array::bounds)
    }

    fn select(array: ArrayView<'_, Self>, rows: Range<usize>, wanted: Interval) -> Result<Bitmap> {
        let runs = Runs::within(array, rows)?;
        Ok(runs.expand(&runs.values.select(Some(wanted))?))
    }

    fn sum(array: ArrayView<'_, Self>, rows: Range<usize>, mask: Option<&Bitmap>) -> Result<Sum> {
        let runs = Runs::within(array, rows)?;
        weights::sum(&runs.values, &runs.weights(mask))
    }

    fn min_max(
        array: ArrayView<'_, Self>,
        rows: Range<usize>,
        mask: Option<&Bitmap>,
    ) -> Result<Option<Interval>> {
        let runs = Runs::within(array, rows)?;
        weights::min_max(&runs.values, &runs.weights(mask))
    }
}

/// The runs that overlap some rows, cut to those rows and counted from their start.
struct Runs {
    ends: Vec<usize>,
    values: Array,
}

impl Runs {
    fn within(array: ArrayView<'_, RunEnd>, rows: Range<usize>) -> Result<Self> {
        let rows = array.data() + rows.start..array.data() + rows.end;
        let all: Vec<_> =
            array.slot(ENDS)?.to_buffer::<i64>()?.iter().map(|&end| end as usize).collect();
        let ascend = vectorized!(all.array_windows().fold(true, |ascend, [a, b]| ascend & (a < b)));
        ensure!(ascend, "run ends do not ascend");
        ensure!(
            rows.is_empty() || all.last() >= Some(&rows.end),
            "the runs end before the rows do"
        );
        let found = if rows.is_empty() { 0..0 } else { overlapping(&all, rows.clone()) };
        let ends = all[found.clone()].iter().map(|&end| end.min(rows.end) - rows.start).collect();
        Ok(Self { ends, values: array.slot(VALUES)?.slice(found)? })
    }

    fn ranges(&self) -> impl Iterator<Item = Range<usize>> + '_ {
        self.ends.iter().scan(0, |start, &end| Some(std::mem::replace(start, end)..end))
    }

    /// A bit for each row, from a bit for each run.
    fn expand(&self, bits: &Bitmap) -> Bitmap {
        let start = |run: usize| run.checked_sub(1).map_or(0, |before| self.ends[before]);
        Bitmap::from_ranges(
            bits.ones().map(|run| start(run)..self.ends[run]),
            start(self.ends.len()),
        )
    }

    /// How many rows of each run the mask sets.
    fn weights(&self, mask: Option<&Bitmap>) -> Vec<usize> {
        let Some(mask) = mask else { return self.ranges().map(|rows| rows.len()).collect() };
        let mut counted = mask.ones().peekable();
        let count = |&end| std::iter::from_fn(|| counted.next_if(|&row| row < end)).count();
        self.ends.iter().map(count).collect()
    }
}

/// The runs that hold some of the rows, which are at least one and lie within the last end.
fn overlapping(ends: &[usize], rows: Range<usize>) -> Range<usize> {
    ends.partition_point(|&end| end <= rows.start)..ends.partition_point(|&end| end < rows.end) + 1
}

/// Expands the runs that overlap one block, whose first row is `start`.
fn fill_runs<W: Word>(ends: &[usize], values: &[W], start: usize, out: &mut [W]) {
    const SHORT_RUN: usize = 12;
    if ends.len() * SHORT_RUN < out.len() {
        let mut from = 0;
        vectorized!(for (end, &value) in ends.iter().zip(values) {
            let to = out.len().min(end - start);
            out[from..to].iter_mut().for_each(|out| *out = value);
            from = to;
        });
        return;
    }
    // A loop for each short run would mispredict its end, so count the boundaries passed instead.
    let mut starts_run = [false; BLOCK];
    ends[..ends.len() - 1].iter().for_each(|end| starts_run[end - start] = true);
    let mut run = 0;
    for (out, starts_run) in out.iter_mut().zip(starts_run) {
        run += usize::from(starts_run);
        *out = values[run];
    }
}
