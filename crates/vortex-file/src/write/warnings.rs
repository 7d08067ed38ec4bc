//! What the user of a writer should be told, in words.

use itertools::Itertools;

use super::WriteSummary;

impl WriteSummary {
    /// A sentence for each thing that may surprise a reader of the file.
    pub fn warnings(&self) -> Vec<String> {
        let beyond_precision = listed(&self.beyond_precision).map(|columns| {
            format!(
                "values in {columns} have more digits than the type declares; they are kept \
                 exactly, but other programs may refuse them"
            )
        });
        let unordered = listed(&self.unordered_dictionaries).map(|columns| {
            format!(
                "the dictionary in {columns} is stored unordered, as its batches disagree on the \
                 order or it is too large to keep"
            )
        });
        let caveats = self.caveats.iter().map(ToString::to_string);
        beyond_precision.into_iter().chain(caveats).chain(unordered).collect()
    }
}

fn listed(columns: &[String]) -> Option<String> {
    let names = columns.iter().map(|name| format!("{name:?}")).join(", ");
    match columns {
        [] => None,
        [_] => Some(format!("column {names}")),
        _ => Some(format!("columns {names}")),
    }
}
