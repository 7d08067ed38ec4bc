//! The set of schemes that run, and how newer ones replace older ones.

use std::sync::Arc;

use itertools::Itertools;
use vortex_array_core::{Array, ArrayId, Permitted, Plain, Result, bail};

use crate::cascade::{NODE_BYTES, size};
use crate::{Cascade, Scheme, SchemeId};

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
        let array = Cascade::new(self).compress(rows.clone())?;
        // Estimates from samples can mislead, and compact must never be the larger.
        let fast = self.fast.as_ref().map(|fast| fast.compress(rows)).transpose()?;
        Ok(fast.filter(|fast| size(fast) <= size(&array) + NODE_BYTES).unwrap_or(array))
    }

    /// If this compressor is [compact](crate::BtrBlocksCompressorBuilder::compact), the one that it
    /// would otherwise be.
    pub fn fast(&self) -> Option<&Self> {
        self.fast.as_deref()
    }

    /// A compressor that gives time little weight, and does at least as well as `fast`.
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
