//! Numbers and dates as people write them, and the types that hold a column of them.

mod amount;
mod moment;
mod number;
mod tally;

pub(super) use self::amount::Amount;
pub use self::moment::DateOrder;
pub(super) use self::moment::{Moment, Moments};
pub use self::number::DecimalMark;
pub(super) use self::number::{Digits, Number};
pub(super) use self::tally::{Example, Tally, Verdict};
