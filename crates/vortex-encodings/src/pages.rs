//! For the encodings that store only the valid rows, in pages that are decoded whole.

use std::ops::Range;

use vortex_array_core::{Array, BLOCK, Bitmap, Plain, Reader, Result, Word, ensure};

/// Which values each page holds.
#[derive(Clone, Debug)]
pub(crate) struct Pages {
    /// Each page's first value, and then the number of values.
    starts: Vec<usize>,
}

impl Pages {
    /// Pages with these numbers of values.
    pub(crate) fn new(counts: impl IntoIterator<Item = usize>) -> Self {
        let mut total = 0_usize;
        let ends = counts.into_iter().map(|count| {
            total = total.saturating_add(count);
            total
        });
        Self { starts: std::iter::once(0).chain(ends).collect() }
    }

    pub(crate) fn values_of(&self, page: usize) -> Range<usize> {
        self.starts[page]..self.starts[page + 1]
    }

    /// The pages that hold some of the values, each with those values as it counts them.
    pub(crate) fn covering(
        &self,
        values: Range<usize>,
    ) -> Result<impl Iterator<Item = (usize, Range<usize>)> + Clone> {
        let (pages, total) = (self.starts.len() - 1, self.starts[self.starts.len() - 1]);
        ensure!(values.end <= total, "{total} values are too few for the valid rows");
        let first = self.starts.partition_point(|&start| start <= values.start) - 1;
        let pages = (first..pages).take_while(move |&page| self.starts[page] < values.end);
        let parts = pages.map(move |page| {
            let Range { start, end } = self.values_of(page);
            (page, values.start.saturating_sub(start)..values.end.min(end) - start)
        });
        Ok(parts.filter(|(_, part)| !part.is_empty()))
    }

    /// A reader of all rows of an array. `decode(page, values)` fills in the values of a page.
    pub(crate) fn reader<W: Word>(
        self,
        array: &Array,
        mut decode: impl FnMut(usize, &mut [W]) -> Result<()> + Send + 'static,
    ) -> Result<Reader<W>> {
        let (array, ranks) = (array.clone(), array.validity()?.bitmap().map(Ranks::new));
        let (mut kept, mut page_values) = (None, Vec::new());
        Ok(Reader::new(move |start, out: &mut [W]| {
            let rows = start..start + out.len();
            let values = ranks.as_ref().map_or(rows.clone(), |ranks| ranks.values_of(rows));
            let mut filled = 0;
            for (page, part) in self.covering(values)? {
                if kept.take() != Some(page) {
                    array.check_size(self.values_of(page).len(), size_of::<W>())?;
                    page_values.resize(self.values_of(page).len(), W::ZERO);
                    decode(page, &mut page_values)?;
                }
                kept = Some(page);
                out[filled..][..part.len()].copy_from_slice(&page_values[part.clone()]);
                filled += part.len();
            }
            if let Some(Ranks { valid, .. }) = &ranks {
                for row in (0..out.len()).rev() {
                    let is_valid = valid.get(start + row);
                    filled -= usize::from(is_valid);
                    out[row] = if is_valid { out[filled] } else { W::ZERO };
                }
            }
            Ok(())
        }))
    }
}

/// Counts the valid rows before any row.
struct Ranks {
    valid: Bitmap,
    before_block: Pages,
}

impl Ranks {
    fn new(valid: &Bitmap) -> Self {
        let before_block = Pages::new(valid.words().chunks(BLOCK / 64).map(count_ones));
        Self { valid: valid.clone(), before_block }
    }

    fn values_of(&self, rows: Range<usize>) -> Range<usize> {
        self.before(rows.start)..self.before(rows.end)
    }

    fn before(&self, row: usize) -> usize {
        let words = self.valid.words();
        let partial = words.get(row / 64).map_or(0, |word| word & ((1 << (row % 64)) - 1));
        let whole = &words[row / BLOCK * (BLOCK / 64)..row / 64];
        self.before_block.starts[row / BLOCK] + count_ones(whole) + count_ones(&[partial])
    }
}

fn count_ones(words: &[u64]) -> usize {
    words.iter().map(|word| word.count_ones() as usize).sum()
}

/// The rows that are not null.
pub(crate) fn valid_rows(plain: &Plain) -> Result<Plain> {
    plain.validity().bitmap().map_or_else(|| Ok(plain.clone()), |valid| plain.filter(valid))
}
