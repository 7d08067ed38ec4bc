//! Checking all of a file.

use std::ops::Range;

use itertools::Itertools;
use vortex_array_core::{Error, ErrorKind, Result, ensure};

use crate::VortexFile;
use crate::format::checksums::damaged;
use crate::format::layout::{IndexLayout, Kind, Layout};
use crate::format::tail::MAGIC;
use crate::index::IndexBuilder;
use crate::open_file::OpenFile;
use crate::parts::nested_field;
use crate::pipeline::{CHUNK_ROWS, rows_that_fit};
use crate::source::read_exactly;

/// What [`VortexFile::verify`] found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Verification {
    /// Whether the file has checksums. Without them, damage that still decodes goes unseen.
    pub has_checksums: bool,
    /// The number of segments that were read.
    pub segments: usize,
    /// All that is wrong. It is empty for a sound file.
    pub faults: Vec<Fault>,
}

/// A part of a file that is damaged or cannot be decoded.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fault {
    /// The column, if the part belongs to one.
    pub column: Option<String>,
    /// The rows, if the part serves some.
    pub rows: Option<Range<u64>>,
    /// The other columns that lose these rows too, as they are predicted from the part.
    pub dependents: Vec<String>,
    /// The cause. Its message names the columns and the rows too.
    pub error: Error,
}

impl VortexFile {
    /// Checks every byte against the checksums, if there are any, decodes every segment, and
    /// holds each index against its column.
    ///
    /// # Errors
    ///
    /// If the source fails. What is wrong with its bytes is in the result.
    pub fn verify(&self) -> Result<Verification> {
        let file = &*self.inner;
        let segments: Vec<_> = file.segments().collect();
        let faults = self.workers.map(segments.len(), |index| {
            let (segment, layout) = segments[index];
            let fault = fault_of(decode_segment(file, segment, layout))?;
            Ok(fault.map(|fault| located(file, fault.error, layout)))
        })?;
        let mut faults: Vec<_> = faults.into_iter().flatten().collect();
        if faults.is_empty() && file.layouts.has_indirection {
            faults.extend(fault_of(self.scan().decode_all())?);
        }
        if faults.is_empty() {
            for (&column, layout) in &file.layouts.indexes {
                let fault = fault_of(self.check_index(column, layout))?;
                faults.extend(fault.map(|fault| located(file, fault.error, &layout.pages[0])));
            }
        }
        faults.extend(fault_of(check_gaps(file))?);
        faults.extend(fault_of(self.schema().map(drop))?);
        Ok(Verification { has_checksums: self.has_checksums(), segments: segments.len(), faults })
    }

    /// Builds the index again, to see that it leads to every row.
    fn check_index(&self, column: usize, IndexLayout { index, pages }: &IndexLayout) -> Result<()> {
        let file = &*self.inner;
        let mut builder = IndexBuilder::new(&file.columns[column].dtype, index.zone_rows)?;
        for rows in self.scan().with_column_indices([column]).arrays()? {
            builder.push(&nested_field(&rows?, &[0])?.decode()?)?;
        }
        for (page, needed) in pages.iter().zip(builder.into_entries(*index)?) {
            let Kind::Flat { segment } = page.kind else { unreachable!("pages are flat") };
            let found = index.entries(&file.array(&file.read_tree(segment)?, page)?)?;
            let is_complete = needed?.iter().all(|entry| found.binary_search(entry).is_ok());
            ensure!(is_complete, "it does not lead to every row");
        }
        Ok(())
    }
}

fn fault_of(outcome: Result<()>) -> Result<Option<Fault>> {
    match outcome {
        Err(error) if matches!(error.kind(), ErrorKind::Io(_)) => Err(error),
        outcome => Ok(outcome.err().map(|error| Fault {
            column: None,
            rows: None,
            dependents: Vec::new(),
            error,
        })),
    }
}

