//! What real Vortex releases read, where that is not simply what their edition has.

use std::fmt;

use super::{CORE_2026_08_0, Edition, Member, form};
use crate::{DType, ExtensionType, Interval, PType, i256};

/// The first edition whose readers take a struct layout with a validity, and pass over IDs that a
/// file lists but does not use.
static TOLERANT: &Edition = &CORE_2026_08_0;

/// IDs and forms whose first release is not that of an edition.
const OWN_RELEASES: [(&str, &str); 3] = [
    ("vortex.widen", "0.95.0"),
    (form::DELTA_VALIDITY.as_str(), "0.90.0"),
    ("fastlanes.for.v2", "0.87.0"),
];

/// The oldest edition that has something, and the oldest Vortex release that reads it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Support {
    /// `None` if no built-in edition has it.
    pub edition: Option<&'static Edition>,
    /// `None` if no release is known to read it.
    pub release: Option<&'static str>,
}

impl Support {
    /// The support for an ID that is in use.
    pub fn of(member: Member, id: &str) -> Self {
        let tolerated = (id == form::STRUCT_LAYOUT_VALIDITY.as_str()).then_some(TOLERANT);
        let first = Self::by(Edition::first_with(member, id).or(tolerated));
        let own = OWN_RELEASES.iter().find(|(late, _)| *late == id).map(|(_, release)| *release);
        Self { release: own.or(first.release), ..first }
    }

    /// The support for an array ID that a file only lists. Old releases must know even those.
    pub fn of_listed(id: &str) -> Self {
        let known = TOLERANT.contains(Member::Array, id);
        Self::by(if known { Edition::first_with(Member::Array, id) } else { Some(TOLERANT) })
    }

    fn by(edition: Option<&'static Edition>) -> Self {
        Self { edition, release: edition.and_then(Edition::oldest_reader) }
    }
}

/// Something that every edition permits, but that some releases fail on whatever its encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Gap {
    /// Decimals of more than 38 digits.
    WidePrecision,
    /// Timestamps with a time zone.
    TimeZone,
    /// A time zone that is neither an IANA name nor an offset such as `+01:00`.
    UnknownTimeZone,
    /// A column of [`MAX_NESTING`](Self::MAX_NESTING) levels or more of lists, structs, maps and
    /// extensions.
    DeepNesting,
    /// A file with more than [`MAX_LAYOUTS`](Self::MAX_LAYOUTS) layouts, of which each chunk of each
    /// column is one.
    ManyLayouts,
}

impl Gap {
    /// The levels at which a dtype exceeds the default depth of the FlatBuffers verifier.
    pub const MAX_NESTING: usize = 31;
    /// The default number of tables that the FlatBuffers verifier accepts.
    pub const MAX_LAYOUTS: usize = 1_000_000;

    /// The support for a file that has this.
    pub fn support(self) -> Support {
        let release = match self {
            Self::WidePrecision => Some("0.42.0"),
            Self::TimeZone => Some("0.54.0"),
            Self::UnknownTimeZone | Self::DeepNesting | Self::ManyLayouts => None,
        };
        Support { edition: Edition::all().first().copied(), release }
    }
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::WidePrecision => "a precision above 38",
            Self::TimeZone => "a time zone",
            Self::UnknownTimeZone => "a time zone that is neither an IANA name nor an offset",
            Self::DeepNesting => "a type nested 31 or more deep",
            Self::ManyLayouts => "more than a million chunks of columns",
        })
    }
}

/// The integers, unscaled decimals or bits of floats that every Vortex release takes as a scalar of
/// a dtype, such as a constant or a statistic. Releases are stricter with those than with rows.
pub fn accepted_scalars(dtype: &DType) -> Option<Interval> {
    /// About the years -9990 to 9990, in days since 1970.
    const CALENDAR: (i128, i128) = (-4_368_000, 2_929_000);
    match dtype {
        DType::Decimal(decimal, _) => Some(decimal.range()),
        DType::Primitive(PType::F16, _) => None,
        DType::Extension(extension) => {
            // Releases 0.84 and 0.87 look the zone of a scalar up by name, and abort on an offset.
            if extension.time_zone().is_some_and(|zone| zone.starts_with(['+', '-'])) {
                return None;
            }
            let day = i256::from(extension.time_unit()?.per_day());
            Some(match extension.id() {
                ExtensionType::TIME => Interval::new(i256::ZERO, day - 1),
                _ => Interval::new(day * CALENDAR.0, day * CALENDAR.1),
            })
        }
        _ => Some(Interval::ALL),
    }
}
