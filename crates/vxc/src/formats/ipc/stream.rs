//! Writes Arrow IPC streams, in which each batch may bring its own dictionaries.

use std::io::BufWriter;

use anyhow::Result;
use arrow_array::RecordBatch;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::Schema;

use crate::formats::sink::{Output, Sink};

pub(in crate::formats) struct StreamSink<'a>(StreamWriter<BufWriter<Output<'a>>>);

impl<'a> StreamSink<'a> {
    pub(in crate::formats) fn new(out: Output<'a>, schema: &Schema) -> Result<Self> {
        Ok(Self(StreamWriter::try_new_buffered(out, schema)?))
    }
}

impl Sink for StreamSink<'_> {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        Ok(self.0.write(batch)?)
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.0.finish()?;
        Ok(self.0.flush()?)
    }
}
