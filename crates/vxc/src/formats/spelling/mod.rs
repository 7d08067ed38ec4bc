//! Numbers and dates as people write them, and the types that hold a column of them.

mod amount;
mod moment;
mod number;
mod tally;

pub(super) use self::amount::Amount;
pub(super) use self::moment::{DateOrder, Moment, Moments};
pub(super) use self::number::{DecimalMark, Digits, Number};
pub(super) use self::tally::{Example, Tally, Verdict};
