//! Finding columns, and the fields within them, by name.

use vortex_array_core::{Field, Result};
use vortex_arrow::ColumnIndex;

pub(crate) fn index_of(columns: &[Field]) -> ColumnIndex<'_> {
    ColumnIndex::new(columns.iter().map(|column| &*column.name))
}

/// The position of a column and then of each field within it, for a name such as `fee.amount`. A
/// column or field whose own name has the dots wins. `index` is that of `columns`.
pub(crate) fn path(columns: &[Field], index: &ColumnIndex<'_>, name: &str) -> Result<Vec<usize>> {
    path_from(columns, index, name, 0)
}

/// The path of the part of `name` from the byte `start` on.
fn path_from(
    fields: &[Field],
    index: &ColumnIndex<'_>,
    name: &str,
    start: usize,
) -> Result<Vec<usize>> {
    let (parents, rest) = name.split_at(start);
    let parent = rest.rmatch_indices('.').find_map(|(dot, _)| {
        let position = index.get(&rest[..dot])?;
        Some((position, fields[position].dtype.fields()?, start + dot + 1))
    });
    match parent.filter(|_| index.get(rest).is_none()) {
        Some((position, children, below)) => {
            Ok([vec![position], path_from(children, &index_of(children), name, below)?].concat())
        }
        None => Ok(vec![index.position_within(parents, rest)?]),
    }
}
