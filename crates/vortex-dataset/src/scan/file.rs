//! What a scan reads of one file.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchOptions};
use arrow_schema::{Schema, SchemaRef};
use arrow_select::filter::filter_record_batch;
use itertools::Itertools;
use vortex_array_core::{Error, Result};
use vortex_file::{Predicate, Scan, Splits, VortexFile};

use super::FileRange;
use crate::dataset::Inventory;
use crate::fields::{compares_alike, names_part_of};
use crate::schema::{Origin, conform};
use crate::{Dataset, Entry};

/// What all files of a scan have in common.
pub(super) struct Request {
    pub(super) dataset: Dataset,
    pub(super) inventory: Arc<Inventory>,
    /// The dataset's schema, with the names that select its columns.
    pub(super) named: SchemaRef,
    pub(super) columns: Vec<usize>,
    /// The schema of those columns.
    pub(super) schema: SchemaRef,
}

/// The part of a [`DatasetScan`](crate::DatasetScan) that falls to one file.
#[derive(Clone)]
pub struct FileScan {
    pub(super) request: Arc<Request>,
    pub(super) index: usize,
    ranges: Vec<Range<u64>>,
    /// What the file's partition or the log has left of the predicate.
    pub(super) predicate: Predicate,
    pub(super) limit: Option<u64>,
}

/// A scan of an open file, and how its rows become those of the dataset.
pub(super) struct Reading {
    pub(super) scan: Scan,
    /// Where the request's columns, and then those of a late filter, are among the scan's.
    pub(super) origins: Vec<Origin>,
    /// A predicate that must wait until the rows have the dataset's types, and their schema then.
    pub(super) late_filter: Option<(Predicate, SchemaRef)>,
}

impl FileScan {
    /// One for each run of ranges in the same file, unless what is known of it rules it out.
    pub(super) fn all(
        request: &Arc<Request>,
        ranges: Vec<FileRange>,
        predicate: &Predicate,
        limit: Option<u64>,
    ) -> Result<Vec<Self>> {
        let runs = ranges.chunk_by(|a, b| a.0 == b.0);
        let files = runs.clone().map(|run| run[0].0);
        let residuals = request.dataset.residuals(&request.inventory.common, predicate, files)?;
        let allowed = runs.zip(residuals).filter(|(_, left)| left.as_constant() != Some(false));
        let scan = |(run, predicate): (&[FileRange], _)| {
            let ranges = run.iter().map(|(_, rows)| rows.clone()).collect();
            Self { request: request.clone(), index: run[0].0, ranges, predicate, limit }
        };
        Ok(allowed.map(scan).collect())
    }

    /// Whether it keeps each row of the file, once.
    pub(super) fn is_whole(&self) -> bool {
        let all = 0..self.request.inventory.slices[self.index].file_rows;
        self.predicate.as_constant() == Some(true) && self.limit.is_none() && self.ranges == [all]
    }

    /// The file.
    pub fn entry(&self) -> &Entry {
        self.request.dataset.entry(self.index)
    }

    /// The number of rows that are looked at, before the predicate.
    pub fn rows(&self) -> u64 {
        self.ranges.iter().map(|range| range.end - range.start).fold(0, u64::saturating_add)
    }

    /// Opens the file, and gives splits whose batches have the scan's schema. A batch may be empty.
    ///
    /// # Errors
    ///
    /// If the file cannot be opened, or has changed.
    pub fn splits(&self) -> Result<Splits<RecordBatch>> {
        self.request.dataset.with_file(self.index, |file| self.splits_of(self.reading(file)?))
    }

    /// The batches, whose errors name the file.
    pub(super) fn batches(&self) -> Result<impl Iterator<Item = Result<RecordBatch>> + use<>> {
        let location = self.entry().location().clone();
        let batches = self.run(self.splits()?);
        Ok(batches.map(move |batch| batch.map_err(|error| error.context(&location))))
    }

