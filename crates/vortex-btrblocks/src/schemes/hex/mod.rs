//! The schemes for strings that are numbers in disguise: hashes, addresses, call data and numerals.

mod fields;
mod model;
mod numerals;
mod pieces;
mod positions;
mod repeats;
mod streams;
mod text;

pub use self::fields::FieldsScheme;
pub use self::numerals::NumeralsScheme;
pub use self::pieces::PiecesScheme;
pub use self::positions::PositionsScheme;
pub use self::text::HexScheme;
