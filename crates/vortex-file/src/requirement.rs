//! The oldest edition and Vortex release that read a file.

use std::collections::BTreeSet;

use vortex_array_core::edition::{self, Member};
use vortex_array_core::serde::ArrayNode;
use vortex_array_core::{ArrayId, DType, Edition, Field};

/// A struct layout with a validity child, which only other writers emit.
pub(crate) const STRUCT_LAYOUT_WITH_VALIDITY: &str = "vortex.struct layout+validity";
/// The first edition whose readers take that layout, and pass over IDs that are only listed.
static TOLERANT: &Edition = &edition::CORE_2026_08_0;
/// IDs and forms whose first Vortex release is not that of an edition.
const OWN_RELEASES: [(&str, &str); 3] = [
    ("vortex.widen", "0.95.0"),
    (edition::form::DELTA_VALIDITY.as_str(), "0.90.0"),
    ("fastlanes.for.v2", "0.87.0"),
];

/// What it takes to read a file. It can be less than the edition that the file was written under.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Requirement {
    /// The oldest built-in edition that has all that the file uses, if any has.
    pub edition: Option<&'static Edition>,
    /// The oldest Vortex release that reads the file, if any is known to.
    pub release: Option<&'static str>,
    /// The first ID or form that older readers lack. `None` if every reader has all of them.
    pub id: Option<String>,
    /// The column that uses that ID.
    pub column: Option<String>,
}

/// Collects what a file uses.
#[derive(Clone, Debug, Default)]
pub(crate) struct Needs {
    seen: BTreeSet<(Member, String)>,
    found: Vec<Need>,
}

#[derive(Clone, Debug)]
struct Need {
    edition: Option<&'static Edition>,
    release: Option<&'static str>,
    id: String,
    column: Option<usize>,
}

impl Needs {
    pub(crate) fn note(&mut self, member: Member, id: &str, column: Option<usize>) {
        if !self.seen.insert((member, id.to_owned())) {
            return;
        }
        let edition = Edition::first_with(member, id);
        let edition = edition.or((id == STRUCT_LAYOUT_WITH_VALIDITY).then_some(TOLERANT));
        let own = OWN_RELEASES.iter().find(|(late, _)| *late == id).map(|(_, release)| *release);
        let release = own.or(edition.and_then(Edition::oldest_reader));
        self.found.push(Need { edition, release, id: id.to_owned(), column });
    }

    pub(crate) fn note_array(
        &mut self,
        tree: &ArrayNode,
        forms: &BTreeSet<ArrayId>,
        column: Option<usize>,
    ) {
        tree.walk().for_each(|node| self.note(Member::Array, &node.id, column));
        forms.iter().for_each(|form| self.note(Member::Form, form.as_str(), column));
    }

    /// Notes an array ID of the footer, after all arrays. Old releases must know even unused ones.
    pub(crate) fn note_listed(&mut self, id: &str) {
        let first = Edition::first_with(Member::Array, id);
        let edition = if age(first) < age(Some(TOLERANT)) { first } else { Some(TOLERANT) };
        let release = edition.and_then(Edition::oldest_reader);
        self.found.push(Need { edition, release, id: id.to_owned(), column: None });
    }

    pub(crate) fn requirement(mut self, columns: &[Field]) -> Requirement {
        for (column, field) in columns.iter().enumerate() {
            for (member, id) in dtype_ids(&field.dtype) {
                self.note(member, id, Some(column));
            }
        }
        let oldest = Edition::all()[0];
        let edition =
            self.found.iter().map(|need| need.edition).max_by_key(|edition| age(*edition));
        // Of equals the last one wins, and so the search runs backwards.
        let newest =
            self.found.iter().rev().max_by_key(|need| (version(need.release), age(need.edition)));
        let newest = newest.filter(|need| need.edition != Some(oldest));
        Requirement {
            edition: edition.unwrap_or(Some(oldest)),
            release: newest.map_or(oldest.oldest_reader(), |need| need.release),
            id: newest.map(|need| need.id.clone()),
            column: newest.and_then(|need| Some(columns.get(need.column?)?.name.to_string())),
        }
    }
}

/// The IDs that an edition must have to express a dtype.
pub(crate) fn dtype_ids(dtype: &DType) -> Vec<(Member, &str)> {
    let (own, inner): (_, Vec<&DType>) = match dtype {
        DType::Extension(extension) => {
            (Some((Member::DType, extension.id())), vec![extension.storage()])
        }
        DType::Map { entry, .. } => (Some((Member::Array, "vortex.map")), vec![entry]),
        DType::FixedSizeList(element, ..) => {
            (Some((Member::Array, "vortex.fixed_size_list")), vec![element])
        }
        DType::List(element, _) => (None, vec![element]),
        DType::Struct(fields, _) => (None, fields.iter().map(|field| &field.dtype).collect()),
        _ => (None, Vec::new()),
    };
    own.into_iter().chain(inner.into_iter().flat_map(dtype_ids)).collect()
}

/// A key that is larger for newer editions, and largest for none.
pub(crate) fn age(edition: Option<&Edition>) -> usize {
    let position =
        Edition::all().iter().position(|known| Some(known.name()) == edition.map(Edition::name));
    position.unwrap_or(usize::MAX)
}

/// The same for releases.
fn version(release: Option<&str>) -> Vec<u32> {
    release.map_or(vec![u32::MAX], |release| release.split('.').flat_map(str::parse).collect())
}
