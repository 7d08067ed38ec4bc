//! Totals in memory.

mod groups;
mod model;
mod summaries;
