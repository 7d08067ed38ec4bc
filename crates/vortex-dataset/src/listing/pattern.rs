//! Locations with `*`, `**`, `?` and `[…]`.

use std::iter::successors;

use glob::{MatchOptions, Pattern};
use itertools::Itertools;
use vortex_array_core::{Error, Result};

use crate::{Found, Location};

const WILDCARDS: [char; 3] = ['*', '?', '['];

pub(super) struct Glob {
    /// The folder above the first wildcard.
    pub(super) base: Location,
    below: Pattern,
    /// The parts of `below` between its slashes.
    names: Vec<Pattern>,
}

impl Glob {
    /// The glob that a location is, if it has a wildcard. A folder that exists is taken literally,
    /// whatever its name.
    pub(super) fn of(location: &Location) -> Result<Option<Self>> {
        let mut places = successors(Some(location.clone()), Location::parent).collect_vec();
        let name = |place: &Location| place.file_name().unwrap_or_default().into_owned();
        let is_wild = |place: &Location| {
            name(place).contains(WILDCARDS) && !matches!(place.find(), Ok(Found::Folder))
        };
        let Some(first) = places.iter().rposition(is_wild) else { return Ok(None) };
        let names = places.drain(..=first).rev().map(|place| name(&place)).collect_vec();
        let Some(base) = places.into_iter().next() else { return Ok(None) };
        let pattern = |text: &str| Pattern::new(text).map_err(|error| Error::invalid(error.msg));
        let below = pattern(&names.join("/"))?;
        Ok(Some(Self { base, below, names: names.iter().map(|name| pattern(name)).try_collect()? }))
    }

    /// Whether it ends like `*.vortex`, and so picks its files by itself.
    pub(super) fn names_extension(&self) -> bool {
        let extension = self.below.as_str().rsplit_once('.').map(|(_, extension)| extension);
        extension.is_some_and(|extension| extension.chars().all(char::is_alphabetic))
    }

    /// Whether a file or a folder of this name is worth listing.
    pub(super) fn may_lead_to_match(&self, name: &str) -> bool {
        !self.names_extension() || self.names.iter().any(|pattern| pattern.matches(name))
    }

    /// Whether a path below the base matches, or a folder on its way does.
    pub(super) fn matches(&self, path: &str) -> bool {
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        let folders = path.match_indices('/').map(|(end, _)| &path[..end]);
        folders.chain([path]).any(|path| self.below.matches_with(path, options))
    }
}
