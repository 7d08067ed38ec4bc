//! Locations with `*`, `**`, `?` and `[…]`.

use glob::{MatchOptions, Pattern};
use itertools::Itertools;
use vortex_array_core::{Error, Result};

use crate::{Found, Location};

const WILDCARDS: [char; 3] = ['*', '?', '['];
const BY_NAMES: MatchOptions = MatchOptions {
    case_sensitive: true,
    require_literal_separator: true,
    require_literal_leading_dot: false,
};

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
        let mut places = location.ancestors().collect_vec();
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

    /// Whether it ends like `*.vortex`, and so picks the file at a path by its own name.
    pub(super) fn names(&self, path: &str) -> bool {
        let extension = self.below.as_str().rsplit_once('.').map(|(_, extension)| extension);
        extension.is_some_and(|extension| extension.chars().all(char::is_alphanumeric))
            && self.below.matches_with(path, BY_NAMES)
    }

    /// Whether the file or the folder at a path below the base is worth listing.
    pub(super) fn may_lead_to_match(&self, path: &str) -> bool {
        let fixed = self.names.iter().take_while(|pattern| pattern.as_str() != "**");
        fixed.zip(path.split('/')).all(|(pattern, name)| pattern.matches(name))
    }

    /// Whether a path below the base matches, or a folder on its way does.
    pub(super) fn matches(&self, path: &str) -> bool {
        let folders = path.match_indices('/').map(|(end, _)| &path[..end]);
        folders.chain([path]).any(|path| self.below.matches_with(path, BY_NAMES))
    }
}
