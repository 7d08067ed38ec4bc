//! Editions: additive sets of IDs that a writer may use.
//!
//! An edition is a promise about readers. Each built-in one names the oldest Vortex release that
//! opens whatever is written under it. Editions limit writers only.

mod releases;

use std::collections::BTreeSet;

pub use self::releases::{Gap, Support, accepted_scalars};
use crate::{ArrayId, Error, ErrorKind, ExtensionType, Result};

/// Layouts that Vortex added under an existing ID, and that its older releases fail on.
///
/// An edition permits a form as it permits an ID. Files never spell these names.
pub mod form {
    use crate::ArrayId;

    /// A struct array with a validity child.
    pub const NULLABLE_STRUCT: ArrayId = ArrayId::new("vortex.struct+validity");
    /// Patches with a child of chunk offsets.
    pub const PATCH_CHUNK_OFFSETS: ArrayId = ArrayId::new("vortex.patches+chunk_offsets");
    /// A dictionary of decimals with nulls in its codes, which Vortex 0.36 reads as values.
    pub const NULL_DECIMAL_CODES: ArrayId = ArrayId::new("vortex.dict+null_decimals");
    /// Deltas with a validity child, which Vortex reads from 0.90 on. No edition permits it.
    pub const DELTA_VALIDITY: ArrayId = ArrayId::new("fastlanes.delta+validity");
    /// Run-end arrays of decimals.
    pub const DECIMAL_RUNS: ArrayId = ArrayId::new("vortex.runend+decimals");
    /// Sparse arrays of decimals, and run-end arrays of anything but primitives and booleans.
    pub const WIDE_RUNS: ArrayId = ArrayId::new("vortex.runend+any_dtype");
    /// FSST with its codes in a buffer.
    pub const FSST_CODES_BUFFER: ArrayId = ArrayId::new("vortex.fsst+codes_buffer");
    /// Pco with a validity child, on which Vortex 0.42 fails.
    pub const PCO_VALIDITY: ArrayId = ArrayId::new("vortex.pco+validity");
    /// Zstd with a validity child, on which Vortex 0.42 fails.
    pub const ZSTD_VALIDITY: ArrayId = ArrayId::new("vortex.zstd+validity");
    /// Pco's format 4.
    pub const PCO_FORMAT_4: ArrayId = ArrayId::new("vortex.pco+format_4");
    /// A struct layout of a file with a validity child, which only other writers emit.
    pub const STRUCT_LAYOUT_VALIDITY: ArrayId = ArrayId::new("vortex.struct layout+validity");
}

/// What the IDs of an edition name. Each kind is a namespace of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Member {
    /// The serialized ID of an array.
    Array,
    /// One of the [`form`]s.
    Form,
    /// A file layout.
    Layout,
    /// An extension dtype.
    DType,
    /// An aggregate of a zone map.
    Aggregate,
}

/// A named set of IDs: those of an earlier edition, and some more.
///
/// ```
/// use vortex_array_core::edition::{self, Edition, Member};
///
/// static ACME: Edition = Edition::extending(&edition::CORE_2026_08_3, "acme2027.01.0")
///     .adding(&[(Member::Array, &["acme.gray_code"])]);
///
/// assert!(ACME.contains(Member::Array, "acme.gray_code"));
/// assert!(ACME.contains(Member::Array, "vortex.primitive"));
/// assert_eq!(ACME.oldest_reader(), None);
/// ```
#[derive(Debug, PartialEq, Eq)]
pub struct Edition {
    name: &'static str,
    base: Option<&'static Edition>,
    additions: &'static [(Member, &'static [&'static str])],
    oldest_reader: Option<&'static str>,
}

impl Edition {
    /// A new edition with all that `base` has.
    pub const fn extending(base: &'static Self, name: &'static str) -> Self {
        Self { name, base: Some(base), additions: &[], oldest_reader: None }
    }

    /// Sets the IDs that this edition adds to its base.
    #[must_use]
    pub const fn adding(self, additions: &'static [(Member, &'static [&'static str])]) -> Self {
        Self { additions, ..self }
    }

    const fn read_since(self, release: &'static str) -> Self {
        Self { oldest_reader: Some(release), ..self }
    }

    /// The built-in editions, oldest first. Each contains those before it.
    pub fn all() -> &'static [&'static Self] {
        &ALL
    }

    /// The built-in edition with a name.
    ///
    /// # Errors
    ///
    /// If there is none. The message lists the names.
    pub fn named(name: &str) -> Result<&'static Self> {
        ALL.into_iter().find(|edition| edition.name == name).ok_or_else(|| {
            let names = ALL.map(Self::name).join(", ");
            Error::invalid(format_args!("unknown edition {name:?}; the editions are {names}"))
        })
    }

