//! The one parser and printer of values.
//!
//! CSV, JSON, casts, the names of partitions and the constants of predicates are all read here, so
//! a spelling means the same value in each. What [`ValueFormatter`] prints reads back as it was.
//!
//! The [crate's page](crate#values-as-text) lists the spellings. Text with two ordinary readings,
//! such as `1,234` or `01/02/2024`, is refused unless a [`Notation`] says which is meant.
//!
//! ```
//! use vortex_arrow::{parse_type, text};
//!
//! let amount = parse_type("amount", "decimal(10,3)")?;
//! let value = text::parse_value("(1,234.50)", &amount)?;
//! assert_eq!(text::format_value(&value, &amount, 0)?, "-1234.500");
//! assert!(text::parse_value("1,234", &amount).is_err());
//! # Ok::<(), vortex_array_core::Error>(())
//! ```

mod amount;
mod format;
mod moment;
mod notation;
mod number;
mod numeral;
mod temporal;

use std::sync::Arc;

use arrow_array::{ArrayRef, StringViewArray};
use arrow_schema::{DataType, Field};
use vortex_array_core::Result;

pub use self::amount::Amount;
pub use self::format::{ValueFormatter, format_value};
pub use self::moment::{DateOrder, Moment};
pub use self::notation::Notation;
pub use self::number::Number;
pub use self::numeral::{DecimalMark, Numeral};
pub use self::temporal::TemporalParser;
pub(crate) use self::temporal::{Clock, nanoseconds};
use crate::cast;

/// Reads one value of a field's type, as an array of one row.
///
/// # Errors
///
/// If the text is no spelling of a value that the type holds exactly.
pub fn parse_value(text: &str, field: &Field) -> Result<ArrayRef> {
    let texts: ArrayRef = Arc::new(StringViewArray::from_iter_values([text]));
    let from = Field::new(field.name(), DataType::Utf8View, false);
    Ok(cast::with_notation(&texts, &from, field, &Notation::default())?)
}

/// Reads `true`, `t`, `yes`, `y`, `on`, `1` and their opposites, in any letter case.
pub fn parse_boolean(text: &str) -> Option<bool> {
    let is_among = |words: [&str; 6]| words.iter().any(|word| text.eq_ignore_ascii_case(word));
    let is_true = is_among(["true", "t", "yes", "y", "on", "1"]);
    (is_true || is_among(["false", "f", "no", "n", "off", "0"])).then_some(is_true)
}

/// Reads `0x1f2e`, Postgres's `\x1f2e`, a UUID, or just the digits of a value of `fixed_size` bytes.
pub fn parse_bytes(text: &str, fixed_size: Option<usize>) -> Option<Vec<u8>> {
    if let Some(digits) = ["0x", "0X", r"\x"].iter().find_map(|prefix| text.strip_prefix(prefix)) {
        return hex::decode(digits).ok();
    }
    if text.split('-').map(str::len).eq([8, 4, 4, 4, 12]) {
        return hex::decode(text.replace('-', "")).ok();
    }
    hex::decode(text).ok().filter(|bytes| fixed_size == Some(bytes.len()))
}

/// Splits after the leading ASCII digits.
fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}
