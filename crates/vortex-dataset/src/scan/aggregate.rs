//! Counts, sums and totals, from a table's log or from compressed columns, in any order.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::FieldRef;
use itertools::Itertools;
use vortex_array_core::{Array, DType, Result, Sum, compute};
use vortex_encodings::{Constant, Dict};
use vortex_file::Selected;
use vortex_totals::{SharedTotals, scale_of_sum};

use super::{DatasetScan, FileScan, from_log};
use crate::fields::{dtype_of, import};
use crate::schema::{Origin, same_type};
use crate::{Total, Totals, TotalsQuery, cast, parallel};

impl DatasetScan {
    /// The number of rows. A file is read only as far as its partition or the log leaves the predicate open.
    ///
    /// # Errors
    ///
    /// As [`batches`](Self::batches), or if reading fails.
    pub fn count(&self) -> Result<u64> {
        let scan = self.clone().with_columns([""; 0]);
        let mut plan = scan.unordered_plan()?;
        let is_kept = |file: &mut FileScan| file.predicate.as_constant() == Some(true);
        let known: u64 = plan.extract_if(.., is_kept).map(|file| file.rows()).sum();
        Ok(known + scan.fold(&plan, |rows| Ok(rows.len() as u64))?.into_iter().sum::<u64>())
    }

    /// The exact sum of a column of integers, `uint256` or unscaled decimals. Like SQL's, it is
    /// `None` if there is no value to add.
    ///
    /// # Errors
    ///
    /// As [`batches`](Self::batches), if the column has another type, or if reading fails.
    pub fn sum(&self, column: &str) -> Result<Option<Sum>> {
        let scan = self.clone().with_columns([column]);
        scale_of_sum(scan.schema()?.field(0))?;
        let mut plan = scan.unordered_plan()?;
        let known = from_log::take_total(&mut plan)?.value();
        let read = scan.fold(&plan, |rows| rows.sum(0))?;
        Ok(read.into_iter().chain([known]).flatten().reduce(|a, b| a + b))
    }

    /// The totals of the rows. The query chooses the columns.
    ///
    /// Threads keep groups of their own, which together take at most half as much memory again as
    /// the query's limit.
    ///
    /// # Errors
    ///
    /// As [`batches`](Self::batches) and [`Totals::new`], if reading fails, or if the groups
    /// outgrow their limit.
    pub fn totals(&self, query: &TotalsQuery) -> Result<Totals> {
        let (schema, columns) = (self.dataset.inventory()?.common.by_names(), query.columns());
        let partials = Arc::new(SharedTotals::new(&schema, query, self.dataset.files_at_once())?);
        let (shared, count) = (partials.clone(), columns.len());
        let scan = self.clone().with_columns(columns);
        let (mut plan, mut known) = (scan.unordered_plan()?, Totals::new(&schema, query)?);
        from_log::take_groups(&mut plan, query, &mut known)?;
        scan.fold(&plan, move |rows| {
            let columns: Vec<_> = (0..count).map(|index| rows.column(index)).try_collect()?;
            shared.add_arrays(&columns, rows.len())
        })?;
        let mut totals = partials.finish()?;
        totals.merge(known).map(|()| totals)
    }

    /// What to read of each file, with one visit to it. A limit needs the rows in order, and then
    /// there is no such plan.
    fn unordered_plan(&self) -> Result<Vec<FileScan>> {
        if self.limit.is_some() {
            return Ok(Vec::new());
        }
        let request = self.request()?;
        let mut ranges = self.ranges(&request.inventory)?;
        ranges.sort_by_key(|(file, _)| *file);
        FileScan::all(&request, ranges, &self.predicate, None)
    }

    /// Calls `job` for each run of the rows that a plan or the limit keeps, on any thread.
    fn fold<T: Send + 'static>(
        &self,
        files: &[FileScan],
        job: impl Fn(&Rows<'_>) -> Result<T> + Send + Sync + 'static,
    ) -> Result<Vec<T>> {
        if self.limit.is_some() {
            return self.batches()?.map(|batch| job(&Rows::Decoded(&batch?))).collect();
        }
        let job = Arc::new(job);
        let results = parallel::try_map(self.dataset.files_at_once(), files.len(), |index| {
            let (part, job) = (&files[index], job.clone());
            self.dataset.with_file(part.index, |file| {
                let reading = part.reading(file)?;
                let splits = if reading.late_filter.is_some() {
                    part.splits_of(reading)?.map_results(move |batch| job(&Rows::Decoded(&batch)))
                } else {
                    let (origins, schema) = (reading.origins, part.request.schema.clone());
                    reading.scan.splits_with(move |selected| {
                        job(&Rows::Stored { selected, origins: &origins, fields: schema.fields() })
                    })?
                };
                part.run(splits).try_collect::<_, Vec<_>, _>()
            })
        })?;
        Ok(results.into_iter().flatten().collect())
    }
}

/// A run of kept rows.
enum Rows<'a> {
    Stored { selected: &'a Selected, origins: &'a [Origin], fields: &'a [FieldRef] },
    Decoded(&'a RecordBatch),
}

impl Rows<'_> {
    fn len(&self) -> usize {
        match self {
            Self::Stored { selected, .. } => selected.count(),
            Self::Decoded(batch) => batch.num_rows(),
        }
    }

    /// A column in the dataset's type, as compressed as it can stay.
    fn column(&self, index: usize) -> Result<Array> {
        let (selected, origin, field) = match *self {
            Self::Stored { selected, origins, fields } => {
                (selected, &origins[index], &fields[index])
            }
            Self::Decoded(batch) => {
                return import(batch.column(index), batch.schema_ref().field(index));
            }
        };
        match origin {
            Origin::Constant(value) => {
                Constant::array(dtype_of(field)?, import(value, field)?.scalar_at(0)?, self.len())
            }
            Origin::Stored(at, own) if same_type(own, field) => kept(selected, *at),
            Origin::Stored(at, own) => {
                let values = vortex_arrow::to_arrow(&selected.decode(*at)?, own.data_type())?;
                import(&cast::column(&values, own, field, selected.rows().start)?, field)
            }
        }
    }

    fn sum(&self, index: usize) -> Result<Option<Sum>> {
        if let Self::Stored { selected, origins, fields } = self
            && let Origin::Stored(at, own) = &origins[index]
            && same_type(own, &fields[index])
            && !matches!(dtype_of(own)?, DType::Binary(_))
        {
            return compute::sum(&selected.column(*at)?, selected.mask());
        }
        Ok(Total::of_array(&self.column(index)?)?.value())
    }
}

/// The kept rows of a column. A constant and a dictionary stay what they are.
fn kept(selected: &Selected, index: usize) -> Result<Array> {
    let all = selected.column(index)?;
    match selected.mask() {
        None => Ok(all),
        Some(_) if all.view::<Constant>().is_some() => all.slice(0..selected.count()),
        Some(mask) => match all.dictionary()? {
            Some((codes, values)) => Dict::array(codes.filter(mask)?.into_array()?, values),
            None => selected.decode(index)?.into_array(),
        },
    }
}
