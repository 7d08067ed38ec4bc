#![doc = include_str!("../README.md")]

mod extremes;
mod groups;
mod parallel;
mod partial;
mod query;
mod report;
mod result_type;
mod shared;
mod sortable;
mod sums;
mod total;
mod totals;
mod values;

pub use crate::extremes::Extremes;
pub use crate::groups::{Groups, Ids, TooManyGroups};
pub use crate::query::TotalsQuery;
pub use crate::result_type::{Measure, ResultType, scale_of_sum};
pub use crate::shared::SharedTotals;
pub use crate::sums::GroupSums;
pub use crate::total::Total;
pub use crate::totals::{GroupSummary, Totals};
