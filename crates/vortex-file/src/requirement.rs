//! The oldest edition and Vortex release that read a file.

use std::collections::BTreeSet;
use std::fmt;

use jiff::tz::TimeZone;
use vortex_array_core::edition::{Gap, Member, Support};
use vortex_array_core::serde::ArrayNode;
use vortex_array_core::{ArrayId, DType, Edition, Error, ErrorKind, Field, Result};

/// What it takes to read a file. It can be less than the edition that the file was written under.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Requirement {
    /// The oldest built-in edition that has all that the file uses, if any has.
    pub edition: Option<&'static Edition>,
    /// The oldest Vortex release that reads the file, if any is known to.
    pub release: Option<&'static str>,
    /// The first ID, form or [`Gap`] that older readers lack. `None` if every reader has all of them.
    pub id: Option<String>,
    /// The column that uses that ID.
    pub column: Option<String>,
}

impl Requirement {
    /// The one that the fewest readers meet.
    pub fn strictest<'a>(requirements: impl IntoIterator<Item = &'a Self>) -> Option<&'a Self> {
        requirements.into_iter().max_by_key(|it| (version(it.release), age(it.edition)))
    }
}

/// A reason why the oldest release of the writer's edition does not read a file. It displays as a
/// warning.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Caveat {
    /// What the file has.
    pub gap: Gap,
    /// The columns that have it. There are none if it concerns the whole file.
    pub columns: Vec<String>,
}

impl fmt::Display for Caveat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.columns[..] {
            [] => write!(f, "the file has")?,
            [only] => write!(f, "column {only:?} has")?,
            [first, rest @ ..] => write!(f, "column {first:?} and {} more have", rest.len())?,
        }
        match self.gap.support().release {
            Some(release) => write!(f, " {}, which Vortex reads only from {release} on", self.gap),
            None => write!(f, " {}, so current Vortex releases do not open the file", self.gap),
        }
    }
}

/// Collects what a file uses.
#[derive(Clone, Debug, Default)]
pub(crate) struct Needs {
    seen: BTreeSet<(Member, String)>,
    found: Vec<Need>,
    pub(crate) layout_count: usize,
}

#[derive(Clone, Debug)]
struct Need {
    support: Support,
    id: String,
    column: Option<usize>,
}