    pub(super) fn run<T: Send + 'static>(
        &self,
        splits: Splits<T>,
    ) -> impl Iterator<Item = Result<T>> + use<T> {
        self.entry().run(splits)
    }

    pub(super) fn splits_of(&self, reading: Reading) -> Result<Splits<RecordBatch>> {
        let (Reading { scan, origins, late_filter }, schema) =
            (reading, self.request.schema.clone());
        Ok(scan.splits()?.map_results(move |batch| {
            let Some((predicate, extended)) = &late_filter else {
                return conform(&batch, &origins, &schema, 0);
            };
            let batch = conform(&batch, &origins, extended, 0)?;
            let passed = predicate.evaluate(&last_columns(&batch, schema.fields().len())?)?;
            let batch = filter_record_batch(&batch, &passed).map_err(Error::invalid)?;
            let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
            let columns = batch.columns()[..schema.fields().len()].to_vec();
            RecordBatch::try_new_with_options(schema.clone(), columns, &options)
                .map_err(Error::invalid)
        }))
    }

    pub(super) fn reading(&self, file: &VortexFile) -> Result<Reading> {
        let Request { dataset, inventory, named, columns, .. } = &*self.request;
        let all_origins = inventory.origins(self.index, file)?;
        // A column `a.b` beside a struct `a` is told apart only among all the tested columns.
        let is_ambiguous = tested_columns(&self.predicate, named).into_iter().any(|column| {
            let name = named.field(column).name();
            name.match_indices('.').any(|(dot, _)| named.index_of(&name[..dot]).is_ok())
        });
        let predicate = match is_ambiguous {
            true => self.predicate.clone(),
            false => self.without_constants(&all_origins)?,
        };
        let tested = tested_columns(&predicate, named);
        let is_late = is_ambiguous
            || tested.iter().any(|&column| match &all_origins[column] {
                Origin::Stored(_, own) => !compares_alike(own, named.field(column)),
                Origin::Constant(_) => false,
            });
        let columns = [&columns[..], if is_late { &tested[..] } else { &[] }].concat();

        let mut stored = Vec::new();
        let origins = columns.iter().map(|&column| match all_origins[column].clone() {
            Origin::Stored(at, own) => {
                stored.push(at);
                Origin::Stored(stored.len() - 1, own)
            }
            constant => constant,
        });
        let (origins, stop) = (origins.collect(), dataset.options().stop.clone());
        let scan = file.scan().with_column_indices(stored).with_ranges(self.ranges.iter().cloned());
        let scan = scan.with_stop(move || stop.is_requested());
        if is_late {
            let extended = named.project(&columns).map_err(Error::invalid)?.into();
            return Ok(Reading { scan, origins, late_filter: Some((predicate, extended)) });
        }
        let scan = self.limit.into_iter().fold(scan.with_predicate(predicate), Scan::with_limit);
        Ok(Reading { scan, origins, late_filter: None })
    }

    /// The predicate, with nulls put in for the columns that the file lacks.
    fn without_constants(&self, origins: &[Origin]) -> Result<Predicate> {
        let named = &self.request.named;
        let tested = tested_columns(&self.predicate, named).into_iter();
        let constants = tested.filter_map(|column| match &origins[column] {
            Origin::Constant(value) => Some((named.fields()[column].clone(), value.clone())),
            Origin::Stored(..) => None,
        });
        let (fields, values): (Vec<_>, Vec<_>) = constants.unzip();
        if fields.is_empty() {
            return Ok(self.predicate.clone());
        }
        let row = RecordBatch::try_new(Schema::new(fields).into(), values);
        self.predicate.settle(&row.map_err(Error::invalid)?)
    }
}

fn last_columns(batch: &RecordBatch, skipped: usize) -> Result<RecordBatch> {
    batch.project(&(skipped..batch.num_columns()).collect_vec()).map_err(Error::invalid)
}

fn tested_columns(predicate: &Predicate, named: &Schema) -> Vec<usize> {
    let names = predicate.columns().into_iter().unique().collect_vec();
    let is_tested = |column: &str| names.iter().any(|name| names_part_of(name, column));
    named.fields().iter().positions(|field| is_tested(field.name())).collect()
}