    /// The oldest built-in edition that has an ID.
    pub fn first_with(member: Member, id: &str) -> Option<&'static Self> {
        ALL.into_iter().find(|edition| edition.added(member).any(|added| added == id))
    }

    /// The edition's name.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The oldest Vortex release that reads this edition, if any release does.
    pub fn oldest_reader(&self) -> Option<&'static str> {
        self.oldest_reader
    }

    /// The IDs of one kind that this edition adds to its base.
    pub fn added(&self, member: Member) -> impl Iterator<Item = &'static str> + use<> {
        let lists = self.additions.iter().filter(move |(kind, _)| *kind == member);
        lists.flat_map(|(_, ids)| ids.iter().copied())
    }

    /// Every ID of one kind.
    pub fn ids(&self, member: Member) -> impl Iterator<Item = &'static str> {
        let lineage = std::iter::successors(Some(self), |edition| edition.base);
        lineage.flat_map(move |edition| edition.added(member))
    }

    /// Whether the edition has an ID.
    pub fn contains(&self, member: Member, id: &str) -> bool {
        self.ids(member).any(|known| known == id)
    }

    /// The array IDs and forms that a writer of this edition may emit.
    pub fn permitted(&self) -> Permitted {
        let ids = self.ids(Member::Array).chain(self.ids(Member::Form));
        Permitted { edition: Some(self.name), ids: ids.map(ArrayId::new).collect() }
    }
}

/// The serialized array IDs and [`form`]s that a writer may emit: an [`Edition`]'s, or any set.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Permitted {
    edition: Option<&'static str>,
    ids: BTreeSet<ArrayId>,
}

impl Permitted {
    /// Whether an ID or a form may be written.
    pub fn contains(&self, id: ArrayId) -> bool {
        self.ids.contains(&id)
    }

    /// The IDs and forms, in alphabetical order.
    pub fn iter(&self) -> impl Iterator<Item = ArrayId> + '_ {
        self.ids.iter().copied()
    }

    /// Fails unless an ID may be written, naming it, the edition, and the first one that has it.
    pub fn check(&self, id: ArrayId) -> Result<()> {
        if self.contains(id) {
            return Ok(());
        }
        let mut message = match self.edition {
            Some(edition) => format!("edition {edition} does not permit {id}"),
            None => format!("{id} is not among the permitted IDs"),
        };
        let first_with = |member| Edition::first_with(member, id.as_str());
        if let Some(first) = first_with(Member::Array).or_else(|| first_with(Member::Form)) {
            message += &format!("; the first edition that does is {}", first.name);
        }
        Err(Error::new(ErrorKind::NotPermitted, message))
    }
}

impl FromIterator<ArrayId> for Permitted {
    fn from_iter<I: IntoIterator<Item = ArrayId>>(ids: I) -> Self {
        Self { edition: None, ids: ids.into_iter().collect() }
    }
}

static ALL: [&Edition; 12] = [
    &CORE_2025_05_0,
    &CORE_2025_06_0,
    &CORE_2025_10_0,
    &CORE_2026_08_0,
    &CORE_2026_08_1,
    &CORE_2026_08_2,
    &CORE_2026_08_3,
    &PREVIEW_2026_08_0,
    &PREVIEW_2026_11_0,
    &VXC_2026_12_0,
    &VXC_2026_12_1,
    &VXC_2027_01_0,
];

/// `core2025.05.0`, the oldest edition.
pub static CORE_2025_05_0: Edition = Edition {
    name: "core2025.05.0",
    base: None,
    oldest_reader: Some("0.36.1"),
    additions: &[
        (
            Member::Array,
            &[
                "fastlanes.bitpacked",
                "fastlanes.for",
                "vortex.alp",
                "vortex.alprd",
                "vortex.bool",
                "vortex.bytebool",
                "vortex.chunked",
                "vortex.constant",
                "vortex.datetimeparts",
                "vortex.decimal",
                "vortex.decimal_byte_parts",
                "vortex.dict",
                "vortex.ext",
                "vortex.fsst",
                "vortex.list",
                "vortex.null",
                "vortex.primitive",
                "vortex.runend",
                "vortex.sparse",
                "vortex.struct",
                "vortex.varbin",
                "vortex.varbinview",
                "vortex.zigzag",
            ],
        ),
        (
            Member::Layout,
            &["vortex.chunked", "vortex.dict", "vortex.flat", "vortex.stats", "vortex.struct"],
        ),
        (Member::DType, &[ExtensionType::DATE, ExtensionType::TIME, ExtensionType::TIMESTAMP]),
    ],
};

