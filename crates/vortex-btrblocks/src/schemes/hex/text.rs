use vortex_array_core::{Array, DType, Plain, Result, Strings, VTable};
use vortex_encodings::Dict;
use vortex_hex::{Case, Hex, Spelling, Streams};

use super::model::{self, Excerpt};
use super::{repeats, streams};
use crate::{Cascade, Input, Output, Scheme, SchemeId};

/// The prefixes of hex text: those of programming languages, of PostgreSQL, and none.
const PREFIXES: [&str; 4] = ["0x", "\\x", "0X", ""];

/// Turns hex text into the bytes that it spells, which are then compressed in turn.
#[derive(Clone, Copy, Debug)]
pub struct HexScheme {
    checksums: bool,
}

impl HexScheme {
    /// Lists the capitals of rows in mixed case, at a bit for each letter.
    pub const LISTED_CASE: Self = Self { checksums: false };

    /// Derives the capitals of addresses that follow EIP-55, at a Keccak for each distinct one. It
    /// belongs to the compact preset, and replaces [`LISTED_CASE`](Self::LISTED_CASE).
    pub const CHECKSUMS: Self = Self { checksums: true };

    fn encode(self, rows: &Plain, cascade: &Cascade<'_>) -> Result<Array> {
        let Some(spelling) = usual_spelling(Excerpt::new(rows)?.rows()?)? else {
            return cascade.compress(rows.clone());
        };
        let mut parsed = spelling.parse(rows.strings()?)?;
        if self.checksums {
            parsed.find_checksums()?;
        }
        streams::with_exceptions(rows, &parsed.fits, cascade, |dtype| {
            let capitals =
                parsed.capitals.map(|capitals| cascade.compress(Plain::primitive(capitals)));
            Hex::array(dtype, spelling, cascade.compress(parsed.bytes)?, capitals.transpose()?)
        })
    }
}

impl Scheme for HexScheme {
    fn id(&self) -> SchemeId {
        SchemeId::new(if self.checksums { "hex.checksums" } else { "hex" })
    }

    fn replaces(&self) -> Vec<SchemeId> {
        self.checksums.then(|| Self::LISTED_CASE.id()).into_iter().collect()
    }

    fn produces(&self) -> Vec<Output> {
        vec![Hex::ID.into(), Streams::ID.into(), Dict::ID.into()]
    }

    fn matches(&self, dtype: &DType) -> bool {
        matches!(dtype, DType::Utf8(_) | DType::Binary(_))
    }

    /// The exceptions to one spelling may have another.
    fn max_nesting(&self) -> usize {
        2
    }

    fn estimate(&self, input: &Input, _: &Cascade<'_>) -> Result<Option<f64>> {
        value_bytes(input)?.map(|bytes| model::total_bytes(input, bytes)).transpose()
    }

    fn compress(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<Array>> {
        let Some(value_bytes) = value_bytes(input)? else { return Ok(None) };
        let encode = |rows: &Plain| self.encode(rows, cascade);
        match repeats::compress(input.rows(), value_bytes, cascade, &encode)? {
            None => streams::without_nulls(input.rows(), cascade, &encode).map(Some),
            array => Ok(array),
        }
    }
}

/// The bytes that a distinct row needs, if the rows are hex text.
pub(super) fn value_bytes(input: &Input) -> Result<Option<f64>> {
    struct ValueBytes(Option<f64>);
    let cached = input.cached(|| {
        let excerpt = Excerpt::of(input)?;
        let Some(spelling) = usual_spelling(excerpt.rows()?)? else { return Ok(ValueBytes(None)) };
        let bytes = spelling.parse(excerpt.rows()?)?.bytes;
        Ok(ValueBytes(Some(model::value_bytes(bytes.strings()?))))
    });
    Ok(cached?.0)
}

/// The spelling that has the most digits among some rows, if those are a good part of their bytes.
fn usual_spelling(rows: &Strings) -> Result<Option<Spelling>> {
    /// Without a prefix, a shorter row is likelier a word or a number.
    const MIN_BARE_DIGITS: usize = 8;
    /// Listing the capitals of every row costs more than setting so few rows aside.
    const ODD_CASE_SHARE: usize = 32;
    let with_prefix = |prefix: &'static str| {
        let digits = rows.iter().filter_map(move |row| row.strip_prefix(prefix.as_bytes()));
        digits.filter(move |digits| {
            let is_evident = !prefix.is_empty()
                || (digits.len() >= MIN_BARE_DIGITS && digits.iter().any(u8::is_ascii_alphabetic));
            digits.len().is_multiple_of(2) && digits.iter().all(u8::is_ascii_hexdigit) && is_evident
        })
    };
    let tallies =
        PREFIXES.map(|prefix| (with_prefix(prefix).map(<[u8]>::len).sum::<usize>(), prefix));
    let Some((_, prefix)) =
        tallies.into_iter().max().filter(|(digits, _)| 3 * digits > rows.offsets().span().len())
    else {
        return Ok(None);
    };
    let [lower, upper] = [u8::is_ascii_lowercase, u8::is_ascii_uppercase]
        .map(|has_case| with_prefix(prefix).filter(|digits| digits.iter().any(has_case)).count());
    let lists_capitals =
        with_prefix(prefix).any(|digits| digits.len() <= Spelling::MAX_MIXED_DIGITS);
    let case = match lower.min(upper) * ODD_CASE_SHARE > lower.max(upper) && lists_capitals {
        true => Case::Mixed,
        false if upper > lower => Case::Upper,
        false => Case::Lower,
    };
    Spelling::new(prefix, case).map(Some)
}
