//! What the readers of all formats have in common.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use parking_lot::Mutex;

use crate::error::Result;

/// The rows of a table, a batch at a time.
pub type Batches = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

/// A table that is open for reading.
pub struct Source {
    /// The schema of every batch.
    pub schema: SchemaRef,
    /// The number of rows, where it is known in advance.
    pub rows: Option<u64>,
    /// The size of the input, likewise.
    pub bytes: Option<u64>,
    /// What the user should know about how the input was understood.
    pub warnings: Warnings,
    /// The rows.
    pub batches: Batches,
}

impl Source {
    /// A table of these batches, with its number of rows if that is known.
    pub fn new(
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
pub struct Warnings(Arc<Mutex<Vec<String>>>);

impl Warnings {
    /// Adds a warning.
    pub fn push(&self, warning: String) {
        self.0.lock().push(warning);
    }

    /// The warnings since the last call.
    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock())
    }
}
