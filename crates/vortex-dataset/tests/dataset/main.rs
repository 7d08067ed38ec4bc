//! Datasets and totals, on synthetic tables.

mod compare;
mod drift;
mod listing;
mod scan;
mod support;
mod totals;
mod write;
