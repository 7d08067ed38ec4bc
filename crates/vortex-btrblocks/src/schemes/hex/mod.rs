//! The schemes for strings that are numbers in disguise: hashes, addresses, call data and numerals.

mod fields;
mod model;
mod numerals;
mod pieces;
mod positions;
mod repeats;
mod streams;
mod text;

use vortex_array_core::Result;

pub use self::fields::FieldsScheme;
use self::model::Excerpt;
pub use self::numerals::NumeralsScheme;
pub use self::pieces::PiecesScheme;
pub use self::positions::PositionsScheme;
pub use self::text::HexScheme;
use crate::{Cascade, Input, Scheme};

/// Whether the rows are hex text or padded words, and a scheme of this module is there to take them.
/// A codec for text is then not worth training: the zeros make it promise far more than it can give.
pub(super) fn takes(input: &Input, cascade: &Cascade<'_>) -> Result<bool> {
    let may_choose = |scheme: &dyn Scheme| {
        scheme.matches(input.rows().dtype()) && cascade.may_choose(scheme.id())
    };
    if may_choose(&FieldsScheme) && model::is_padded(Excerpt::of(input)?.rows()?) {
        return Ok(true);
    }
    let reads_hex = may_choose(&HexScheme::LISTED_CASE) || may_choose(&HexScheme::CHECKSUMS);
    Ok(reads_hex && text::value_bytes(input)?.is_some())
}
