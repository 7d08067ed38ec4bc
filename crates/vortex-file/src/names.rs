//! Finding columns, and the fields within them, by name.

use vortex_array_core::{Field, Result, bail};

/// The position of the only column with a name.
///
/// # Errors
///
/// If several have it, or none. The message then gives the nearest name.
pub fn column_named(columns: &[Field], name: &str) -> Result<usize> {
    only_named(columns, name)?.map_or_else(|| no_such(columns, "", name), Ok)
}

/// The position of a column and then of each field within it, for a name such as `fee.amount`. A
/// column or field whose own name has the dots wins.
pub(crate) fn path(columns: &[Field], name: &str) -> Result<Vec<usize>> {
    let (mut fields, mut rest, mut path) = (columns, name, Vec::new());
    loop {
        if let Some(last) = only_named(fields, rest)? {
            path.push(last);
            return Ok(path);
        }
        let parents = fields.iter().filter_map(|field| {
            let below = rest.strip_prefix(&*field.name)?.strip_prefix('.')?;
            Some((&*field.name, field.dtype.fields()?, below))
        });
        let Some((parent, children, below)) = parents.max_by_key(|(name, ..)| name.len()) else {
            return no_such(fields, &name[..name.len() - rest.len()], rest);
        };
        path.push(column_named(fields, parent)?);
        (fields, rest) = (children, below);
    }
}

fn only_named(fields: &[Field], name: &str) -> Result<Option<usize>> {
    let mut found = fields.iter().enumerate().filter(|(_, field)| *field.name == *name);
    match (found.next(), found.next()) {
        (Some(_), Some(_)) => bail!("several columns are named {name:?}"),
        (first, _) => Ok(first.map(|(index, _)| index)),
    }
}

/// The error for a name that none of the fields below `parents` has.
fn no_such<T>(fields: &[Field], parents: &str, name: &str) -> Result<T> {
    let wanted = name.to_lowercase();
    let names = fields.iter().map(|field| &*field.name);
    let nearest = names.min_by_key(|known| strsim::osa_distance(&known.to_lowercase(), &wanted));
    let name = [parents, name].concat();
    match nearest.map(|nearest| [parents, nearest].concat()) {
        Some(nearest) => bail!("there is no column {name:?}; the nearest is {nearest:?}"),
        None => bail!("there is no column {name:?}"),
    }
}
