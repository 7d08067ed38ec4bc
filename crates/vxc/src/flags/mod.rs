//! The flags that several commands share.

mod formats;

pub(crate) use self::formats::{CsvOutputFlags, InputFlags, TypeFlags};
