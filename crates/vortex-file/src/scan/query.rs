//! A scan, resolved against its file.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use vortex_array_core::{DType, Error, ErrorKind, Result};

use super::indexes::Indexes;
use crate::format::layout::{Place, Role};
use crate::open_file::OpenFile;
use crate::pipeline::Workers;
use crate::predicate::Filter;

/// Says whether a scan should end.
pub(super) type Stop = Arc<dyn Fn() -> bool + Send + Sync>;

/// What a scan reads of each row.
#[derive(Clone)]
pub(super) struct Query {
    pub(super) file: Arc<OpenFile>,
    pub(super) workers: Workers,
    pub(super) columns: Vec<usize>,
    /// The struct of those columns.
    pub(super) dtype: DType,
    /// What the file's statistics have left of the predicate.
    pub(super) filter: Filter,
    pub(super) indexes: Arc<Indexes>,
    /// Whether the output only decodes the kept rows. It then needs no others, and rows that are too
    /// large can be given to it again in parts.
    pub(super) decodes: bool,
    pub(super) stop: Option<Stop>,
    /// The most row groups that a split of many reads at once.
    pub(super) read_ahead: usize,
}

impl Query {
    /// Fails once the scan has been asked to stop.
    pub(super) fn check_stop(&self) -> Result<()> {
        if self.stop.as_ref().is_some_and(|stop| stop()) {
            let kind = ErrorKind::Io(io::ErrorKind::Interrupted);
            return Err(Error::new(kind, "the scan was stopped"));
        }
        Ok(())
    }

    /// Names a column of the file and some rows in front of an error.
    pub(super) fn locate(&self, error: Error, column: usize, rows: &Range<u64>) -> Error {
        let place = Place { column: Some(column), rows: rows.clone(), role: Role::Data };
        self.file.locate(error, &place)
    }
}
