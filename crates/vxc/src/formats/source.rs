//! What the readers of all formats have in common.

use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;

/// The rows of a table, a batch at a time.
pub(crate) type Batches = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

/// A table that is open for reading.
pub(crate) struct Source {
    pub(crate) schema: SchemaRef,
    /// The number of rows, where it is known in advance.
    pub(crate) rows: Option<u64>,
    /// The size of the input, likewise.
    pub(crate) bytes: Option<u64>,
    pub(crate) warnings: Warnings,
    pub(crate) batches: Batches,
}

impl Source {
    pub(crate) fn new(
        schema: SchemaRef,
        rows: Option<u64>,
        batches: impl Iterator<Item = Result<RecordBatch>> + Send + 'static,
    ) -> Self {
        Self {
            schema,
            rows,
            bytes: None,
            warnings: Warnings::default(),
            batches: Box::new(batches),
        }
    }
}

/// What the user should know about how a file was understood. Some is known only after its last
/// batch. Clones share the list.
#[derive(Clone, Default)]
pub(crate) struct Warnings(Arc<Mutex<Vec<String>>>);

impl Warnings {
    pub(crate) fn push(&self, warning: String) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(warning);
    }

    /// The warnings since the last call.
    pub(crate) fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