/// `core2025.06.0`, which adds sequences, zstd, and structs with nulls.
pub static CORE_2025_06_0: Edition =
    Edition::extending(&CORE_2025_05_0, "core2025.06.0").read_since("0.42.0").adding(&[
        (Member::Array, &["vortex.pco", "vortex.sequence", "vortex.zstd"]),
        (Member::Form, &[form::NULL_DECIMAL_CODES.as_str(), form::NULLABLE_STRUCT.as_str()]),
    ]);

/// `core2025.10.0`, which adds fixed-size lists and list views.
pub static CORE_2025_10_0: Edition =
    Edition::extending(&CORE_2025_06_0, "core2025.10.0").read_since("0.54.0").adding(&[
        (
            Member::Array,
            &["fastlanes.rle", "vortex.fixed_size_list", "vortex.listview", "vortex.masked"],
        ),
        (
            Member::Form,
            &[
                form::PATCH_CHUNK_OFFSETS.as_str(),
                form::PCO_VALIDITY.as_str(),
                form::ZSTD_VALIDITY.as_str(),
            ],
        ),
    ]);

/// `core2026.08.0`, which adds the zoned layout and today's Pco.
pub static CORE_2026_08_0: Edition =
    Edition::extending(&CORE_2025_10_0, "core2026.08.0").read_since("0.84.0").adding(&[
        (
            Member::Form,
            &[
                form::FSST_CODES_BUFFER.as_str(),
                form::PCO_FORMAT_4.as_str(),
                form::WIDE_RUNS.as_str(),
            ],
        ),
        (Member::Layout, &["vortex.zoned"]),
        (
            Member::Aggregate,
            &[
                "vortex.bounded_max",
                "vortex.bounded_min",
                "vortex.max",
                "vortex.min",
                "vortex.nan_count",
                "vortex.null_count",
            ],
        ),
    ]);

/// `core2026.08.1`, which adds OnPair.
pub static CORE_2026_08_1: Edition = Edition::extending(&CORE_2026_08_0, "core2026.08.1")
    .read_since("0.84.0")
    .adding(&[(Member::Array, &["vortex.onpair"])]);

/// `core2026.08.2`, which adds maps.
pub static CORE_2026_08_2: Edition = Edition::extending(&CORE_2026_08_1, "core2026.08.2")
    .read_since("0.85.0")
    .adding(&[(Member::Array, &["vortex.map"])]);

/// `core2026.08.3`, which adds UUIDs, and variants, which this project does not read.
pub static CORE_2026_08_3: Edition =
    Edition::extending(&CORE_2026_08_2, "core2026.08.3").read_since("0.85.0").adding(&[
        (Member::Array, &["vortex.parquet.variant", "vortex.variant"]),
        (Member::DType, &[ExtensionType::UUID]),
    ]);

/// `preview2026.08.0`, which adds FastLanes deltas.
pub static PREVIEW_2026_08_0: Edition = Edition::extending(&CORE_2026_08_3, "preview2026.08.0")
    .read_since("0.85.0")
    .adding(&[(Member::Array, &["fastlanes.delta"])]);

/// `preview2026.11.0`, the default for files, which adds wide decimals in parts.
pub static PREVIEW_2026_11_0: Edition =
    Edition::extending(&PREVIEW_2026_08_0, "preview2026.11.0").read_since("0.87.0").adding(&[
        (Member::Array, &["vortex.decimal_byte_parts.v2", "vortex.widen"]),
        (Member::Form, &[form::DECIMAL_RUNS.as_str()]),
    ]);

/// `vxc2026.12.0`, which adds this project's own decimal formats. No Vortex release reads those.
pub static VXC_2026_12_0: Edition =
    Edition::extending(&PREVIEW_2026_11_0, "vxc2026.12.0").adding(&[(
        Member::Array,
        &["vortex.decimal_byte_parts_v2", "vxc.affine", "vxc.differences", "vxc.interleaved"],
    )]);

/// `vxc2026.12.1`, which adds this project's formats for whole tables. No Vortex release reads those.
pub static VXC_2026_12_1: Edition = Edition::extending(&VXC_2026_12_0, "vxc2026.12.1").adding(&[
    (
        Member::Array,
        &[
            "vxc.binned",
            "vxc.fields",
            "vxc.hex",
            "vxc.numerals",
            "vxc.pieces",
            "vxc.positions",
            "vxc.streams",
        ],
    ),
    (Member::Layout, &["vxc.predicted"]),
]);

/// `vxc2027.01.0`, which adds this project's formats for large tables. No Vortex release reads those.
pub static VXC_2027_01_0: Edition = Edition::extending(&VXC_2026_12_1, "vxc2027.01.0").adding(&[
    (Member::Array, &["vxc.binned_v2", "vxc.matches", "vxc.recent"]),
    (Member::Layout, &["vxc.indexed", "vxc.predicted_v2", "vxc.shared_dict"]),
]);
