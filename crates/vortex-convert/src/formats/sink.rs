//! What the writers of all formats have in common.

use std::io::Write;

use arrow_array::RecordBatch;

use crate::error::Result;

/// A table that is open for writing.
pub trait Sink: Send {
    /// What the format cannot keep of the schema.
    fn warnings(&self) -> &[String] {
        &[]
    }

    /// Appends rows, which must have the schema that the sink was created with.
    fn write(&mut self, batch: &RecordBatch) -> Result<()>;

    /// Completes the file and flushes it.
    fn finish(self: Box<Self>) -> Result<()>;
}

pub(super) type Output<'a> = Box<dyn Write + Send + 'a>;

/// How much text is gathered for one write.
pub(super) const FLUSH_BYTES: usize = 1 << 16;
