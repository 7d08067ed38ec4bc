//! Filters and look-ups on a dictionary that spans chunks, without decoding all its values.

use itertools::{Either, Itertools};
use vortex_array_core::{
    Array, Bitmap, DType, Interval, PType, Plain, Result, Scalar, Validity, ensure,
};
use vortex_encodings::{Constant, Dict};

use super::loader::Loader;
use super::walk::DictionaryRows;
use crate::format::layout::{Kind, Layout};
use crate::predicate::Condition;

impl<'a> DictionaryRows<'a> {
    /// The codes of some of the rows.
    pub(super) fn take_codes(&self, loader: &Loader, rows: &[usize]) -> Result<Plain> {
        self.codes(loader)?.take(rows).map_err(loader.at(self.codes))
    }

    fn codes(&self, loader: &Loader) -> Result<Array> {
        loader.rows(self.codes, self.rows.clone())
    }

    /// Whether parts of the dictionary can be read by themselves.
    pub(super) fn is_paged(&self) -> bool {
        matches!(self.values.kind, Kind::Chunked(_))
    }

    /// Those of the `candidates` that pass a condition. The values are tested once for the scan.
    pub(super) fn select(
        &self,
        loader: &Loader,
        condition: &Condition,
        candidates: &Bitmap,
    ) -> Result<Bitmap> {
        let passing =
            loader.passing_values(self.values, condition, || self.test(loader, condition))?;
        let dtype = &self.values.dtype;
        let null_passes = dtype.is_nullable() && {
            let null = Constant::array(dtype.clone(), Scalar::Null, 1)?;
            condition.select(&null, &Bitmap::filled(true, 1))?.get(0)
        };
        if passing.is_none() && !null_passes {
            return Ok(Bitmap::filled(false, candidates.len()));
        }
        let passed = select_codes(self.codes(loader)?, passing, null_passes);
        Ok(&passed.map_err(loader.at(self.codes))? & candidates)
    }

    /// For each value 1 if it passes and else 0, unless none does.
    fn test(&self, loader: &Loader, condition: &Condition) -> Result<Option<Array>> {
        let mut passes = Vec::new();
        for (_, page) in self.values.chunks() {
            let values = loader.whole(page)?;
            values
                .check_size(passes.len().saturating_add(values.len()), 1)
                .map_err(loader.at(page))?;
            let passed = condition.select(&values, &Bitmap::filled(true, values.len()));
            let passed = passed.map_err(loader.at(page))?;
            let first = passes.len();
            passes.resize(first + values.len(), 0_u8);
            passed.ones().for_each(|value| passes[first + value] = 1);
        }
        let dtype = DType::Primitive(PType::U8, self.values.dtype.nullability());
        let array = |passes| Plain::numbers(dtype, passes, Validity::ALL_VALID)?.into_array();
        passes.contains(&1).then(|| array(passes)).transpose()
    }

    /// The distinct codes of the rows that are not null, ascending.
    pub(super) fn used_by(&self, codes: &Plain) -> Result<Vec<u64>> {
        let valid =
            positions(codes)?.enumerate().filter(|(row, _)| codes.validity().is_valid(*row));
        let used = valid.map(|(_, code)| code).sorted_unstable().dedup().collect_vec();
        let (last, count) = (used.last().copied(), self.values.rows);
        ensure!(last < Some(count), "a code is not within {count} values");
        Ok(used)
    }

    /// Each page that holds some of the `used` values, with their positions in it.
    pub(super) fn pages_of(&self, mut used: &[u64]) -> Vec<(&'a Layout, Vec<usize>)> {
        let pages = self.values.chunks().filter_map(|(first, page)| {
            let own = used.split_off(..used.partition_point(|&code| code < first + page.rows))?;
            let positions = own.iter().map(|code| (code - first) as usize).collect();
            (!own.is_empty()).then_some((page, positions))
        });
        pages.collect()
    }

    /// The rows with these codes, as a dictionary of only their own values.
    pub(super) fn look_up(&self, loader: &Loader, codes: &Plain) -> Result<Array> {
        let used = self.used_by(codes).map_err(loader.at(self.codes))?;
        let pages = self.pages_of(&used).into_iter();
        let parts: Vec<_> = pages.map(|(page, at)| loader.take_values(page, &at)).try_collect()?;
        let values = Plain::concat(&self.values.dtype, &parts)?.into_array()?;
        let renumbered =
            positions(codes)?.map(|code| used.binary_search(&code).unwrap_or(0) as u32);
        let dtype = DType::Primitive(PType::U32, codes.dtype().nullability());
        let codes = Plain::numbers(dtype, renumbered.collect_vec(), codes.validity().clone())?;
        Dict::array(codes.into_array()?, values)
    }
}

