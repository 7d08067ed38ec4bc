//! The names of outputs, and lists of columns.

use std::iter::successors;
use std::path::Path;

use arrow_schema::Schema;
use itertools::Itertools;
use vortex_dataset::Location;

use crate::formats::{Format, is_standard_stream};

const WILDCARDS: [char; 3] = ['*', '?', '['];

/// The names in some lists such as `A,B`. A list that is itself a known name stays whole.
pub fn column_names(lists: &[String], known: &[impl AsRef<str>]) -> Vec<String> {
    let is_known = |list: &str| known.iter().any(|name| name.as_ref() == list);
    let names = lists.iter().flat_map(|list| match list.contains(',') && !is_known(list) {
        true => list.split(',').collect(),
        false => vec![list.as_str()],
    });
    names.filter(|name| !name.is_empty() || is_known(name)).map_into().collect()
}

/// [`column_names`] among those of a schema.
pub(crate) fn field_names(lists: &[String], schema: &Schema) -> Vec<String> {
    column_names(lists, &schema.fields().iter().map(|field| field.name()).collect_vec())
}

/// A relative path with another extension in place of that of its format, such as `.csv.gz`.
pub(crate) fn with_extension(path: &str, extension: &str) -> String {
    let (folders, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
    let is_format = |end: &str| Format::of(&Path::new(&format!("x{end}")).into()).is_ok();
    let mut stems = name.rmatch_indices('.').map(|(dot, _)| name.split_at(dot));
    let stem = stems.find(|(stem, end)| !stem.is_empty() && is_format(end));
    format!("{folders}{}.{extension}", stem.map_or(name, |(stem, _)| stem))
}

/// The path of the Vortex file that a file becomes.
pub(crate) fn vortex_path(path: &str) -> String {
    with_extension(path, "vortex")
}

/// The name that the files from a source get in a folder: its own, or a glob's folder's.
pub(crate) fn output_name(source: &Location) -> String {
    let names = successors(Some(source.clone()), Location::parent);
    let names = names.map_while(|place| Some(place.file_name()?.into_owned())).collect_vec();
    let literal = names.iter().rposition(|name| name.contains(WILDCARDS)).map_or(0, |at| at + 1);
    // Readers skip a name that starts with one of these.
    let name = names.get(literal).map(|name| name.trim_start_matches(['.', '_']));
    let name = name.filter(|name| !name.is_empty() && !is_standard_stream(source));
    vortex_path(name.unwrap_or("part-0"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_extension_of_a_format_is_replaced() {
        let names = ["a.snappy.parquet", "2024.01.CSV.gz", "000000_0", "a.csv/v1.2", "a.vortex"];
        let stems = ["a.snappy", "2024.01", "000000_0", "a.csv/v1.2", "a"];
        assert_eq!(names.map(vortex_path), stems.map(|stem| format!("{stem}.vortex")));
    }
}
