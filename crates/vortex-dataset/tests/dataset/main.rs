//! Datasets and totals, on synthetic tables.

mod compare;
mod drift;
mod folder;
mod listing;
#[cfg(feature = "object-store")]
mod minio;
mod scan;
mod support;
mod table;
mod totals;
mod write;
