//! Files of any formats as one table.

use std::iter;
use std::sync::Arc;

use arrow_schema::SchemaRef;
use itertools::Itertools;
use parking_lot::Mutex;
use vortex_dataset::{CommonSchema, ListedFile, Location};

use super::open::InputOptions;
use super::source::{Source, Warnings};
use crate::error::{Context, Result};

/// The rows that each file has given so far. Clones share the list.
#[derive(Clone, Default)]
pub struct RowCounts(Arc<Mutex<Vec<u64>>>);

impl RowCounts {
    /// The position of the file that a row of the table came from, and the row in that file.
    pub fn locate(&self, mut row: u64) -> (usize, u64) {
        let counts = self.0.lock();
        let before =
            counts.iter().map_while(|&count| row.checked_sub(count).map(|rest| row = rest));
        (before.count(), row)
    }

    /// Returns the rows of that file before these.
    fn add(&self, file: usize, rows: usize) -> u64 {
        let mut counts = self.0.lock();
        counts.resize(file + 1, 0);
        counts[file] += rows as u64;
        counts[file] - rows as u64
    }
}

impl Source {
    /// The rows of each file in turn, with their partition columns and in one schema. Only one file
    /// is open at a time, so all but the first are opened twice. Warnings name their file.
    pub fn open_all(
        files: &[ListedFile],
        options: &InputOptions,
        threads: usize,
    ) -> Result<(Self, RowCounts)> {
        let key_types = options.types.fields().to_vec();
        let options = options.for_files(files, threads)?;
        let open = move |location: &Location| Self::open(location, &options, threads);
        let locations = files.iter().map(|file| file.entry().location().clone()).collect_vec();
        let (mut schemas, mut rows, mut first) = (Vec::<SchemaRef>::new(), Some(0), None);
        for location in &locations {
            let source = open(location)?;
            let known = schemas.last().filter(|last| **last == source.schema);
            schemas.push(known.unwrap_or(&source.schema).clone());
            rows = rows.zip(source.rows).map(|(before, more)| more.saturating_add(before));
            first.get_or_insert(source);
        }
        let common = CommonSchema::with_key_types(files, &schemas, &key_types)?;

        let (schema, common) = (common.schema(), Arc::new(common));
        let (counts, warnings) = (RowCounts::default(), Warnings::default());
        let shared = (counts.clone(), warnings.clone());
        let batches = locations.into_iter().enumerate().flat_map(move |(index, location)| {
            let (own, batches) = match first.take().map_or_else(|| open(&location), Ok) {
                Ok(source) => (source.warnings, source.batches),
                Err(error) => (Warnings::default(), Box::new(iter::once(Err(error))) as _),
            };
            let (mut batches, common, (counts, warnings)) =
                (batches, common.clone(), shared.clone());
            iter::from_fn(move || {
                let batch = batches.next();
                own.take()
                    .iter()
                    .for_each(|warning| warnings.push(format!("{location}: {warning}")));
                Some(batch?.and_then(|batch| {
                    let conformed =
                        common.conform(index, &batch, counts.add(index, batch.num_rows()));
                    conformed.with_context(|| Self::cannot_read(&location))
                }))
            })
        });
        let bytes = Some(files.iter().map(|file| file.entry().size()).sum());
        Ok((Self { bytes, warnings, ..Self::new(schema, rows, batches) }, counts))
    }
}
