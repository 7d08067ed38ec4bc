//! The record of the edition that a file was written under: its name, as user metadata.

use vortex_array_core::edition::Member;
use vortex_array_core::{Edition, Error, Result};

use super::layout_ids::STATS;
use crate::VortexFile;
use crate::requirement::age;

pub(crate) const KEY: &str = "vxc.edition";

impl VortexFile {
    /// The edition that the file was written under, which a rewrite of it should keep. It reads
    /// nothing.
    ///
    /// Files of Vortex and of older releases do not record it. For those it is the oldest edition
    /// with their IDs if these rule out the default edition, and else `None`.
    ///
    /// # Errors
    ///
    /// If the recorded edition is not built into this release.
    pub fn edition(&self) -> Result<Option<&'static Edition>> {
        if let Some(name) = &self.inner.edition {
            let named = Edition::named(&String::from_utf8_lossy(name));
            return named.map(Some).map_err(Error::unsupported);
        }
        let footer = &self.inner.footer;
        let arrays =
            footer.array_ids.iter().filter_map(|id| Edition::first_with(Member::Array, id));
        let layouts =
            footer.layout_ids.iter().filter_map(|id| Edition::first_with(Member::Layout, id));
        let oldest = arrays.chain(layouts).max_by_key(|edition| age(Some(*edition)));
        let has_old_zone_maps = footer.layout_ids.iter().any(|id| **id == *STATS);
        Ok(oldest.filter(|edition| has_old_zone_maps || edition.oldest_reader().is_none()))
    }
}
