//! Tests of the public API.

mod csv;
mod formats;
mod json;
mod parquet;
mod spellings;
mod support;
mod text_folders;
