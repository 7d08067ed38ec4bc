//! Predicted rows that are restored only as they are asked for.

use std::ops::Range;
use std::sync::OnceLock;

use itertools::Itertools;
use vortex_array_core::compute::stream;
use vortex_array_core::{
    Array, ArrayId, ArrayView, DType, Deserializer, Error, Interval, Plain, Reader, Result,
    Serialized, Slots, VTable, Validity, Word,
};
use vortex_encodings::Dict;

use crate::metadata::Kind;
use crate::relation::Sources;

/// The numbers of a formula, or the positions of a look-up's rows among its values. It lives only
/// in memory.
pub(crate) struct Restored;

const CHILD: &str = "child";

/// A take goes down every path to a source, and paths multiply along a chain. With more than these,
/// restoring each column once is quicker.
const MAX_PATHS: usize = 64;

#[derive(Debug)]
pub(crate) struct Inputs {
    kind: Kind,
    /// They belong to other columns, and so are not among the children.
    sources: Sources,
    paths: usize,
    all_rows: OnceLock<Result<Plain>>,
    /// The first rows that were taken, which each column that depends on this one asks for again.
    taken: OnceLock<(Vec<usize>, Plain)>,
}

impl Restored {
    pub(crate) fn array(
        dtype: DType,
        len: usize,
        kind: Kind,
        children: &[Array],
        sources: Sources,
    ) -> Result<Array> {
        let paths = sources.values().map(paths_below).fold(1, usize::saturating_add);
        let inputs =
            Inputs { kind, sources, paths, all_rows: OnceLock::new(), taken: OnceLock::new() };
        Array::new::<Self>(dtype, len, inputs, Slots::new().with_all(CHILD, children.to_vec()))
    }
}

fn paths_below(source: &Array) -> usize {
    let source = source.slots().get(Dict::CODES).unwrap_or(source);
    source.view::<Restored>().map_or(1, |restored| restored.data().paths)
}

fn restore(array: ArrayView<'_, Restored>, children: &[Array], sources: &Sources) -> Result<Plain> {
    match &array.data().kind {
        Kind::Lookup(lookup) => lookup.positions(children, sources),
        Kind::Rate(rate) => rate.restore(array.dtype(), children, sources),
        Kind::Formula(formula) => formula.restore(array.dtype(), children, sources),
    }
}

fn all_rows<'a>(array: ArrayView<'a, Restored>) -> Result<&'a Plain> {
    let Inputs { sources, all_rows, .. } = array.data();
    let children = || array.slots().all(CHILD).cloned().collect_vec();
    all_rows.get_or_init(|| restore(array, &children(), sources)).as_ref().map_err(Clone::clone)
}

/// Restores some rows as if they were all of the chunk.
fn restore_only(array: ArrayView<'_, Restored>, rows: &[usize]) -> Result<Plain> {
    let Inputs { kind, sources, .. } = array.data();
    let take = |whole: &Array| whole.take(rows)?.into_array();
    let children = array.slots().all(CHILD).enumerate();
    let children = children
        .map(|(at, child)| if kind.is_per_row(at) { take(child) } else { Ok(child.clone()) });
    let sources = sources.iter().map(|(&column, source)| Ok((column, take(source)?)));
    restore(array, &children.collect::<Result<Vec<_>>>()?, &sources.collect::<Result<_>>()?)
}

fn no_wire_format() -> Error {
    Error::unsupported("predicted rows are stored as a layout, and not as an array")
}

impl VTable for Restored {
    const ID: ArrayId = ArrayId::new("vxc.restored");
    type Data = Inputs;

    fn validate(_: ArrayView<'_, Self>) -> Result<()> {
        Ok(())
    }

    fn serialize(_: ArrayView<'_, Self>) -> Result<Serialized> {
        Err(no_wire_format())
    }

    fn deserialize(_: &Deserializer<'_>) -> Result<Array> {
        Err(no_wire_format())
    }

    /// What the rows take once they are restored.
    fn nbytes(array: ArrayView<'_, Self>) -> usize {
        array.len()
            * Self::bounds(array).map_or(array.dtype().min_row_bytes(), |it| it.width().bytes())
    }

    /// Positions have no nulls, and residuals carry those of their rows.
    fn validity(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Validity> {
        array.slot(CHILD)?.slice(rows)?.validity()
    }

    fn reader<W: Word>(array: ArrayView<'_, Self>) -> Result<Option<Reader<W>>> {
        all_rows(array)?.clone().into_array()?.reader().map(Some)
    }

    fn take(array: ArrayView<'_, Self>, indices: &[usize]) -> Result<Plain> {
        let inputs = array.data();
        if let Some((_, rows)) = inputs.taken.get().filter(|(taken, _)| taken == indices) {
            return Ok(rows.clone());
        }
        let is_worth_it = inputs.all_rows.get().is_none()
            && inputs.paths <= MAX_PATHS
            && indices.len() <= array.len() / 32;
        let Some(reach) = inputs.kind.reach().filter(|_| is_worth_it) else {
            return stream::take(&array, indices);
        };
        let rows = indices.iter().flat_map(|&row| row.saturating_sub(reach)..=row);
        let rows = rows.sorted_unstable().dedup().collect_vec();
        let places = indices.iter().map(|row| rows.partition_point(|other| other < row));
        let taken = restore_only(array, &rows)?.into_array()?.take(&places.collect_vec())?;
        inputs.taken.get_or_init(|| (indices.to_vec(), taken.clone()));
        Ok(taken)
    }

    fn bounds(array: ArrayView<'_, Self>) -> Option<Interval> {
        let width = match &array.data().kind {
            Kind::Lookup(_) => return None,
            Kind::Formula(formula) => formula.width,
            Kind::Rate(rate) => rate.width,
        };
        array.dtype().decimal().map(|_| Interval::of_width(width))
    }
}
