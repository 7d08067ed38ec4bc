//! The files of a table at one time, and what is known of them.

use std::sync::{Arc, OnceLock};

use datafusion::arrow::array::ArrayRef;
use datafusion::arrow::datatypes::{Field, Schema};
use datafusion::common::stats::Precision;
use datafusion::common::{ColumnStatistics, ScalarValue, Statistics};
use parking_lot::Mutex;
use vortex_array_core::{Error, Result};
use vortex_dataset::{Dataset, DatasetOptions, Location};
use vortex_file::ReadOptions;

#[derive(Debug)]
pub(crate) struct Snapshot {
    pub(crate) dataset: Dataset,
    /// Taken when first needed, as that opens every file.
    columns: OnceLock<Vec<vortex_dataset::ColumnStatistics>>,
}

impl Snapshot {
    fn new(dataset: Dataset) -> Self {
        Self { dataset, columns: OnceLock::new() }
    }

    /// The statistics of these columns over all rows.
    pub(crate) fn statistics(&self, schema: &Schema) -> Result<Statistics> {
        let whole = self.dataset.schema()?;
        let mut statistics = Statistics::new_unknown(schema);
        statistics.num_rows = Precision::Exact(self.dataset.rows()? as usize);
        for (column, field) in statistics.column_statistics.iter_mut().zip(schema.fields()) {
            let index = whole.index_of(field.name()).map_err(Error::invalid)?;
            *column = converted(&self.columns()?[index], field);
        }
        Ok(statistics)
    }

    fn columns(&self) -> Result<&[vortex_dataset::ColumnStatistics]> {
        match self.columns.get() {
            Some(columns) => Ok(columns),
            None => {
                self.dataset.statistics().map(|columns| &**self.columns.get_or_init(|| columns))
            }
        }
    }
}

fn converted(known: &vortex_dataset::ColumnStatistics, field: &Field) -> ColumnStatistics {
    let bound = |bound: &Option<ArrayRef>| {
        let value = bound.as_ref().and_then(|bound| ScalarValue::try_from_array(bound, 0).ok());
        // The bounds of floats leave NaN out, which DataFusion's `min` and `max` do not.
        match value
            .filter(|it| it.data_type() == *field.data_type() && !it.data_type().is_floating())
        {
            Some(value) if known.is_exact => Precision::Exact(value),
            Some(value) => Precision::Inexact(value),
            None => Precision::Absent,
        }
    };
    let nulls = known.nulls.map_or(Precision::Absent, |nulls| Precision::Exact(nulls as usize));
    ColumnStatistics::new_unknown()
        .with_null_count(nulls)
        .with_min_value(bound(&known.min))
        .with_max_value(bound(&known.max))
}

/// Where a table gets its files.
#[derive(Debug)]
pub(crate) struct Files {
    /// What to list again after a change.
    location: Location,
    state: Mutex<State>,
}

#[derive(Debug)]
enum State {
    Empty,
    Listed(Arc<Snapshot>),
    Stale,
}

impl Files {
    pub(crate) fn new(location: Location, dataset: Option<Dataset>) -> Self {
        let state = dataset.map_or(State::Empty, |it| State::Listed(Snapshot::new(it).into()));
        Self { location, state: state.into() }
    }

    /// Files decode on the caller's thread, since DataFusion has a task for each partition.
    pub(crate) fn options() -> DatasetOptions {
        DatasetOptions::new().with_read_options(ReadOptions::new().with_threads(1))
    }

    /// The files as of the last change, unless there are none yet.
    pub(crate) fn snapshot(&self) -> Result<Option<Arc<Snapshot>>> {
        let mut state = self.state.lock();
        if matches!(*state, State::Stale) {
            let dataset = Self::options().open([self.location.clone()])?;
            dataset.schema()?;
            *state = State::Listed(Snapshot::new(dataset).into());
        }
        Ok(match &*state {
            State::Listed(snapshot) => Some(snapshot.clone()),
            _ => None,
        })
    }

    pub(crate) fn mark_stale(&self) {
        *self.state.lock() = State::Stale;
    }
}
