//! Groups of encodings that have a target of their own, so that the many others do not take its time.

use libfuzzer_sys::Corpus;

use crate::Case;

/// The arrays whose outermost encoding is one of a few.
#[derive(Clone, Copy, Debug)]
pub struct Family {
    /// The name of the target, and of its corpus.
    pub target: &'static str,
    /// What the serialized IDs start with.
    prefixes: &'static [&'static str],
}

/// The encodings of the two decimal crates.
pub const DECIMAL: Family = Family {
    target: "decimal",
    prefixes: &["vortex.decimal_byte_parts", "vxc.affine", "vxc.differences", "vxc.interleaved"],
};

/// The encodings of `vortex-entropy`.
pub const BINNED: Family =
    Family { target: "binned", prefixes: &["vxc.binned", "vxc.matches", "vxc.recent"] };

/// The encodings of `vortex-hex`.
pub const STRINGS: Family = Family {
    target: "strings",
    prefixes: &[
        "vxc.fields",
        "vxc.hex",
        "vxc.numerals",
        "vxc.pieces",
        "vxc.positions",
        "vxc.streams",
    ],
};

impl Family {
    /// Whether a case belongs to the family.
    pub fn has(self, case: &Case) -> bool {
        self.prefixes.iter().any(|prefix| case.node.id.starts_with(prefix))
    }

    /// Exercises the case that an input spells, and rejects the input if there is none of the family.
    pub fn exercise(self, bytes: &[u8]) -> Corpus {
        let Some(case) = Case::parse(bytes).filter(|case| self.has(case)) else {
            return Corpus::Reject;
        };
        case.exercise();
        Corpus::Keep
    }
}
