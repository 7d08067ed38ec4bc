//! Writes JSON lines.

use arrow_array::RecordBatch;
use arrow_schema::{DataType, Schema};
use itertools::Itertools;

use crate::error::{Result, bail};
use crate::formats::escaped_json;
use crate::formats::json::objects;
use crate::formats::sink::{FLUSH_BYTES, Output, Sink};

pub(in crate::formats) struct JsonSink<'a> {
    out: Output<'a>,
    pending: String,
    escape_controls: bool,
}

impl<'a> JsonSink<'a> {
    pub(in crate::formats) fn new(
        out: Output<'a>,
        schema: &Schema,
        escape_controls: bool,
    ) -> Result<Self> {
        let nested = schema.flattened_fields().into_iter().filter_map(|f| match f.data_type() {
            DataType::Struct(fields) => Some(fields),
            _ => None,
        });
        for fields in nested.chain([schema.fields()]) {
            if let Some(name) = fields.iter().map(|field| field.name()).duplicates().next() {
                bail!("JSON cannot tell two fields named {name:?} apart; keep one with --columns");
            }
        }
        Ok(Self { out, pending: String::new(), escape_controls })
    }

    fn flush(&mut self) -> Result<()> {
        if self.escape_controls {
            self.pending = escaped_json(&self.pending);
        }
        self.out.write_all(self.pending.as_bytes())?;
        self.pending.clear();
        Ok(())
    }
}

impl Sink for JsonSink<'_> {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let push_row = objects(batch.schema_ref().fields(), batch.columns())?;
        for row in 0..batch.num_rows() {
            push_row(row, &mut self.pending)?;
            self.pending.push('\n');
            if self.pending.len() >= FLUSH_BYTES {
                self.flush()?;
            }
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.flush()?;
        Ok(self.out.flush()?)
    }
}
