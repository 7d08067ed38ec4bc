//! Chooses the schemes of a compressor.

use std::sync::Arc;

use vortex_array_core::{Permitted, Result};

use crate::{CascadingCompressor, Scheme, SchemeId, schemes};

/// Configures a [`CascadingCompressor`]. The default has every built-in scheme but those of
/// [`compact`](Self::compact).
///
/// ```
/// use vortex_array_core::edition;
/// use vortex_btrblocks::schemes::{DecimalScheme, DictScheme};
/// use vortex_btrblocks::{BtrBlocksCompressorBuilder, Scheme};
///
/// let compressor = BtrBlocksCompressorBuilder::default()
///     .exclude_schemes([DictScheme.id()])
///     .retain_allowed_encodings(&edition::CORE_2025_05_0.permitted())
///     .build()?;
///
/// // This edition has no lower parts, so the first decimal scheme has not been replaced.
/// assert!(compressor.schemes().any(|scheme| scheme.id() == DecimalScheme.id()));
/// # Ok::<(), vortex_array_core::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct BtrBlocksCompressorBuilder {
    schemes: Vec<Arc<dyn Scheme>>,
    excluded: Vec<SchemeId>,
    permitted: Vec<Permitted>,
    is_compact: bool,
}

impl Default for BtrBlocksCompressorBuilder {
    fn default() -> Self {
        Self { schemes: schemes::standard(), ..Self::empty() }
    }
}

impl BtrBlocksCompressorBuilder {
    /// A builder without schemes.
    pub fn empty() -> Self {
        Self { schemes: Vec::new(), excluded: Vec::new(), permitted: Vec::new(), is_compact: false }
    }

    /// Adds a scheme. Of two with equal results, the earlier one wins.
    pub fn with_scheme(mut self, scheme: impl Scheme) -> Self {
        self.schemes.push(Arc::new(scheme));
        self
    }

    /// Trades speed for size: slow schemes have to save far less, and the slowest are added, among
    /// them Pco and zstd if their cargo features are on.
    pub fn compact(mut self) -> Self {
        self.is_compact = true;
        for scheme in schemes::compact() {
            if self.schemes.iter().all(|added| added.id() != scheme.id()) {
                self.schemes.push(scheme);
            }
        }
        self
    }

    /// Leaves schemes out, whenever they are added. What they replace then stays.
    pub fn exclude_schemes(mut self, ids: impl IntoIterator<Item = SchemeId>) -> Self {
        self.excluded.extend(ids);
        self
    }

    /// Leaves out every scheme, whenever it is added, that may produce an ID which is not permitted.
    ///
    /// This happens before replacement. So a newer scheme that the writer may not emit never
    /// reaches [`CascadingCompressor::new`], and the one that it replaces stays.
    pub fn retain_allowed_encodings(mut self, permitted: &Permitted) -> Self {
        self.permitted.push(permitted.clone());
        self
    }

    /// The schemes that are neither excluded nor forbidden, before any is replaced.
    pub fn schemes(&self) -> impl Iterator<Item = &Arc<dyn Scheme>> {
        let permitted = self.common_ids();
        self.schemes.iter().filter(move |scheme| {
            let allowed =
                |permitted| scheme.produces().iter().all(|output| output.is_permitted(permitted));
            !self.excluded.contains(&scheme.id()) && permitted.as_ref().is_none_or(allowed)
        })
    }

    /// Creates the compressor. The errors are those of [`CascadingCompressor::new`].
    pub fn build(self) -> Result<CascadingCompressor> {
        let compressor =
            CascadingCompressor::new(self.schemes().cloned())?.restricted_to(self.common_ids());
        if !self.is_compact {
            return Ok(compressor);
        }
        let slow = schemes::compact().into_iter().map(|scheme| scheme.id());
        let fast = Self { is_compact: false, ..self }.exclude_schemes(slow).build()?;
        Ok(compressor.compact_beside(fast))
    }

    /// The IDs that every call to `retain_allowed_encodings` permitted, if there was one.
    fn common_ids(&self) -> Option<Permitted> {
        let ids = self.permitted.first()?.iter();
        Some(
            ids.filter(|&id| self.permitted.iter().all(|permitted| permitted.contains(id)))
                .collect(),
        )
    }
}
