//! `row[i] = values[j]`, for the first `j` with `ends[j] > offset + i`

use std::ops::Range;

use vortex_array_core::arrays::slot_ptype;
use vortex_array_core::compute::stream;
use vortex_array_core::edition::form;
use vortex_array_core::{
    Array, ArrayId, ArrayView, Bitmap, DType, Deserializer, Interval, Plain, Reader, Result,
    Serialized, Slots, Sum, VTable, Validity, Values, Word, ensure, vectorized,
};

use crate::positions::Positions;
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
        let validity = array.slot(VALUES)?.validity()?;
        let Some(valid) = validity.bitmap() else { return Ok(Validity::ALL_VALID) };
        let runs = Runs::within(array, rows)?;
        Ok(runs.expand(&valid.slice(runs.first..runs.first + runs.ends.len())).into())
    }

    fn reader<W: Word>(array: ArrayView<'_, Self>) -> Result<Option<Reader<W>>> {
        let (all, offset, mut ends) = (ends(array)?, *array.data(), Vec::new());
        let mut values = array.slot(VALUES)?.reader::<W>()?;
        Ok(Some(Reader::new(move |start, out| {
            let found = overlapping(&all, offset + start..offset + start + out.len(), &mut ends);
            fill_runs(&ends, values.block(found)?, out);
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
        if array.dtype().is_number() && indices.len() > array.len() / 8 {
            return stream::take(&array, indices);
        }
        array.slot(VALUES)?.take(&ends(array)?.before_each(indices, array.data() + 1))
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
    first: usize,
    ends: Vec<usize>,
    values: Array,
}

impl Runs {
    fn within(array: ArrayView<'_, RunEnd>, rows: Range<usize>) -> Result<Self> {
        let (rows, mut ends) = (array.data() + rows.start..array.data() + rows.end, Vec::new());
        let found =
            if rows.is_empty() { 0..0 } else { overlapping(&self::ends(array)?, rows, &mut ends) };
        Ok(Self { first: found.start, ends, values: array.slot(VALUES)?.slice(found)? })
    }

    fn ranges(&self) -> impl Iterator<Item = Range<usize>> + '_ {
        self.ends.iter().scan(0, |start, &end| Some(std::mem::replace(start, end)..end))
    }

    /// A bit for each row, from a bit for each run.
    fn expand(&self, bits: &Bitmap) -> Bitmap {
        // Each run whose bit differs from the one before flips all later rows. Those flips are marked,
        // and then added up by a running exclusive or.
        let len = self.ends.last().copied().unwrap_or(0);
        let (mut words, mut before) = (vec![0_u64; len / 64 + 1], bits.get(0));
        words[0] = before.into();
        for (first, &word) in (0..).step_by(64).zip(bits.words()) {
            let mut changes = word ^ (word << 1 | u64::from(before));
            before = word >> 63 == 1;
            while changes != 0 {
                let start = self.ends[first + changes.trailing_zeros() as usize - 1];
                words[start / 64] ^= 1 << (start % 64);
                changes &= changes - 1;
            }
        }
        let mut carry = 0;
        for word in &mut words {
            *word = [1, 2, 4, 8, 16, 32].iter().fold(*word, |word, by| word ^ word << by) ^ carry;
            carry = (word.cast_signed() >> 63).cast_unsigned();
        }
        Bitmap::from_words(words, len)
    }

    /// How many rows of each run the mask sets.
    fn weights(&self, mask: Option<&Bitmap>) -> Vec<usize> {
        let Some(mask) = mask else {
            let later = self.ends.array_windows().map(|[start, end]| end - start);
            return self.ends.first().copied().into_iter().chain(later).collect();
        };
        let mut counted = mask.ones().peekable();
        let count = |&end| std::iter::from_fn(|| counted.next_if(|&row| row < end)).count();
        self.ends.iter().map(count).collect()
    }
}

/// The ends, which reach past every row.
fn ends(array: ArrayView<'_, RunEnd>) -> Result<Positions> {
    let ends = Positions::decode(array.slot(ENDS)?, "run ends")?;
    let last = ends.len().checked_sub(1).and_then(|last| ends.get(last));
    let reach = array.is_empty() || last >= Some(array.data() + array.len());
    ensure!(reach, "the runs end before the rows do");
    Ok(ends)
}

/// The runs that hold some rows, of which there is at least one. `ends` gets their ends, cut to
/// those rows and counted from their start.
fn overlapping(all: &Positions, rows: Range<usize>, ends: &mut Vec<usize>) -> Range<usize> {
    let (first, last) = (all.before(rows.start + 1), all.before(rows.end));
    all.counted_from(rows.start, first..last, ends);
    ends.push(rows.len());
    first..last + 1
}

/// Writes each value up to its end.
fn fill_runs<W: Word>(ends: &[usize], values: &[W], out: &mut [W]) {
    // A loop of each run's own length would mispredict its end. So runs are written in groups of
    // rows, and the next run overwrites what was too much.
    vectorized!({
        let (group_rows, mut from) = ((64 / size_of::<W>()).clamp(8, 32), 0);
        for (&end, &value) in ends.iter().zip(values) {
            while from < end {
                match out.get_mut(from..from + group_rows) {
                    Some(group) => group.fill(value),
                    None => out[from..].fill(value),
                }
                from += group_rows;
            }
            from = end;
        }
    });
}
