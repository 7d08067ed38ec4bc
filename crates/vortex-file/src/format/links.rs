//! Ties each predicted chunk to the chunks that it is predicted from.

use std::ops::Range;
use std::sync::Arc;

use vortex_array_core::{Error, ErrorKind, Result, bail, ensure};
use vortex_predicted::MAX_CHAIN;

use super::layout::{Kind, Layout, Layouts};
use super::layout_ids::PREDICTED;

/// Fails on a cycle, a chain that is too long, or a source that is not cut at the same rows.
pub(crate) fn link_predictions(layouts: &Layouts) -> Result<()> {
    let link = |chunk| link(&layouts.root, chunk, &mut Vec::new()).map(drop);
    layouts.predicted.iter().try_for_each(link).map_err(|error| error.context("layout"))
}

/// Finds the sources of a chunk, if it is predicted, and returns the length of its longest chain.
/// `above` holds the keys of the chunks that wait for this one.
fn link(root: &Arc<Layout>, chunk: &Arc<Layout>, above: &mut Vec<usize>) -> Result<usize> {
    let Kind::Predicted(predicted) = &chunk.kind else { return Ok(0) };
    let (rows, column) = (&chunk.place.rows, chunk.place.column.unwrap_or_default());
    let too_long = || {
        let message = format_args!("more than {MAX_CHAIN} predictions depend on each other");
        Error::new(ErrorKind::Limit, message).context(format_args!("rows {rows:?}"))
    };
    if let Some((_, chain)) = predicted.links.get() {
        return Ok(*chain);
    }
    ensure!(
        !above.contains(&chunk.key),
        "column {column} is predicted from itself in rows {rows:?}"
    );
    if above.len() >= MAX_CHAIN {
        return Err(too_long());
    }
    let chunk_of = |column| chunk_of(root, column, rows, predicted.uses_codes);
    let is_chunk = chunk_of(column).is_some_and(|found| Arc::ptr_eq(found, chunk));
    ensure!(is_chunk, "{PREDICTED} is no chunk of a column");
    above.push(chunk.key);
    let (mut sources, mut chain) = (Vec::new(), 1);
    for source in predicted.relation.sources() {
        let Some(found) = chunk_of(source) else {
            bail!(
                "column {column} is predicted from {source}, which has no chunk of rows {rows:?}"
            );
        };
        chain = chain.max(link(root, found, above)? + 1);
        sources.push(found.clone());
    }
    above.pop();
    if chain > MAX_CHAIN {
        return Err(too_long());
    }
    Ok(predicted.links.get_or_init(|| (sources, chain)).1)
}

/// The flat or predicted layout that holds exactly these rows of a column of a table, or with
/// `or_codes` their dictionary codes.
fn chunk_of<'a>(
    root: &'a Arc<Layout>,
    column: usize,
    rows: &Range<u64>,
    or_codes: bool,
) -> Option<&'a Arc<Layout>> {
    let (mut layout, mut column) = (root, Some(column));
    loop {
        layout = match (&layout.kind, column) {
            (Kind::Zoned { data, .. }, _) => data,
            (Kind::Dict { codes, .. }, None) if or_codes => codes,
            (Kind::Chunked(chunks), _) => {
                let before = chunks.partition_point(|(_, it)| it.place.rows.end <= rows.start);
                &chunks.get(before)?.1
            }
            (Kind::Struct { fields, .. }, Some(_)) if !layout.dtype.is_nullable() => {
                fields.get(column.take()?)?
            }
            (Kind::Flat { .. } | Kind::Predicted(_), None) => {
                return Some(layout).filter(|found| found.place.rows == *rows);
            }
            _ => return None,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::VortexFile;
    use crate::format::layout_ids::DICT;
    use crate::format::layout_plan::LayoutPlan;
    use crate::testing::*;

    /// A file whose column 0 is stored, and whose others are predicted from these columns.
    fn predicted_from(sources: &[&[u32]]) -> Result<VortexFile> {
        let mut file = Builder::default();
        let mut columns = vec![file.numbers(&[7, 8, 7])];
        columns.extend(sources.iter().zip(1..).map(|(keys, at)| file.looked_up(keys, [at, 0])));
        file.open_columns(columns)
    }

    #[test]
    fn predictions_may_form_short_chains_in_any_order() {
        assert_eq!(MAX_CHAIN, 4);
        for sources in [[&[0][..], &[1], &[0, 2], &[1, 2, 3]], [&[2], &[3], &[4], &[0]]] {
            let file = predicted_from(&sources).unwrap();
            let (alike, second) =
                (row(&[7, 1, 2, 3, 4].map(Some)), row(&[8, 0, 0, 0, 0].map(Some)));
            assert_eq!(rows(file.scan()).unwrap(), [alike.clone(), second, alike]);
            assert_eq!(file.scan().with_indices([2, 1, 0]).sum("4").unwrap(), Some(8.into()));
        }
    }

    #[test]
    fn cycles_long_chains_and_missing_sources_are_refused() {
        let cases: [(&[&[u32]], _); 6] = [
            (&[&[1]], "column 1 is predicted from itself"),
            (&[&[0, 2], &[3], &[1]], "column 1 is predicted from itself"),
            (&[&[0], &[1], &[2], &[3], &[4]], "more than 4 predictions"),
            (&[&[2], &[3], &[4], &[5], &[0]], "more than 4 predictions"),
            (&[&[2], &[3], &[4], &[5], &[6], &[1]], "more than 4 predictions"),
            (&[&[2]], "predicted from 2, which has no chunk"),
        ];
        for (sources, wanted) in cases {
            let message = predicted_from(sources).unwrap_err().to_string();
            assert!(message.contains(wanted), "{sources:?}: {message}");
        }
    }

    #[test]
    fn a_prediction_is_a_whole_chunk_beside_its_sources() {
        let mut file = Builder::default();
        let cut = LayoutPlan::chunked(vec![file.numbers(&[7]), file.numbers(&[8, 7])]);
        let columns = vec![cut, file.looked_up(&[0], [1, 0])];
        assert!(
            file.open_columns(columns).unwrap_err().to_string().ends_with("no chunk of rows 0..3")
        );

        let mut file = Builder::default();
        let dictionary = vec![file.looked_up(&[0], [1, 0]), file.numbers(&[0, 1, 2])];
        let columns = vec![file.numbers(&[7, 8, 7]), LayoutPlan::new(DICT, 3, dictionary)];
        assert!(
            file.open_columns(columns).unwrap_err().to_string().ends_with("no chunk of a column")
        );

        let mut file = Builder::default();
        let columns = vec![file.numbers(&[7, 8, 9]), file.looked_up(&[0], [1, 0])];
        let faults = file.open_columns(columns).unwrap().verify().unwrap().faults;
        assert!(faults[0].error.to_string().starts_with(r#"column "1": rows 0..3"#));
    }
}
