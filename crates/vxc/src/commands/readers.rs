//! Who can read a file.

use vortex_array_core::Edition;
use vortex_file::Requirement;

/// Who reads every file of an edition.
pub(super) fn readers_of(edition: &Edition) -> String {
    edition.oldest_reader().map_or("vxc alone".to_owned(), |release| format!("Vortex {release}+"))
}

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
