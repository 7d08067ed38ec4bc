//! Locations on disk and in object stores.

mod local;
