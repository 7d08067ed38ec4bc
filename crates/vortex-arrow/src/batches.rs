//! A stream of Arrow batches with one schema.

use arrow_array::{RecordBatch, RecordBatchIterator, RecordBatchReader};
use arrow_schema::{ArrowError, SchemaRef};
use vortex_array_core::Result;

/// Arrow batches, none of them empty. They end after an error.
pub struct Batches {
    schema: SchemaRef,
    remaining: Option<Box<dyn Iterator<Item = Result<RecordBatch>> + Send>>,
}

impl Batches {
    /// Batches of this schema.
    pub fn new(
        schema: SchemaRef,
        batches: impl Iterator<Item = Result<RecordBatch>> + Send + 'static,
    ) -> Self {
        Self { schema, remaining: Some(Box::new(batches)) }
    }

    /// The schema of each batch.
    pub fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    /// The batches as Arrow's own reader, whose [`ArrowError::ExternalError`] holds any error.
    pub fn into_reader(self) -> impl RecordBatchReader + Send {
        let (schema, external) =
            (self.schema(), |error| ArrowError::ExternalError(Box::new(error)));
        RecordBatchIterator::new(self.map(move |batch| batch.map_err(external)), schema)
    }
}

impl Iterator for Batches {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        let batch = self.remaining.as_mut()?.next();
        if !matches!(batch, Some(Ok(_))) {
            self.remaining = None;
        }
        batch
    }
}