/// The fault of a flat layout.
fn located(file: &OpenFile, error: Error, layout: &Layout) -> Fault {
    let (place, name) = (&layout.place, |column: usize| file.columns[column].name.to_string());
    let others = file.layouts.predicted.iter().filter(|chunk| {
        (chunk.place.rows == place.rows && chunk.place.column != place.column)
            && chunk.dependencies().iter().any(|part| part.key == layout.key)
    });
    let dependents: Vec<_> = others.filter_map(|chunk| chunk.place.column.map(name)).collect();
    let mut error = file.locate(error, place);
    if !dependents.is_empty() {
        let names = dependents.iter().format(", ");
        let message = format_args!("{error}; predicted from it, and lost with it: {names:?}");
        error = Error::new(error.kind(), message);
    }
    Fault { column: place.column.map(name), rows: Some(place.rows.clone()), dependents, error }
}

fn decode_segment(file: &OpenFile, segment: usize, layout: &Layout) -> Result<()> {
    let array = file.array(&file.read_tree(segment)?, layout)?;
    if !layout.place.holds_rows() {
        // The file's rows do not bound those of a dictionary or another table, so the limit must.
        return array.decode().map(drop);
    }
    let (mut start, mut step) = (0, rows_that_fit(array.dtype(), CHUNK_ROWS));
    while start < array.len() {
        let rows = start..array.len().min(start + step);
        match array.slice(rows.clone())?.decode() {
            Ok(_) => start = rows.end,
            Err(error) if error.kind() == ErrorKind::Limit && rows.len() > 1 => {
                step = rows.len() / 2
            }
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// The bytes that no checksum covers are known: the magic at the start, and zeros for padding.
fn check_gaps(file: &OpenFile) -> Result<()> {
    let Some(checksums) = &file.checksums else { return Ok(()) };
    let covered = file.footer.segments.iter().map(|span| span.range());
    let mut position = 0;
    for next in covered.chain(std::iter::once(checksums.tail_start..file.size)) {
        if position < next.start {
            let gap = read_exactly(&*file.source, position..next.start)?;
            let padding = gap.strip_prefix(if position == 0 { &MAGIC[..] } else { &[] });
            if padding.is_none_or(|padding| padding.iter().any(|&byte| byte != 0)) {
                let gap = position..next.start;
                return Err(damaged(format_args!(
                    "bytes {gap:?}, which hold no data, have changed"
                )));
            }
        }
        position = next.end;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use vortex_array_core::Nullability::Nullable;
    use vortex_array_core::{DType, PType, Plain, Validity};

    use super::*;
    use crate::format::layout_ids::DICT;
    use crate::format::layout_plan::LayoutPlan;
    use crate::testing::*;

    #[test]
    fn a_code_past_the_dictionary_is_a_fault() {
        let mut file = Builder::default();
        let dtype = DType::Primitive(PType::U8, Nullable);
        let nullable =
            |value: u8| Plain::numbers(dtype.clone(), vec![value], Validity::ALL_VALID).unwrap();
        let layout = LayoutPlan::new(DICT, 1, vec![file.flat(nullable(9)), file.flat(nullable(1))]);
        assert_eq!(file.open(&dtype, &layout).unwrap().verify().unwrap().faults.len(), 1);
    }

    #[test]
    fn an_endless_dictionary_is_a_fault() {
        let mut file = Builder::default();
        let layout = file.dictionary(1 << 50);
        let faults = file.open(&PType::U8.into(), &layout).unwrap().verify().unwrap().faults;
        assert_eq!(faults[0].error.kind(), ErrorKind::Limit);
    }

    #[test]
    fn an_index_that_loses_a_row_is_a_fault() {
        let faults = |indexed: &[u8]| {
            let mut file = Builder::default();
            let mut builder = IndexBuilder::new(&PType::U8.into(), 2).unwrap();
            builder.push(&Plain::primitive(indexed.to_vec())).unwrap();
            let (index, pages) = builder.finish().unwrap();
            let data = file.numbers(&[7, 8, 9]);
            let layout = data.indexed(index, pages.map(|page| file.flat(page.unwrap())).collect());
            file.open(&PType::U8.into(), &layout).unwrap().verify().unwrap().faults
        };
        assert!(faults(&[8, 7, 9]).is_empty());
        assert_eq!(
            faults(&[7, 9, 8])[0].error.to_string(),
            r#"column "value": the index of rows 0..3: it does not lead to every row"#
        );
    }
}