impl Needs {
    pub(crate) fn note(&mut self, member: Member, id: &str, column: Option<usize>) {
        if self.seen.insert((member, id.to_owned())) {
            self.found.push(Need { support: Support::of(member, id), id: id.to_owned(), column });
        }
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

    /// Notes an array ID of the footer, after all arrays.
    pub(crate) fn note_listed(&mut self, id: &str) {
        self.found.push(Need { support: Support::of_listed(id), id: id.to_owned(), column: None });
    }

    pub(crate) fn requirement(mut self, columns: &[Field]) -> Requirement {
        for (column, field) in columns.iter().enumerate() {
            for (member, id) in dtype_ids(&field.dtype) {
                self.note(member, id, Some(column));
            }
        }
        for (gap, column) in self.gaps(columns) {
            self.found.push(Need { support: gap.support(), id: gap.to_string(), column });
        }
        let oldest = Edition::all()[0];
        let editions = self.found.iter().map(|need| need.support.edition);
        let rank = |need: &&Need| (version(need.support.release), age(need.support.edition));
        // Of equals the last one wins, and so the search runs backwards.
        let newest = self.found.iter().rev().max_by_key(rank);
        let newest = newest.filter(|need| rank(need) > (version(oldest.oldest_reader()), 0));
        Requirement {
            edition: editions.max_by_key(|edition| age(*edition)).unwrap_or(Some(oldest)),
            release: newest.map_or(oldest.oldest_reader(), |need| need.support.release),
            id: newest.map(|need| need.id.clone()),
            column: newest.and_then(|need| Some(columns.get(need.column?)?.name.to_string())),
        }
    }

    /// Where the file falls short of what an edition promises.
    pub(crate) fn caveats(&self, columns: &[Field], edition: &Edition) -> Vec<Caveat> {
        let mut caveats = Vec::<Caveat>::new();
        for (gap, column) in self.gaps(columns) {
            if version(gap.support().release) > version(edition.oldest_reader()) {
                let name = column.map(|column| columns[column].name.to_string());
                match caveats.iter_mut().find(|caveat| caveat.gap == gap) {
                    Some(caveat) => caveat.columns.extend(name),
                    None => caveats.push(Caveat { gap, columns: Vec::from_iter(name) }),
                }
            }
        }
        caveats
    }

    /// Each gap of each column, and those of the whole file.
    fn gaps(&self, columns: &[Field]) -> Vec<(Gap, Option<usize>)> {
        let of_columns = columns.iter().enumerate().flat_map(|(column, field)| {
            let mut gaps = Vec::new();
            find_gaps(&field.dtype, 0, &mut gaps);
            gaps.into_iter().map(move |gap| (gap, Some(column)))
        });
        let of_file = (self.layout_count > Gap::MAX_LAYOUTS).then_some((Gap::ManyLayouts, None));
        of_columns.chain(of_file).collect()
    }
}

fn find_gaps(dtype: &DType, depth: usize, gaps: &mut Vec<Gap>) {
    let own = match dtype {
        _ if depth >= Gap::MAX_NESTING => Some(Gap::DeepNesting),
        DType::Decimal(decimal, _) if decimal.precision() > 38 => Some(Gap::WidePrecision),
        DType::Extension(extension) => extension
            .time_zone()
            .map(|zone| if is_known_zone(zone) { Gap::TimeZone } else { Gap::UnknownTimeZone }),
        _ => None,
    };
    gaps.extend(own.filter(|gap| !gaps.contains(gap)));
    inner_dtypes(dtype).into_iter().for_each(|inner| find_gaps(inner, depth + 1, gaps));
}

/// An IANA name, or an offset as Arrow spells it: `+01`, `+0100` or `+01:00`.
fn is_known_zone(zone: &str) -> bool {
    let is_below =
        |digits: [u8; 2], bound: &[u8; 2]| digits.iter().all(u8::is_ascii_digit) && digits < *bound;
    match *zone.as_bytes() {
        [b'+' | b'-', a, b] => is_below([a, b], b"24"),
        [b'+' | b'-', a, b, c, d] | [b'+' | b'-', a, b, b':', c, d] => {
            is_below([a, b], b"24") && is_below([c, d], b"60")
        }
        _ => TimeZone::get(zone).is_ok(),
    }
}

/// The dtypes one level down, as a file stores them.
fn inner_dtypes(dtype: &DType) -> Vec<&DType> {
    match dtype {
        DType::Extension(extension) => vec![extension.storage()],
        DType::Map { entry, .. } => inner_dtypes(entry),
        DType::List(element, _) | DType::FixedSizeList(element, ..) => vec![element],
        DType::Struct(fields, _) => fields.iter().map(|field| &field.dtype).collect(),
        _ => Vec::new(),
    }
}

/// The IDs that an edition must have to express a dtype.
pub(crate) fn dtype_ids(dtype: &DType) -> Vec<(Member, &str)> {
    let own = match dtype {
        DType::Extension(extension) => Some((Member::DType, extension.id())),
        DType::Map { .. } => Some((Member::Array, "vortex.map")),
        DType::FixedSizeList(..) => Some((Member::Array, "vortex.fixed_size_list")),
        _ => None,
    };
    own.into_iter().chain(inner_dtypes(dtype).into_iter().flat_map(dtype_ids)).collect()
}

/// Fails unless an edition has the ID that `what` needs, naming the first edition that does.
pub(crate) fn require(
    edition: &Edition,
    member: Member,
    id: &str,
    what: impl fmt::Display,
) -> Result<()> {
    if edition.contains(member, id) {
        return Ok(());
    }
    let remedy = Edition::first_with(member, id)
        .map_or("no built-in edition can".into(), |first| {
            format!("the first edition that can is {}", first.name())
        });
    let name = edition.name();
    let message = format_args!("edition {name} cannot express {what}, as it lacks {id}; {remedy}");
    Err(Error::new(ErrorKind::NotPermitted, message))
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

#[cfg(test)]
mod tests {
    use vortex_array_core::edition::PREVIEW_2026_11_0;

    use super::*;

    #[test]
    fn too_many_layouts_leave_no_release() {
        let needs = |layout_count| Needs { layout_count, ..Needs::default() };
        assert_eq!(needs(Gap::MAX_LAYOUTS).requirement(&[]).release, Some("0.36.1"));
        let needs = needs(Gap::MAX_LAYOUTS + 1);
        assert_eq!(needs.caveats(&[], &PREVIEW_2026_11_0)[0].gap, Gap::ManyLayouts);
        assert_eq!(needs.requirement(&[]).release, None);
    }
}
