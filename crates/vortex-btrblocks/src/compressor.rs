//! The set of schemes that run, and how newer ones replace older ones.

use std::sync::Arc;

use itertools::Itertools;
use vortex_array_core::{Array, ArrayId, Permitted, Plain, Result, bail, ensure};

use crate::cascade::{NODE_BYTES, size};
use crate::plan::Choices;
use crate::{Cascade, CascadePlan, Hints, Input, Scheme, SchemeId};

/// Compresses rows with the best of its schemes, and their children in turn. The same rows always
/// give the same array.
#[derive(Clone, Debug)]
pub struct CascadingCompressor {
    schemes: Vec<Arc<dyn Scheme>>,
    permitted: Option<Permitted>,
    /// For a compact compressor, the same without the schemes of that preset.
    fast: Option<Box<Self>>,
}

impl CascadingCompressor {
    /// A compressor with the given schemes, in order, less those that one of them
    /// [replaces](Scheme::replaces). What a dropped scheme replaces is dropped too, so versions
    /// chain.
    ///
    /// # Errors
    ///
    /// If two schemes have the same ID, or some replace each other in a cycle.
    pub fn new(schemes: impl IntoIterator<Item = Arc<dyn Scheme>>) -> Result<Self> {
        let mut schemes: Vec<_> = schemes.into_iter().collect();
        if let Some(id) = schemes.iter().map(|scheme| scheme.id()).duplicates().next() {
            bail!("two schemes have the ID {id}");
        }
        let lists: Vec<_> = schemes.iter().map(|scheme| (scheme.id(), scheme.replaces())).collect();
        check_for_cycles(lists.clone())?;
        schemes.retain(|scheme| lists.iter().all(|(_, replaced)| !replaced.contains(&scheme.id())));
        Ok(Self { schemes, permitted: None, fast: None })
    }

    /// The schemes that run, in the order in which they were given.
    pub fn schemes(&self) -> impl Iterator<Item = &dyn Scheme> {
        self.schemes.iter().map(|scheme| &**scheme)
    }

    /// Compresses rows of any dtype. What no scheme makes smaller stays plain.
    ///
    /// # Errors
    ///
    /// If a scheme fails, or returns another dtype, length or validity.
    pub fn compress(&self, rows: &Plain) -> Result<Array> {
        Ok(self.compress_with(rows, Hints::default())?.0)
    }

    /// Compresses a chunk of a column, and returns the plan for a later one.
    ///
    /// Under a plan only its schemes are tried. All are tried again when the bytes a row move by
    /// more than an eighth, and after every fifteen chunks. The same arguments always give the same
    /// results.
    ///
    /// ```
    /// use vortex_array_core::Plain;
    /// use vortex_btrblocks::{BtrBlocksCompressorBuilder, Hints};
    ///
    /// let (compressor, mut plan) = (BtrBlocksCompressorBuilder::default().build()?, None);
    /// for chunk in 0..4_i64 {
    ///     let rows = Plain::primitive((0..4096).map(|row| chunk + row * row % 61).collect());
    ///     let hints = Hints { plan: plan.as_ref(), ..Hints::default() };
    ///     let (array, next) = compressor.compress_with(&rows, hints)?;
    ///     assert_eq!(array.decode()?, rows);
    ///     plan = Some(next);
    /// }
    /// # Ok::<(), vortex_array_core::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`compress`](Self::compress), or if the hinted codes are of another number of rows.
    pub fn compress_with(&self, rows: &Plain, hints: Hints<'_>) -> Result<(Array, CascadePlan)> {
        /// A search overturns a plan only if it leaves at most this share of the bytes.
        const CLEARLY_SMALLER: f64 = 0.98;
        let input = || {
            let input = Input::new(rows.clone())?;
            if let Some(distinct) = hints.distinct.filter(|known| !known.first_rows.is_empty()) {
                let (codes, len) = (distinct.codes.len(), rows.len());
                ensure!(codes == len, "a hint has {codes} codes for {len} rows");
                input.distinct().get_or_init(|| distinct.clone());
            }
            Ok(input)
        };
        let mut followed = None;
        if let Some(plan) = hints.plan.filter(|plan| plan.is_worth_following(rows)) {
            let (array, _) = Cascade::compress_root(self, &input()?, Some(&plan.choices))?;
            match plan.after(&array) {
                Some(next) => return Ok((array, next)),
                None => followed = Some((array, plan)),
            }
        }
        let (array, choices) = self.search(&input()?)?;
        let found = CascadePlan::new(choices, rows, &array);
        Ok(match followed {
            None => (array, found),
            Some((followed, _)) if size(&array) <= CLEARLY_SMALLER * size(&followed) => {
                (array, found.expired())
            }
            Some((followed, plan)) => (followed.clone(), plan.confirmed_by(&followed)),
        })
    }

    /// About how many bytes `row_count` rows like those of a sample would take, with the price of
    /// their decoding time. The sample is all rows, or windows of 32 neighbours.
    ///
    /// # Errors
    ///
    /// If a scheme fails.
    pub fn estimate(&self, sample: &Plain, row_count: usize) -> Result<f64> {
        Cascade::new(self).estimate_input(&Input::new(sample.clone())?.standing_for(row_count))
    }

    /// Whether the compressor is [compact](crate::BtrBlocksCompressorBuilder::compact).
    pub fn is_compact(&self) -> bool {
        self.fast.is_some()
    }

    fn search(&self, input: &Input) -> Result<(Array, Choices)> {
        /// Up to this length fixed costs, which estimates miss, can make the fast way the smaller.
        const SHORT: usize = 8192;
        let found = Cascade::compress_root(self, input, None)?;
        let Some(fast) = self.fast().filter(|_| input.rows().len() <= SHORT) else {
            return Ok(found);
        };
        let fast = Cascade::compress_root(fast, &Input::new(input.rows().clone())?, None)?;
        Ok(if size(&fast.0) <= size(&found.0) + NODE_BYTES { fast } else { found })
    }

    /// If this compressor is [compact](crate::BtrBlocksCompressorBuilder::compact), the one that it
    /// would otherwise be.
    pub fn fast(&self) -> Option<&Self> {
        self.fast.as_deref()
    }

    /// A compressor that gives time little weight.
    pub(crate) fn compact_beside(self, fast: Self) -> Self {
        Self { fast: Some(fast.into()), ..self }
    }

    pub(crate) fn restricted_to(self, permitted: Option<Permitted>) -> Self {
        Self { permitted, ..self }
    }

    pub(crate) fn permits(&self, id: ArrayId) -> bool {
        self.permitted.as_ref().is_none_or(|permitted| permitted.contains(id))
    }
}

/// Removes each scheme that replaces none of the rest, or that none of the rest replaces, until
/// there is no such scheme. Any that are left form a cycle.
fn check_for_cycles(mut left: Vec<(SchemeId, Vec<SchemeId>)>) -> Result<()> {
    while let Some(end) = left.iter().position(|(id, replaced)| {
        left.iter().all(|(other, _)| !replaced.contains(other))
            || left.iter().all(|(_, by_other)| !by_other.contains(id))
    }) {
        left.remove(end);
    }
    if !left.is_empty() {
        bail!(
            "schemes replace each other in a cycle: {}",
            left.iter().map(|(id, _)| id).join(", ")
        );
    }
    Ok(())
}
