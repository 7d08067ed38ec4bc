//! One pass over a folder.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashSet};

use itertools::Itertools;
use vortex_array_core::Result;
use vortex_file::AtomicFile;

use super::{Listing, logs};
use crate::folder::record;
use crate::{Entry, Location};

#[derive(Default)]
pub(crate) struct Walk {
    /// The visible files.
    pub(crate) files: Vec<Entry>,
    /// Records, and temporary files.
    pub(crate) hidden: Vec<Entry>,
    /// The paths that may be logs of tables.
    logs: BTreeSet<String>,
}

impl Walk {
    /// It enters only the folders whose paths pass `is_wanted`.
    pub(crate) fn of(folder: &Location, is_wanted: &dyn Fn(&str) -> bool) -> Result<Self> {
        let found_logs = RefCell::new(BTreeSet::new());
        let entries = folder.list_paths(|path| {
            let name = split(path).1;
            if logs::may_be_log(name) {
                found_logs.borrow_mut().insert(path.to_owned());
            }
            name == record::FILE_NAME
                || AtomicFile::is_temporary(name)
                || Listing::is_visible(name) && is_wanted(path)
        })?;
        let (files, hidden) = entries
            .into_iter()
            .partition(|entry| entry.relative_path().split('/').all(Listing::is_visible));
        Ok(Self { files, hidden, logs: found_logs.into_inner() })
    }

    /// Refuses the tables that were passed, as far as the paths of their folders `matter`.
    pub(crate) fn check_logs(
        &self,
        folder: &Location,
        matters: impl Fn(&str) -> bool,
    ) -> Result<()> {
        let mut logs = self.logs.iter().map(|path| split(path)).filter(|(above, _)| matters(above));
        logs.try_for_each(|(above, name)| logs::check(&within(folder, above)?, name))
    }
}

/// The folders of a path, each with a slash after it, and its last name.
pub(super) fn split(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |slash| slash + 1))
}

/// A folder below another, given the first half of a [`split`].
pub(super) fn within(folder: &Location, folders: &str) -> Result<Location> {
    folders.strip_suffix('/').map_or(Ok(folder.clone()), |path| folder.join(path))
}

/// Keeps each file once, however it is spelled or linked to. Its real path wins over a link.
///
/// Links to a file that is not among them all count: stores of content, such as git-annex's, keep
/// one copy of files that happen to be equal.
pub(crate) fn without_repeats<T>(items: Vec<T>, entry: impl Fn(&T) -> &Entry) -> Result<Vec<T>> {
    let entries = items.iter().map(entry).enumerate();
    let alike = entries.into_group_map_by(|(_, entry)| (entry.size(), entry.version()));
    let mut repeats = HashSet::new();
    for group in alike.into_values().filter(|group| group.len() > 1) {
        let spellings =
            group.into_iter().map(|(index, entry)| Spelling::of(index, entry.location()));
        let spellings: Vec<_> = spellings.try_collect()?;
        let real: HashSet<_> =
            spellings.iter().filter(|it| it.name == it.target).map(|it| &it.target).collect();
        let mut seen = HashSet::new();
        for it in spellings.iter().sorted_by_key(|it| it.links) {
            if !seen.insert(if real.contains(&it.target) { &it.target } else { &it.name }) {
                repeats.insert(it.index);
            }
        }
    }
    let kept = items.into_iter().enumerate().filter(|(index, _)| !repeats.contains(index));
    Ok(kept.map(|(_, item)| item).collect())
}

struct Spelling {
    index: usize,
    /// With the links among its folders resolved, and with all.
    name: Location,
    target: Location,
    /// The number of links on its way.
    links: usize,
}

impl Spelling {
    fn of(index: usize, file: &Location) -> Result<Self> {
        let (absolute, target) = (file.absolute()?, file.canonical()?);
        let name = match (absolute.as_path().and(absolute.parent()), absolute.file_name()) {
            (Some(folder), Some(name)) => folder.canonical()?.join(&name)?,
            _ => target.clone(),
        };
        let ways = absolute.as_path().into_iter().flat_map(|path| path.ancestors());
        Ok(Self { index, name, target, links: ways.filter(|way| way.is_symlink()).count() })
    }
}
