//! Who can read a file.

use itertools::Itertools;
use vortex_array_core::Edition;
use vortex_file::Requirement;

/// Who reads a file, and what keeps older readers out.
pub(super) fn oldest_reader(requirement: &Requirement) -> String {
    let reader = match (requirement.release, requirement.edition) {
        (Some(release), _) => format!("Vortex {release}"),
        (None, Some(_)) => "vxc, and no Vortex release".to_owned(),
        (None, None) => "unknown".to_owned(),
    };
    match (&requirement.id, &requirement.column) {
        (Some(id), Some(column)) => format!("{reader} (set by {id} in column {column:?})"),
        (Some(id), None) => format!("{reader} (set by {id})"),
        (None, _) => reader,
    }
}

/// That of the file which the fewest readers open.
pub(super) fn strictest<'a>(
    requirements: impl IntoIterator<Item = &'a Requirement>,
) -> Option<&'a Requirement> {
    requirements.into_iter().max_by_key(|requirement| {
        let numbers =
            |release: &str| release.split('.').map(|part| part.parse::<u32>().ok()).collect_vec();
        let edition = Edition::all().iter().position(|known| Some(*known) == requirement.edition);
        let release = requirement.release.map(numbers);
        (release.is_none(), release, edition.unwrap_or(usize::MAX))
    })
}
