//! Reads JSON lines, or an array of objects.

use std::iter;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{FieldRef, Schema, SchemaRef};
use itertools::Itertools;
use vortex_array_core::Error;
use vortex_arrow::cast::{self, CastError};
use vortex_arrow::in_column;
use vortex_arrow::text::Notation;

use super::column::Objects;
use super::objects::ObjectReader;
use super::shape::{Object, Survey};
use crate::error::{Context, Result, ensure, foreign};
use crate::formats::InputOptions;
use crate::formats::batching::{BATCH_BYTES, batch_rows};
use crate::formats::input::TextFile;
use crate::formats::source::{Source, Warnings};

/// The first pass: what the objects have in common, and their number.
fn survey(file: &TextFile, options: &InputOptions) -> Result<(Object, u64)> {
    let (mut input, mut survey) = (ObjectReader::new(file.clone(), options)?, Survey::new());
    let (mut table, mut rows) = (Object::default(), 0);
    while let Some((line, members)) = input.next()? {
        survey.line = line;
        let observed = survey.observe_object(&mut table, members, &options.types);
        observed.with_context(|| format!("line {line}"))?;
        rows += 1;
    }
    Ok((table, rows))
}

/// The currency of each column that has one.
pub(in crate::formats) fn currencies(
    file: &TextFile,
    options: &InputOptions,
) -> Result<Vec<(String, String)>> {
    let (table, _) = survey(file, options)?;
    let (fields, notations) = (table.fields(&mut |_, _| {}), table.notations(&options.csv)?);
    let columns = fields.iter().zip(notations);
    Ok(columns.filter_map(|(field, it)| Some((field.name().clone(), it.currency?))).collect())
}

pub(in crate::formats) fn open(file: TextFile, options: &InputOptions) -> Result<Source> {
    let (table, rows) = survey(&file, options)?;
    if rows == 0 {
        return options.types.table_without_columns();
    }
    let warnings = Warnings::default();
    let fields = table.fields(&mut |key, reason| {
        warnings.push(format!("column {key:?} stays text: {reason}"));
    });
    ensure!(!fields.is_empty(), "the file has no object with a key");
    options.types.check_names(fields.iter().map(|field| field.name().as_str()))?;
    let declared = |field: &FieldRef| options.types.of(field.name()).unwrap_or(field).clone();
    let schema = Arc::new(Schema::new(fields.iter().map(declared).collect_vec()));

    let mut reader = Reader {
        input: ObjectReader::new(file, options)?,
        objects: Objects::new(&fields),
        notations: table.notations(&options.csv)?,
        schema: schema.clone(),
    };
    let batches = iter::from_fn(move || reader.next_batch().transpose());
    Ok(Source { warnings, ..Source::new(schema, Some(rows), batches) })
}

struct Reader {
    input: ObjectReader,
    objects: Objects,
    notations: Vec<Notation>,
    schema: SchemaRef,
}

impl Reader {
    fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        let (limit, mut lines, mut bytes) = (batch_rows(&self.schema), Vec::new(), 0);
        while lines.len() < limit && bytes < BATCH_BYTES {
            let Some((line, members)) = self.input.next()? else { break };
            bytes += self.objects.append(Some(members)).with_context(|| format!("line {line}"))?;
            lines.push(line);
        }
        if lines.is_empty() {
            return Ok(None);
        }
        let located = |error| match error {
            CastError::Value { index, text, type_name } => Error::invalid(format_args!(
                "{text} on line {} does not fit {type_name} exactly",
                lines[index]
            )),
            CastError::Other(error) => error,
        };
        let (fields, texts, _) = self.objects.take()?.into_parts();
        let columns = self.schema.fields().iter().enumerate().map(|(index, to)| {
            let values =
                cast::with_notation(&texts[index], &fields[index], to, &self.notations[index]);
            values.map_err(located).map_err(in_column(to.name()))
        });
        RecordBatch::try_new(self.schema.clone(), columns.try_collect()?).map(Some).map_err(foreign)
    }
}
