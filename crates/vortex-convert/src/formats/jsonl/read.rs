//! Reads JSON lines.

use std::io::{BufRead, BufReader, Read};
use std::iter;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{Schema, SchemaRef};
use vortex_array_core::Error;
use vortex_dataset::cast;

use super::column::Objects;
use super::shape::{Object, Survey};
use super::value::Members;
use crate::error::{Context, Result, ensure};
use crate::formats::batching::{BATCH_BYTES, batch_rows};
use crate::formats::in_column;
use crate::formats::input::{MAX_ROW_BYTES, TextFile};
use crate::formats::source::{Source, Warnings};
use crate::formats::types::ColumnTypes;

pub(in crate::formats) fn open(file: TextFile, types: &ColumnTypes) -> Result<Source> {
    let (mut lines, mut survey) = (Lines::new(file.clone())?, Survey::new());
    let (mut table, mut rows) = (Object::default(), 0);
    while let Some((line, members)) = lines.next_object()? {
        survey.line = line;
        survey
            .observe_object(&mut table, members, types)
            .with_context(|| format!("line {line}"))?;
        rows += 1;
    }
    let warnings = Warnings::default();
    let fields = table.fields(&mut |key, reason| {
        warnings.push(format!("{} stays text: {reason}", in_column(key)));
    });
    ensure!(!fields.is_empty(), "the file has no object with a key");

    let mut reader = Reader {
        lines: Lines::new(file)?,
        objects: Objects::new(&fields),
        schema: Arc::new(Schema::new(fields)),
        rows: 0,
    };
    let schema = reader.schema.clone();
    let batches = iter::from_fn(move || reader.next_batch().transpose());
    types.apply(Source { warnings, ..Source::new(schema, Some(rows), batches) })
}

struct Reader {
    lines: Lines,
    objects: Objects,
    schema: SchemaRef,
    rows: u64,
}

impl Reader {
    fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        let (limit, first_row) = (batch_rows(&self.schema) as u64, self.rows);
        let mut bytes = 0;
        while self.rows - first_row < limit && bytes < BATCH_BYTES {
            let Some((line, members)) = self.lines.next_object()? else { break };
            bytes += self.objects.append(Some(members)).with_context(|| format!("line {line}"))?;
            self.rows += 1;
        }
        if self.rows == first_row {
            return Ok(None);
        }
        Ok(Some(cast::batch(&self.objects.take()?.into(), &self.schema, first_row)?))
    }
}

struct Lines {
    file: TextFile,
    input: BufReader<Box<dyn Read + Send>>,
    text: String,
    number: u64,
}

impl Lines {
    fn new(file: TextFile) -> Result<Self> {
        Ok(Self { input: file.read()?, file, text: String::new(), number: 0 })
    }

    /// The next line that is not blank, and its number.
    fn next_object(&mut self) -> Result<Option<(u64, Members<'_>)>> {
        self.text.clear();
        while self.text.trim_start().is_empty() {
            let mut bytes = std::mem::take(&mut self.text).into_bytes();
            bytes.clear();
            let mut line = self.input.by_ref().take(MAX_ROW_BYTES as u64 + 1);
            if line.read_until(b'\n', &mut bytes)? == 0 {
                return Ok(None);
            }
            self.number += 1;
            let (line, limit) = (self.number, MAX_ROW_BYTES >> 20);
            ensure!(bytes.len() <= MAX_ROW_BYTES, "line {line} is longer than {limit} MiB");
            self.text = self.file.check_line(bytes, line)?;
        }
        let members = serde_json::from_str(self.text.trim_end()).map_err(|error| {
            // The parser sees one line, and so calls each the first.
            let message = error.to_string();
            let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
            Error::invalid(format_args!(
                "line {}, column {}: {cause}; each line must hold one JSON object",
                self.number,
                error.column().max(1)
            ))
        })?;
        Ok(Some((self.number, members)))
    }
}
