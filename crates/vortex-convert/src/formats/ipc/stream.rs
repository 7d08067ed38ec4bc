//! Writes Arrow IPC streams, in which each batch may bring its own dictionaries.

use std::io::BufWriter;

use arrow_array::RecordBatch;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::Schema;

use super::hidden::only_rows;
use crate::error::{Result, foreign};
use crate::formats::sink::{Output, Sink};

pub(in crate::formats) struct StreamSink<'a>(StreamWriter<BufWriter<Output<'a>>>);

impl<'a> StreamSink<'a> {
    pub(in crate::formats) fn new(out: Output<'a>, schema: &Schema) -> Result<Self> {
        Ok(Self(StreamWriter::try_new_buffered(out, schema).map_err(foreign)?))
    }
}

impl Sink for StreamSink<'_> {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.0.write(&only_rows(batch)?).map_err(foreign)
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.0.finish().map_err(foreign)?;
        self.0.flush().map_err(foreign)
    }
}