/// The rows whose code is that of a 1 in `passing`, and perhaps those that are null.
fn select_codes(codes: Array, passing: Option<Array>, null_passes: bool) -> Result<Bitmap> {
    let valid = codes.validity()?.to_bitmap(codes.len());
    let nulls = if null_passes { !&valid } else { Bitmap::filled(false, codes.len()) };
    let Some(passing) = passing else { return Ok(nulls) };
    let passed = Dict::array(codes, passing)?.select(Some(Interval::new(1.into(), 1.into())))?;
    Ok(&nulls | &(&valid & &passed))
}

fn positions(codes: &Plain) -> Result<impl Iterator<Item = u64>> {
    ensure!(codes.dtype().is_integer(), "{} cannot be the codes of a dictionary", codes.dtype());
    let codes = codes.words()?.to_buffer::<i64>(codes.dtype().is_unsigned());
    Ok((0..codes.len()).map(move |row| codes[row] as u64))
}

impl Layout {
    /// Each chunk with its first row. A layout that is not chunked is its own only one.
    pub(super) fn chunks(&self) -> impl Iterator<Item = (u64, &Self)> {
        match &self.kind {
            Kind::Chunked(chunks) => Either::Left(chunks.iter().map(|(first, it)| (*first, &**it))),
            _ => Either::Right(std::iter::once((0, self))),
        }
    }
}

#[cfg(test)]
mod tests {
    use vortex_array_core::Nullability::Nullable;

    use super::*;
    use crate::format::layout_ids::DICT;
    use crate::format::layout_plan::LayoutPlan;
    use crate::testing::*;

    /// Twelve rows in three chunks, from a dictionary in the pages `[10, 20]`, `[30, null]` and `[50]`.
    /// The pages are the file's first segments.
    fn paged_dictionary() -> (Builder, DType, LayoutPlan, Vec<Option<u8>>) {
        let (mut file, dtype) = (Builder::default(), DType::Primitive(PType::U8, Nullable));
        let values = [Some(10), Some(20), Some(30), None, Some(50)];
        let codes =
            [0, 1, 9, 0, 2, 3, 1, 2, 4, 9, 0, 4].map(|code| Some(code).filter(|&code| code < 9));
        let mut chunked = |all: &[Option<u8>], len| {
            let plain = |chunk| {
                let Scalar::List(scalars) = row(chunk) else { unreachable!() };
                Plain::from_scalars(&dtype, &scalars).unwrap()
            };
            LayoutPlan::chunked(all.chunks(len).map(|chunk| file.flat(plain(chunk))).collect())
        };
        let layout = LayoutPlan::new(DICT, 12, vec![chunked(&values, 2), chunked(&codes, 4)]);
        (file, dtype, layout, codes.iter().map(|code| values[usize::from((*code)?)]).collect())
    }

    #[test]
    fn a_filter_on_codes_keeps_the_rows_that_one_on_values_would() {
        let (file, dtype, layout, values) = paged_dictionary();
        let file = file.open(&dtype, &layout).unwrap();
        type Passes = fn(Option<u8>) -> bool;
        let cases: [(_, Passes); 6] = [
            ("value in (10, 50)", |value| matches!(value, Some(10 | 50))),
            ("value <> 20", |value| value.is_some_and(|value| value != 20)),
            ("value = 40", |_| false),
            ("value is null", |value| value.is_none()),
            ("value is not null", |value| value.is_some()),
            ("value > 20 or value is null", |value| value.is_none_or(|value| value > 20)),
        ];
        for (predicate, passes) in cases {
            let wanted = values.iter().filter(|value| passes(**value)).map(|value| row(&[*value]));
            let found = rows(file.scan().with_predicate(predicate.parse().unwrap())).unwrap();
            assert_eq!(found, Vec::from_iter(wanted), "{predicate}");
        }
    }

    #[test]
    fn a_look_up_needs_only_the_pages_of_its_values() {
        let (mut file, dtype, layout, values) = paged_dictionary();
        let last_page = file.footer.segments[2].range();
        file.bytes[last_page.start as usize..last_page.end as usize].fill(0xff);
        let file = file.open(&dtype, &layout).unwrap();
        for indices in [&[0, 2, 4, 5, 7, 9, 10][..], &[9], &[10, 5, 1, 1]] {
            let wanted = indices.iter().map(|&index| row(&[values[index as usize]]));
            assert_eq!(
                rows(file.scan().with_indices(indices.to_vec())).unwrap(),
                Vec::from_iter(wanted)
            );
        }
        let error = rows(file.scan().with_indices([8])).unwrap_err().to_string();
        assert!(error.starts_with(r#"column "value": the dictionary of rows 0..12"#), "{error}");
    }
}
