//! The flags that choose rows and columns.

use clap::Args;
use vortex_array_core::Result;
use vortex_dataset::{Dataset, DatasetScan};
use vortex_file::Predicate;

use super::rows::RowRange;

/// Which rows a command looks at.
#[derive(Args)]
pub(crate) struct Selection {
    /// Keep the rows for which a SQL condition is true
    ///
    /// It has comparisons, BETWEEN, IN, LIKE, IS NULL, IS TRUE, IS FALSE, AND, OR and NOT. Text,
    /// dates and timestamps go in single quotes, and unusual names in double quotes. Bytes are
    /// written 0x1f2e, and a field of a struct fee.amount.
    #[arg(long = "where", value_name = "EXPR", allow_hyphen_values = true)]
    predicate: Option<Predicate>,
    /// Look only at these rows of the table, in this order, as in 7,3,3,10..20
    ///
    /// Rows count from 0. A range leaves out its end, and either side may be open.
    #[arg(long, value_name = "ROWS", value_delimiter = ',', value_parser = RowRange::parse)]
    rows: Option<Vec<RowRange>>,
}

impl Selection {
    pub(crate) fn is_everything(&self) -> bool {
        self.predicate.is_none() && self.rows.is_none()
    }

    pub(crate) fn has_rows(&self) -> bool {
        self.rows.is_some()
    }

    /// The files that may have chosen rows. All files count for the numbers of rows.
    pub(crate) fn narrow(&self, dataset: &Dataset) -> Result<Dataset> {
        match (&self.predicate, &self.rows) {
            (Some(predicate), None) => dataset.narrowed(predicate),
            _ => Ok(dataset.clone()),
        }
    }

    pub(crate) fn scan(&self, dataset: &Dataset) -> Result<DatasetScan> {
        let (mut scan, total) = (dataset.scan(), dataset.rows()?);
        if let Some(rows) = &self.rows {
            scan = scan.with_ranges(rows.iter().map(|range| range.within(total)));
        }
        if let Some(predicate) = &self.predicate {
            scan = scan.with_predicate(predicate.clone());
        }
        Ok(scan)
    }
}
